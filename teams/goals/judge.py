"""The judge: one pure function from facts to a goal's status. It never reads an agent's prose."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from django.utils.translation import gettext as _

from teams.goals.findings import FileFact, Finding
from yaoyao.core.joining import clauses, listed, quoted


class Status(StrEnum):
    RUNNING = "running"
    REVIEWING = "reviewing"
    WAITING_APPROVAL = "waiting_approval"
    WAITING = "waiting"
    CANCELLING = "cancelling"
    CANCELLED = "cancelled"
    COMPLETED = "completed"
    COMPLETED_WITHOUT_DELIVERABLE = "completed_without_deliverable"
    NEEDS_CODEGEN = "needs_codegen"
    BLOCKED = "blocked"
    FAILED = "failed"


class Halt(StrEnum):
    """Why execution was cut short."""

    STOPPED = "stopped"
    FAILED = "execution_failed"
    BLOCKED = "lead_blocked"
    AUTHORITY_CHANGED = "authority_changed"
    LEAD_WAITS = "lead_waits"
    QUOTA = "quota_spent"
    BUDGET = "budget_spent"
    MONTH = "month_spent"
    WAKES = "wakes_spent"
    NO_CHECK = "check_unavailable"


@dataclass(frozen=True)
class Delivery:
    """What the finished work amounts to."""

    files: Sequence[FileFact]
    """The valid deliverables."""
    findings: Sequence[Finding]
    obstacle: str = ""
    """Why a check could not start."""
    expects_code: bool = False
    unreviewed: Sequence[str] = ()
    """Assignments whose files wait for someone to accept them."""
    unsettled: Sequence[str] = ()
    """Assignments that are neither accepted nor cancelled."""
    has_unread_message: bool = False
    repeats_last_delivery: bool = False
    criteria_are_untried: bool = False
    """A person changed them after the work had ended."""
    refused: Sequence[str] = ()
    """Why each deliverable that a runtime announced could not be archived."""


@dataclass(frozen=True)
class Facts:
    halt: Halt | None = None
    halt_reason: str = ""
    working: bool = False
    reviewing: bool = False
    approval: str = ""
    question: str = ""
    delivery: Delivery | None = None
    """None until the current files have been inspected."""


@dataclass(frozen=True)
class Ruling:
    status: Status
    code: str = ""
    reason: str = ""


INSPECT_FIRST = Ruling(Status.REVIEWING, "inspecting")


def judge(facts: Facts) -> Ruling:
    busy = facts.working or facts.reviewing
    match facts.halt:
        case Halt.STOPPED:
            return Ruling(Status.CANCELLING if busy else Status.CANCELLED, facts.halt, facts.halt_reason)
        case Halt.FAILED:
            return Ruling(Status.FAILED, facts.halt, facts.halt_reason)
        case Halt.BLOCKED | Halt.AUTHORITY_CHANGED:
            return Ruling(Status.BLOCKED, facts.halt, facts.halt_reason)
    if busy:
        return Ruling(Status.RUNNING if facts.working else Status.REVIEWING)
    if facts.approval:
        return Ruling(Status.WAITING_APPROVAL, "approval", facts.approval)
    if facts.question:
        return Ruling(Status.WAITING, "question", facts.question)
    if facts.delivery is None:
        return INSPECT_FIRST
    if facts.halt:
        return Ruling(Status.WAITING, facts.halt, facts.halt_reason)
    return _weigh(facts.delivery)


def _weigh(delivery: Delivery) -> Ruling:
    failures = clauses(finding.detail for finding in delivery.findings if finding.passed is False)
    unverified = [finding.criterion for finding in delivery.findings if finding.passed is None]
    lacks_code = delivery.expects_code and not any(file.is_source for file in delivery.files)

    if delivery.refused:
        reason = _("The runtime's files were refused: {why}.").format(why=clauses(delivery.refused))
        status = Status.NEEDS_CODEGEN if lacks_code else Status.COMPLETED_WITHOUT_DELIVERABLE
        return Ruling(status, "artifact_refused", reason)
    if failures and delivery.criteria_are_untried:
        reason = _("The files do not meet the new criteria yet: {failures}.").format(failures=failures)
        return Ruling(Status.WAITING, "revised", reason)
    if delivery.unreviewed:
        reason = _("No one has accepted the work on {titles}.")
        return Ruling(Status.WAITING, "unreviewed", reason.format(titles=quoted(delivery.unreviewed)))
    if lacks_code:
        return Ruling(Status.NEEDS_CODEGEN, "no_code", _("Code was expected, but there is no source file or patch."))
    if not delivery.files:
        missing = failures or _("nothing meets {criteria}").format(criteria=listed(c.label for c in unverified))
        reason = _("No file was delivered: {missing}.").format(missing=missing)
        return Ruling(Status.COMPLETED_WITHOUT_DELIVERABLE, "no_file", reason)
    if failures:
        reason = _("The files fail their checks: {failures}.").format(failures=failures)
        return Ruling(Status.COMPLETED_WITHOUT_DELIVERABLE, "checks_failed", reason)
    if delivery.obstacle:
        return Ruling(Status.WAITING, Halt.NO_CHECK, delivery.obstacle)
    if delivery.unsettled:
        reason = _("These assignments are neither accepted nor cancelled: {titles}.")
        return Ruling(Status.WAITING, "unsettled", reason.format(titles=quoted(delivery.unsettled)))
    if delivery.has_unread_message:
        return Ruling(Status.WAITING, "unread", _("The lead has not read a person's latest message."))
    if delivery.repeats_last_delivery:
        return Ruling(Status.WAITING, "unchanged", _("No file has changed since the last delivery."))
    if open_to_evidence := [criterion.label for criterion in unverified if not criterion.sign_off]:
        reason = _("Nothing has verified {criteria}").format(criteria=clauses(open_to_evidence))
        return Ruling(Status.WAITING, "unverified", reason)
    if unverified:
        return Ruling(Status.WAITING, "sign_off", _("Everything else is met. It needs a person's sign-off."))
    return Ruling(Status.COMPLETED, "", _how_it_was_reached(delivery.findings))


def _how_it_was_reached(findings: Iterable[Finding]) -> str:
    counts = Counter(finding.verified_by for finding in findings)
    ways = [
        (counts["check"], _("{} checked by the server")),
        (counts["lead"], _("{} on the lead's word")),
        (counts["runtime"], _("{} on the runtime's word")),
        (counts["person"], _("{} confirmed by a person")),
    ]
    return _("Completed: {ways}").format(ways=listed(way.format(count) for count, way in ways if count))
