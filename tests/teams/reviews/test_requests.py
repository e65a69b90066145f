"""A request becomes criteria, and the final files are judged against them."""

from contextlib import suppress

import pytest

from teams.goals.actions import judging
from tests.support.documents import zipped
from tests.support.model import assign, call, checked, finish, meanwhile, write
from yaoyao.jobs.models import Job
from yaoyao.worker import sweep

SECTIONS = "# Costs\nLow\n\n# Risks\nFew"


def test_the_request_follows_the_persons_criteria_and_its_checks_show_their_words(office):
    own = [f"Criterion {number}" for number in range(12)]
    criteria = office.deliver("Write a 100-word report.md", *own)["criteria"]
    assert [(one["text"], one["author"], one["source"]) for one in criteria[12:]] == [
        ("Write a 100-word report.md", "person", ""),
        ("report.md: exists", "request", "report.md"),
        ("report.md: 75 to 125 words", "request", "100-word"),
    ]
    same = [{"text": one["text"], "check": one["check"]} for one in criteria]
    assert (
        office.ok("PUT", f"{office.goal_path}/criteria", {"expected_revision": 1, "criteria": same})["criteria"]
        == criteria
    )


@pytest.mark.parametrize(
    ("request_", "files", "reason"),
    [
        (
            "Make sales.xlsx, memo.docx, memo.pdf and deck.pptx",
            {"sales.xlsx": "a,b\n1,2", "memo.docx": "Sales rose"},
            "The files fail their checks: memo.pdf is missing; deck.pptx is missing.",
        ),
        (
            "A 2000-word sourced report",
            {"report.md": "TODO"},
            "There is no file to hand over: report.md holds only a placeholder.",
        ),
        (
            "Write plan.md with the headings Costs and Risks",
            {"plan.md": "We plan.\n# Costs\nTODO\n# Risks\nTODO"},
            "The files fail their checks: plan.md has nothing under “Costs”, “Risks”.",
        ),
    ],
)
def test_code_refuses_what_the_request_rules_out_whatever_the_reviewer_would_say(
    office, model, request_, files, reason
):
    model.will("Lead", [*(write(*file) for file in files.items()), finish()])
    office.deliver(request_)
    goal = office.outcome()
    assert (goal["status"], goal["reason"]) == ("completed_without_deliverable", reason)


@pytest.mark.parametrize(
    ("files", "failure"),
    [
        ({"memo.md": "# Costs\n" + "word " * 200, "scratch.txt": "My notes"}, "memo.md has 201 words"),
        ({"memo.md": "# Costs\n" + "TODO write this later. " * 10}, "holds only a placeholder"),
        ({"memo.md": "**Costs**\n\nThey are low."}, "write it as “## Costs”"),
        ({"memo.md": "# Costs\n" + "word " * 60, "notes.md": "word " * 900}, None),
    ],
)
def test_the_work_itself_must_meet_the_checks_when_the_request_names_no_file(office, model, files, failure):
    model.will("Lead", [write(*file) for file in files.items()])
    office.deliver("Write a memo, at most 100 words, with the heading Costs")
    goal = office.outcome()
    assert failure in goal["reason"] if failure else goal["status"] == "completed"


def test_a_later_request_that_the_lead_reads_and_ignores_is_not_completed(office, model):
    model.will(
        "Lead",
        meanwhile(lambda: office.deliver("Also add installers.xlsx"), write("report.md", "Text")),
        "Written",
        finish(),
    )
    office.deliver("Write report.md")
    assert office.outcome()["reason"] == "The files fail their checks: installers.xlsx is missing."


def test_a_later_length_replaces_the_earlier_one(office, model):
    model.will("Lead", [write("a.md", "word " * 100), finish()], [write("a.md", "word " * 300), finish()])
    office.deliver("Write a 100-word a.md")
    office.work()
    office.deliver("Make it 300 words")
    goal = office.outcome()
    assert (goal["status"], goal["criteria"][-1]["text"]) == ("completed", "a.md: 225 to 375 words")


@pytest.mark.parametrize("words", ["Go on, please", "继续吧"])
def test_an_instruction_that_only_says_to_continue_is_no_criterion(office, words):
    office.deliver("Report")
    office.work()
    assert len(office.post(f"{office.goal_path}/resume", instruction=words)["criteria"]) == 1


def test_a_lead_that_starts_the_goal_cannot_leave_out_what_the_person_asked(office, model):
    model.will("Lead", call("workspace_start_team_task", title="Report", content="Write something on heat pumps"))
    office.say("Please write a 500-word report.md on heat pumps")
    office.work()
    assert "report.md: 375 to 625 words" in [one["text"] for one in office.all("goals")[0]["criteria"]]


