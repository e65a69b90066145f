"""What the reviewer is told: the request, the files and the checks, and nothing that an agent said or was told."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from artifacts import quotes
from artifacts.documents import Document
from artifacts.formats import patches
from artifacts.paths import PATCH_PATH
from runtimes.backends.base import KnowledgeShown, Prompt, ToolResult
from runtimes.loop import answers, prompts
from runtimes.loop.answers import Calls, Decision
from runtimes.loop.rendering import render
from runtimes.loop.transcript import Transcript
from runtimes.tools import offering
from runtimes.tools.reviews import SubmitReview
from teams.goals.actions import reviews, rulings
from teams.goals.check_context import CheckContext
from teams.models import Turn
from teams.reviews.models import Criterion, Evidence, Review
from yaoyao.agents.windows import Window
from yaoyao.core.limits import limits

MAX_REFUSED_SUBMISSIONS = 2
MAX_PASSAGES = 20
MAX_LISTED = 50
PAGE_CHARS = 6000
SOURCE_CHARS = PAGE_CHARS // 2
READ_ON = "read_on"


@dataclass(frozen=True)
class Part:
    """A stretch of a file's text."""

    path: str
    text: str
    start: int
    length: int
    words: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def is_whole(self) -> bool:
        return len(self.text) == self.length


