"""An agent asks, its turn waits, and a person answers."""

import json
from typing import Any
from uuid import UUID, uuid5

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from teams import hooks
from teams.chat import notifying
from teams.chat.actions import messages, replies
from teams.models import Approval, Message, Turn
from teams.turns.actions import turns
from teams.turns.serializers import ApprovalSerializer
from yaoyao.accounts.access import lock
from yaoyao.agents.tools import GOVERNED_AS, QUESTIONS
from yaoyao.core.actors import Actor
from yaoyao.core.db import find, represent
from yaoyao.core.errors import Conflict, Invalid
from yaoyao.core.limits import limits
from yaoyao.core.prepared import prepared
from yaoyao.events import log


class AlreadyAnswered(Conflict):
    code = "already_answered"


@transaction.atomic
def ask(actor: Actor, request_id: UUID, question: str, **fields: Any) -> Approval:
    """Ask a person a question once. Asking again returns the same question, with its answer if it has one."""
    return put_to_person(actor, turns.hold(actor), request_id, question, **fields)


def put_to_person(actor: Actor, turn: Turn, request_id: UUID, question: str, **fields: Any) -> Approval:
    """The caller holds the workspace's lock."""
    if approval := turn.approvals.filter(request_id=request_id).first():
        return approval
    replies.close_reply(turn)
    kind = Message.Kind.APPROVAL if "tool" in fields else Message.Kind.QUESTION
    card = messages.append(actor, turn.topic, kind=kind, text=question)
    approval = turn.approvals.create(request_id=request_id, message=card, **fields)
    log.record(actor, "approval.created", represent(ApprovalSerializer, approval), turn.topic.audience)
    notifying.tell(card, kind, notifying.writers_in(turn.topic, turn.goal.origin if turn.goal else None))
    return approval


def ask_permission(
    actor: Actor, request_id: UUID, tool: str, arguments: dict[str, Any], question: str = ""
) -> Approval:
    # A model may choose its request ids, so an approval must be tied to the arguments that the person saw.
    key = uuid5(request_id, json.dumps([tool, arguments], sort_keys=True))
    usual = QUESTIONS.get(GOVERNED_AS.get(tool, tool)) or _("May I use the tool “{tool}”?").format(tool=tool)
    return ask(actor, key, question or str(usual), kind=Approval.Kind.TOOL, tool=tool, arguments=arguments)


def record_answer(actor: Actor, approval: Approval, text: str, decision: str = "") -> None:
    """The caller holds the workspace's lock."""
    limits.enforce("max_message_chars", len(text), _("Too many characters in the answer"))
    if approval.kind == Approval.Kind.TOOL and not decision:
        raise Invalid(_("Give a decision: allow or deny."), field="decision")
    if approval.kind == Approval.Kind.QUESTION and (decision or not text.strip()):
        raise Invalid(_("Write an answer."), field="text")
    if approval.status == Approval.Status.CANCELLED:
        raise AlreadyAnswered(_("The turn that asked this has ended."))
    if approval.status == Approval.Status.ANSWERED:
        if approval.decision == decision if decision else approval.answer == text:
            return
        raise AlreadyAnswered(_("{name} has already answered this.").format(name=approval.answered_by))

    approval.change(status=Approval.Status.ANSWERED, answer=text, decision=decision, answered_by=actor.name)
    turn = approval.turn
    if not decision:
        # Approving a tool call is no new instruction, so it does not let the lead change assignments.
        turn.change(asked_at=timezone.now())
    log.record(actor, "approval.updated", represent(ApprovalSerializer, approval), turn.topic.audience)
    if turn.state == Turn.State.PARKED:
        turns.requeue(turn, ready_at=timezone.now())


def questions_answered_by(message: Message) -> list[Approval]:
    """The open questions that were put to the message's author, or that it quotes. Others answer on the card."""
    topic = message.topic

    def is_put_to_author(question: Approval) -> bool:
        before = topic.messages.filter(author_kind="person", number__lt=question.message.number)
        cause = question.turn.origin or before.order_by("-number").first()
        return cause is None or cause.author_id == message.author_id

    return [
        question
        for question in _open_questions(topic.id)
        if question.message_id == message.quote_id or is_put_to_author(question)
    ]


def answer_with(actor: Actor, question: Approval, message: Message) -> None:
    files = [_("[attached: {path}]").format(path=file.path) for file in message.attachments.all()]
    record_answer(actor, question, " ".join([message.text, *files]).strip())


@transaction.atomic
def answer(actor: Actor, approval_id: UUID, *, text: str = "", decision: str = "") -> Approval:
    lock(actor)
    approval = find(Approval.objects.visible_to(actor), approval_id)
    record_answer(actor, approval, text, decision)
    if approval.turn.goal_id:
        hooks.question_changed(approval.turn)
    return approval


@prepared
def _open_questions(topic_id: UUID) -> QuerySet[Approval]:
    asked = Approval.objects.filter(status=Approval.Status.OPEN, kind=Approval.Kind.QUESTION, turn__topic=topic_id)
    return asked.filter(turn__state__in=Turn.LIVE).select_related("turn__origin", "message")
