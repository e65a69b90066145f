"""The task that inspects a goal's files once nothing is left to run, and has the goal judged on what it finds."""

import logging
from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from teams.goals import facts
from teams.goals.actions import state
from teams.goals.actions.advance import advance
from teams.goals.actions.inspecting import inspect_goal
from teams.goals.judge import Halt
from teams.goals.models import Goal
from teams.reviews.inspections import Inspection
from yaoyao.core.actors import Actor
from yaoyao.core.limits import limits
from yaoyao.core.outages import is_outage
from yaoyao.core.text import one_line
from yaoyao.process import heartbeat

logger = logging.getLogger(__name__)


def awaiting_inspection() -> QuerySet[Goal]:
    return Goal.objects.filter(inspection_due=True).exclude(inspection_lease__gt=timezone.now())


def inspect_and_judge(goal_id: UUID) -> None:
    """Run the goal's checks, then rule, if the files and criteria are still the ones that were checked."""
    lease = timedelta(seconds=limits.lease_seconds)
    until = timezone.now() + lease
    # The sweep sends this task again for as long as the inspection is due.
    # A try is counted here, since a worker that it kills cannot count it later.
    taken = {"inspection_lease": until, "inspection_tries": F("inspection_tries") + 1}
    if not awaiting_inspection().filter(id=goal_id).update(**taken):
        return

    def renew() -> None:
        nonlocal until
        if until - timezone.now() < lease / 2:
            until = timezone.now() + lease
            Goal.objects.filter(id=goal_id).update(inspection_lease=until)

    goal = state.load_goal(goal_id)
    with translation.override(goal.topic.language):
        if goal.inspection_tries > limits.max_inspection_tries + limits.max_lost_leases:
            break_off(goal, _("The process ended each time."))
            return
        try:
            with heartbeat.listening(renew):
                _documents, inspection = inspect_goal(goal)
        except Exception as error:
            if is_outage(error):
                raise
            logger.exception("The inspection broke off")
            break_off(goal, one_line(f"{type(error).__name__}: {error}", 300))
        else:
            _judge(goal, inspection)


@transaction.atomic
def _judge(goal: Goal, inspection: Inspection) -> None:
    goal = state.lock_goal(Actor.server(goal.workspace_id), goal.id)
    goal.change(inspection_lease=None, inspection_tries=0)
    if goal.inspection_due:
        goal.inspection = inspection if facts.is_current(inspection, goal) else None
        goal.change(stored_inspection=goal.stored_inspection, inspection_due=False)
        if not goal.is_open and goal.execution_ended_at:
            # It was stopped meanwhile, so no ruling will tell clients what its criteria now show.
            state.announce(Actor.server(goal.workspace_id), goal)
        advance(goal)


@transaction.atomic
def break_off(goal: Goal, cause: str) -> None:
    """The sweep tries again, a few times."""
    server = Actor.server(goal.workspace_id)
    goal = state.lock_goal(server, goal.id)
    goal.change(inspection_lease=None)
    if goal.inspection_due and goal.inspection_tries >= limits.max_inspection_tries:
        goal.change(inspection_due=False, inspection_tries=0, execution_ended_at=None)
        reason = _("The server could not check the files in {n} tries: {cause}")
        state.halt(server, goal, Halt.FAILED, reason.format(n=limits.max_inspection_tries, cause=cause))
        advance(goal)
