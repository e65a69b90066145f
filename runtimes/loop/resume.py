"""Going on from an earlier turn's steps, so that no one pays twice for them."""

from django.db import transaction

from runtimes.backends.base import Reply
from runtimes.loop.knowledge import is_outdated
from runtimes.loop.transcript import Transcript, steps_of
from teams.goals.actions import reviews
from teams.goals.models import Goal
from teams.models import Turn
from teams.turns.actions import turns
from teams.turns.models import SavedStep
from yaoyao.core.db import reread


def take_over(turn: Turn, before: Turn, transcript: Transcript) -> Turn:
    """Fill a new turn's transcript with the steps of an earlier one."""
    with transaction.atomic():
        turn = turns.hold_again(turn)
        SavedStep.objects.bulk_create(
            SavedStep(turn=turn, index=one.index, data=one.data, is_inherited=True) for one in before.steps.all()
        )
        turn.change(seen_files=before.seen_files, seen_revision=before.seen_revision)
    transcript.steps = steps_of(turn)
    return turn


def turn_that_ran_out(turn: Turn) -> Turn | None:
    """The earlier turn that a budget or a quota ended, if its prompt is still valid."""
    if (goal := turn.goal) is None or turn.triggers or goal.generation == 1:
        return None
    before = _last_before(turn)
    if not (before and before.ran_out):
        return None
    if work := turn.assignment:
        is_same = max(work.given_at, work.restarted_at or work.given_at) < before.created_at
    else:
        is_same = before.seen_revision == goal.revision and not goal.assignments.exists()
    # A turn with only its prompt has nothing worth keeping.
    return before if is_same and before.steps.count() > 1 else None


def turn_that_was_sent_back(turn: Turn) -> Turn | None:
    """The turn whose work a check, the lead or the reviewer sent back. A failed turn is not worth resuming from."""
    if work := turn.assignment:
        is_sent_back = bool(work.notes) and not work.gives_opinion
    else:
        is_sent_back = turn.leads_goal and not turn.triggers and bool(reviews.objections_to(reread(Goal, turn.goal_id)))
    before = _last_before(turn) if is_sent_back else None
    if not (before and before.state == Turn.State.DONE and before.artifacts.exists()):
        return None
    # A schema-bound answer has no native form, and neither has a reply that was erased with a deleted file.
    has_worked = any(isinstance(step, Reply) and step.native and step.calls for step in steps_of(before))
    return before if has_worked else None


def _last_before(turn: Turn) -> Turn | None:
    """The previous turn on the same work, if it had the same agent and authority, and holds nothing deleted."""
    earlier = Turn.objects.filter(goal=turn.goal_id, assignment=turn.assignment_id, created_at__lt=turn.created_at)
    before = earlier.exclude(kind=Turn.Kind.REVIEW).order_by("created_at").last()
    is_same = before and (before.agent_id, before.pinned_authority) == (turn.agent_id, turn.pinned_authority)
    return before if before and is_same and not is_outdated(steps_of(before), turn) else None
