"""Locking a goal, and recording its changes and those of its assignments."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from teams.chat.actions import messages
from teams.goals.judge import Halt
from teams.goals.models import Assignment, Goal
from teams.goals.serializers import AssignmentSerializer, GoalEventSerializer
from teams.models import Message, Topic, Turn
from teams.models.chats import find_visible
from teams.turns.actions import turns
from yaoyao.accounts.access import lock
from yaoyao.core.actors import Actor
from yaoyao.core.db import represent, reread
from yaoyao.core.errors import Conflict, Forbidden
from yaoyao.core.limits import limits
from yaoyao.core.prepared import first, prepared
from yaoyao.events import log


class StaleRevision(Conflict):
    code = "stale_revision"
    message = gettext_lazy("The criteria or the files have changed. Read revision {current} and try again.")


class GoalEnded(Conflict):
    code = "goal_ended"
    message = gettext_lazy("This goal is {status}, so it cannot be changed. Continue it first.")


class NotTheLead(Forbidden):
    code = "not_the_lead"
    message = gettext_lazy("Only the team's lead can do this.")


class PersonMustAsk(Forbidden):
    code = "person_must_ask"
    message = gettext_lazy("Only a person's new message can ask for this. Tell them what you need.")


def load_goal(goal_id: UUID | None) -> Goal:
    """For the server's own use, with the lock already held."""
    return reread(Goal, goal_id, "topic__team__lead")


def lock_goal(actor: Actor, goal_id: UUID) -> Goal:
    lock(actor)
    return find_visible(Goal, actor, goal_id, "topic__team__lead")


def lock_as_lead(actor: Actor, goal_id: UUID) -> tuple[Goal, Turn]:
    """Lock the goal for a change by its lead, in one of the goal's turns or at a person's request in another chat."""
    turn = turns.hold(actor)
    goal = lock_goal(actor, goal_id)
    expect_lead(turn, goal)
    return goal, turn


def expect_lead(turn: Turn, goal: Goal) -> None:
    if goal.topic.team.lead_id != turn.agent_id or turn.assignment_id or turn.is_review:
        raise NotTheLead
    if not goal.strategy.works_in_its_chat:
        raise NotTheLead(_("A runtime does this goal's work. Only a person can change or stop it."))
    if not goal.is_executing:
        raise GoalEnded(status=goal.status)
    if turn.goal_id != goal.id and not turn.is_person_started:
        raise PersonMustAsk


def expect_open(goal: Goal, revision: int | None = None) -> None:
    if not goal.is_open:
        raise GoalEnded(status=goal.status)
    if revision is not None:
        expect_revision(goal, revision)


def expect_revision(goal: Goal, revision: int) -> None:
    if revision != goal.revision:
        raise StaleRevision(current=goal.revision)


def judge_again(goal: Goal) -> None:
    """Have the files of an ended run checked and reviewed anew, with no new work. The caller saves and advances."""
    goal.status, goal.reason, goal.reason_code = Goal.Status.REVIEWING, "", ""
    goal.is_only_judged, goal.execution_ended_at, goal.inspection, goal.review_problem = True, None, None, ""
    goal.review_returns = limits.max_review_returns


def announce(actor: Actor, goal: Goal, type: str = "goal.updated") -> None:
    log.record(actor, type, represent(GoalEventSerializer, goal), goal.topic.audience)


def announce_criteria(goal: Goal, before: Sequence[str] | None = None) -> None:
    """Posts the first criteria in full, and later only what changed. `before` has each earlier one's summary."""
    heading, now = _("Acceptance criteria"), [criterion.summary for criterion in goal.criteria]
    lines = now
    if before is not None:
        heading = _("The criteria changed")
        lines = [_("Removed: {criterion}").format(criterion=one) for one in before if one not in now]
        lines += [_("Added: {criterion}").format(criterion=one) for one in now if one not in before]
    if lines:
        messages.notify(goal.topic, heading, kind=Message.Kind.CRITERIA, detail="\n".join(lines))


def move(actor: Actor, assignment: Assignment, status: Assignment.Status, reason: str = "", **fields: Any) -> None:
    """Put an assignment in a state, with its reason and history."""
    entry = {"status": status, "reason": reason, "by": actor.name, "at": timezone.now().isoformat()}
    defaults = {"is_news": False, "interrupted": False, "accepted_by": ""}
    assignment.change(status=status, reason=reason, history=[*assignment.history, entry], **{**defaults, **fields})
    announce_assignment(actor, assignment)


def announce_assignment(actor: Actor, assignment: Assignment) -> None:
    topic = assignment.goal.topic
    data = {**represent(AssignmentSerializer, assignment), "topic": topic.id}
    log.record(actor, "assignment.updated", data, topic.audience)


def hand_back(actor: Actor, assignment: Assignment) -> None:
    """Return an assignment to the lead because its owner has left the team. An interrupted attempt does not count."""
    why = _("{name} has left the team. Give this to another member.").format(name=assignment.agent.name)
    attempts = max(0, assignment.attempts - (assignment.status == Assignment.Status.RUNNING))
    move(actor, assignment, Assignment.Status.BLOCKED, why, is_news=True, attempts=attempts)


def cancel_work(actor: Actor, assignment: Assignment, reason: str, **fields: Any) -> None:
    """Cancel an assignment. It is only `cancelling` while a worker still holds its turn."""
    turns.cancel(actor, assignment.turns.live())
    held = assignment.turns.live().exists()
    move(actor, assignment, Assignment.Status.CANCELLING if held else Assignment.Status.CANCELLED, reason, **fields)


def halt(actor: Actor, goal: Goal, why: Halt, reason: str) -> None:
    """Cut execution short. Results that wait for review are kept; unfinished work starts again on Continue."""
    goal.change(halt=why, halt_reason=reason)
    for assignment in goal.assignments.filter(status__in=[Assignment.Status.PENDING, Assignment.Status.RUNNING]):
        if why == Halt.LEAD_WAITS:
            turns.cancel(actor, assignment.turns.live())
            move(actor, assignment, Assignment.Status.PENDING, _("The goal waits for a person."))
        else:
            cancel_work(actor, assignment, reason, interrupted=True)
    turns.cancel(actor, goal.live_turns())
    announce(actor, goal)


def goal_of(topic: Topic) -> Goal | None:
    goal = first(_goals(topic.id))
    if goal:
        goal.topic = topic
    return goal


@prepared
def _goals(topic_id: UUID) -> QuerySet[Goal]:
    return Goal.objects.filter(topic=topic_id)
