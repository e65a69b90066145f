"""How a lead, or the reviewer, ends its part in a goal."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal
from uuid import UUID

from django.db import transaction
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from artifacts import paths
from teams.chat.actions import replies
from teams.goals import facts
from teams.goals.actions import reviews, state
from teams.goals.actions.advance import advance
from teams.goals.actions.inspecting import inspect_goal
from teams.goals.judge import FOR_A_PERSON, RETURN_FIRST, REVIEW_FIRST, Facts, Halt, Status, judge
from teams.goals.models import Goal
from teams.models import Turn
from teams.reviews.inspections import Inspection
from teams.reviews.models import ClaimRuling, Evidence
from teams.turns.actions import turns
from yaoyao.core.actors import Actor
from yaoyao.core.errors import Conflict
from yaoyao.core.punctuation import headed

_OUT_OF_THE_LEADS_HANDS = {RETURN_FIRST.code, REVIEW_FIRST.code, Halt.NO_CHECK, *FOR_A_PERSON} - {
    "unchanged",
    "not_met",
}


class NotComplete(Conflict):
    code = "not_complete"


class FilesChanged(Conflict):
    code = "files_changed"
    message = gettext_lazy("The files changed while they were being checked. Read them, and finish again.")


@dataclass(frozen=True)
class Submission:
    """A lead's claim of completion, checked against the files but not yet judged."""

    revision: int
    inspection: Inspection
    deliverables: list[str]


def check_submission(goal: Goal, revision: int, deliverables: Sequence[str]) -> Submission:
    """Check the lead's submission against the files. This reads files, so it runs before the transaction."""
    state.expect_open(goal, revision)
    named = [paths.normalise(path) for path in deliverables]
    _documents, inspection = inspect_goal(goal, [*named, *goal.paths_handed_in()] if named else [])
    valid = [file.path for file in inspection.valid_files]
    if inspection.failures or not valid:
        # What the judge has to say about the files helps the lead more than a complaint about a name.
        return Submission(revision, inspection, [])
    if unknown := next((path for path in named if path not in valid), None):
        message = _("{path} is not a valid file from you or from accepted work. These are: {valid}.")
        raise reviews.BadEvidence(message.format(path=unknown, valid=", ".join(valid[:20])))
    return Submission(revision, inspection, named)


@transaction.atomic
def finish_complete(actor: Actor, goal_id: UUID, submission: Submission, result: str) -> Goal:
    """Hand in the files if they pass the checks. The lead's own claim of completion decides nothing."""
    goal, turn = _lock_to_finish(actor, goal_id, submission.revision)
    if not facts.is_current(submission.inspection, goal):
        raise FilesChanged

    goal.inspection, goal.result = submission.inspection, result
    # A follow-up names only what it changed, and the rest of what was handed in before still belongs to it.
    earlier = goal.paths_handed_in() if submission.deliverables else []
    goal.named_deliverables = sorted({*submission.deliverables, *earlier})
    # An exhausted budget or limit stops new work, but does not prevent handing in finished work.
    goal.halt = goal.halt_reason = ""
    ruling = judge(Facts(delivery=facts.delivery(goal, submission.inspection)))
    if ruling.status != Status.COMPLETED and ruling.code not in _OUT_OF_THE_LEADS_HANDS:
        raise NotComplete(f"{ruling.reason} {_next_step(ruling.code)}")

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


def submit_review(turn: Turn, evidence: Sequence[Evidence], rulings: Sequence[ClaimRuling]) -> list[int]:
    """Record the reviewer's findings. The caller holds the turn.

    Returns the indexes of the criteria that still need a finding. If there are none, the review has ended.
    """
    ClaimRuling.objects.bulk_create(rulings)
    owed, goal = reviews.record(turn, evidence), state.load_goal(turn.goal_id)
    if not owed:
        turn.change(concluded=True)
        reviews.send_back(goal, turn.review)
    state.announce(Actor.server(goal.workspace_id), goal)
    advance(goal)
    return owed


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


def _next_step(code: str) -> str:
    if code == "not_met":
        return _("Change the files. If you think that the reviewer is wrong, finish as waiting, and say why.")
    if code == "no_code":
        return _("Write or change the source files themselves: the server builds the patch.")
    if code in {"unreviewed", "unsettled"}:
        return _("Review or cancel them, or end your turn to wait for them.")
    return _("Write the files, or assign the work, then finish again.")
