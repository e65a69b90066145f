"""A tester's or a reviewer's yes or no. Like a lead's word, it is a call and never prose."""

from collections.abc import Sequence

from django.utils.translation import gettext as _

from teams.goals import facts
from teams.goals.actions.finish import BadEvidence, Quote, verified
from teams.goals.findings import Opinion
from teams.goals.models import Assignment
from teams.models import Turn


def owed_evidence(assignment: Assignment) -> list[int]:
    """The goal's criteria for which a passing review must quote the files."""
    criteria = assignment.goal.criteria if assignment.phase == Assignment.Phase.REVIEW else []
    return [index for index, one in enumerate(criteria) if not one.check]


def check_opinion(assignment: Assignment, passed: bool, findings: str, quoted: Sequence[Quote]) -> Opinion:
    """Reads files, so it runs before the transaction."""
    owed = owed_evidence(assignment)
    if not (passed and owed):
        return Opinion(passed=passed, findings=findings)
    valid = {document.path: document for document in facts.open_files(assignment) if not document.problem}
    found = (verified(quote, assignment.goal.criteria, valid, "runtime", assignment.agent.name) for quote in quoted)
    evidence = [item for item in found if item]
    if missing := sorted(set(owed) - {item.index for item in evidence}):
        raise BadEvidence(_("Give evidence (index, path, quote) for the indexes {indexes}.").format(indexes=missing))
    return Opinion(passed=passed, findings=findings, evidence=evidence)


def record_opinion(turn: Turn, opinion: Opinion) -> None:
    """The caller holds the turn."""
    Assignment.objects.filter(pk=str(turn.assignment_id)).update(stored_opinion=opinion.as_json())