@pytest.mark.parametrize(
    ("polished", "status"), [("# Costs\nLow", "completed_without_deliverable"), (f"{SECTIONS}!", "completed")]
)
def test_the_checks_of_accepted_work_run_again_on_the_final_files(office, model, polished, status):
    plan = [
        assign("Writer", "Draft", checked("r.md", headings=["Risks"])),
        assign("Researcher", "Polish", checked("r.md"), after=["Draft"]),
    ]
    model.will("Lead", plan, "Assigned", finish())
    model.will("Writer", write("r.md", SECTIONS))
    model.will("Researcher", [call("read_file", path="r.md"), write("r.md", polished)])
    office.deliver()
    goal = office.outcome()
    assert goal["status"] == status
    assert ("“Draft” was accepted, but now r.md lacks the headings “Risks”" in goal["reason"]) == (
        status != "completed"
    )


def test_the_checks_of_accepted_work_do_not_block_a_change_that_the_person_asks_for_later(office, model):
    model.will("Lead", assign("Writer", "Draft", checked("r.md", headings=["Risks"])), "Assigned", finish())
    model.will("Writer", write("r.md", SECTIONS))
    office.deliver()
    office.work()
    model.will("Lead", [write("r.md", "# Costs\nLow"), finish()])
    office.deliver("Leave out the risks")
    assert office.outcome()["status"] == "completed"


def test_a_follow_up_that_names_only_what_it_changed_delivers_the_rest_too(office, model):
    model.will(
        "Lead",
        [
            write("a.md", "First"),
            write("b.md", "Second"),
            write("notes.md", "Notes"),
            finish(deliverables=["a.md", "b.md"]),
        ],
    )
    office.deliver()
    office.work()
    model.will("Lead", [write("b.md", "Changed"), finish(deliverables=["b.md"])])
    office.deliver("Change the second")
    assert [office.read(file) for file in office.outcome()["artifacts"]] == ["First", "Changed"]


def test_the_text_of_a_cancelled_assignment_is_not_delivered_unnoticed(office, model):
    stray = "Title\nA claim that no one wanted"
    cancel = call("workspace_cancel_assignment", assignmentId="Stray", reason="Wrong")
    edit = call("edit_file", path="r.md", old="Title", new="Report")
    model.will("Lead", assign("Writer", "Stray"), "Assigned", [cancel, edit, write("r.md", f"{stray}\nMore")], finish())
    model.will("Writer", write("r.md", stray))
    office.deliver()
    note = "r.md keeps text from “Stray”, an assignment that was cancelled."
    assert note in office.outcome()["notes"]
    assert [refusal["code"] for refusal in model.refusals("Lead")] == ["cancelled_version"]


def test_no_agent_can_write_under_the_patchs_name_and_an_upload_there_breaks_nothing(office, model):
    model.will("Lead", [write("changes.patch/a.py", "x = 1"), write("a.py", "x = 1")], finish())
    office.deliver(expects="code")
    assert (office.outcome()["status"], model.refusals("Lead")[0]["code"]) == ("completed", "bad_path")

    office.topic = office.new_topic()
    office.upload("repo.zip", zipped({"changes.patch/old.txt": "Old", "b.py": "y = 1"}))
    model.will("Lead", [write("a.py", "x = 1"), finish()])
    office.deliver(expects="code")
    assert office.outcome()["notes"][0].startswith("No patch was built.")


@pytest.mark.parametrize(("failures", "status"), [(2, "completed"), (99, "failed")])
def test_an_inspection_that_keeps_raising_fails_the_goal_with_the_cause(office, model, monkeypatch, failures, status):
    inspect, tries = judging.inspect_goal, []

    def breaking(goal):
        tries.append(goal)
        if len(tries) <= failures:
            raise ValueError("The parser broke")
        return inspect(goal)

    monkeypatch.setattr(judging, "inspect_goal", breaking)
    model.will("Lead", write("a.md", "Text"))
    office.deliver()
    for _sweep in range(5):
        office.work()
        sweep()
    goal = office.goal()
    assert (goal["status"], len(tries), "The parser broke" in goal["reason"]) == (status, 3, status == "failed")


def test_an_inspection_that_keeps_killing_its_worker_fails_the_goal(office, model, monkeypatch):
    def dying(goal):
        Job.objects.update(lease_until=None)  # As if its lease had run out since.
        raise SystemExit

    monkeypatch.setattr(judging, "inspect_goal", dying)
    model.will("Lead", write("a.md", "Text"))
    office.deliver()
    for _life in range(12):
        with suppress(SystemExit):
            office.work()
        sweep()
    assert (office.goal()["status"], "The process ended each time" in office.goal()["reason"]) == ("failed", True)
