"""Asking the judge: the lead's finish, and a person's confirmation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal
from uuid import UUID

from django.db import transaction
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from artifacts import paths, quotes
from artifacts.documents import Document
from teams.actions import replies, turns
from teams.goals import facts
from teams.goals.actions import state
from teams.goals.actions.advance import advance
from teams.goals.actions.patch import inspect_goal
from teams.goals.criteria import Criterion
from teams.goals.findings import Evidence, Inspection, Verifier
from teams.goals.judge import Facts, Halt, Status, judge
from teams.goals.models import Goal
from teams.models import Turn
from yaoyao.core.actors import Actor
from yaoyao.core.errors import Conflict, Invalid
from yaoyao.core.joining import headed
from yaoyao.core.shapes import Shape


class NotComplete(Conflict):
    code = "not_complete"


class BadEvidence(Invalid):
    code = "bad_evidence"


class FilesChanged(Conflict):
    code = "files_changed"
    message = gettext_lazy("The files changed while they were being checked. Read them, and finish again.")


class Quote(Shape):
    index: int
    path: str
    quote: str = ""


@dataclass(frozen=True)
class Submission:
    """A lead's claim of completion, checked against the files but not yet judged."""

    revision: int
    inspection: Inspection
    evidence: list[Evidence]
    deliverables: list[str]


def check_submission(
    actor: Actor, goal: Goal, revision: int, quoted: Sequence[Quote], deliverables: Sequence[str]
) -> Submission:
    """Reads files, so it runs before the transaction."""
    state.expect_open(goal, revision)
    criteria = goal.criteria
    documents, inspection = inspect_goal(goal)
    valid = {document.path: document for document in documents if not document.problem}
    if inspection.failures or not valid:
        # What the judge has to say about the files helps the lead more than a complaint about a quote.
        return Submission(revision, inspection, [], [])
    evidence = [found for quote in quoted if (found := verified(quote, criteria, valid, "lead", actor.name))]
    return Submission(revision, inspection, evidence, [_deliverable(path, valid).path for path in deliverables])


@transaction.atomic
def finish_complete(actor: Actor, goal_id: UUID, submission: Submission, result: str) -> Goal:
    goal, turn = _lock_to_finish(actor, goal_id, submission.revision)
    if not facts.is_current(submission.inspection, goal):
        raise FilesChanged

    goal.inspection = submission.inspection
    goal.evidence = [*submission.evidence, *(item for item in goal.evidence if item.by == "person")]
    goal.named_deliverables, goal.result = submission.deliverables, result
    # Spent allowances stop new work. They do not stand in the way of work that is done.
    goal.halt = goal.halt_reason = ""
    ruling = judge(Facts(delivery=facts.delivery(goal, submission.inspection)))
    if ruling.status != Status.COMPLETED and ruling.code not in {"sign_off", Halt.NO_CHECK}:
        raise NotComplete(f"{ruling.reason} {_next_step(ruling.code, goal)}")

    goal.has_news = False
    goal.save()
    goal.assignments.update(is_news=False)
    _conclude(actor, goal, turn)
    return goal


@transaction.atomic
def finish_unfinished(
    actor: Actor, goal_id: UUID, revision: int, status: Literal["blocked", "waiting"], reason: str
) -> Goal:
    goal, turn = _lock_to_finish(actor, goal_id, revision)
    turn.change(concluded=turn.goal_id == goal.id)
    state.halt(actor, goal, Halt.BLOCKED if status == "blocked" else Halt.LEAD_WAITS, headed(actor.name, reason))
    _conclude(actor, goal, turn)
    return goal


@transaction.atomic
def confirm(actor: Actor, goal_id: UUID, index: int, *, expected_revision: int) -> Goal:
    """A person vouches for one criterion, on the files as they stand."""
    goal = state.lock_goal(actor, goal_id)
    state.expect_open(goal, expected_revision)
    if not 0 <= index < len(goal.criteria):
        raise Invalid(_("There is no criterion with the index {index}.").format(index=index), field="index")
    if (finding := goal.findings[index]).passed is False:
        message = _("The server's check fails: {detail}. Edit the criterion if it asks too much.")
        raise NotComplete(message.format(detail=finding.detail))
    if finding.passed is None and finding.detail:
        raise NotComplete(
            _("{detail} Continue when that is mended, or edit the criterion.").format(detail=finding.detail)
        )
    if not (file_ids := facts.file_ids(goal)):
        raise NotComplete(_("There is no delivered file to confirm yet."))

    others = [item for item in goal.evidence if item.index != index]
    goal.evidence = [*others, Evidence(index=index, by="person", name=actor.name, file_ids=sorted(file_ids))]
    if not goal.is_executing:
        goal.halt = goal.halt_reason = ""
    goal.save()
    state.announce(actor, goal, "goal.confirmed")
    advance(goal)
    return goal


def _lock_to_finish(actor: Actor, goal_id: UUID, revision: int) -> tuple[Goal, Turn]:
    goal, turn = state.lock_as_lead(actor, goal_id)
    state.expect_open(goal, revision)
    if goal.unread_message:
        raise NotComplete(_("A person has written since your turn began. End your turn, and you will read it next."))
    return goal, turn


def _conclude(actor: Actor, goal: Goal, turn: Turn) -> None:
    if turn.goal_id == goal.id:
        turn.change(concluded=True)
        replies.close_reply(turn)
    turns.cancel(actor, goal.live_turns())
    state.announce(actor, goal, "goal.finished")
    advance(goal)


def verified(
    quote: Quote, criteria: list[Criterion], valid: dict[str, Document], by: Verifier, name: str
) -> Evidence | None:
    """None if the criterion takes no one's word. It reads the file."""
    if not 0 <= quote.index < len(criteria):
        message = _("There is no criterion {index}. The indexes run from 0 to {last}.")
        raise BadEvidence(message.format(index=quote.index, last=len(criteria) - 1))
    criterion = criteria[quote.index]
    if criterion.check or criterion.sign_off:
        return None
    document = _deliverable(quote.path, valid)
    if document.text is not None and not quotes.is_quoted(quote.quote, document.text):
        message = _(
            "The quote for criterion {index}, {criterion}, is not in {path}. "
            "Copy a few words exactly. The nearest passage is: {passage}"
        )
        passage = quotes.nearest_passage(quote.quote, document.text)
        raise BadEvidence(
            message.format(index=quote.index, criterion=criterion.label, path=document.path, passage=passage)
        )
    return Evidence(
        index=quote.index,
        by=by,
        name=name,
        file_ids=[str(document.artifact.id)],
        path=document.path,
        quote=quote.quote if document.text is not None else "",
    )


def _deliverable(path: str, valid: dict[str, Document]) -> Document:
    if document := valid.get(paths.normalise(path)):
        return document
    message = _("{path} is not a valid file from you or from accepted work. These are: {valid}.")
    raise BadEvidence(message.format(path=path, valid=", ".join(list(valid)[:20])))


def _next_step(code: str, goal: Goal) -> str:
    if code == "unverified":
        indexes = [i for i, found in enumerate(goal.findings) if found.passed is None and not found.criterion.sign_off]
        return _("Give evidence (index, path, quote) for the indexes {indexes}.").format(indexes=indexes)
    if code == "no_code":
        return _("Write or change the source files themselves: the server builds the patch.")
    if code in {"unreviewed", "unsettled"}:
        return _("Review or cancel them, or end your turn to wait for them.")
    return _("Write the files, or assign the work, then finish again.")
