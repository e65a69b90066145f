"""The judge: one pure function from facts to a goal's status. It never reads an agent's prose."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import groupby

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from artifacts.tracing.claims import Tally
from teams.reviews.claims import FileClaim, untraced
from teams.reviews.findings import Finding
from teams.reviews.inspections import FileFact
from teams.reviews.models import Criterion, Evidence
from yaoyao.core.punctuation import clauses, headed, listed, quoted, with_full_stop
from yaoyao.core.text import one_line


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
    """The facts about the finished work that the judge rules on."""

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
    """A person changed the criteria after the work had ended."""
    refused: Sequence[str] = ()
    """Why each deliverable that a runtime announced could not be archived."""
    regressions: Sequence[str] = ()
    """How the checks of accepted assignments fail on the final files."""
    unfinished: Sequence[str] = ()
    """Tasks that a runtime left failed or undone."""
    test_changes: Sequence[str] = ()
    """The person's tests and runner files that were changed in a way that only a person may allow."""
    test_diff: str = ""
    claims: Sequence[FileClaim] = ()
    """The figures and quotations in the files."""
    may_return_claims: bool = False
    """The authors have not yet had their chance to fix the untraced claims."""
    is_reviewed: bool = True
    """False if the person chose to rely on their checks alone."""
    review_problem: str = ""
    """Why there can be no review just now."""

    @property
    def is_confirmed(self) -> bool:
        """Whether a person has approved any criterion for exactly these files."""
        return any(finding.approval for finding in self.findings)

    @property
    def has_unapproved_test_changes(self) -> bool:
        """Whether changes to tests still need approval.

        Only approving the whole delivery allows them, not one criterion.
        """
        return bool(self.test_changes) and not self.is_approved

    @property
    def is_approved(self) -> bool:
        return all(finding.approval for finding in self.findings)

    @property
    def open_claims(self) -> list[FileClaim]:
        """The untraced claims, unless a person has approved the whole delivery with them."""
        return [] if self.is_approved else untraced(self.claims)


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
RETURN_FIRST = Ruling(Status.RUNNING, "returned")
REVIEW_FIRST = Ruling(Status.REVIEWING, "review")
FOR_A_PERSON = frozenset({"unchanged", "unverified", "not_met", "cannot_tell", "tests_changed", "untraced", "sign_off"})
"""The codes of the rulings that a person's approval settles."""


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
        ruling = Ruling(Status.WAITING, facts.halt, facts.halt_reason)
    else:
        ruling = by_the_checks(facts.delivery) or _by_reading(facts.delivery) or _completed(facts.delivery)
    return _with_test_changes(_with_open_claims(ruling, facts.delivery), facts.delivery)


def _with_open_claims(ruling: Ruling, delivery: Delivery) -> Ruling:
    """Add the untraced claims to any waiting ruling, since approving the delivery also accepts them."""
    if ruling.status != Status.WAITING or not (claims := delivery.open_claims):
        return ruling
    heading = ngettext(
        "{n} figure or quotation is not traced to a source.",
        "{n} figures or quotations are not traced to a source.",
        len(claims),
    )
    next_step = _("Check this yourself, then approve the work or request changes.")
    return replace(
        ruling, reason=f"{ruling.reason} {heading.format(n=len(claims))} {described(claims)} {next_step}".strip()
    )


def described(claims: Sequence[FileClaim], most: int = 3) -> str:
    by_file = groupby(claims[:most], key=lambda one: one.path)
    lines = [
        _("{path} has {claims}").format(path=path, claims=" ".join(one.claim.describe() for one in own))
        for path, own in by_file
    ]
    return " ".join([*lines, *[_("And {n} more.").format(n=len(claims) - most)] * (len(claims) > most)])


def _with_test_changes(ruling: Ruling, delivery: Delivery) -> Ruling:
    """Add the changes to tests to any waiting ruling, since approving the delivery also allows them."""
    if ruling.status != Status.WAITING or not delivery.has_unapproved_test_changes:
        return ruling
    asking = _("The work changes your tests or how they run, which needs your approval: {paths}.")
    asking = asking.format(paths=one_line(listed(delivery.test_changes), 400))
    return replace(ruling, reason=f"{ruling.reason} {asking}\n{delivery.test_diff}".strip())


def by_the_checks(delivery: Delivery) -> Ruling | None:
    """The ruling if the automatic checks find a fault. Neither a reviewer nor an approval can overrule it."""
    failures = clauses(dict.fromkeys(finding.detail for finding in delivery.findings if finding.fails_its_check))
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
        wanted = listed(finding.criterion.label for finding in delivery.findings if not finding.passed)
        reason = _("There is no file to hand over: {missing}.")
        missing = failures or _("nothing meets {criteria}").format(criteria=wanted)
        return Ruling(Status.COMPLETED_WITHOUT_DELIVERABLE, "no_file", reason.format(missing=missing))
    if failures:
        reason = _("The files fail their checks: {failures}.").format(failures=failures)
        return Ruling(Status.COMPLETED_WITHOUT_DELIVERABLE, "checks_failed", reason)
    if delivery.regressions:
        reason = _("Later changes broke work that had been accepted. {failures}.")
        return Ruling(
            Status.COMPLETED_WITHOUT_DELIVERABLE, "regressed", reason.format(failures=clauses(delivery.regressions))
        )
    if delivery.obstacle:
        return Ruling(Status.WAITING, Halt.NO_CHECK, delivery.obstacle)
    if delivery.unsettled:
        reason = _("These assignments are neither accepted nor cancelled: {titles}.")
        return Ruling(Status.WAITING, "unsettled", reason.format(titles=quoted(delivery.unsettled)))
    if delivery.unfinished:
        reason = _("The run left these tasks failed or undone: {titles}.")
        return Ruling(Status.WAITING, "unsettled", reason.format(titles=quoted(delivery.unfinished)))
    if delivery.has_unread_message:
        return Ruling(Status.WAITING, "unread", _("The lead has not read a person's latest message."))
    return None


