"""What is known about each criterion: from the server's checks, and from evidence that still holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from django.utils.translation import gettext as _

from artifacts import checks
from artifacts.checks import Check, Outcome, Surroundings
from artifacts.documents import SOURCE_SUFFIXES, Document
from teams.goals.criteria import Criterion
from yaoyao.core.joining import headed
from yaoyao.core.shapes import Shape
from yaoyao.core.text import one_line

PATCH_PATH = "changes.patch"

Verifier = Literal["check", "lead", "runtime", "person"]


class FileFact(Shape):
    id: str
    path: str
    sha256: str
    is_valid: bool
    is_source: bool


class Inspection(Shape):
    """These checks, run on these file versions. It is made outside any transaction."""

    files: list[FileFact]
    checks: list[Check | None]
    outcomes: list[Outcome | None]
    tree: str = ""
    """A digest of the topic's other files too, if a command or the patch depended on them."""
    notes: list[str] = []

    @classmethod
    def of(cls, criteria: Sequence[Criterion], documents: Sequence[Document], around: Surroundings) -> "Inspection":
        files = [
            FileFact(
                id=str(document.artifact.id),
                path=document.path,
                sha256=document.artifact.sha256,
                is_valid=not document.problem,
                is_source=document.artifact.suffix in SOURCE_SUFFIXES,
            )
            for document in documents
        ]
        wanted = [criterion.check for criterion in criteria]
        return cls(
            files=files, checks=wanted, outcomes=[check and checks.run(check, documents, around) for check in wanted]
        )

    def still_holds(self, criteria: Sequence[Criterion], file_ids: set[str]) -> bool:
        return self.checks == [criterion.check for criterion in criteria] and self.file_ids == file_ids

    @property
    def file_ids(self) -> set[str]:
        return {file.id for file in self.files}

    @property
    def valid_files(self) -> list[FileFact]:
        return [file for file in self.files if file.is_valid]

    @property
    def failures(self) -> list[str]:
        return [outcome.detail for outcome in self.outcomes if outcome and outcome.could_start and not outcome.passed]

    @property
    def obstacle(self) -> str:
        """Why a check could not start, or ""."""
        return next((outcome.detail for outcome in self.outcomes if outcome and not outcome.could_start), "")


class Evidence(Shape):
    """Someone's word that a criterion is met, tied to the file versions that they saw."""

    index: int
    by: Verifier
    name: str
    file_ids: list[str]
    path: str = ""
    quote: str = ""

    def holds_for(self, inspection: Inspection) -> bool:
        # A quote speaks for one file. A person confirms the delivery as a whole.
        seen = set(self.file_ids)
        return seen == inspection.file_ids if self.by == "person" else seen <= inspection.file_ids

    @property
    def detail(self) -> str:
        if self.by == "person":
            return _("Confirmed by {name}").format(name=self.name)
        return headed(self.path, f"“{one_line(self.quote, 300)}”") if self.quote else self.path


class Opinion(Shape):
    """What a tester or a reviewer makes of the work."""

    passed: bool
    findings: str
    evidence: list[Evidence] = []


@dataclass(frozen=True)
class Finding:
    criterion: Criterion
    passed: bool | None = None
    """None while nothing has verified it either way."""
    verified_by: Verifier | None = None
    detail: str = ""


def findings(
    criteria: Sequence[Criterion], inspection: Inspection | None, evidence: Sequence[Evidence] = ()
) -> list[Finding]:
    if inspection is None:
        return [Finding(criterion) for criterion in criteria]
    vouched = {item.index: item for item in evidence if item.holds_for(inspection)}
    found = []
    for index, (criterion, outcome) in enumerate(zip(criteria, inspection.outcomes, strict=True)):
        word = vouched.get(index)
        if outcome and not outcome.could_start:
            found.append(Finding(criterion, detail=outcome.detail))
        elif outcome:
            found.append(Finding(criterion, outcome.passed, "check" if outcome.passed else None, outcome.detail))
        elif word and (word.by == "person" or not criterion.sign_off):
            found.append(Finding(criterion, True, word.by, word.detail))
        else:
            found.append(Finding(criterion))
    return found
