"""Sending and writing messages. Apart from `send_message`, callers hold the workspace's lock."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils.translation import get_language
from django.utils.translation import gettext as _

from artifacts.models import Artifact
from artifacts.serializers import ArtifactSerializer
from teams import hooks
from teams.chat.actions import uploads
from teams.chat.actions.reading import move_mark
from teams.chat.actions.teams import expect_open, lock_topic, name_topic
from teams.chat.serializers import MessageSerializer, MessageTextSerializer
from teams.models import Message, Topic
from yaoyao.core import unit_of_work
from yaoyao.core.actors import Actor
from yaoyao.core.db import represent
from yaoyao.core.errors import Invalid
from yaoyao.core.limits import limits
from yaoyao.core.markdown import unmarked
from yaoyao.core.prepared import insert
from yaoyao.events import log


def append(actor: Actor, topic: Topic, *, attachments: Sequence[Artifact] = (), **fields: Any) -> Message:
    message = Message(
        topic=topic,
        number=unit_of_work.under_lock(actor.workspace_id).next_number((Message, topic.id), topic.last_number),
        author_kind="person" if actor.is_human else actor.kind,
        author_id=actor.id,
        author_name=actor.name,
        **{"turn_id": actor.turn_id, **fields},
    )
    insert(message)
    for file in dict.fromkeys(attachments):
        insert(Message.attachments.through(message_id=message.id, artifact_id=file.id))
    data = {
        **represent(MessageTextSerializer, message),
        "attachments": [represent(ArtifactSerializer, file) for file in attachments],
    }
    log.record(actor, "message.created", data, topic.audience)
    return message


def announce(actor: Actor, message: Message, *, with_attachments: bool = False) -> None:
    serializer = MessageSerializer if with_attachments else MessageTextSerializer
    log.record(actor, "message.updated", represent(serializer, message), message.topic.audience)


def rewrite(actor: Actor, message: Message, text: str, *, with_attachments: bool = False) -> None:
    """Replace a message's text, in the search index too."""
    message.change(text=text, is_indexed=False)
    message.passages.all().delete()
    announce(actor, message, with_attachments=with_attachments)


def notify(topic: Topic, text: str, *, kind: Message.Kind = Message.Kind.NOTICE, **fields: Any) -> Message:
    """Post a message as the server."""
    return append(Actor.server(topic.team.workspace_id), topic, kind=kind, text=text, **fields)


def post(actor: Actor, topic: Topic, text: str, attachments: Sequence[UUID] = (), quote: UUID | None = None) -> Message:
    """Store a person's message, without deciding who answers it."""
    expect_open(topic)
    limits.enforce("max_message_chars", len(text), _("Too many characters in the message"))
    if not text.strip() and not attachments:
        raise Invalid(_("Write something, or attach a file."), field="text")
    files = uploads.attach(actor, topic, attachments) if attachments else []
    if quote and not topic.messages.filter(id=quote).exists():
        raise Invalid(_("You can quote only a message of this topic."), field="quote")
    if actor.is_human and (topic.language, topic.time_zone) != (get_language(), actor.time_zone):
        topic.change(language=get_language(), time_zone=actor.time_zone)
    if topic.is_untitled:
        name_topic(actor, topic, unmarked(text) if text.strip() else files[0].name)
    message = append(actor, topic, text=text, attachments=files, quote_id=quote)
    if actor.user_id:
        move_mark(actor, topic, message.number)
    return message


@transaction.atomic
def send_message(
    actor: Actor, topic_id: UUID, *, text: str = "", attachments: Sequence[UUID] = (), quote: UUID | None = None
) -> Message:
    topic = lock_topic(actor, topic_id)
    message = post(actor, topic, text, attachments, quote)
    hooks.message_posted(actor, message)
    return message
