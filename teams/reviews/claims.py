"""A delivery's claims as they stand: what the tracer found, with the reviewer's rulings."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from artifacts.tracing.claims import Claim, Excerpt
from teams.reviews.inspections import Version
from teams.reviews.models import ClaimRuling, Tracing


@dataclass(frozen=True)
class FileClaim:
    path: str
    sha256: str
    claim: Claim


def traced_in(tracing_id: UUID | str | None, files: Iterable[Version]) -> list[FileClaim]:
    """What the tracer found in these versions, by path and then by place."""
    documents = (
        Tracing.objects.filter(id=tracing_id).values_list("documents", flat=True).first() if tracing_id else None
    )
    return [
        FileClaim(path, sha256, Claim.model_validate(claim))
        for path, sha256 in sorted((file.path, file.sha256) for file in files if documents)
        if (document := documents and documents.get(path)) and document["sha256"] == sha256
        for claim in document["claims"]
    ]


def ruled_in(
    goal_id: UUID, tracing_id: UUID | str | None, files: Iterable[Version], until: datetime | None = None
) -> list[FileClaim]:
    found = traced_in(tracing_id, files)
    if not (hashes := {one.sha256 for one in found if one.claim.status == "untraced"}):
        return found
    rulings = ClaimRuling.objects.filter(review__goal=goal_id, sha256__in=hashes).order_by("created_at")
    by_place = {
        (ruling.sha256, start, end): ruling
        for ruling in (rulings.filter(created_at__lte=until) if until else rulings)
        for start, end in ruling.spans
    }
    return [_with(by_place.get((one.sha256, one.claim.start, one.claim.end)), one) for one in found]


def untraced(claims: Iterable[FileClaim]) -> list[FileClaim]:
    return [one for one in claims if one.claim.status == "untraced"]


def _with(ruling: ClaimRuling | None, found: FileClaim) -> FileClaim:
    # A source that was added since may contradict what the reviewer had called the author's own.
    if ruling is None or found.claim.status != "untraced" or (found.claim.contradicts and not ruling.excerpt):
        return found
    evidence = Excerpt.model_validate(ruling.excerpt) if ruling.excerpt else None
    changes = {"status": "traced" if evidence else "own", "evidence": evidence, "ruling": ruling.reason}
    return FileClaim(
        found.path, found.sha256, found.claim.model_copy(update={**changes, "nearest": None, "problem": ""})
    )
