"""Editing and deleting one's own message, so that agents see the change and no copy keeps the old words."""

import re
from collections.abc import Iterator
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from artifacts.search.indexing import COMPACT_JOB
from teams.chat.actions import messages
from teams.chat.actions.teams import expect_open, lock_topic, name_topic, title_from
from teams.deletion import excerpts
from teams.goals.actions.advance import advance
from teams.goals.actions.state import announce, goal_of
from teams.models import Approval, Message, Turn
from teams.reviews.models import Criterion
from teams.turns.actions import turns
from teams.turns.serializers import ApprovalSerializer
from yaoyao.accounts.access import lock
from yaoyao.accounts.models import Workspace
from yaoyao.core.actors import Actor
from yaoyao.core.db import find, represent
from yaoyao.core.errors import Conflict, Forbidden, Invalid
from yaoyao.core.limits import limits
from yaoyao.core.markdown import unmarked
from yaoyao.events import log
from yaoyao.events.models import Event, Receipt
from yaoyao.jobs import jobs
from yaoyao.notifications.models import Notification

DELETED = "deleted"
ERASE_JOB = "erase_old_words"
WORDS = {"text", "title", "answer"}
"""The fields of events and steps that can hold a message's words."""
WHILE_SENDING = timedelta(minutes=1)
"""A topic is named just before its first message is stored."""


@transaction.atomic
def edit_message(actor: Actor, message_id: UUID, *, text: str) -> Message:
    """An edit starts no reply, and its mentions notify no one."""
    message = _own_message(actor, message_id)
    limits.enforce("max_message_chars", len(text), _("Too many characters in the message"))
    if not (text.strip() or message.attachments.exists()):
        raise Invalid(_("Write something, or delete the message."), field="text")
    if text != message.text:
        _replace_text(actor, message, text)
    return message


@transaction.atomic
def delete_message(actor: Actor, message_id: UUID) -> None:
    """Its place in the chat stays. So do its files, which belong to the topic."""
    message = _own_message(actor, message_id)
    message.change(outcome=DELETED, quote=None)
    message.attachments.clear()
    Notification.objects.filter(message=message).delete()
    for turn in message.topic.turns.live().filter(goal=None, kind=Turn.Kind.PERSON):
        if message.number in turn.triggers:
            turn.change(triggers=[number for number in turn.triggers if number != message.number])
            if turn.triggers:
                turns.announce(turn, actor)
            else:
                turns.cancel(actor, [turn])
    _replace_text(actor, message, "")


def _own_message(actor: Actor, message_id: UUID) -> Message:
    lock(actor)
    message = find(Message.objects.visible_to(actor).exclude(outcome=DELETED), message_id)
    message.topic = lock_topic(actor, message.topic_id)
    expect_open(message.topic)
    if (message.author_kind, message.author_id) != (Message.AuthorKind.PERSON, actor.id):
        raise Forbidden(_("You can change only your own messages."))
    if _is_a_request(message):
        raise Conflict(_("This message is a request that the goal is judged by. Change it with Edit criteria."))
    return message


def _is_a_request(message: Message) -> bool:
    """Whether a goal is judged by these words, in this topic or in a task that the message had an agent resume."""
    words, goal = message.text.strip(), goal_of(message.topic)
    if goal and words in {goal.request.strip(), *(criterion.text for criterion in goal.criteria)}:
        return True
    topics = Q(goal__topic=message.topic_id) | Q(goal__topic__in=message.topic.messages.values("task"))
    later = Criterion.objects.filter(topics, kind=Criterion.Kind.REQUEST, written_at__gte=message.created_at)
    # Messages that were answered together became one request, each on lines of its own.
    return bool(words) and any(f"\n{words}\n" in f"\n{criterion.text}\n" for criterion in later)


