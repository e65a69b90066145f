"""An agent asks, its turn waits, and a person answers."""

from uuid import UUID

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from teams.actions import messages, replies, turns
from teams.models import Approval, Message, Turn
from teams.serializers import ApprovalSerializer
from yaoyao.core.actors import Actor
from yaoyao.core.db import represent
from yaoyao.core.errors import Conflict, Invalid
from yaoyao.core.limits import limits
from yaoyao.events import log


class AlreadyAnswered(Conflict):
    code = "already_answered"


@transaction.atomic
def ask(actor: Actor, request_id: UUID, question: str, options: list[str]) -> Approval:
    """Put the question once. Asking again returns it, with its answer if it has one."""
    turn = turns.hold(actor)
    if approval := turn.approvals.filter(request_id=request_id).first():
        return approval
    replies.close_reply(turn)
    card = messages.append(actor, turn.topic, kind=Message.Kind.QUESTION, text=question)
    approval = turn.approvals.create(request_id=request_id, message=card, options=options)
    log.record(actor, "approval.created", represent(ApprovalSerializer, approval), turn.topic.audience)
    return approval


def record_answer(actor: Actor, approval: Approval, text: str) -> None:
    """The caller holds the workspace's lock."""
    limits.enforce("max_message_chars", len(text), _("Too many characters in the answer"))
    if not text.strip():
        raise Invalid(_("Write an answer."), field="text")
    if approval.status == Approval.Status.CANCELLED:
        raise AlreadyAnswered(_("The turn that asked this has ended."))
    if approval.status == Approval.Status.ANSWERED:
        if approval.answer == text:
            return
        raise AlreadyAnswered(_("{name} has already answered this.").format(name=approval.answered_by))

    approval.change(status=Approval.Status.ANSWERED, answer=text, answered_by=actor.name)
    turn = approval.turn
    turn.change(asked_at=timezone.now())
    log.record(actor, "approval.updated", represent(ApprovalSerializer, approval), turn.topic.audience)
    if turn.state == Turn.State.PARKED:
        turns.requeue(turn, ready_at=timezone.now())
