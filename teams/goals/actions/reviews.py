"""A delivery's review: queueing it, taking its findings, and sending the work back."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Literal
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic import Field, StringConstraints

from artifacts import paths, quotes
from artifacts.documents import Document
from artifacts.models import Artifact
from teams.chat.actions import messages
from teams.goals import facts, judge
from teams.goals.models import Goal
from teams.knowledge.scope import sources_read_in
from teams.models import Approval, Message, Turn
from teams.reviews import reviewers
from teams.reviews.inspections import FileFact, digest_of
from teams.reviews.models import Criterion, Evidence, Review
from teams.turns.actions import turns
from yaoyao.core.errors import Invalid
from yaoyao.core.limits import limits
from yaoyao.core.prepared import prepared
from yaoyao.core.strict_models import StrictModel
from yaoyao.core.text import one_line

MAX_REASON_CHARS = 1000
SHOWN_MESSAGE_CHARS = 3000
ORIGINALS = "(uploaded)"


class BadEvidence(Invalid):
    code = "bad_evidence"


class Remark(StrictModel):
    """The reviewer's finding on one criterion, as it gives it."""

    index: int
    verdict: Literal["met", "not_met", "cannot_tell"]
    reason: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    path: str = ""
    quote: Annotated[str, Field(description="For met: words copied exactly from the file")] = ""


def queue(goal: Goal, files: Sequence[FileFact]) -> None:
    """Queue a review, or record that no model can review. The caller holds the lock."""
    profile = reviewers.model_for(goal.topic.team)
    if profile is None:
        goal.change(review_problem=_("No model can review this. An admin can choose a reviewer under Models."))
        return
    goal.change(execution_ended_at=None, is_only_judged=goal.is_only_judged or goal.execution_ended_at is not None)
    turn = turns.queue(goal.topic, goal.topic.team.lead, Turn.Kind.REVIEW, goal=goal, reviewer_model=profile)
    ids = [str(criterion.id) for criterion in goal.criteria]
    seen = {"digest": digest_of(files), "tracing_id": (goal.stored_inspection or {}).get("tracing")}
    review = goal.reviews.create(turn=turn, model=profile.model, criterion_ids=ids, **seen)
    review.files.add(*(file.id for file in files))  # type: ignore[arg-type]


def criteria_of(review: Review) -> dict[int, Criterion]:
    """The review's criteria by the reviewer's index, without any that were changed or removed since it began."""
    now = {str(one.id): one for one in Criterion.objects.filter(goal=review.goal_id, written_at__lte=review.created_at)}
    return {index: now[pk] for index, pk in enumerate(review.criterion_ids) if pk in now}


def unanswered(review: Review) -> dict[int, Criterion]:
    """The criteria that neither a reviewer nor a person has judged for these files."""
    given = Evidence.objects.filter(goal=review.goal_id, digest=review.digest, by__in=["reviewer", "person"])
    settled = set(given.values_list("criterion", flat=True))
    if any(one.standard_id and one.rule for one in review.goal.criteria):
        settled.update(finding.criterion.id for finding in review.goal.findings if not finding.applies)
    return {index: one for index, one in criteria_of(review).items() if one.needs_reading and one.id not in settled}


def readable(review: Review) -> dict[str, Artifact]:
    """The files under review and their sources. An upload that was replaced is under ORIGINALS."""
    delivered = {file.path: file for file in review.files.all()}
    uploads = list(review.goal.uploads())
    for upload in uploads:
        upload.path = f"{ORIGINALS}/{upload.path}" if upload.path in delivered else upload.path
    read = {file.path: file for file in reversed(sources_read_in(review.goal.topic_id))}
    return {**{upload.path: upload for upload in uploads}, **read, **delivered}


def said_by_people(review: Review) -> str:
    return said_about(review.goal, review.created_at)


def said_about(goal: Goal, until: datetime | None = None) -> str:
    """People's messages and answers in the goal's topic, oldest first, less those that are criteria word for word."""
    known, until = {goal.request, *(criterion.text for criterion in goal.criteria)}, until or timezone.now()
    said = _said(goal.topic_id, until)
    return "\n".join(dict.fromkeys(f"{name}: {text}" for _at, name, text in sorted(said) if text not in known))


@prepared
def _said(topic_id: UUID, until: datetime) -> QuerySet[Message, tuple[datetime, str, str]]:
    written = Message.objects.filter(topic=topic_id, author_kind="person", created_at__lte=until).exclude(text="")
    answers = Approval.objects.filter(turn__topic=topic_id, created_at__lte=until).exclude(answer="")
    return written.values_list("created_at", "author_name", "text").union(
        answers.values_list("created_at", "answered_by", "answer"), all=True
    )


