"""Claiming turns from the queue, under leases."""

import secrets
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Case, QuerySet, When
from django.db.models.functions import Coalesce
from django.utils import timezone

from teams import hooks
from teams.chat.actions import replies
from teams.models import Turn
from teams.turns import ordering
from teams.turns.actions import turns
from teams.turns.models import Scheduler
from teams.turns.ordering import Entry, Priority
from yaoyao.accounts.access import lock
from yaoyao.agents.models import Profile
from yaoyao.core.actors import Actor
from yaoyao.core.limits import limits
from yaoyao.core.prepared import first, prepared, update

WORKSPACES_REMEMBERED = 200


def claim_next() -> Turn | None:
    """Claim the highest-ranked turn that may start."""
    # A failed attempt releases its workspace's lock. Holding two could deadlock with a change that locks them all.
    while True:
        with transaction.atomic():
            scheduler = _lock_scheduler()
            best = ordering.startable(*_entries(), timezone.now(), scheduler.served, scheduler.last_served_a_person)
            if not best:
                return None
            if turn := _claim(entry := best[0]):
                workspace = str(entry.share)
                earlier = [other for other in scheduler.served if other != workspace]
                scheduler.served = [*earlier, workspace][-WORKSPACES_REMEMBERED:]
                scheduler.last_served_a_person = entry.priority == Priority.PERSON
                if turn.fence == 1:
                    scheduler.count_wait(max(0, (timezone.now() - entry.ready_at).total_seconds()))
                update(scheduler, ["served", "last_served_a_person", "waits", "seconds_waited"])
                if len(best) > 1:
                    turns.call_worker()
                return turn


def give_way(actor: Actor, seconds_run: float) -> bool:
    """Go back into the queue if that lets a person's message be answered."""
    if not _waiting_people(timezone.now()):
        return False
    # Hold the scheduler's lock, so that one message does not make every running turn give up its slot.
    with transaction.atomic():
        scheduler = _lock_scheduler()
        turn = turns.hold(actor)
        if not ordering.holds_up_a_person(turn.id, *_entries()):
            return False
        scheduler.last_served_a_person = False
        scheduler.save()
        replies.close_reply(turn)
        turns.requeue(turn, gave_way=True, seconds_run=seconds_run)
    return True


def waiting_in_order() -> list[Entry]:
    """The turns that are due, in the order in which they would start now."""
    scheduler = Scheduler.objects.first() or Scheduler()
    return ordering.in_order(*_entries(), timezone.now(), scheduler.served, scheduler.last_served_a_person)


def wake_workers() -> None:
    if due().exists():
        turns.call_worker()


def _claim(entry: Entry) -> Turn | None:
    lock(Actor.server(entry.workspace_id))
    # A stop may have got the workspace's lock first.
    turn = first(_if_queued(entry.id))
    if turn is None:
        return None
    turns.remember_numbers(turns.linked(turn))
    begins = turn.window_end is None
    turn.change(
        state=Turn.State.RUNNING,
        fence=turn.fence + 1,
        grant=secrets.token_urlsafe(32),
        pinned_authority=turn.pinned_authority or turn.current_authority,
        gave_way=False,
        lease_until=timezone.now() + timedelta(seconds=limits.lease_seconds),
        window_end=turn.last_message if begins else turn.window_end,
    )
    if begins and turn.leads_goal:
        hooks.lead_begins(turn)
    turns.announce(turn)
    if turn.goal:
        hooks.goal_changed(turn.goal)
    return turn


def _lock_scheduler() -> Scheduler:
    return first(_schedulers()) or Scheduler.objects.select_for_update().get_or_create(id=1)[0]


def due(now: datetime | None = None) -> QuerySet[Turn]:
    return Turn.objects.filter(state=Turn.State.QUEUED, ready_at__lte=now or timezone.now())


@prepared
def _schedulers() -> QuerySet[Scheduler]:
    return Scheduler.objects.select_for_update()


@prepared
def _if_queued(turn_id: UUID) -> QuerySet[Turn]:
    return Turn.objects.with_context().with_state().filter(id=turn_id, state=Turn.State.QUEUED)


@prepared
def _waiting_people(now: datetime) -> QuerySet[Turn, Any]:
    return due(now).filter(kind=Turn.Kind.PERSON, window_end=None).values_list("id")[:1]


@prepared
def _due_or_running(now: datetime) -> QuerySet[Turn, Any]:
    return (due(now) | Turn.objects.filter(state__in=Turn.IN_A_SLOT)).values_list(
        "id",
        "workspace_id",
        "agent_id",
        Coalesce("reviewer_model_id", "agent__profile_id"),
        Case(
            When(reviewer_model=None, then="agent__profile__max_running_turns"),
            default="reviewer_model__max_running_turns",
        ),
        "ready_at",
        "state",
        "kind",
        "window_end",
        "goal_id",
        "workspace__sponsor_id",
        "topic_id",
        "agent__parallel_topics",
        "agent__profile__kind",
    )


def _entries() -> tuple[list[Entry], list[Entry]]:
    """The turns that are due, and those that hold a slot."""
    rows = _due_or_running(timezone.now())
    queued: list[Entry] = []
    running: list[Entry] = []
    for turn_id, workspace, agent, profile, cap, ready_at, state, kind, window_end, goal, *more in rows:
        sponsor, topic, parallel_topics, profile_kind = more
        if kind == Turn.Kind.DEPLOYMENT:
            continue
        if kind == Turn.Kind.ASSIGNMENT:
            priority = Priority.ASSIGNMENT
        else:
            # Once a lead has read the message that began its work on a goal, the rest is background work.
            answers_person = kind == Turn.Kind.PERSON and (window_end is None or goal is None)
            priority = Priority.PERSON if answers_person else Priority.DECISION
        # A review keeps no agent busy, so the turn's own id is used in place of an agent's.
        worker = turn_id if kind == Turn.Kind.REVIEW else agent
        topics_at_once = 1 if profile_kind == Profile.Kind.ACP else parallel_topics
        entry = Entry(turn_id, workspace, worker, profile, cap, priority, ready_at, sponsor, topic, topics_at_once)
        (queued if state == Turn.State.QUEUED else running).append(entry)
    return queued, running
