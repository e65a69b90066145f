"""The job that inspects a goal's files once nothing is left to run, and has the goal judged on what it finds."""

import logging

from django.db import transaction
from django.utils import translation
from django.utils.translation import gettext as _

from teams.goals import facts
from teams.goals.actions import state
from teams.goals.actions.advance import advance
from teams.goals.actions.inspecting import inspect_goal
from teams.goals.judge import Halt
from teams.goals.models import Goal
from teams.reviews.inspections import Inspection
from yaoyao.core import logs
from yaoyao.core.actors import Actor
from yaoyao.core.limits import limits
from yaoyao.core.outages import is_outage
from yaoyao.core.text import one_line
from yaoyao.jobs import jobs
from yaoyao.jobs.models import Job

logger = logging.getLogger(__name__)


def _give_up(job: Job) -> None:
    if goal := _if_due(job):
        with translation.override(goal.topic.language):
            break_off(goal, _("The process ended each time."))


@jobs.handler("inspect", give_up=_give_up)
def inspect_and_judge(job: Job) -> None:
    """Run the goal's checks, then rule, if the files and criteria are still the ones that were checked."""
    if not (goal := _if_due(job)):
        return
    with translation.override(goal.topic.language), logs.about(goal=goal.id):
        try:
            _documents, inspection = inspect_goal(goal)
        except Exception as error:
            if is_outage(error):
                raise
            logger.exception("The inspection broke off")
            if job.attempts < limits.max_inspection_tries:
                raise jobs.TryAgain from error
            break_off(goal, one_line(f"{type(error).__name__}: {error}", 300))
        else:
            _judge(goal, inspection)


def _if_due(job: Job) -> Goal | None:
    return Goal.objects.filter(id=job.key, inspection_due=True).select_related("topic__team__lead").first()


@transaction.atomic
def _judge(goal: Goal, inspection: Inspection) -> None:
    goal = state.lock_goal(Actor.server(goal.workspace_id), goal.id)
    if goal.inspection_due:
        goal.inspection = inspection if facts.is_current(inspection, goal) else None
        goal.change(stored_inspection=goal.stored_inspection, inspection_due=False)
        if not goal.is_open and goal.execution_ended_at:
            # The goal was stopped meanwhile, so no ruling will tell clients the new state of its criteria.
            state.announce(Actor.server(goal.workspace_id), goal)
        advance(goal)


@transaction.atomic
def break_off(goal: Goal, cause: str) -> None:
    server = Actor.server(goal.workspace_id)
    goal = state.lock_goal(server, goal.id)
    if goal.inspection_due:
        goal.change(inspection_due=False, execution_ended_at=None)
        reason = _("The server could not check the files in {n} tries: {cause}")
        state.halt(server, goal, Halt.FAILED, reason.format(n=limits.max_inspection_tries, cause=cause))
        advance(goal)
