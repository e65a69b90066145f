"""What the tracer finds: a claim, and the place in a source that supports it."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from yaoyao.core.punctuation import headed, listed
from yaoyao.core.strict_models import StrictModel
from yaoyao.core.text import one_line

Status = Literal["traced", "untraced", "own"]
SourceKind = Literal["file", "message", "page", "query", "calculation", "formula", "command"]
Problem = Literal["", "absent", "not_in_cited", "cited_unread", "other_row", "typed_constant", "not_checked"]


class Excerpt(StrictModel):
    """As much of a source as it takes to see that it has a figure or a quotation."""

    kind: SourceKind
    source: str
    """A file's path, a page's address, or who wrote a message."""
    text: str
    """The figure or the words, as the source has them."""
    before: str = ""
    after: str = ""
    page: int = 0
    sheet: str = ""
    cells: list[tuple[str, str]] = []
    """For a table cell, the headings and cells that identify it. The cell itself comes last."""
    method: str = ""
    """The query, the expression, the formula or the command."""
    inputs: list["Excerpt"] = []
    """Where a calculation's numbers are from."""
    origins: list[str] = []
    """The names of the sources that the excerpt derives from, so that it can be erased with them."""
    file: str = ""
    version: int = 0
    """The id and the number of the version that was read, if the source is a file from outside the topic."""
    is_deleted: bool = False

    @property
    def link(self) -> str:
        return self.source if self.source.lower().startswith(("http://", "https://")) else ""

    @property
    def has_headings(self) -> bool:
        return any(heading for heading, _cell in self.cells)

    @property
    def where(self) -> str:
        places = {
            "query": _("from a query of {source}"),
            "calculation": _("from the calculation {source}"),
            "formula": _("from the formula in {source}"),
            "command": _("from the command `{source}`"),
            "message": _("in a message from {source}"),
        }
        labels = [*(cell for _heading, cell in self.cells[:-1]), *(heading for heading, _cell in self.cells[-1:])]
        place = places.get(self.kind, _("in {source}")).format(source=self.source)
        if any(labels) and not self.method and self.kind not in places:
            return _("in {source} ({labels})").format(source=self.source, labels=listed(filter(None, labels)))
        return place

    def describe(self) -> str:
        if self.cells:
            shown = "; ".join(f"{heading}: {cell}" if heading else cell for heading, cell in self.cells)
        else:
            shown = f"{self.before}{self.text}{self.after}"
        if self.kind == "calculation":
            return f"{self.method} = {self.text}"
        place = _("{source}, page {n}").format(source=self.source, n=self.page) if self.page else self.source
        return f"{place} (`{one_line(self.method, 300)}`): {shown}" if self.method else f"{place}: {shown}"


class Claim(StrictModel):
    kind: Literal["figure", "quotation"]
    text: str
    start: int
    end: int
    status: Status
    sentence: str
    evidence: Excerpt | None = None
    nearest: Excerpt | None = None
    """For an untraced claim, the closest match in a source."""
    problem: Problem = ""
    about: str = ""
    """The cited source or the constant that the problem is about."""
    contradicts: bool = False
    """A source contradicts the claim, so it cannot be ruled the author's own."""
    ruling: str = ""
    """The reviewer's reason, if it was the reviewer who traced it or called it the author's own."""

    @property
    def source(self) -> str | None:
        return self.evidence.source if self.evidence else None

    @property
    def state(self) -> str:
        """The status as a page shows it. A traced claim is `outdated` once its source has been edited or deleted."""
        return "outdated" if self.evidence and self.evidence.is_deleted else self.status

    @property
    def reason(self) -> str:
        return self.ruling or self.why_untraced

    @property
    def why_untraced(self) -> str:
        return {
            "": "",
            "absent": _("No source has it."),
            "not_in_cited": _("The source that it cites, {about}, does not have it."),
            "cited_unread": _("The source that it cites, {about}, was not read."),
            "other_row": _("A source has this number, but not for what the sentence names."),
            "typed_constant": _("It was worked out from {about}, which no source has."),
            "not_checked": "{about}",
        }[self.problem].format(about=self.about)

    def describe(self) -> str:
        """Describes an untraced claim, with the nearest value but without the source's words around that value."""
        if self.nearest is None or self.kind == "quotation":
            return headed(f"“{one_line(self.text, 120)}”", self.why_untraced)
        # The value is formatted like the claim, so that the difference is easy to see.
        is_ungrouped = "," in self.text and re.fullmatch(r"\d+(?:\.\d+)?", self.nearest.text)
        value = f"{Decimal(self.nearest.text):,}" if is_ungrouped else self.nearest.text
        nearest = _("The nearest is {text}, {where}.").format(text=value, where=self.nearest.where)
        return headed(f"“{self.text}”", f"{self.why_untraced} {nearest}")

    def describe_in_full(self) -> str:
        """Describes the claim with its sentence and evidence, for its author or the reviewer."""
        if found := self.evidence:
            return f"“{one_line(self.text, 120)}” in “{self.sentence}” ← {found.describe()}"
        return f"In “{self.sentence}”, {self.describe()}" + (f" ({self.nearest.describe()})" if self.nearest else "")


@dataclass(frozen=True)
class Tally:
    figures: int = 0
    """The number of figures that are traced."""
    quotations: int = 0
    own: int = 0
    untraced_figures: int = 0
    untraced_quotations: int = 0
    outdated: int = 0
    """How many of the traced claims have a source that was since edited or deleted."""

    @classmethod
    def of(cls, claims: Iterable[Claim]) -> "Tally":
        counts = Counter(key for claim in claims for key in (claim.state, (claim.status, claim.kind)))
        traced, untraced = (
            [counts[status, kind] for kind in ("figure", "quotation")] for status in ("traced", "untraced")
        )
        return cls(traced[0], traced[1], counts["own"], untraced[0], untraced[1], counts["outdated"])

    @property
    def needs_a_look(self) -> bool:
        return bool(self.untraced_figures or self.untraced_quotations or self.outdated)

    def __str__(self) -> str:
        figures, quotations = self.untraced_figures, self.untraced_quotations
        parts = [
            (self.figures, ngettext("{n} figure traced", "{n} figures traced", self.figures)),
            (self.quotations, ngettext("{n} quotation traced", "{n} quotations traced", self.quotations)),
            (self.own, ngettext("{n} is the author's estimate", "{n} are the author's estimates", self.own)),
            (figures, ngettext("{n} figure untraced", "{n} figures untraced", figures)),
            (quotations, ngettext("{n} quotation untraced", "{n} quotations untraced", quotations)),
            (self.outdated, _("{n} with a source that was since changed or deleted")),
        ]
        return listed(part.format(n=count) for count, part in parts if count)
