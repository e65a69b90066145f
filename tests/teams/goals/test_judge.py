import pytest
from hypothesis import given
from hypothesis import strategies as st

from artifacts.checks import Outcome
from teams.goals.judge import Delivery, Facts, Halt, judge
from teams.reviews.findings import findings
from teams.reviews.inspections import FileFact, Inspection
from teams.reviews.models import Criterion, Evidence

REPORT = FileFact(id="1", path="report.md", sha256="", is_valid=True, is_source=False)
CODE = FileFact(id="2", path="app.py", sha256="", is_valid=True, is_source=True)


def finding(check=None, kind="sentence", **verdicts):
    """`check` says whether its check passes, if it has one. The rest gives the verdict of each who has spoken."""
    criterion = Criterion(text="It is good", kind=kind)
    outcome = None if check is None else Outcome(passed=check, detail="" if check else "too short", paths=[])
    evidence = [
        Evidence(criterion=criterion, by=by, name="Ada", verdict=one, reason="Why") for by, one in verdicts.items()
    ]
    return findings([criterion], Inspection(files=[], checks=[None], outcomes=[outcome]), evidence)[0]


CHECKED, READ, CONFIRMED = finding(True, reviewer="met"), finding(reviewer="met"), finding(person="met")
OVERRULED = finding(reviewer="not_met", person="met")
FAILING, UNKNOWN = finding(False, reviewer="met", person="met"), finding()
SOUND = [CHECKED, READ, CONFIRMED, OVERRULED, finding(True, "check")]
UNSOUND = [
    FAILING,
    UNKNOWN,
    finding(lead="met"),
    finding(True, reviewer="not_met"),
    finding(reviewer="cannot_tell"),
    finding(kind="sign_off"),
]


def delivered(files=(REPORT,), findings=(CHECKED,), **more):
    return Facts(delivery=Delivery(files, findings, **more))


@pytest.mark.parametrize(
    ("facts", "status", "reason"),
    [
        (
            delivered(findings=[CHECKED, CHECKED, READ, READ]),
            "completed",
            "All 4 requirements are met: 2 checked by the server, 2 confirmed by the reviewer.",
        ),
        (delivered(findings=[OVERRULED]), "completed", "Ada approved it although the reviewer found 1 not met."),
        (delivered(findings=[CONFIRMED]), "completed", "confirmed by a person. No reviewer has read it."),
        (delivered(findings=[finding(True)]), "reviewing", ""),
        (delivered(findings=[finding(True)], review_problem="No model."), "waiting", "No model."),
        (delivered(findings=[finding(True), CONFIRMED], review_problem="No model."), "completed", "1 checked"),
        (delivered(findings=[finding(True)], is_reviewed=False), "completed", "The review was skipped"),
        (delivered(test_changes=["test_a.py"], test_diff="-assert"), "waiting", "test_a.py.\n-assert"),
        (delivered(files=[], findings=[UNKNOWN]), "completed_without_deliverable", "It is good"),
        (delivered(findings=[FAILING]), "completed_without_deliverable", "too short"),
        (delivered(expects_code=True), "needs_codegen", "no source file"),
        (delivered(files=[CODE], expects_code=True), "completed", "is met"),
        (delivered(findings=[CHECKED, UNKNOWN], review_problem="No model."), "waiting", "It is good"),
        (delivered(unsettled=["Draft"]), "waiting", "Draft"),
        (delivered(files=[], unreviewed=["Draft"]), "waiting", "Draft"),
        (delivered(has_unread_message=True), "waiting", "not read"),
        (delivered(repeats_last_delivery=True), "waiting", "No file has changed"),
        (Facts(halt=Halt.STOPPED, halt_reason="Why", working=True), "cancelling", "Why"),
        (Facts(halt=Halt.STOPPED, halt_reason="Why"), "cancelled", "Why"),
        (Facts(halt=Halt.QUOTA, halt_reason="Why", working=True), "running", ""),
        (Facts(question="Which?"), "waiting", "Which?"),
        (Facts(), "reviewing", ""),
    ],
)
def test_rulings(facts, status, reason):
    ruling = judge(facts)
    assert ruling.status == status
    assert reason in ruling.reason


titles = st.lists(st.just("Draft"), max_size=1)
deliveries = st.builds(
    Delivery,
    st.lists(st.sampled_from([REPORT, CODE]), max_size=2),
    st.lists(st.sampled_from([*SOUND, *SOUND, *UNSOUND]), min_size=1, max_size=2),
    st.sampled_from(["", "", "No sandbox"]),
    st.booleans(),
    titles,
    titles,
    st.booleans(),
    st.booleans(),
    refused=titles,
    regressions=titles,
    unfinished=titles,
    test_changes=titles,
    review_problem=st.just("No model."),
)


@given(deliveries)
def test_completed_needs_every_condition_and_any_other_verdict_has_a_reason(delivery):
    ruling = judge(Facts(delivery=delivery))
    flaws = [
        delivery.obstacle,
        delivery.refused,
        not delivery.files,
        delivery.regressions,
        delivery.unfinished,
        delivery.test_changes and not delivery.is_confirmed,
        any(one is other for one in delivery.findings for other in UNSOUND),
        delivery.expects_code and CODE not in delivery.files,
        delivery.unreviewed,
        delivery.unsettled,
        delivery.has_unread_message,
        delivery.repeats_last_delivery and not delivery.is_confirmed,
    ]
    assert (ruling.status == "completed") == (not any(flaws))
    assert ruling.reason
