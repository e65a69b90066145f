import re

import pytest

from tests.support.model import assign, call, checked, finish, meanwhile, review, write
from tests.support.office import run, use
from yaoyao.worker import sweep

SECTIONS = checked("report.md", headings=["Costs", "Risks", "Advice"])
REPORT = "# Costs\nLow\n# Risks\nFew\n# Advice\nBuy one"


def writes_its_title(request):
    title = re.search(r"Your assignment: (.*)", request.task)[1]
    return "Written" if request.step else write(f"{title}.md", f"All about {title}")


def statuses(office):
    return {one["title"]: one["status"] for one in office.goal()["assignments"]}


def test_a_failed_check_goes_back_to_the_member_with_what_is_missing_and_wakes_no_one(office, model):
    model.will("Lead", assign("Writer", "Draft", SECTIONS), "Assigned", finish())
    model.will("Writer", write("report.md", "Done, I wrote report.md"), "Done", write("report.md", REPORT), "Mended")
    office.deliver("Report", SECTIONS)
    goal = office.outcome()
    assert "lacks the headings “Costs”, “Risks”, “Advice”" in model.turns_of("Writer")[1].task
    (draft,) = goal["assignments"]
    assert (draft["status"], draft["attempts"], draft["accepted_by"]) == ("accepted", 2, "check")
    assert [entry["status"] for entry in draft["history"]] == ["pending", "running", "pending", "running", "accepted"]
    assert [turn["kind"] for turn in office.turns()] == ["person", "assignment", "assignment", "wake", "review"]
    assert (goal["status"], goal["artifacts"][0]["version"]) == ("completed", 2)


def test_after_three_attempts_it_fails_and_no_one_but_a_person_grants_a_fourth(office, model):
    reassign = call("workspace_update_assignment", assignmentId="Draft", reason="Try", agentId="Researcher")
    model.will("Lead", assign("Writer", "Draft", SECTIONS), "Assigned")
    model.will("Lead", [review("Draft", "retry"), review("Draft", "accept"), reassign])
    office.deliver()
    office.work()
    assert [one["code"] for one in model.refusals("Lead")] == ["limit_exceeded", "wrong_state", "limit_exceeded"]
    draft = office.assignment("Draft")
    assert (draft["status"], draft["attempts"], len(model.turns_of("Writer"))) == ("failed", 3, 3)

    model.will("Writer", write("report.md", REPORT))
    office.post(f"assignments/{draft['id']}/retry", reason="Use headings")
    office.work()
    assert "Use headings" in model.turns_of("Writer")[3].task
    assert office.assignment("Draft")["status"] == "accepted"


@pytest.mark.parametrize(
    ("criteria", "work"),
    [([], []), ([], [write("a.md", "text")]), (["Reads well", checked("a.md")], [write("a.md", "text")])],
)
def test_without_a_file_and_a_check_on_every_criterion_the_lead_decides(office, model, criteria, work):
    model.will("Lead", assign("Writer", "Draft", *criteria), "Assigned")
    model.will("Writer", *work)
    office.deliver()
    goal = office.outcome()
    assert statuses(office) == {"Draft": "review"}
    assert goal["artifacts"] == []
    assert goal["status"] == ("waiting" if work else "completed_without_deliverable")


def test_a_colleagues_file_does_not_pass_a_members_check(office, model):
    model.will(
        "Lead", [assign("Researcher", "A", checked("a.md")), assign("Writer", "B", checked("a.md"), after=["A"])]
    )
    model.will("Researcher", write("a.md", "text"))
    office.deliver()
    office.work()
    assert statuses(office) == {"A": "accepted", "B": "failed"}


def test_the_lead_sends_work_back_with_notes_and_then_accepts_it(office, model):
    model.will("Lead", assign("Writer", "Draft", "Reads well"), "Assigned")
    model.will("Lead", review("Draft", "retry", "Add the costs"), "Sent back")
    model.will("Lead", review("Draft"), finish())
    model.will("Writer", write("a.md", "First try"), "Done", write("a.md", "With costs"), "Done")
    office.deliver()
    assert office.outcome()["status"] == "completed"
    assert "First try" in model.turns_of("Lead")[1].task
    assert "Add the costs" in model.turns_of("Writer")[1].task


