"""An agent's reply: one streaming message that gathers a turn's text and files. Callers hold the turn."""

from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from artifacts.models import Artifact
from teams.chat import notifying
from teams.chat.actions import messages
from teams.models import Message, Turn
from yaoyao.core.prepared import first, prepared


def open_reply(turn: Turn) -> Message | None:
    reply = first(_streaming(turn.id))
    if reply:
        reply.topic = turn.topic
    return reply


def begin_reply(turn: Turn) -> Message:
    return open_reply(turn) or messages.append(turn.actor, turn.topic, status=Message.Status.STREAMING)


def add_words(turn: Turn, text: str, reasoning: str) -> None:
    """Make a finished model call's words part of the reply, in place of whatever was streamed of them."""
    reply = open_reply(turn)
    if reply is None:
        if text or reasoning:
            fields: dict[str, Any] = {"text": text, "reasoning": reasoning, "settled_length": len(text)}
            messages.append(turn.actor, turn.topic, status=Message.Status.STREAMING, **fields)
        return
    whole = joined(reply.text[: reply.settled_length], text)
    reply.change(text=whole, settled_length=len(whole), reasoning=joined(reply.reasoning, reasoning))
    messages.announce(turn.actor, reply)


def drop_unsettled_words(turn: Turn) -> None:
    """Forget the text of a model call that will be made again, so that it does not appear twice."""
    if open_reply(turn):
        add_words(turn, "", "")


def attach(turn: Turn, artifact: Artifact) -> None:
    reply = open_reply(turn)
    if reply is None:
        if not artifact.deleted:
            messages.append(turn.actor, turn.topic, status=Message.Status.STREAMING, attachments=[artifact])
        return
    reply.attachments.remove(*reply.attachments.filter(path=artifact.path))
    if not artifact.deleted:
        reply.attachments.add(artifact)
    messages.announce(turn.actor, reply, with_attachments=True)


def close_reply(turn: Turn, status: Message.Status = Message.Status.COMPLETE, detail: str = "") -> None:
    if reply := open_reply(turn):
        reply.change(status=status, detail=detail)
        messages.announce(turn.actor, reply)
        if status == Message.Status.COMPLETE:
            notifying.tell_the_mentioned(reply)
    elif detail or (status == Message.Status.CANCELLED and _owes_a_reply(turn)):
        # A reply that is stopped before its first word is shown too, so that it can be tried again.
        messages.append(turn.actor, turn.topic, status=status, detail=detail)


def _owes_a_reply(turn: Turn) -> bool:
    return bool(turn.triggers) and not turn.goal_id and not turn.messages.exists()


def joined(earlier: str, later: str) -> str:
    return "\n\n".join(filter(None, [earlier, later]))


@prepared
def _streaming(turn_id: UUID) -> QuerySet[Message]:
    return Message.objects.filter(turn=turn_id, status=Message.Status.STREAMING)
