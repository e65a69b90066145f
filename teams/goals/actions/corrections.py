"""Editing and deleting one's own message, and making sure that agents see the change."""

from uuid import UUID

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from teams.chat.actions import messages
from teams.chat.actions.teams import expect_open, lock_topic
from teams.goals.actions.advance import advance
from teams.goals.actions.state import goal_of
from teams.models import Message, Turn
from teams.turns.actions import turns
from yaoyao.accounts.access import lock
from yaoyao.accounts.models import Workspace
from yaoyao.core.actors import Actor
from yaoyao.core.db import find
from yaoyao.core.errors import Conflict, Forbidden, Invalid
from yaoyao.core.limits import limits
from yaoyao.events.models import Event, Receipt
from yaoyao.notifications.models import Notification

DELETED = "deleted"


@transaction.atomic
def edit_message(actor: Actor, message_id: UUID, *, text: str) -> Message:
    """An edit starts no reply, and its mentions notify no one."""
    message = _own_message(actor, message_id)
    limits.enforce("max_message_chars", len(text), _("Too many characters in the message"))
    if not (text.strip() or message.attachments.exists()):
        raise Invalid(_("Write something, or delete the message."), field="text")
    if text != message.text:
        message.change(edited_at=timezone.now())
        _replace_text(actor, message, text)
    return message


@transaction.atomic
def delete_message(actor: Actor, message_id: UUID) -> None:
    """Its place in the chat stays. So do its files, which belong to the topic."""
    message = _own_message(actor, message_id)
    message.change(outcome=DELETED, quote=None)
    message.attachments.clear()
    Notification.objects.filter(message=message).delete()
    replies = message.topic.turns.live().filter(goal=None, kind=Turn.Kind.PERSON)
    turns.cancel(actor, [turn for turn in replies if turn.triggers == [message.number]])
    _replace_text(actor, message, "")


def _own_message(actor: Actor, message_id: UUID) -> Message:
    lock(actor)
    message = find(Message.objects.visible_to(actor).exclude(outcome=DELETED), message_id)
    message.topic = lock_topic(actor, message.topic_id)
    expect_open(message.topic)
    if (message.author_kind, message.author_id) != (Message.AuthorKind.PERSON, actor.id):
        raise Forbidden(_("You can change only your own messages."))
    goal = goal_of(message.topic)
    if goal and message.text.strip() in {goal.request.strip(), *(criterion.text for criterion in goal.criteria)}:
        raise Conflict(_("This message is a request that the goal is judged by. Change it with Edit criteria."))
    return message


def _replace_text(actor: Actor, message: Message, text: str) -> None:
    topic, since = message.topic, {"workspace": actor.workspace_id, "created_at__gte": message.created_at}
    # Clients and webhooks that are behind would otherwise still be given the old words.
    for event in Event.objects.filter(type__startswith="message.", data__id=str(message.id), **since):
        Event.objects.filter(pk=event.pk).update(data={**event.data, "text": text})
    for receipt in Receipt.objects.filter(result__id=str(message.id), **since):
        Receipt.objects.filter(pk=receipt.pk).update(result={**receipt.result, "text": text})
    messages.rewrite(actor, message, text, with_attachments=True)
    topic.summaries.filter(through__gte=message.number).delete()
    # No turn then goes on from steps, or from a program's session, that hold the old words.
    Workspace.objects.note_changed_knowledge(actor.workspace_id)
    if (goal := goal_of(topic)) and goal.is_executing and goal.strategy.works_in_its_chat:
        goal.change(has_news=True)
        advance(goal)