def verified(review: Review, remarks: Sequence[Remark]) -> list[Evidence]:
    """Verify each quotation in the reviewer's remarks. This reads files, so it runs before the transaction."""
    criteria, documents = criteria_of(review), {file.path: Document(file) for file in review.files.all()}
    found: dict[int, Evidence] = {}
    for remark in remarks:
        if not 0 <= remark.index < len(review.criterion_ids):
            raise BadEvidence(f"There is no criterion {remark.index}. The last is {len(review.criterion_ids) - 1}.")
        criterion, is_met = criteria.get(remark.index), remark.verdict == "met"
        if criterion is None or criterion.is_sign_off or (is_met and not criterion.needs_reading):
            continue
        if is_met and remark.index in found:
            continue  # If a criterion has two findings, the doubtful one wins.
        path, quote = _quoted_in(remark, documents)
        if is_met and not path:
            raise BadEvidence(_why_not_found(remark, documents))
        found[remark.index] = Evidence(
            goal_id=review.goal_id,
            criterion=criterion,
            review=review,
            by=Evidence.By.REVIEWER,
            name=review.model,
            digest=review.digest,
            verdict=remark.verdict,
            reason=one_line(remark.reason, MAX_REASON_CHARS),
            path=path,
            quote=one_line(quote, MAX_REASON_CHARS),
        )
    return list(found.values())


def record(turn: Turn, evidence: Sequence[Evidence]) -> list[int]:
    """Store the findings. Returns the indexes of the criteria that still need one. The caller holds the turn."""
    review = Review.objects.get(turn=turn)
    current = {criterion.id for criterion in criteria_of(review).values()}
    earlier = Evidence.objects.filter(goal=review.goal_id, digest=review.digest, by=Evidence.By.REVIEWER)
    # Unchanged files are not reviewed twice, so a finding that has been made stands.
    open_ones = current - set(earlier.values_list("criterion", flat=True))
    Evidence.objects.bulk_create(one for one in evidence if one.criterion_id in open_ones)
    return list(unanswered(review))


def send_back(goal: Goal, review: Review) -> None:
    """Return the work to its authors, if the review found a criterion not met and they have a round left."""
    inspection = goal.inspection
    if not (inspection and facts.is_current(inspection, goal)) or goal.halt:
        return
    unmet = [one for one in goal.findings if one.objection and one.passed is False and one.objection.review == review]
    if not unmet or goal.review_returns >= limits.max_review_returns:
        return
    notice = _("The reviewer sent the work back, round {n} of {most}.")
    notice = notice.format(n=goal.review_returns + 1, most=limits.max_review_returns)
    messages.notify(goal.topic, f"{notice} {judge.objections(unmet)}", outcome="sent_back")
    goal.review_returns += 1
    goal.return_to_its_authors()


def objections_to(goal: Goal) -> list[Evidence]:
    """The latest review's "not met" findings. They remain useful while the files are being changed."""
    review = goal.reviews.last()
    unmet = goal.evidence_set.filter(digest=review.digest, verdict=Evidence.Verdict.NOT_MET) if review else None
    was_overruled = review and goal.verdicts.filter(status=Goal.Status.COMPLETED, created_at__gt=review.created_at)
    return [] if unmet is None or was_overruled else list(unmet.select_related("criterion"))


def _quoted_in(remark: Remark, documents: dict[str, Document]) -> tuple[str, str]:
    """The delivered file that has the quotation, whichever one the reviewer named. A picture needs none."""
    named = documents.get(_normal(remark.path))
    if named and named.text is None:
        return named.path, ""
    for document in [*([named] if named else []), *documents.values()] if remark.quote else []:
        if document.text and quotes.is_quoted(remark.quote, document.text):
            return document.path, remark.quote
    return "", ""


def _why_not_found(remark: Remark, documents: dict[str, Document]) -> str:
    problem = f"Nothing was recorded. The finding on criterion {remark.index} is met, which needs a quote"
    if (document := documents.get(_normal(remark.path))) is None:
        return f"{problem} from a delivered file. These are: {', '.join(list(documents)[:20])}."
    passage = quotes.nearest_passage(remark.quote, document.text or "")
    return f"{problem} that is in {document.path}. Copy a few words exactly. The nearest passage is: {passage}"


def _normal(path: str) -> str:
    try:
        return paths.normalise(path)
    except paths.BadPath:
        return ""
