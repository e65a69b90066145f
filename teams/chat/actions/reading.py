from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from teams.chat.actions.teams import lock_topic
from teams.models import ReadMark, Topic
from yaoyao.core.actors import Actor
from yaoyao.core.prepared import first, insert, prepared, update
from yaoyao.events import log


@transaction.atomic
def mark_read(actor: Actor, topic_id: UUID, number: int | None = None) -> dict[str, object]:
    """Mark the topic as read up to message `number`, or up to its last message."""
    topic = lock_topic(actor, topic_id)
    last = topic.last_number()
    return move_mark(actor, topic, last if number is None else min(number, last))


def move_mark(actor: Actor, topic: Topic, number: int) -> dict[str, object]:
    """Advance a read mark. It never moves back, whichever device reports last. The caller holds the lock."""
    mark = first(_marks(topic.id, int(actor.id))) or ReadMark(topic=topic, user_id=int(actor.id), number=0)
    data = {"id": topic.id, "read_through": max(number, mark.number)}
    if number > mark.number:
        mark.number = number
        insert(mark) if mark._state.adding else update(mark, ["number"])
        # Record this as the server, to keep reading out of the audit trail.
        log.record(Actor.server(actor.workspace_id), "mark.saved", data, log.audience_of(actor.user_id))
    return data


@prepared
def _marks(topic_id: UUID, user_id: int) -> QuerySet[ReadMark]:
    return ReadMark.objects.filter(topic=topic_id, user=user_id)
