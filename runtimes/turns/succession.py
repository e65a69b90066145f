"""Going on from a turn that a budget ended, so that no one pays twice for its steps."""

from django.db import transaction

from runtimes.turns.models import SavedStep
from runtimes.turns.transcript import Transcript, steps_of
from teams.actions import turns
from teams.goals.models import Goal
from teams.models import Turn
from yaoyao.core.db import reread


def take_over(turn: Turn, transcript: Transcript) -> Turn:
    """Fill a new turn's transcript from its forerunner, if what that one was told still holds."""
    before = _forerunner(turn)
    if before is None:
        return turn
    with transaction.atomic():
        turn = turns.hold_again(turn)
        SavedStep.objects.bulk_create(
            SavedStep(turn=turn, index=one.index, data=one.data) for one in before.steps.all()
        )
        turn.change(seen_files=before.seen_files, seen_revision=before.seen_revision)
    transcript.steps = steps_of(turn)
    return turn


def _forerunner(turn: Turn) -> Turn | None:
    if turn.goal_id is None or turn.triggers or turn.is_review or (goal := reread(Goal, turn.goal_id)).generation == 1:
        return None
    earlier = goal.turns.filter(assignment=turn.assignment_id, created_at__lt=turn.created_at).exclude(
        kind=Turn.Kind.REVIEW
    )
    before = earlier.order_by("created_at").last()
    if not (before and before.ran_out and before.pinned_authority == turn.pinned_authority):
        return None
    if work := turn.assignment:
        is_same = max(work.given_at, work.restarted_at or work.given_at) < before.created_at
    else:
        is_same = before.seen_revision == goal.revision and not goal.assignments.exists()
    # A turn with only its prompt has nothing worth keeping.
    return before if is_same and before.steps.count() > 1 else None
