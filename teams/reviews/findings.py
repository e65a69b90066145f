"""What is known about each criterion: from the server's checks, the reviewer and people."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from django.utils.translation import gettext as _

from artifacts.checks import Outcome
from teams.reviews.inspections import Inspection
from teams.reviews.models import Criterion, Evidence
from yaoyao.core.punctuation import headed
from yaoyao.core.text import one_line

Verifier = Literal["check", "reviewer", "person", "lead", "runtime"]

By, Verdict = Evidence.By, Evidence.Verdict


@dataclass(frozen=True)
class Finding:
    criterion: Criterion
    passed: bool | None = None
    """None while nothing has verified it either way."""
    verified_by: Verifier | None = None
    detail: str = ""
    outcome: Outcome | None = None
    review: Evidence | None = None
    approval: Evidence | None = None

    @property
    def fails_its_check(self) -> bool:
        return bool(self.outcome and self.outcome.found_a_fault)

    @property
    def applies(self) -> bool:
        return self.outcome is None or self.outcome.applies

    @property
    def is_unread(self) -> bool:
        """Whether the criterion's sentence has yet to be judged, by the reviewer or by a person."""
        return self.criterion.needs_reading and self.applies and not (self.review or self.approval)

    @property
    def objection(self) -> Evidence | None:
        """The reviewer's finding, if it is anything but `met`."""
        return self.review if self.review and self.review.verdict != Verdict.MET else None


def findings(
    criteria: Sequence[Criterion], inspection: Inspection | None, evidence: Sequence[Evidence] = ()
) -> list[Finding]:
    """`evidence` is what holds for the inspected files."""
    # A page reads without the lock, so the criteria may have changed since it loaded the inspection.
    if inspection is None or len(inspection.outcomes) != len(criteria):
        return [Finding(criterion) for criterion in criteria]
    return [
        _finding(criterion, outcome, {item.by: item for item in evidence if item.criterion_id == criterion.id})
        for criterion, outcome in zip(criteria, inspection.outcomes, strict=True)
    ]


def _finding(criterion: Criterion, outcome: Outcome | None, given: dict[str, Evidence]) -> Finding:
    if outcome and not outcome.applies:
        return Finding(criterion, passed=True, detail=outcome.detail, outcome=outcome, approval=given.get(By.PERSON))
    known = Finding(criterion, outcome=outcome, review=given.get(By.REVIEWER), approval=given.get(By.PERSON))
    if outcome and not outcome.passed:
        # Neither a reviewer nor a person can overrule a check.
        return replace(known, passed=False if outcome.could_start else None, detail=outcome.detail)
    is_settled = bool(outcome or known.review) and not known.objection and not (outcome and outcome.test_changes)
    if known.approval and not is_settled:
        detail = _("Confirmed by {name}").format(name=known.approval.name)
        return replace(known, passed=True, verified_by="person", detail=detail)
    if objection := known.objection:
        return replace(known, passed=False if objection.verdict == Verdict.NOT_MET else None, detail=objection.reason)
    if outcome:
        verified = {} if outcome.test_changes else {"passed": True, "verified_by": "check"}
        return replace(known, detail=outcome.detail, **verified)  # type: ignore[arg-type]
    if known.review:
        return replace(known, passed=True, verified_by="reviewer", detail=known.review.reason)
    if word := given.get(By.LEAD) or given.get(By.RUNTIME):
        detail = headed(word.path, f"“{one_line(word.quote, 300)}”") if word.quote else word.path
        return replace(known, passed=True, verified_by="lead" if word.by == By.LEAD else "runtime", detail=detail)
    return known
