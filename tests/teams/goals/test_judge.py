import pytest
from hypothesis import given
from hypothesis import strategies as st

from teams.goals.criteria import Criterion
from teams.goals.findings import FileFact, Finding
from teams.goals.judge import Delivery, Facts, Halt, judge

REPORT = FileFact(id="1", path="report.md", sha256="", is_valid=True, is_source=False)
CODE = FileFact(id="2", path="app.py", sha256="", is_valid=True, is_source=True)
CRITERION = Criterion(text="It is good", author="person")
CHECKED, VOUCHED = Finding(CRITERION, True, "check"), Finding(CRITERION, True, "lead")
FAILING, UNKNOWN = Finding(CRITERION, False, None, "too short"), Finding(CRITERION)


def delivered(files=(REPORT,), findings=(CHECKED,), **more):
    return Facts(delivery=Delivery(files, findings, **more))


@pytest.mark.parametrize(
    ("facts", "status", "reason"),
    [
        (delivered(findings=[CHECKED, CHECKED, VOUCHED]), "completed", "2 checked by the server, 1 on the lead's word"),
        (delivered(files=[], findings=[UNKNOWN]), "completed_without_deliverable", "It is good"),
        (delivered(findings=[FAILING]), "completed_without_deliverable", "too short"),
        (delivered(expects_code=True), "needs_codegen", "no source file"),
        (delivered(files=[CODE], expects_code=True), "completed", "Completed"),
        (delivered(findings=[CHECKED, UNKNOWN]), "waiting", "It is good"),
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
    st.lists(st.sampled_from([CHECKED, VOUCHED, FAILING, UNKNOWN]), min_size=1, max_size=2),
    st.sampled_from(["", "", "No sandbox"]),
    st.booleans(),
    titles,
    titles,
    st.booleans(),
    st.booleans(),
    refused=titles,
)


@given(deliveries)
def test_completed_needs_every_condition_and_any_other_verdict_has_a_reason(delivery):
    ruling = judge(Facts(delivery=delivery))
    flaws = [
        delivery.obstacle,
        delivery.refused,
        not delivery.files,
        not all(finding.passed for finding in delivery.findings),
        delivery.expects_code and CODE not in delivery.files,
        delivery.unreviewed,
        delivery.unsettled,
        delivery.has_unread_message,
        delivery.repeats_last_delivery,
    ]
    assert (ruling.status == "completed") == (not any(flaws))
    assert ruling.reason
