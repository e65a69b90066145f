"""Which queued turn runs next."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import IntEnum
from uuid import UUID

from yaoyao.core.limits import limits


class Priority(IntEnum):
    PERSON = 0
    DECISION = 1
    """Reviews, a lead's work on a goal, and answers to an agent's mention."""
    ASSIGNMENT = 2


@dataclass(frozen=True)
class Entry:
    id: UUID
    workspace_id: UUID
    agent_id: UUID
    profile_id: UUID
    profile_cap: int | None
    priority: Priority
    ready_at: datetime
    sponsor_id: UUID | None = None
    topic_id: UUID | None = None
    topics_at_once: int = 1

    @property
    def share(self) -> UUID:
        """The workspace whose share of the slots the turn uses.

        A deployment uses that of the workspace that asked for it.
        """
        return self.sponsor_id or self.workspace_id


def can_start(entry: Entry, running: Sequence[Entry], *, is_overdue: bool = False) -> bool:
    on_same_profile = sum(other.profile_id == entry.profile_id for other in running)
    busy_in = [other.topic_id for other in running if other.agent_id == entry.agent_id]
    may_take_a_spare = (entry.priority == Priority.PERSON or is_overdue) and _is_shut_out(entry, running)
    return (
        len(running) < limits.max_running_turns + (limits.max_spare_turns if may_take_a_spare else 0)
        and (entry.profile_cap is None or on_same_profile < entry.profile_cap)
        and len(busy_in) < entry.topics_at_once
        and entry.topic_id not in busy_in
    )


def _is_shut_out(entry: Entry, running: Sequence[Entry]) -> bool:
    """Whether the entry's workspace has no slot while another has several, which hung calls could hold for minutes."""
    slots_held = Counter(other.share for other in running)
    return entry.share not in slots_held and any(count > 1 for count in slots_held.values())


def startable(
    queued: Sequence[Entry], running: Sequence[Entry], now: datetime, served: Sequence[str], last_served_a_person: bool
) -> list[Entry]:
    """The queued turns that can start, highest-ranked first."""
    overdue = now - timedelta(seconds=limits.promotion_seconds)
    able = [one for one in queued if can_start(one, running, is_overdue=one.ready_at <= overdue)]
    return in_order(able, running, now, served, last_served_a_person)


def in_order(
    queued: Sequence[Entry], running: Sequence[Entry], now: datetime, served: Sequence[str], last_served_a_person: bool
) -> list[Entry]:
    """Sort turns by priority, then by whose turn it is among the workspaces, then by age."""
    overdue = now - timedelta(seconds=limits.promotion_seconds)
    slots_held = Counter(entry.share for entry in running)
    recency = {workspace: place for place, workspace in enumerate(served)}

    def rank(entry: Entry) -> tuple[float, int, int, datetime]:
        urgency: float = entry.priority
        if entry.priority != Priority.PERSON and entry.ready_at <= overdue:
            # Promoted work and answers to people take slots alternately, so neither can starve the other.
            urgency = -0.5 if last_served_a_person else 0.5
        return urgency, slots_held[entry.share], recency.get(str(entry.share), -1), entry.ready_at

    return sorted(queued, key=rank)


def holds_up_a_person(turn_id: UUID, queued: Sequence[Entry], running: Sequence[Entry]) -> bool:
    """Whether a person's message could be answered if this turn stepped aside, and not otherwise."""
    others = [entry for entry in running if entry.id != turn_id]
    people = (entry for entry in queued if entry.priority == Priority.PERSON)
    return any(can_start(entry, others) and not can_start(entry, running) for entry in people)