def _replace_text(actor: Actor, message: Message, text: str) -> None:
    topic = message.topic
    for question in _questions_answered_by(message):
        _replace_answer(actor, question, message, text)
    _replace_title(actor, message, text)
    _replace_in_records(message, message.id, message.text, text)
    excerpts.erase_passages_of(message, text)
    message.change(edited_at=timezone.now())
    messages.rewrite(actor, message, text, with_attachments=True)
    for quoting in topic.messages.filter(quote=message):
        messages.announce(actor, quoting)
    topic.summaries.filter(through__gte=message.number).delete()
    jobs.mark_due(ERASE_JOB, message.id)
    jobs.mark_due(COMPACT_JOB)
    # Running turns then make their prompts again, and programs get new sessions.
    Workspace.objects.note_changed_knowledge(actor.workspace_id)
    if (goal := goal_of(topic)) and goal.is_executing and goal.strategy.works_in_its_chat:
        goal.change(has_news=True)
        advance(goal)
    elif goal and goal.tracings.exists():
        # Its panel counts the figures whose source has changed.
        announce(Actor.server(actor.workspace_id), goal)


def _replace_title(actor: Actor, message: Message, text: str) -> None:
    """If the message named its topic, the title follows it, unless a person has renamed the topic since."""
    topic, title = message.topic, title_from(unmarked(message.text))
    sending = (message.created_at - WHILE_SENDING, message.created_at)
    naming = {"type": "topic.updated", "data__id": str(topic.id), "data__title": title, "created_at__range": sending}
    # The event that named the topic is pruned in time, but a first message is still known to have named it.
    if message.number == 1 or Event.objects.filter(workspace=actor.workspace_id, **naming).exists():
        if topic.title == title:
            name_topic(actor, topic, unmarked(text))
        _replace_in_records(message, topic.id, title, title_from(unmarked(text)) or _("New topic"))


def _questions_answered_by(message: Message) -> Iterator[Approval]:
    """An answer is a message's text, followed by its attachments in brackets."""
    if not (words := message.text.strip()):
        return
    asked = Approval.objects.filter(message__topic=message.topic_id, message__number__lt=message.number)
    same = message.topic.messages.filter(author_id=message.author_id, text=message.text, number__lt=message.number)
    for question in asked.filter(answered_by=message.author_name, answer__startswith=words):
        is_whole = re.fullmatch(rf"{re.escape(words)}(\s+\[.*\])?", question.answer)
        if is_whole and not same.filter(number__gt=question.message.number).exists():
            yield question


def _replace_answer(actor: Actor, question: Approval, message: Message, text: str) -> None:
    """A message that answered an agent's question was copied into that question, and into the agent's steps."""
    if question.turn.state in Turn.LIVE:
        raise Conflict(_("The agent is working with this answer. Stop it first, or send a correction."))
    before, after = question.answer, text.strip() + question.answer.removeprefix(message.text.strip())
    _replace_in_records(message, question.id, before, after)
    for step in question.turn.steps.all():
        question.turn.steps.filter(pk=step.pk).update(data=_replaced(step.data, before, after))
    question.change(answer=after)
    log.record(actor, "approval.updated", represent(ApprovalSerializer, question), message.topic.audience)


def _replace_in_records(message: Message, subject_id: UUID, old: str, new: str) -> None:
    """Clients and webhooks that are behind would otherwise still be given the old words."""
    since = {"workspace": message.topic.team.workspace_id, "created_at__gte": message.created_at - WHILE_SENDING}
    for event in Event.objects.filter(data__id=str(subject_id), **since):
        Event.objects.filter(pk=event.pk).update(data=_replaced(event.data, old, new))
    for receipt in Receipt.objects.filter(result__id=str(subject_id), **since):
        Receipt.objects.filter(pk=receipt.pk).update(result=_replaced(receipt.result, old, new))


def _replaced(data: Any, old: str, new: str, field: str = "") -> Any:
    if isinstance(data, dict):
        return {key: _replaced(value, old, new, field if field in WORDS else key) for key, value in data.items()}
    if isinstance(data, list):
        return [_replaced(value, old, new, field) for value in data]
    return new if field in WORDS and data == old else data
