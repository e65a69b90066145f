"""The event log: numbered within each workspace, stored with the change, and pushed after commit."""

import json
from collections.abc import Iterable
from functools import partial
from typing import Any
from uuid import UUID

from channels.layers import get_channel_layer
from django.core.serializers.json import DjangoJSONEncoder
from django.db import transaction
from django.db.models import Q, QuerySet
from django.db.models.fields.json import KT
from django.db.models.functions import JSONObject
from django.utils.translation import gettext_lazy as _

from yaoyao.core import unit_of_work
from yaoyao.core.actors import Actor
from yaoyao.core.errors import Refusal
from yaoyao.core.prepared import first, prepared
from yaoyao.events.layer import ThreadSafeLayer
from yaoyao.events.models import Event
from yaoyao.process.batches import in_batches
from yaoyao.process.event_loop import spawn

WORKSPACE = "workspace"
STAFF = "staff"
NOBODY = "nobody"
"""The audience of an event whose subject was deleted. The event stays in the audit trail, without its content."""
EVENTS_ERASED_AT_ONCE = 500


class Resync(Refusal):
    status = 410
    code = "resync"
    message = _("The log no longer has the events after this number. Load a new snapshot, and go on from its number.")


def audience_of(private_to: int | None) -> str:
    return WORKSPACE if private_to is None else f"person:{private_to}"


def audiences_of(reader: Actor) -> list[str]:
    return [WORKSPACE, audience_of(reader.user_id), *([STAFF] if reader.is_staff else [])]


def last_seq(workspace_id: UUID) -> int:
    return first(_last_seq(workspace_id)) or 0


@prepared
def _last_seq(workspace_id: UUID) -> QuerySet[Event, int]:
    return Event.objects.filter(workspace=workspace_id).order_by("-seq").values_list("seq", flat=True)[:1]


def last_seqs(workspace_ids: Iterable[UUID]) -> dict[UUID, int]:
    return {workspace_id: last_seq(workspace_id) for workspace_id in workspace_ids}


def record(actor: Actor, type: str, data: dict[str, Any], audience: str = WORKSPACE) -> None:
    """Append an event. It is inserted when the transaction commits, and pushed after that."""
    unit = unit_of_work.under_lock(actor.workspace_id)
    seq = unit.next_number((Event, actor.workspace_id), partial(last_seq, actor.workspace_id))
    event = _event(actor, seq, type, data, audience)
    unit.pending_rows.append(event)
    _push_after_commit(event)


def _event(actor: Actor, seq: int, type: str, data: dict[str, Any], audience: str) -> Event:
    return Event(
        workspace_id=actor.workspace_id,
        seq=seq,
        type=type,
        data=data,
        audience=audience,
        actor_kind=actor.kind,
        actor_id=actor.id,
        actor_name=actor.name,
        turn_id=actor.turn_id,
    )


def _push_after_commit(event: Event) -> None:
    message = {"seq": event.seq, "audience": event.audience, "name": event.type, "data": _dumps(event.data)}
    transaction.on_commit(partial(_push, workspace_group(event.workspace_id), {"type": "log.event", **message}))


def with_changes(before: dict[str, Any] | None, after: dict[str, Any]) -> dict[str, Any]:
    """Adds the old values of the changed fields to an event's data, for the audit trail. A new object has none."""
    if before is None:
        return after
    return {**after, "was": {field: value for field, value in before.items() if after[field] != value}}


def erase(workspace_id: UUID, about: Q) -> None:
    """Erases the data of the matching events in batches, except for each subject's id and what was decided."""
    for numbers in in_batches(range(1, last_seq(workspace_id) + 1), EVENTS_ERASED_AT_ONCE):
        events = Event.objects.filter(about, workspace=workspace_id, seq__range=(numbers[0], numbers[-1]))
        if not events.exists():
            continue
        with transaction.atomic():
            for chosen, kept in [
                (events.filter(type__startswith="approval."), ["id", "tool", "status", "decision", "answered_by"]),
                (events.exclude(audience=NOBODY), ["id"]),
            ]:
                chosen.update(audience=NOBODY, data=JSONObject(**{name: KT(f"data__{name}") for name in kept}))


def frames(reader: Actor, after: int, limit: int, through: int | None = None) -> list[dict[str, Any]]:
    """Returns the events that the reader missed.

    Each frame's `prev` is the last number sent to this reader before it.
    """
    events = Event.objects.filter(workspace_id=reader.workspace_id, seq__gt=after, audience__in=audiences_of(reader))
    if through is not None:
        events = events.filter(seq__lte=through)
    missed = []
    for seq, type, data in events.order_by("seq").values_list("seq", "type", "data")[:limit]:
        missed.append({"seq": seq, "prev": after, "type": type, "data": data})
        after = seq
    return missed


def stream(workspace_id: UUID, type: str, data: dict[str, Any], audience: str) -> None:
    """Push an unnumbered frame, which is not stored."""
    frame = _dumps({"type": type, "data": data})
    _push(workspace_group(workspace_id), {"type": "log.stream", "audience": audience, "frame": frame})


def recheck_access(user_id: int) -> None:
    """Makes this person's sockets check their access again, after the transaction commits."""
    transaction.on_commit(partial(_push, person_group(user_id), {"type": "recheck"}))


def workspace_group(workspace_id: UUID) -> str:
    return f"workspace.{workspace_id}"


def person_group(user_id: int | None) -> str:
    return f"person.{user_id}"


def _push(group: str, message: dict[str, Any]) -> None:
    layer, message = get_channel_layer(), {**message, "group": group}
    if isinstance(layer, ThreadSafeLayer):
        layer.send_soon(group, message)
    else:
        spawn(layer.group_send(group, message))


def _dumps(data: dict[str, Any]) -> str:
    return json.dumps(data, cls=DjangoJSONEncoder, ensure_ascii=False)