def test_twelve_subtasks_in_a_chain_with_prose_criteria_complete_unaided(office, model):
    def lead(request):
        waiting = re.findall(r"To decide, assignment \d+: “(.*?)”", request.task)
        if request.step:
            return finish() if waiting == ["T11"] else "Next"
        return [review(title) for title in waiting]

    chain = [assign("Writer", f"T{n}", "Reads well", after=[f"T{n - 1}"] if n else []) for n in range(12)]
    model.will("Lead", chain, "Assigned")
    model.always("Lead", lead)
    model.always("Writer", writes_its_title)
    office.deliver()
    goal = office.outcome()
    assert (goal["status"], len(goal["artifacts"])) == ("completed", 12)
    second, last = model.turns_of("Writer")[2], model.turns_of("Writer")[11]
    assert "T10.md" in last.task
    assert "T9" not in last.task
    assert len(last.task) < len(second.task) + 10


def test_a_ninth_wake_that_accepts_nothing_waits_for_continue_and_drops_no_result(office, model):
    def lead(request):
        count = len(office.goal()["assignments"])
        return "More" if request.step else assign("Writer", f"T{count}", "Reads well")

    model.always("Lead", lead)
    model.always("Writer", writes_its_title)
    office.deliver("Report", checked("*.md", min_count=9))
    goal = office.outcome()
    assert (goal["status"], goal["reason_code"]) == ("waiting", "wakes_spent")
    assert sum(turn["kind"] == "wake" for turn in office.turns()) == 8
    assert list(statuses(office).values()) == ["review"] * 9
    assert 'id="continue"' in office.browser().get(f"/topics/{office.topic}/panel").text

    model.will("Lead", [*(review(f"T{n}") for n in range(9)), finish()])
    office.post(f"{office.goal_path}/resume")
    assert office.outcome()["status"] == "completed"


def test_results_that_wait_share_one_wake(office, model):
    model.will("Lead", [assign("Writer", "A"), assign("Researcher", "B")], "Assigned")
    office.deliver()
    office.one_turn()
    for member in [office.claim(), office.claim()]:
        run(member)
    sweep()
    office.work()
    assert sum(turn["kind"] == "wake" for turn in office.turns()) == 1
    assert model.turns_of("Lead")[1].task.count("To decide") == 2


def test_work_starts_when_its_own_dependencies_are_accepted(office, model):
    plan = [assign("Researcher", "Slow"), assign("Writer", "A", checked("A.md")), assign("Writer", "B", after=["A"])]
    model.will("Lead", plan, "Assigned")
    model.always("Writer", writes_its_title)
    office.deliver()
    office.one_turn()
    office.claim()
    run(office.claim())
    assert statuses(office) == {"Slow": "running", "A": "accepted", "B": "running"}


def test_a_repeated_assign_under_a_new_request_id_points_to_the_first(office):
    office.deliver()
    lead = office.claim()
    first = use(lead, assign("Writer", "The draft"))
    again = use(lead, assign("Researcher", "the  DRAFT"))
    assert again["code"] == "already_exists"
    assert first["id"] in again["message"]
    assert len(office.goal()["assignments"]) == 1


def test_a_bad_plan_is_refused(office, limit):
    limit(max_assignments=3)
    office.deliver()
    lead = office.claim()
    for task in (assign("Writer", "A"), assign("Writer", "B", after=["A"]), assign("Writer", "C", after=["B"])):
        assert use(lead, task)["ok"]
    cycle = call("workspace_update_assignment", assignmentId="B", reason="Loop", dependsOn=["C"])
    assert use(lead, cycle)["code"] == "dependency_cycle"
    assert "“Researcher”" in use(lead, assign("Nobody", "D"))["message"]
    assert use(lead, assign("Writer", "D", after=["-1"]))["code"] == "not_found"
    assert "YAOYAO_MAX_ASSIGNMENTS" in use(lead, assign("Writer", "D"))["message"]
    assert office.assignment("B")["depends_on"] == [office.assignment("A")["id"]]