def _by_reading(delivery: Delivery) -> Ruling | None:
    """The ruling if the reviewer, or else a person, still has something to settle."""
    if delivery.repeats_last_delivery and not delivery.is_confirmed:
        return Ruling(Status.WAITING, "unchanged", _("No file has changed since the last delivery."))

    if delivery.open_claims and delivery.may_return_claims:
        return RETURN_FIRST
    unread = [finding for finding in delivery.findings if finding.is_unread]
    if not delivery.is_reviewed or (delivery.review_problem and delivery.is_confirmed):
        # In that case a criterion's check counts in place of a review of its sentence.
        unread = [finding for finding in unread if not finding.outcome]
    if unread and delivery.is_reviewed and not delivery.review_problem:
        return REVIEW_FIRST

    doubted = [finding for finding in delivery.findings if finding.objection and not finding.approval]
    if unmet := [finding for finding in doubted if finding.passed is False]:
        reason = ngettext(
            "The reviewer found {n} requirement not met.", "The reviewer found {n} requirements not met.", len(unmet)
        )
        return Ruling(Status.WAITING, "not_met", f"{reason.format(n=len(unmet))} {objections(unmet)}")
    if delivery.has_unapproved_test_changes:
        return Ruling(Status.WAITING, "tests_changed")
    if doubted:
        return Ruling(
            Status.WAITING, "cannot_tell", _("The reviewer could not tell. {why}").format(why=objections(doubted))
        )

    unverified = [one for one in delivery.findings if not one.passed and not one.criterion.is_sign_off]
    if labels := clauses(dict.fromkeys(finding.criterion.label for finding in [*unread, *unverified])):
        reason = _("Nothing has verified {criteria}.").format(criteria=labels)
        return Ruling(Status.WAITING, "unverified", f"{delivery.review_problem} {reason}".strip())
    if delivery.open_claims:
        return Ruling(Status.WAITING, "untraced")
    if not all(finding.passed for finding in delivery.findings):
        return Ruling(Status.WAITING, "sign_off", _("Everything else is met. It needs a person's sign-off."))
    return None


def objections(findings: Sequence[Finding]) -> str:
    """The reviewer's reasons, each after its criterion. A lone objection to the request needs no such heading."""
    if len(findings) == 1 and findings[0].criterion.kind == Criterion.Kind.REQUEST:
        reasons = [one_line(findings[0].detail, 400)]
    else:
        reasons = [headed(f"“{one_line(one.criterion.text, 60)}”", one_line(one.detail, 400)) for one in findings]
    return " ".join(map(with_full_stop, reasons))


def _completed(delivery: Delivery) -> Ruling:
    counts = Counter(finding.verified_by for finding in delivery.findings)
    ways = [
        (counts["check"], _("checked by the server"), _("{n} checked by the server")),
        (counts["reviewer"], _("confirmed by the reviewer"), _("{n} confirmed by the reviewer")),
        (counts["person"], _("confirmed by a person"), _("{n} confirmed by a person")),
    ]
    total = sum(finding.applies for finding in delivery.findings)
    if total == 1:
        sentence = _("The requirement is met: {ways}.")
    else:
        sentence = _("Both requirements are met: {ways}.") if total == 2 else _("All {n} requirements are met: {ways}.")
    how = listed(counted.format(n=count) if total > 1 else way for count, way, counted in ways if count)
    return Ruling(Status.COMPLETED, "", " ".join([sentence.format(n=total, ways=how), *_caveats(delivery)]))


def _caveats(delivery: Delivery) -> Iterator[str]:
    names = listed(dict.fromkeys(one.approval.name for one in delivery.findings if one.approval))
    if tally := str(Tally.of(one.claim for one in delivery.claims)):
        yield _("{tally}.").format(tally=tally)
    if untraced(delivery.claims):
        yield _("{name} accepted what is untraced.").format(name=names)
    verdicts = Counter(finding.objection.verdict for finding in delivery.findings if finding.objection)
    if unmet := verdicts[Evidence.Verdict.NOT_MET]:
        yield _("{name} approved it although the reviewer found {n} not met.").format(name=names, n=unmet)
    if unclear := verdicts[Evidence.Verdict.CANNOT_TELL]:
        yield _("{name} decided {n} on which the reviewer could not tell.").format(name=names, n=unclear)
    if delivery.test_changes:
        yield _("{name} approved the changes to the tests.").format(name=names)
    if not delivery.is_reviewed:
        yield _("The review was skipped, as asked.")
    elif names and not any(finding.review for finding in delivery.findings):
        yield _("No reviewer has read it.")
