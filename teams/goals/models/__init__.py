from teams.goals.models.assignments import Assignment, Opinion
from teams.goals.models.goals import FROM_MEMORY, Goal
from teams.goals.models.judged import Judged
from teams.goals.models.verdicts import CommandResult, Verdict, VerdictCount

__all__ = ["FROM_MEMORY", "Assignment", "CommandResult", "Goal", "Judged", "Opinion", "Verdict", "VerdictCount"]