def opening(turn: Turn, window: Window) -> Prompt:
    documents = _documents(turn.review)
    patched = _long_and_patched(turn.review, documents, window)
    with_text = [one for one in documents if one.text and one.path not in patched][: prompts.MAX_EXCERPTS]
    shares = _shares(with_text, window.excerpt_chars)
    parts = [_part(document, 0, room) for document, room in zip(with_text, shares, strict=True)]
    pictures = [one.artifact for one in documents if one.is_image and turn.profile.takes_images][: prompts.MAX_EXCERPTS]
    shown = {*(part.path for part in parts), *(picture.path for picture in pictures)}
    context = {
        **_context(turn.review),
        **_claims(turn.review, window.excerpt_chars // 2),
        "parts": parts,
        "pictures": [picture.path for picture in pictures],
        "patched": _listed(patched),
        "not_shown": _listed([document.path for document in documents if document.path not in {*shown, *patched}]),
    }
    return Prompt(
        instructions=render("reviewer", context),
        tools=[tool.tool_name for tool in offering.offered(offering.Needs(turn, window))],
        task=prompts.dated(turn, render("review", context)),
        knowledge=KnowledgeShown(version=turn.workspace.knowledge_version),
        images=[picture.sha256 for picture in pictures],
    )


def fault(transcript: Transcript) -> str:
    """Why the reviewer should no longer be left to its tools, or ""."""
    results = [step for step in transcript.steps if isinstance(step, ToolResult)]
    refused = [one for one in results if one.call.name == SubmitReview.tool_name and not one.result["ok"]]
    if len(refused) >= MAX_REFUSED_SUBMISSIONS:
        return _("The model's findings were refused, and it was told: “{why}”").format(
            why=refused[-1].result["message"]
        )
    if sum(not reply.decision for reply in transcript.replies) >= limits.max_review_calls:
        return str(limits.exceeded("max_review_calls", _("The model made too many calls without a finding")))
    return ""


def question_due(turn: Turn, transcript: Transcript) -> Decision | None:
    """A small model cannot make the call, so it is asked about one criterion at a time, and one page at a time."""
    owed = reviews.unanswered(turn.review)
    if not owed:
        return None
    index, criterion = min(owed.items())
    given = {reply.decision: reply.text for reply in transcript.replies}
    if about_claims := _question_on_claims(turn.review, given):
        return about_claims
    pages, notes = list(_pages(turn.review)), ""
    for number, parts in enumerate(pages[: limits.max_review_calls], 1):
        question = _question(turn.review, index, criterion, parts, notes, number, len(pages))
        if question.name not in given:
            return question
        answer = question.read(given[question.name])
        if answer is None or answer.verdict != READ_ON:
            break
        notes = answer.reason
    return None


def _question_on_claims(review: Review, asked: Collection[str]) -> Decision | None:
    """The next question on untraced claims, one sentence at a time.

    These go first, as the last finding ends a review.
    """
    by_sentence: defaultdict[str, list[int]] = defaultdict(list)
    for number, one in (claims := rulings.open_claims(review)).items():
        by_sentence[one.claim.sentence] += [number] * (not one.claim.contradicts)
    names = {f"claim-{numbers[0]}": numbers for numbers in by_sentence.values() if numbers}
    name = next((one for one in names if one not in asked), None)
    if name is None or sum(one.startswith("claim-") for one in asked if one) >= limits.max_review_calls:
        return None

    def act(answer: Any) -> Calls:
        if answer.kind == "own":
            yield (
                SubmitReview,
                {"findings": [], "claims": [{"ids": names[name], "status": "own", "reason": answer.reason}]},
            )

    context = {**_context(review), "claims": [claims[number].claim for number in names[name]], "criterion": True}
    prompt = Prompt(instructions=render("reviewer", context), task=render("claim", context))
    return Decision(
        name, prompt, answers.shape("Claim", reason=answers.text(200), kind=answers.one_of(["fact", "own"])), act
    )


def _claims(review: Review, room: int) -> dict[str, Any]:
    lines = "\n".join(rulings.listing(review)) if review.tracing_id else ""
    shown = lines if len(lines) <= room else lines[:room].rpartition("\n")[0]
    return {
        "claims": shown,
        "claims_end": len(shown) if shown != lines else None,
        "has_claims": bool(lines),
        "has_untraced": lines.startswith("["),
    }


def _question(
    review: Review, index: int, criterion: Criterion, parts: list[Part], notes: str, number: int, total: int
) -> Decision:
    # Small models cannot copy a sentence without changing it, so they choose one.
    share = max(1, MAX_PASSAGES // max(1, len(parts)))
    passages = {passage: part.path for part in parts for passage in quotes.samples(part.text, share)}
    # A later page may undo what this one shows, so `met` needs every page.
    verdicts = [READ_ON, Evidence.Verdict.NOT_MET.value] if number < total else Evidence.Verdict.values
    quote = answers.one_of(list(passages)) if passages else answers.text(80)
    shape = answers.shape("Finding", reason=answers.text(300), verdict=answers.one_of(verdicts), quote=quote)
    first_file = review.files.values_list("path", flat=True).first()

    def act(answer: Any) -> Calls:
        if answer.verdict != READ_ON:
            finding = {"index": index, "verdict": answer.verdict, "reason": answer.reason, "quote": answer.quote}
            yield SubmitReview, {"findings": [{**finding, "path": passages.get(answer.quote, first_file)}]}

    page = {"parts": parts, "earlier_notes": notes, "page": number, "pages": total, "sources": _sources(review)}
    context = {**_context(review), **page, "criterion": criterion}
    prompt = Prompt(instructions=render("reviewer", context), task=render("review", context))
    return Decision(f"criterion-{index}-{number}", prompt, shape, act)


def _context(review: Review) -> dict[str, Any]:
    goal, owed, said = review.goal, reviews.unanswered(review), reviews.said_by_people(review)
    inspection = goal.inspection
    details = {one.criterion.id: one.outcome.detail for one in goal.findings if one.outcome}
    delivered = {file.path for file in review.files.all()}
    return {
        "goal": goal,
        "is_chinese": prompts.is_chinese(goal.request),
        "rules": goal.topic.team.rules,
        "criteria": [(index, one, details.get(one.id, "")) for index, one in reviews.criteria_of(review).items()],
        "owed": list(owed),
        "has_later_requests": sum(one.kind == Criterion.Kind.REQUEST for one in goal.criteria) > 1,
        "said": said[-reviews.SHOWN_MESSAGE_CHARS :],
        "said_is_cut": len(said) > reviews.SHOWN_MESSAGE_CHARS,
        "uploads": _listed([path for path in reviews.readable(review) if path not in delivered]),
        "notes": [*goal.run_notes, *(inspection.notes if inspection else [])],
        "baselines": [summary.partition("\n")[0] for summary in CheckContext(goal).baselines()],
        # No file can hold its own hash, so none can close the tag that it is shown in.
        "tag": f"file-{review.digest[:8]}",
    }


def _documents(review: Review) -> list[Document]:
    """The files under review. The patch goes first, since it says most about a change to code.

    If nothing was uploaded and the patch only repeats the other files, it is left out.
    """
    documents = sorted(map(Document, review.files.all()), key=lambda document: document.path != PATCH_PATH)
    first, *others = documents
    touched = patches.touched(first.text or "") if first.path == PATCH_PATH else set()
    is_a_repeat = touched and touched <= {other.path for other in others} and not review.goal.uploads().exists()
    return others if is_a_repeat else documents


def _long_and_patched(review: Review, documents: list[Document], window: Window) -> list[str]:
    """The person's long files that the server's patch changes. Their beginnings would say nothing of the change."""
    first = documents[0]
    if first.path != PATCH_PATH or first.artifact.turn_id:
        return []
    changed = patches.touched(first.text or "") & set(review.goal.uploads().values_list("path", flat=True))
    longest = window.excerpt_chars // prompts.MAX_EXCERPTS
    return [one.path for one in documents if one.path in changed and len(one.text or "") > longest]


def _sources(review: Review) -> list[Part]:
    """The beginnings of the person's files, for a reviewer that has no tools to read them with."""
    delivered = set(review.files.values_list("path", flat=True))
    if PATCH_PATH in delivered:
        return []
    uploads = map(Document, review.goal.uploads().exclude(path__in=delivered)[: prompts.MAX_EXCERPTS])
    with_text = [document for document in uploads if document.text]
    return [_part(one, 0, room) for one, room in zip(with_text, _shares(with_text, SOURCE_CHARS), strict=True)]


def _shares(documents: list[Document], room: int) -> list[int]:
    """Divide `room` among the documents. What a short file does not use goes to the longer files."""
    lengths, shares = [len(document.text or "") for document in documents], {}
    for done, place in enumerate(sorted(range(len(lengths)), key=lengths.__getitem__)):
        shares[place] = min(lengths[place], room // (len(lengths) - done))
        room -= shares[place]
    return [shares[place] for place in range(len(lengths))]


def _pages(review: Review) -> Iterator[list[Part]]:
    """All the text of the files, a prompt's worth at a time."""
    page: list[Part] = []
    room, documents = PAGE_CHARS, _documents(review)
    has_text = any(document.text for document in documents)
    for document in documents:
        start = 0
        while start < len(document.text or ""):
            page.append(part := _part(document, start, room))
            start, room = part.end, room - len(part.text)
            if not room:
                yield page
                page, room = [], PAGE_CHARS
    if page or not has_text:
        yield page


def _part(document: Document, start: int, room: int) -> Part:
    text = document.text or ""
    return Part(document.path, text[start : start + room], start, len(text), document.word_count)


def _listed(paths: list[str]) -> str:
    more = [f"and {len(paths) - MAX_LISTED} more (use list_files)"] * (len(paths) > MAX_LISTED)
    return ", ".join([*paths[:MAX_LISTED], *more])
