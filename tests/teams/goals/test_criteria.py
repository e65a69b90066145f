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
    assert [turn["kind"] for turn in office.turns()] == ["person", "wake", "review"]
    assert (goal["status"], goal["revision"]) == ("completed", 3)


def test_a_stale_edit_is_refused(office):
    office.deliver()
    assert edit(office, 1, "First").json()["revision"] == 2
    stale = edit(office, 1, "Second")
    assert (stale.status_code, stale.json()["code"]) == (409, "stale_revision")
    assert texts(office.goal()) == ["First"]


@pytest.mark.parametrize("weaker", [[], [checked("report.md", min_words=1)], ["report.md is right"]])
def test_after_a_failed_check_the_lead_cannot_drop_or_weaken_its_criterion(office, model, weaker):
    model.will("Lead", [set_criteria(LONG), write("report.md", "Short"), finish()], set_criteria(*weaker))
    office.deliver()
    goal = office.outcome()
    assert [refusal["code"] for refusal in model.refusals("Lead")] == ["not_complete", "criterion_protected"]
    assert (goal["status"], goal["criteria"][1]["check"]) == ("completed_without_deliverable", LONG["check"])


def test_the_lead_cannot_drop_the_criterion_of_an_assignment(office, model):
    weaken = call("workspace_update_assignment", assignmentId="Draft", reason="Too hard", acceptanceCriteria=[])
    model.will("Lead", assign("Writer", "Draft", LONG), weaken)
    office.deliver()
    office.one_turn()
    assert model.refusals("Lead")[0]["code"] == "criterion_protected"


def test_the_lead_may_change_its_own_criteria_before_any_work_and_may_always_add_one(office, model):
    model.will("Lead", [set_criteria("One"), set_criteria("Two"), write("a.md", "text"), set_criteria("Two", "Three")])
    office.deliver("Report")
    assert texts(office.outcome()) == ["Report", "Two", "Three"]


@pytest.mark.parametrize(("decision", "check"), [("allow", {"path": "report.md"}), ("deny", LONG["check"])])
def test_the_lead_drops_a_check_only_by_an_approval_and_not_after_an_unrelated_answer(office, model, decision, check):
    ask = call("ask_user", question="British or US spelling?")
    model.will("Lead", [set_criteria(LONG), write("report.md", "Short")], ask, set_criteria(checked("report.md")))
    office.deliver()
    office.work()
    office.say("British")
    goal = office.outcome()
    assert (goal["status"], goal["criteria"][1]["check"]) == ("waiting_approval", LONG["check"])
    (card,) = office.all("approvals?status=open")
    assert card["arguments"] == {
        "before": ["report.md is right [report.md: at least 100 words]"],
        "after": ["report.md is right [report.md: exists]"],
    }
    assert "<del>report.md is right [report.md: at least" in office.browser().get(f"/messages/{card['message']}").text

    office.post(f"approvals/{card['id']}/answer", decision=decision)
    goal = office.outcome()
    assert (goal["criteria"][1]["check"], goal["status"] == "completed") == (check, decision == "allow")


def test_an_approval_covers_only_the_change_that_its_card_showed(office, model):
    weaker = [set_criteria(checked("report.md", min_words=words), reason="Too long") for words in (50, 1)]
    model.will("Lead", [set_criteria(LONG), write("report.md", "Short")], *weaker)
    office.deliver()
    office.work()
    office.post(f"approvals/{office.all('approvals')[0]['id']}/answer", decision="allow")
    goal = office.outcome()
    assert (goal["status"], goal["criteria"][1]["check"]["min_words"]) == ("waiting_approval", 50)


def test_what_a_person_wrote_stays_whatever_the_lead_leaves_out_or_repeats(office, model):
    model.will("Lead", [set_criteria(), set_criteria(checked("report.md", min_words=1))])
    office.deliver("Report", LONG)
    assert [one["check"] and one["check"]["min_words"] for one in office.outcome()["criteria"]] == [100, None, 1]


def test_even_before_any_work_a_drawn_check_goes_only_with_a_persons_approval(office, model):
    model.will("Lead", set_criteria(remove=[1], reason="I cannot write PDFs"))
    office.deliver("Write memo.pdf")
    assert (office.outcome()["status"], len(office.goal()["criteria"])) == ("waiting_approval", 2)
    office.post(f"approvals/{office.all('approvals')[0]['id']}/answer", decision="allow")
    assert texts(office.outcome()) == ["Write memo.pdf"]


@pytest.mark.parametrize(
    ("criteria", "cause"),
    [
        ([{"text": "x", "check": {"path": "a", "colour": "red"}}], "colour: unknown field"),
        ([{"text": "x", "check": {"min_words": 1}}], "a check needs a path"),
        ([""], "text"),
        ([checked("a.md", contains=["Acme Corp"], not_contains=["acme"])], "both requires and forbids “acme”"),
        ([checked("a.md", min_count=2)], "only one file can be called a.md"),
        ([checked("a.png", min_words=2)], "reads no text in a .png file"),
        ([checked("a.md", columns=["Price"])], "has no rows or columns"),
        ([checked("a.xlsx", max_pages=1)], "has no pages"),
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
    assert [refusal["code"] for refusal in model.refusals("Lead")] == ["stale_revision"]
    assert [turn["kind"] for turn in office.turns()] == ["person", "wake"]


def test_a_mistaken_edit_leaves_a_waiting_goal_open_to_be_mended(office, model):
    model.will("Lead", write("a.md", "text"))
    office.deliver()
    office.work()
    edit(office, 1, checked("a.md", contains=["txet"]))
    assert office.outcome()["reason_code"] == "revised"
    edit(office, 2, checked("a.md", contains=["text"]))
    assert office.outcome()["status"] == "completed"
