"""Changing a goal's criteria."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import translation
from django.utils.translation import gettext as _

from artifacts.models import Artifact
from teams.goals.actions import state
from teams.goals.actions.advance import advance
from teams.goals.check_context import expect_runnable
from teams.goals.judge import Halt
from teams.goals.models import Goal
from teams.models import Approval, Turn
from teams.reviews import criteria as rules
from teams.reviews.criteria import Draft, PersonsDraft
from teams.reviews.models import Criterion
from yaoyao.core.actors import Actor
from yaoyao.core.errors import Forbidden, Invalid

CHANGE_CRITERIA = "change_criteria"
"""The `tool` of an approval in which a lead proposes to weaken or remove criteria."""

_LEAD_GAVE_UP = {Halt.BLOCKED, Halt.LEAD_WAITS, Halt.WAKES}


class CriterionProtected(Forbidden):
    """The lead may not make this change alone. The error's details hold the proposal for a person to approve."""

    code = "criterion_protected"


@transaction.atomic
def revise_criteria(actor: Actor, goal_id: UUID, criteria: Sequence[PersonsDraft], *, expected_revision: int) -> Goal:
    """Change the criteria as a person. If the work has ended, the same files are judged again."""
    goal = state.lock_goal(actor, goal_id)
    state.expect_revision(goal, expected_revision)
    revised = rules.revised_by_person(goal.criteria, criteria)
    _apply(actor, goal, revised)
    return goal


@transaction.atomic
def waive_standard(actor: Actor, goal_id: UUID, standard: UUID, *, waived: bool = True) -> Goal:
    """Let one goal do without a standard, or hold it to that standard again. The verdict names each waiver."""
    goal = state.lock_goal(actor, goal_id)
    copies = [one for one in goal.criteria if one.standard_id == standard]
    was_waived = any(one["standard"] == str(standard) for one in goal.waivers)
    if not (copies or was_waived):
        raise Invalid(_("This goal does not have that standard."), field="standard")
    if waived:
        _note_waivers(goal, copies, actor.name)
    else:
        goal.change(waivers=[one for one in goal.waivers if one["standard"] != str(standard)])
    _apply(actor, goal, _with_current(goal, standard))
    state.announce(actor, goal, "goal.waived")
    return goal


def standard_changed(actor: Actor, standard_id: UUID) -> None:
    """A goal that is open follows at once. Any other does when it is continued."""
    holding = Goal.objects.filter(workspace=actor.workspace_id, criterion_set__standard_id=standard_id)
    for goal_id in holding.filter(status__in=Goal.OPEN, topic__is_being_deleted=False).values_list("id", flat=True):
        goal = state.load_goal(goal_id)
        with translation.override(goal.topic.language):
            _apply(actor, goal, _with_current(goal, standard_id))


def _with_current(goal: Goal, standard_id: UUID) -> list[Criterion]:
    """The goal's criteria, with this one standard as it is now."""
    now = [one for one in goal.with_standards(goal.criteria) if one.standard_id == standard_id]
    kept = [one for one in goal.criteria if one.standard_id != standard_id or one in now]
    return [*kept, *(one for one in now if one not in kept)]


def _note_waivers(goal: Goal, criteria: Sequence[Criterion], name: str) -> None:
    if new := [{"standard": str(one.standard_id), "text": one.text, "by": name} for one in criteria if one.standard_id]:
        goal.change(waivers=[*goal.waivers, *new])


def _apply(actor: Actor, goal: Goal, revised: list[Criterion]) -> None:
    if not rules.differ(revised, goal.criteria):
        return
    if goal.is_executing:
        goal.has_news |= not goal.is_only_judged
    elif not goal.halt or (goal.halt in _LEAD_GAVE_UP and goal.files().exists()):
        goal.halt = goal.halt_reason = ""
        state.judge_again(goal)
    replace_criteria(actor, goal, revised)
    advance(goal)


@transaction.atomic
def revise_as_lead(
    actor: Actor, goal_id: UUID, criteria: Sequence[Draft], *, remove: Sequence[int] = (), expected_revision: int | None
) -> Goal:
    """`remove` has the indexes of criteria that are not the lead's own."""
    goal, turn = state.lock_as_lead(actor, goal_id)
    state.expect_open(goal, expected_revision or seen_revision(turn, goal))
    kept = [one for index, one in enumerate(goal.criteria) if index not in remove]
    revised = rules.revised_by_lead(kept, criteria)
    if not revised:
        raise Invalid(_("A goal needs at least one criterion."))
    if not goal.review and any(one.needs_reading and not one.rule for one in revised):
        raise Invalid(_("The person turned the review off, so each criterion needs a check."))
    expect_allowed(goal, turn, goal.criteria, revised)
    if dropped := [one for one in goal.criteria if one.standard_id and one not in revised]:
        allowed = turn.approvals.filter(tool=CHANGE_CRITERIA, decision=Approval.Decision.ALLOW).latest("created_at")
        _note_waivers(goal, dropped, allowed.answered_by)
    if rules.differ(revised, goal.criteria):
        goal.has_news |= turn.goal_id != goal.id
        replace_criteria(actor, goal, revised)
        advance(goal)
    if turn.goal_id == goal.id:
        turn.change(seen_revision=goal.revision)
    return goal


def seen_revision(turn: Turn, goal: Goal) -> int:
    """The goal's revision as the turn saw it. A turn sees only its own goal, so it must name any other's revision."""
    return turn.seen_revision if turn.goal_id == goal.id else 0


def expect_allowed(goal: Goal, turn: Turn, current: Sequence[Criterion], revised: Sequence[Criterion]) -> None:
    """A lead may always add a criterion. Once work has begun, it drops or changes one only with a person's approval."""
    dropped = [one for one in current if one not in revised]
    has_begun = dropped and (goal.assignments.exists() or Artifact.objects.filter(turn__goal=goal).exists())
    protected = [one for one in dropped if has_begun or one.author != Criterion.Author.LEAD]
    if not protected:
        return
    change: dict[str, Any] = {
        "before": [one.summary for one in dropped],
        "after": [one.summary for one in revised if one not in current],
    }
    allowed = turn.approvals.filter(tool=CHANGE_CRITERIA, decision=Approval.Decision.ALLOW)
    if not any(change.items() <= approval.arguments.items() for approval in allowed):
        message = _("Only a person can weaken or remove {criterion}. Keep it as it is, and meet it.")
        person_spoke = all(turn.answers_person_after(one.written_at) for one in protected)
        raise CriterionProtected(message.format(criterion=protected[0].label), change=change, person_spoke=person_spoke)


def replace_criteria(actor: Actor, goal: Goal, criteria: list[Criterion]) -> None:
    expect_runnable(goal, criteria, known=goal.criteria)
    before = [criterion.summary for criterion in goal.criteria]
    goal.save_criteria(criteria)
    goal.review |= rules.need_a_reviewer(criteria)
    goal.review_problem = ""
    goal.revision += 1
    goal.save()
    state.announce(actor, goal, "goal.revised")
    state.announce_criteria(goal, before)
