"""Queueing, holding and ending turns. Apart from `hold`, callers have the workspace's lock."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from teams.chat.actions import replies
from teams.models import Approval, Message, Topic, Turn
from teams.models.turns import TurnQuerySet
from teams.turns import leases
from teams.turns.serializers import ApprovalSerializer, TurnSerializer
from yaoyao.accounts.access import lock
from yaoyao.agents.models import Agent
from yaoyao.core import unit_of_work
from yaoyao.core.actors import Actor
from yaoyao.core.db import represent
from yaoyao.core.errors import Forbidden
from yaoyao.core.prepared import first, insert, prepared
from yaoyao.events import log
from yaoyao.events.models import Event
from yaoyao.jobs.broker import send_task

_worker_goes_on = ContextVar("worker_goes_on", default=False)


class TurnOver(Forbidden):
    code = "turn_over"
    message = _("This turn was stopped or has ended, so it can do nothing more.")


def held_by(actor: Actor, states: Collection[str] = (Turn.State.RUNNING,)) -> TurnQuerySet:
    """The actor's turn, if its lease, fence and grant still hold."""
    return _leased(*_lease_of(actor), tuple(states))


def current(turn: Turn, states: Collection[str] = (Turn.State.RUNNING,)) -> Turn:
    """The turn as it is stored now, if it is still held. Its agent and topic are not read again."""
    fresh = _read(turn.actor, states)
    fresh.agent, fresh.topic, fresh.reviewer_model = turn.agent, turn.topic, turn.reviewer_model
    return linked(fresh)


def linked(turn: Turn) -> Turn:
    """Let its goal and assignment use the rows that the turn has already loaded."""
    if turn.goal:
        turn.goal.topic = turn.topic
        if turn.assignment:
            turn.assignment.goal = turn.goal
    return turn


def expect_held(actor: Actor) -> None:
    """Raise TurnOver unless the turn is still held. This is cheaper than `current`, which also reads the turn."""
    if not _leased_id(*_lease_of(actor)):
        raise TurnOver


def hold(actor: Actor, states: Collection[str] = (Turn.State.RUNNING,)) -> Turn:
    """Lock the workspace for a write by a running turn."""
    lock(actor)
    return remember_numbers(_read(actor, states))


def hold_again(turn: Turn, states: Collection[str] = (Turn.State.RUNNING,)) -> Turn:
    """Lock the workspace like `hold`, but reuse the agent and topic that the worker has already loaded."""
    lock(turn.actor)
    return remember_numbers(current(turn, states))


def remember_numbers(turn: Turn) -> Turn:
    """Cache the last event and message numbers, to save the transaction two queries.

    The turn was read under the lock.
    """
    numbers = unit_of_work.under_lock(turn.workspace_id).last_numbers
    numbers.setdefault((Event, turn.workspace_id), turn.last_event)
    numbers.setdefault((Message, turn.topic_id), turn.last_message)
    return turn


def expect_authority(turn: Turn) -> None:
    """Raise TurnOver if the turn has concluded or its authority has changed.

    A change of authority stops old turns as it commits. This check on every tool call is a second safeguard.
    """
    if turn.concluded or turn.pinned_authority != turn.current_authority:
        raise TurnOver


def queue(topic: Topic, agent: Agent, kind: Turn.Kind, **fields: Any) -> Turn:
    turn = insert(Turn(topic=topic, workspace_id=agent.workspace_id, agent=agent, kind=kind, **fields))
    announce(turn)
    call_worker()
    return turn


def queue_answer(message: Message, agent: Agent, *, origin: Message, hop: int, **fields: Any) -> Turn:
    """Have the agent answer a message, in a turn of its own or in one that has not begun yet."""
    cause = {"kind": Turn.Kind.HOP if hop else Turn.Kind.PERSON, "origin": origin, "hop": hop, **fields}
    cause["asked_at"] = None if hop else message.created_at
    waiting = first(_not_begun(message.topic_id, agent.id))
    if waiting is None:
        return queue(message.topic, agent, triggers=[message.number], **cause)
    waiting.change(triggers=[*waiting.triggers, message.number], **({} if hop else cause))
    announce(waiting)
    return waiting


