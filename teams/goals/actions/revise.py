"""Changing a goal's criteria."""

from collections.abc import Callable, Sequence
from uuid import UUID

from django.db import transaction

from artifacts.models import Artifact
from teams.goals import criteria as rules
from teams.goals.actions import state
from teams.goals.actions.advance import advance
from teams.goals.criteria import Criterion, Draft
from teams.goals.models import Goal
from teams.goals.reach import expect_runnable
from teams.models import Turn
from yaoyao.core.actors import Actor


@transaction.atomic
def revise_criteria(actor: Actor, goal_id: UUID, criteria: Sequence[Draft], *, expected_revision: int) -> Goal:
    goal = state.lock_goal(actor, goal_id)
    state.expect_open(goal, expected_revision)
    revised = rules.revised_by_person(goal.criteria, criteria)
    if revised != goal.criteria:
        goal.has_news = True
        replace_criteria(actor, goal, revised)
        advance(goal)
    return goal


@transaction.atomic
def revise_as_lead(actor: Actor, goal_id: UUID, criteria: Sequence[Draft], *, expected_revision: int | None) -> Goal:
    goal, turn = state.lock_as_lead(actor, goal_id)
    state.expect_open(goal, expected_revision or seen_revision(turn, goal))
    revised = rules.revised_by_lead(goal.criteria, criteria, lead_may_change(goal, turn))
    if revised != goal.criteria:
        goal.has_news |= turn.goal_id != goal.id
        replace_criteria(actor, goal, revised)
        advance(goal)
    if turn.goal_id == goal.id:
        turn.change(seen_revision=goal.revision)
    return goal


def seen_revision(turn: Turn, goal: Goal) -> int:
    """A turn has been shown only its own goal. For any other it must name the revision."""
    return turn.seen_revision if turn.goal_id == goal.id else 0


def lead_may_change(goal: Goal, turn: Turn) -> Callable[[Criterion], bool]:
    """Once there is work to judge, a lead cannot move the goalposts unless a person has spoken since."""
    has_work = goal.assignments.exists() or Artifact.objects.filter(turn__goal=goal).exists()
    return lambda criterion: not has_work or turn.answers_person_after(criterion.written_at)


def replace_criteria(actor: Actor, goal: Goal, criteria: list[Criterion]) -> None:
    expect_runnable(goal, criteria, known=goal.criteria)
    goal.criteria = criteria
    goal.evidence = []
    goal.revision += 1
    goal.save()
    state.announce(actor, goal, "goal.revised")
    state.announce_criteria(actor, goal)
