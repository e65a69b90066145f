"""What the reviewer is shown of a delivery's claims, and what it may say of those that are untraced."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from artifacts.documents import Document
from artifacts.tracing.claims import Excerpt
from artifacts.tracing.quotations import Finder
from teams.goals.actions.reviews import MAX_REASON_CHARS, BadEvidence
from teams.goals.sources import Sources
from teams.reviews.claims import FileClaim, ruled_in, traced_in, untraced
from teams.reviews.models import ClaimRuling, Review
from yaoyao.core.strict_models import ListOf, StrictModel
from yaoyao.core.text import count_words, one_line

FEWEST_WORDS_QUOTED = MAX_CLAIMS_FOR_A_QUOTE = 3
_AMOUNT = re.compile(
    r"[\d一二两三四五六七八九十半倍]|\b(?:one|two|three|four|five|six|seven|eight|nine|ten|half|third|quarter|fifth|twice"
    r"|doubl|tripl|dozen|twe|thir|for?ty|fif|hundred|thousand|[mb]illion|decade|century)",
    re.IGNORECASE,
)


class Remark(StrictModel):
    """The reviewer's word on some untraced claims, as it gives it."""

    ids: Annotated[ListOf[int], Field(max_length=10_000)] = []
    path: Annotated[str, Field(description="Instead of ids: all the others in this delivered file")] = ""
    status: Literal["own", "traced"]
    reason: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    source: Annotated[str, Field(description="For traced: the file or the page")] = ""
    quote: Annotated[str, Field(description="For traced: its words, unless you have worked the figure out")] = ""


def open_claims(review: Review) -> dict[int, FileClaim]:
    """The claims that are still untraced, by the reviewer's id. An id stays the same as other claims are settled."""
    files = list(review.files.all())
    ruled = ruled_in(review.goal_id, review.tracing_id, files)
    pairs = (now for found, now in zip(traced_in(review.tracing_id, files), ruled, strict=True) if untraced([found]))
    return {number: one for number, one in enumerate(pairs) if untraced([one])}


def listing(review: Review) -> Iterator[str]:
    """List each sentence with its source. Untraced claims come first, and the scripts that printed figures last."""
    for number, one in open_claims(review).items():
        warning = " It contradicts its source, so it cannot be the author's own." * one.claim.contradicts
        yield f"[{number}] UNTRACED in {one.path}. {one.claim.describe_in_full()}{warning}"
    traced = [one for one in traced_in(review.tracing_id, review.files.all()) if one.claim.evidence]
    scripts = (found.method for one in traced if (found := one.claim.evidence) and found.kind == "command")
    yield from (f"This command printed figures:\n{script}" for script in dict.fromkeys(scripts))
    yield from (f"Traced in {one.path}: {one.claim.describe_in_full()}" for one in traced)


def verified(review: Review, remarks: Sequence[Remark]) -> list[ClaimRuling]:
    """Verify the reviewer's remarks on claims. This reads files, so it runs before the transaction."""
    still_open, rulings = open_claims(review) if remarks else {}, []
    known = set(still_open)
    with Sources(review.goal) as sources:
        for remark in sorted(remarks, key=lambda one: not one.ids):
            if unknown := set(remark.ids) - known:
                raise BadEvidence(f"Nothing was recorded. There is no untraced claim {min(unknown)}.")
            of_its_file = [n for n, one in still_open.items() if one.path == remark.path and not one.claim.contradicts]
            chosen = {number: still_open.pop(number) for number in remark.ids or of_its_file if number in still_open}
            groups: defaultdict[tuple[str, str], list[FileClaim]] = defaultdict(list)
            for number, excerpt in _excerpts(review, sources, remark, chosen).items():
                groups[chosen[number].sha256, excerpt.model_dump_json() if excerpt else ""].append(chosen[number])
            rulings += [
                ClaimRuling(
                    review=review,
                    sha256=sha256,
                    spans=[(one.claim.start, one.claim.end) for one in claims],
                    reason=one_line(remark.reason, MAX_REASON_CHARS),
                    excerpt=Excerpt.model_validate_json(excerpt).as_json() if excerpt else None,
                )
                for (sha256, excerpt), claims in groups.items()
            ]
    return rulings


def _excerpts(
    review: Review, sources: Sources, remark: Remark, chosen: dict[int, FileClaim]
) -> dict[int, Excerpt | None]:
    found: dict[int, Excerpt | None] = {}
    # The reviewer's own queries and calculations are evidence like any other.
    again = (
        sources.trace([Document(file) for file in review.files.filter(path__in={one.path for one in chosen.values()})])
        if remark.status == "traced"
        else {}
    )
    for number, one in chosen.items():
        now = (
            claim for claim in again.get(one.path, []) if (claim.start, claim.end) == (one.claim.start, one.claim.end)
        )
        if excerpt := next((claim.evidence for claim in now), None):
            found[number] = excerpt
        elif one.claim.contradicts:
            raise BadEvidence(
                f"Nothing was recorded. The claim {number} contradicts its source. {one.claim.describe()} "
                "Work it out with query_table or calculate if it is right. If it is wrong, find the request not met."
            )
        else:
            found[number] = _quoted(sources, remark, one) if remark.status == "traced" else None
    return found


def _quoted(sources: Sources, remark: Remark, one: FileClaim) -> Excerpt:
    """The excerpt that the reviewer cites. A picture or a scan has no text, so its quotation cannot be looked up."""
    is_specific = 0 < len(remark.ids) <= MAX_CLAIMS_FOR_A_QUOTE and (
        one.claim.kind == "quotation" or _AMOUNT.search(remark.quote)
    )
    for upload in (Document(file) for file in sources.uploads if file.path == remark.source and is_specific):
        if upload.is_image or (upload.artifact.suffix == ".pdf" and upload.outline.scanned_pages):
            return Excerpt(kind="file", source=upload.path, text=one_line(remark.quote, 300), origins=[upload.path])
    if (
        is_specific
        and count_words(remark.quote) >= FEWEST_WORDS_QUOTED
        and (found := Finder().find(remark.quote, sources.all))
    ):
        return found
    raise BadEvidence(
        "Nothing was recorded. To trace a claim, give its id and copy the words that state it into `quote`, "
        "or work the figure out with query_table or calculate first."
    )