def requeue(turn: Turn, **fields: Any) -> None:
    turn.change(state=Turn.State.QUEUED, lease_until=None, **fields)
    announce(turn)
    delay = (turn.ready_at - timezone.now()).total_seconds()
    call_worker(delay if delay > 0 else None)


def close(turn: Turn, state: Turn.State, error: str = "") -> None:
    status = {Turn.State.FAILED: Message.Status.FAILED, Turn.State.CANCELLED: Message.Status.CANCELLED}
    if not turn.is_review:
        replies.close_reply(turn, status.get(state, Message.Status.COMPLETE), error)
    if state != Turn.State.DONE:
        withdraw_requests(turn.actor, turn)
    turn.change(state=state, error=error, lease_until=None, ended_at=timezone.now())
    announce(turn)


def withdraw_requests(actor: Actor, turn: Turn, **which: Any) -> None:
    for approval in turn.approvals.filter(status=Approval.Status.OPEN, **which):
        approval.change(status=Approval.Status.CANCELLED)
        log.record(actor, "approval.updated", represent(ApprovalSerializer, approval), turn.topic.audience)


def cancel(actor: Actor, turns: Iterable[Turn]) -> None:
    """Cancel turns. A waiting turn ends now.

    A running turn can no longer write, and ends when its worker notices or its lease expires.
    """
    for turn in turns:
        if turn.state == Turn.State.RUNNING:
            turn.change(state=Turn.State.CANCELLING)
            announce(turn, actor)
            leases.push_stop(turn.id)
        elif turn.state in {Turn.State.QUEUED, Turn.State.PARKED}:
            close(turn, Turn.State.CANCELLED)


def announce(turn: Turn, actor: Actor | None = None) -> None:
    author = actor or Actor.server(turn.workspace_id)
    log.record(author, "turn.updated", represent(TurnSerializer, turn), turn.topic.audience)


def call_worker(countdown: float | None = None) -> None:
    if countdown or not _worker_goes_on.get():
        send_task("turns.run_next", countdown=countdown)


@contextmanager
def worker_goes_on() -> Iterator[None]:
    """Mark that this thread checks the queue next, so turns that it queues meanwhile need not wake another worker."""
    token = _worker_goes_on.set(True)
    try:
        yield
    finally:
        _worker_goes_on.reset(token)


def _lease_of(actor: Actor) -> tuple[UUID | None, int, str, datetime]:
    return actor.turn_id, actor.fence, actor.grant, timezone.now()


def _leased(turn_id: UUID | None, fence: int, grant: str, now: datetime, states: tuple[str, ...]) -> TurnQuerySet:
    lease = {"pk": turn_id, "fence": fence, "grant": grant, "lease_until__gt": now}
    return Turn.objects.filter(state__in=states, **lease)


def _read(actor: Actor, states: Collection[str]) -> Turn:
    if turn := first(_leased_turn(*_lease_of(actor), tuple(states))):
        return turn
    raise TurnOver


@prepared
def _leased_turn(turn_id: UUID | None, fence: int, grant: str, now: datetime, states: tuple[str, ...]) -> TurnQuerySet:
    return _leased(turn_id, fence, grant, now, states).with_state()


@prepared
def _leased_id(turn_id: UUID | None, fence: int, grant: str, now: datetime) -> QuerySet[Turn, UUID]:
    return _leased(turn_id, fence, grant, now, (Turn.State.RUNNING,)).values_list("id", flat=True)


@prepared
def _not_begun(topic_id: UUID, agent_id: UUID) -> TurnQuerySet:
    waiting = Turn.objects.filter(topic=topic_id, agent=agent_id, state=Turn.State.QUEUED, window_end=None)
    return waiting.filter(assignment=None).exclude(kind=Turn.Kind.REVIEW)
