"""Updating a goal as its turns begin and end. Apart from `finished`, callers hold the workspace's lock."""

from dataclasses import dataclass

from django.utils.translation import gettext as _

from teams.goals import facts
from teams.goals.actions import assignments, state
from teams.goals.actions.advance import advance
from teams.goals.judge import Halt
from teams.goals.models import Assignment, Goal
from teams.models import Turn
from teams.reviews.inspections import Inspection
from teams.turns.actions import turns
from teams.turns.actions.endings import Ending, Failed, Finished, RanOut
from yaoyao.core.actors import Actor
from yaoyao.core.punctuation import headed


@dataclass(frozen=True)
class CheckedAssignment:
    inspection: Inspection

    def is_current(self, turn: Turn) -> bool:
        """Whether the inspection still holds.

        Only this turn writes the files, but the lead may have added a criterion.
        """
        assert turn.assignment
        return self.inspection.still_holds(turn.assignment.criteria, self.inspection.file_ids)


def finished(turn: Turn, last_words: str) -> Finished:
    """Build a finished turn's ending. This runs the checks of its assignment, which may take a while."""
    return Finished(last_words, CheckedAssignment(facts.inspect(turn.assignment)) if turn.assignment else None)


def goal_changed(goal: Goal) -> None:
    goal.strategy.notice_progress(goal)


def question_changed(turn: Turn) -> None:
    advance(state.load_goal(turn.goal_id))


def turn_ended(turn: Turn, ending: Ending | None) -> bool:
    if turn.goal_id is None:
        return isinstance(ending, Finished) and _chat_turn_finished(turn)
    match ending:
        case Finished(last_words, checked):
            _finished(turn, last_words, checked.inspection if isinstance(checked, CheckedAssignment) else None)
        case Failed(may_retry=may_retry):
            _failed(turn, may_retry=may_retry)
        case RanOut(of):
            _ran_out(turn, Halt(of))
        case _:
            _cancelled(turn)
    return True


def lead_begins(turn: Turn) -> None:
    """Clear the goal's news as the lead's turn begins, since its prompt will show the goal's current state."""
    goal, _assignment = _work_of(turn)
    goal.change(has_news=False, is_only_judged=False, review_problem="")
    goal.assignments.filter(is_news=True).update(is_news=False)
    # A turn that gave up its slot to this turn would resume with an outdated view of the goal.
    for outdated in goal.turns.filter(assignment=None, state=Turn.State.QUEUED, gave_way=True).exclude(
        kind=Turn.Kind.REVIEW
    ):
        turns.close(outdated, Turn.State.DONE)
    if goal.unread_message and goal.unread_message not in turn.triggers:
        # The turn that should have read the person's message failed or was stopped, so this turn acts on it.
        unread = goal.topic.messages.get(number=goal.unread_message)
        turn.change(triggers=[*turn.triggers, unread.number], asked_at=turn.asked_at or unread.created_at)


def _chat_turn_finished(turn: Turn) -> bool:
    """If the lead of a waiting goal answers in plain chat, it has read the person's message."""
    goal = Goal.objects.filter(topic=turn.topic_id, status__in=Goal.OPEN).first()
    if goal and turn.agent_id == turn.topic.team.lead_id and goal.unread_message in turn.triggers:
        goal.change(unread_message=0)
        if goal.reason_code == "unread":
            advance(goal)
    return goal is not None


def lead_answered(turn: Turn) -> None:
    """Mark the person's message as read: the lead's model has replied, so it has read its whole prompt."""
    if turn.goal and 0 < turn.goal.unread_message <= (turn.window_end or 0):
        turn.goal.change(unread_message=0)


def _finished(turn: Turn, summary: str, inspection: Inspection | None) -> None:
    goal, assignment = _work_of(turn)
    if assignment and inspection:
        assignments.hand_in(assignment, summary, inspection)
    _go_on(goal, turn)


def _failed(turn: Turn, *, may_retry: bool) -> None:
    goal, assignment = _work_of(turn)
    if assignment:
        assignments.send_back(assignment, turn.error, may_retry=may_retry)
    elif turn.is_review:
        if not turn.concluded:
            problem = _("The review failed. {why} Continue tries it again, or read the files and approve them.")
            goal.change(review_problem=problem.format(why=turn.error))
    elif goal.is_executing and not turn.concluded and not goal.live_turns().exists():
        # The lead is woken again when other running work ends, so one failure need not end the goal.
        state.halt(Actor.server(goal.workspace_id), goal, Halt.FAILED, headed(turn.agent.name, turn.error))
    _go_on(goal, turn)


def _ran_out(turn: Turn, of: Halt) -> None:
    goal, assignment = _work_of(turn)
    if assignment:
        server = Actor.server(goal.workspace_id)
        state.move(server, assignment, Assignment.Status.PENDING, turn.error, attempts=max(0, assignment.attempts - 1))
    if goal.is_executing and not turn.concluded:
        goal.change(halt=of, halt_reason=turn.error)
    advance(goal)


def _cancelled(turn: Turn) -> None:
    goal, assignment = _work_of(turn)
    if assignment and assignment.status == Assignment.Status.CANCELLING:
        kept = {"is_news": assignment.is_news, "interrupted": assignment.interrupted}
        state.move(Actor.server(goal.workspace_id), assignment, Assignment.Status.CANCELLED, assignment.reason, **kept)
    advance(goal)


def _go_on(goal: Goal, turn: Turn) -> None:
    if turn.concluded:
        # The turn's finish call already advanced the goal, which may by now be in another generation.
        return
    if turn.kind == Turn.Kind.WAKE and not turn.accepted_work:
        goal.change(idle_wakes=goal.idle_wakes + 1)
    advance(goal)


def _work_of(turn: Turn) -> tuple[Goal, Assignment | None]:
    assert turn.goal
    return turn.goal, turns.linked(turn).assignment