def test_reassigning_keeps_the_attempt_count(office, model):
    reassign = call("workspace_update_assignment", assignmentId="Draft", reason="Better", agentId="Researcher")
    model.will("Lead", assign("Writer", "Draft"), "Assigned", reassign)
    office.deliver()
    office.work()
    draft = office.assignment("Draft")
    assert (draft["agent"], draft["attempts"]) == (office.agents["Researcher"], 2)


def test_running_work_changes_only_at_a_persons_request(office):
    office.deliver()
    lead = office.claim()
    use(lead, assign("Writer", "Draft"))
    change = call("workspace_update_assignment", assignmentId="Draft", reason="Whim", brief="Other")
    assert use(lead, change)["code"] == "person_must_ask"
    add = call("workspace_update_assignment", assignmentId="Draft", reason="More", acceptanceCriteria=[checked("a")])
    assert use(lead, add)["status"] == "running"


def test_a_person_cancels_an_assignment_which_blocks_its_dependant_and_wakes_the_lead(office, model):
    def cancel():
        assert office.post(f"assignments/{office.assignment('A')['id']}/stop")["status"] == "cancelling"

    model.will("Lead", [assign("Writer", "A", checked("a.md")), assign("Writer", "B", after=["A"])], "Assigned")
    model.will("Writer", write("a.md", "text"), meanwhile(cancel, "Done"))
    office.deliver("Report", checked("a.md"))
    goal = office.outcome()
    assert statuses(office) == {"A": "cancelled", "B": "blocked"}
    assert "ada cancelled “A”" in model.turns_of("Lead")[1].task
    assert (goal["status"], goal["artifacts"]) == ("completed_without_deliverable", [])


def test_a_person_accepts_work_that_no_one_reviewed(office, model):
    model.will("Lead", assign("Writer", "Draft"), "Assigned")
    model.will("Writer", write("a.md", "text"))
    office.deliver("Report", checked("a.md"))
    assert office.outcome()["reason_code"] == "unreviewed"
    assert office.post(f"assignments/{office.assignment('Draft')['id']}/accept")["accepted_by"] == "person"
    assert office.outcome()["status"] == "completed"


def test_a_file_longer_than_the_reviewers_window_is_marked_as_cut_and_can_be_read_on(office, model, limit):
    limit(max_read_chars=8000)

    def read_on(request):
        offset = int(
            re.search(r"Cut at \d+ of 20003 characters. Read the rest with read_file, offset (\d+)", request.task)[1]
        )
        return [call("read_file", path="a.md", offset=offset), call("read_file", path="a.md", offset=offset + 8000)]

    model.will("Lead", assign("Writer", "Draft"), "Assigned", read_on)
    model.will("Writer", write("a.md", "word " * 4000 + "END"))
    office.deliver()
    office.work()
    middle, end = model.results("Lead")[-2:]
    assert "offset 14000" in middle["cut"]
    assert end["content"].endswith("END")
    assert "cut" not in end


def test_a_member_has_no_goal_tools_even_if_it_may_manage(office, model):
    office.patch(f"agents/{office.agents['Writer']}", can_manage_team=True)
    model.will("Lead", assign("Writer", "Draft"), "Assigned")
    model.will("Writer", [review("Draft"), finish()])
    office.deliver()
    office.work()
    assert not any(tool.startswith("workspace_") for tool in model.asked("Writer")[0].tools)
    assert [one["code"] for one in model.refusals("Writer")] == ["may_not_manage"] * 2


def test_work_cannot_be_left_pending_behind_a_cancelled_dependency(office):
    office.deliver()
    lead = office.claim()
    use(lead, assign("Writer", "A"))
    use(lead, assign("Writer", "B", after=["A"]))
    use(lead, call("workspace_cancel_assignment", assignmentId="A", reason="No"))
    update = {"assignmentId": "B", "reason": "Go on"}
    assert use(lead, call("workspace_update_assignment", **update, brief="New"))["status"] == "blocked"
    assert use(lead, call("workspace_update_assignment", **update, dependsOn=[]))["status"] == "running"
