import pytest

from tests.support.model import assign, call, checked, finish, meanwhile, set_criteria, write

LONG = checked("report.md", min_words=100)


def edit(office, revision, *criteria):
    return office.send("PUT", f"{office.goal_path}/criteria", {"expected_revision": revision, "criteria": criteria})


def texts(goal):
    return [criterion["text"] for criterion in goal["criteria"]]


def test_an_edit_while_the_lead_is_finishing_makes_it_stale_and_wakes_it_once(office, model):
    def person_edits():
        assert edit(office, 1, checked("report.md", contains=["Milvus"])).status_code == 200
        assert edit(office, 2, checked("report.md", contains=["Milvus"]), checked("*.md")).status_code == 200

    model.will("Lead", write("report.md", "Qdrant"), meanwhile(person_edits, finish()), "I see")
    model.will("Lead", write("report.md", "Qdrant and Milvus"), finish())
    office.deliver("Report", checked("report.md"))
    goal = office.outcome()
    assert [refusal["code"] for refusal in model.refusals("Lead")] == ["stale_revision"]
    assert [turn["kind"] for turn in office.turns()] == ["person", "wake"]
    assert (goal["status"], goal["revision"]) == ("completed", 3)


def test_a_stale_edit_is_refused_and_so_is_any_edit_to_an_ended_goal(office):
    office.deliver()
    assert edit(office, 1, "First").json()["revision"] == 2
    stale = edit(office, 1, "Second")
    assert (stale.status_code, stale.json()["code"]) == (409, "stale_revision")
    office.work()
    assert edit(office, 2, "Third").json()["code"] == "goal_ended"
    assert texts(office.goal()) == ["First"]


@pytest.mark.parametrize("weaker", [[], [checked("report.md", min_words=1)], ["report.md is right"]])
def test_after_a_failed_check_the_lead_cannot_drop_or_weaken_its_criterion(office, model, weaker):
    model.will("Lead", [set_criteria(LONG), write("report.md", "Short"), finish()], set_criteria(*weaker))
    office.deliver()
    goal = office.outcome()
    assert [refusal["code"] for refusal in model.refusals("Lead")] == ["not_complete", "criterion_protected"]
    assert (goal["status"], goal["criteria"][1]["check"]) == ("completed_without_deliverable", LONG["check"])


def test_nor_the_criterion_of_an_assignment(office, model):
    weaken = call("workspace_update_assignment", assignmentId="Draft", reason="Too hard", acceptanceCriteria=[])
    model.will("Lead", assign("Writer", "Draft", LONG), weaken)
    office.deliver()
    office.one_turn()
    assert model.refusals("Lead")[0]["code"] == "criterion_protected"


def test_before_any_work_the_lead_may_change_its_own_and_it_may_always_add(office, model):
    model.will("Lead", [set_criteria("One"), set_criteria("Two"), write("a.md", "text"), set_criteria("Two", "Three")])
    office.deliver("Report")
    assert texts(office.outcome()) == ["Report", "Two", "Three"]


def test_a_later_message_from_a_person_lets_the_lead_change_its_own(office, model):
    relent = meanwhile(lambda: office.say("Short is fine"), "Waiting")
    model.will("Lead", [set_criteria(LONG), write("report.md", "Short")], relent, set_criteria(checked("report.md")))
    office.deliver()
    assert office.outcome()["criteria"][1]["check"] == {"path": "report.md"}


def test_only_a_person_changes_what_a_person_wrote(office, model):
    model.will("Lead", [set_criteria(), set_criteria(checked("report.md", min_words=1))])
    office.deliver("Report", LONG)
    goal = office.outcome()
    assert model.refusals("Lead")[0]["code"] == "criterion_protected"
    assert [one["check"]["min_words"] for one in goal["criteria"]] == [100, 1]


@pytest.mark.parametrize(
    ("criteria", "cause"),
    [
        ([{"text": "x", "check": {"path": "a", "colour": "red"}}], "colour: unknown field"),
        ([{"text": "x", "check": {"min_words": 1}}], "a check needs a path"),
        ([""], "text"),
        ("prose", "list"),
        ([f"Criterion {number}" for number in range(13)], "YAOYAO_MAX_CRITERIA"),
    ],
)
def test_bad_criteria_start_nothing(office, criteria, cause):
    assert cause in office.refused("POST", f"topics/{office.topic}/goal", request="Go", criteria=criteria)["message"]
    assert office.all("goals") == office.messages() == []


def test_giving_up_on_outdated_criteria_is_stale_too(office, model):
    model.will("Lead", meanwhile(lambda: edit(office, 1, "Easier"), finish(status="blocked")))
    office.deliver()
    assert office.outcome()["status"] != "blocked"
    assert [turn["kind"] for turn in office.turns()] == ["person", "wake"]


def test_a_mistaken_edit_leaves_a_waiting_goal_open_to_be_mended(office, model):
    model.will("Lead", write("a.md", "text"))
    office.deliver()
    office.work()
    edit(office, 1, checked("a.md", contains=["txet"]))
    assert office.outcome()["reason_code"] == "revised"
    edit(office, 2, checked("a.md", contains=["text"]))
    assert office.outcome()["status"] == "completed"
