"""The yes or no of Sub Agile's tester or reviewer. It steers the run's phases, and is no part of the verdict."""

from teams.goals.models import Assignment, Opinion
from teams.models import Turn


def record_opinion(turn: Turn, opinion: Opinion) -> None:
    """The caller holds the turn."""
    Assignment.objects.filter(pk=str(turn.assignment_id)).update(stored_opinion=opinion.as_json())
