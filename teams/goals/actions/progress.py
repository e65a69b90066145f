"""How a goal follows its turns. Callers hold the workspace's lock."""

from uuid import UUID

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from teams.goals import strategies
from teams.goals.actions import assignments, state
from teams.goals.actions.advance import advance
from teams.goals.judge import Halt
from teams.goals.models import Assignment, Goal
from teams.models import Turn
from teams.reviews.inspections import Inspection
from teams.turns.actions import turns
from yaoyao.core.actors import Actor
from yaoyao.core.db import reread
from yaoyao.core.prepared import prepared
from yaoyao.core.punctuation import headed


def turn_claimed(goal_id: UUID) -> None:
    for mode in _mode_if_hosted(goal_id):
        strategies.named(mode).notice(state.load_goal(goal_id))


@prepared
def _mode_if_hosted(goal_id: UUID) -> QuerySet[Goal, str]:
    return Goal.objects.filter(id=goal_id, is_hosted=True).values_list("mode", flat=True)


def lead_begins(turn: Turn) -> None:
    """Its prompt will show the goal as it stands, so nothing that happened before is news any longer."""
    goal = state.load_goal(turn.goal_id)
    goal.change(has_news=False, is_only_judged=False, review_problem="")
    goal.assignments.filter(is_news=True).update(is_news=False)
    # A turn that gave way to this one would go on from an outdated picture.
    for outdated in goal.turns.filter(assignment=None, state=Turn.State.QUEUED, gave_way=True).exclude(
        kind=Turn.Kind.REVIEW
    ):
        turns.close(outdated, Turn.State.DONE)
    if goal.unread_message and goal.unread_message not in turn.triggers:
        # The turn that was to read it failed or was stopped, so this one acts on it.
        unread = goal.topic.messages.get(number=goal.unread_message)
        turn.change(triggers=[*turn.triggers, unread.number], asked_at=turn.asked_at or unread.created_at)


def chat_turn_finished(turn: Turn, goal: Goal) -> None:
    """The lead of a waiting goal has answered in plain chat, which counts as reading."""
    if turn.agent_id == turn.topic.team.lead_id and goal.unread_message in turn.triggers:
        goal.change(unread_message=0)
        if goal.reason_code == "unread":
            advance(goal)


def lead_answered(turn: Turn) -> None:
    """Its model has replied, so it has read every message in its prompt."""
    Goal.objects.filter(pk=str(turn.goal_id), unread_message__range=(1, turn.window_end or 0)).update(unread_message=0)


def turn_finished(turn: Turn, summary: str, inspection: Inspection | None) -> None:
    goal, assignment = _work_of(turn)
    if assignment and inspection:
        assignments.hand_in(assignment, summary, inspection)
    _go_on(goal, turn)


def turn_failed(turn: Turn, *, may_retry: bool) -> None:
    goal, assignment = _work_of(turn)
    if assignment:
        assignments.send_back(assignment, turn.error, may_retry=may_retry)
    elif turn.is_review:
        if not turn.concluded:
            problem = _("The review failed. {why} Continue tries it again, or read the files and approve them.")
            goal.change(review_problem=problem.format(why=turn.error))
    elif goal.is_executing and not turn.concluded and not goal.live_turns().exists():
        # While other work runs, its end wakes the lead again, so one failure need not end the goal.
        state.halt(Actor.server(goal.workspace_id), goal, Halt.FAILED, headed(turn.agent.name, turn.error))
    _go_on(goal, turn)


def turn_ran_out(turn: Turn, of: Halt) -> None:
    goal, assignment = _work_of(turn)
    if assignment:
        server = Actor.server(goal.workspace_id)
        state.move(server, assignment, Assignment.Status.PENDING, turn.error, attempts=max(0, assignment.attempts - 1))
    if goal.is_executing and not turn.concluded:
        goal.change(halt=of, halt_reason=turn.error)
    advance(goal)


def turn_cancelled(turn: Turn) -> None:
    goal, assignment = _work_of(turn)
    if assignment and assignment.status == Assignment.Status.CANCELLING:
        kept = {"is_news": assignment.is_news, "interrupted": assignment.interrupted}
        state.move(Actor.server(goal.workspace_id), assignment, Assignment.Status.CANCELLED, assignment.reason, **kept)
    advance(goal)


def _go_on(goal: Goal, turn: Turn) -> None:
    if turn.concluded:
        # Its finish advanced the goal, which may by now be in another generation.
        return
    if turn.kind == Turn.Kind.WAKE and not turn.accepted_work:
        goal.change(idle_wakes=goal.idle_wakes + 1)
    advance(goal)


def _work_of(turn: Turn) -> tuple[Goal, Assignment | None]:
    goal = reread(Goal, turn.goal_id)
    goal.topic = turn.topic
    if turn.assignment_id is None:
        return goal, None
    assignment = reread(Assignment, turn.assignment_id)
    assignment.goal = goal
    return goal, assignment
