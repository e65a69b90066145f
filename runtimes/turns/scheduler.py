"""Claiming turns from the queue, under leases."""

import secrets
from datetime import timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from runtimes.turns import ordering
from runtimes.turns.models import Scheduler
from runtimes.turns.ordering import Entry, Priority
from teams.actions import replies, turns
from teams.goals.actions import progress
from teams.models import Turn
from yaoyao.accounts.access import lock
from yaoyao.agents.authority import stamp
from yaoyao.core.actors import Actor
from yaoyao.core.limits import limits

WORKSPACES_REMEMBERED = 200


def claim_next() -> Turn | None:
    """Take the best turn that may start."""
    with transaction.atomic():
        scheduler = _lock_scheduler()
        queued, running = _entries()
        best = ordering.startable(queued, running, timezone.now(), scheduler.served, scheduler.last_served_a_person)
        for entry in best:
            if turn := _claim(entry):
                workspace = str(entry.share)
                earlier = [other for other in scheduler.served if other != workspace]
                scheduler.served = [*earlier, workspace][-WORKSPACES_REMEMBERED:]
                scheduler.last_served_a_person = entry.priority == Priority.PERSON
                if turn.fence == 1:
                    scheduler.count_wait(max(0, (timezone.now() - entry.ready_at).total_seconds()))
                scheduler.save()
                if len(best) > 1:
                    turns.call_worker()
                return turn
    return None


def renew(actor: Actor, seconds_run: float) -> None:
    lease_until = timezone.now() + timedelta(seconds=limits.lease_seconds)
    if not turns.held_by(actor).update(lease_until=lease_until, seconds_run=seconds_run):
        raise turns.TurnOver


def give_way(actor: Actor, seconds_run: float) -> bool:
    """Go back into the queue if that lets a person's message be answered."""
    if not due().filter(kind=Turn.Kind.PERSON, window_end=None).exists():
        return False
    # Under the scheduler's lock, so that one greeting does not empty every slot.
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


def wake_workers() -> None:
    if due().exists():
        turns.call_worker()


def _claim(entry: Entry) -> Turn | None:
    lock(Actor.server(entry.workspace_id))
    # A stop may have got the workspace's lock first.
    turn = Turn.objects.with_context().filter(id=entry.id, state=Turn.State.QUEUED).first()
    if turn is None:
        return None
    begins = turn.window_end is None
    turn.change(
        state=Turn.State.RUNNING,
        fence=turn.fence + 1,
        grant=secrets.token_urlsafe(32),
        pinned_authority=turn.pinned_authority or stamp(turn.agent_id),
        gave_way=False,
        lease_until=timezone.now() + timedelta(seconds=limits.lease_seconds),
        window_end=turn.topic.last_number() if begins else turn.window_end,
    )
    if begins and turn.leads_goal:
        progress.lead_begins(turn)
    turns.announce(turn)
    return turn


def _lock_scheduler() -> Scheduler:
    return Scheduler.objects.select_for_update().get_or_create(id=1)[0]


def due() -> QuerySet[Turn]:
    return Turn.objects.filter(state=Turn.State.QUEUED, ready_at__lte=timezone.now())


def _entries() -> tuple[list[Entry], list[Entry]]:
    """The turns that are due, and those that hold a slot."""
    rows = Turn.objects.filter(
        Q(state=Turn.State.QUEUED, ready_at__lte=timezone.now()) | Q(state__in=Turn.IN_A_SLOT)
    ).values_list(
        "id",
        "workspace_id",
        "agent_id",
        "agent__profile_id",
        "agent__profile__max_running_turns",
        "ready_at",
        "state",
        "kind",
        "window_end",
        "goal_id",
        "workspace__sponsor_id",
    )
    queued: list[Entry] = []
    running: list[Entry] = []
    for turn_id, workspace, agent, profile, cap, ready_at, state, kind, window_end, goal, sponsor in rows:
        if kind == Turn.Kind.DEPLOYMENT:
            continue
        if kind == Turn.Kind.ASSIGNMENT:
            priority = Priority.ASSIGNMENT
        else:
            # Once a lead has read the message that began its work on a goal, the rest is background work.
            answers_person = kind == Turn.Kind.PERSON and (window_end is None or goal is None)
            priority = Priority.PERSON if answers_person else Priority.REVIEW
        entry = Entry(turn_id, workspace, agent, profile, cap, priority, ready_at, sponsor)
        (queued if state == Turn.State.QUEUED else running).append(entry)
    return queued, running
