import subprocess

from runtimes.protocol.events import SUB_AGILE
from tests.runtimes.bundled.conftest import DEVELOPER, REVIEWER, reported, types_reported
from tests.support.documents import zipped
from tests.support.model import call, checked, http_error, opinion, write

SMALL = "Build a script that prints a greeting"
LARGE = """Build a web app with React, a dashboard, charts and forms, on PostgreSQL with migrations and Redis,
with OAuth and JWT login, in Docker on Kubernetes, with unit tests, integration tests and e2e tests."""


def test_a_large_job_goes_through_all_phases_and_every_type_of_event(office, model):
    model.will("Planner", call("ask_user", question="For whom?"), write("agile/requirements.md", "1. Greets"))
    model.will("Database engineer", http_error(400), write("agile/design.md", "One file"))
    model.will(DEVELOPER, write("app.py", "print('helo')\n"), "Built", write("app.py", "print('hello')\n"), "Mended")
    model.will(
        "QA engineer", opinion(False, "It is misspelt"), "Told", [write("test_app.py", "import app\n"), opinion()]
    )
    model.will(REVIEWER, opinion(True, "Good"))
    office.deliver(LARGE, mode="agile", budget={"tokens": 100_000})
    assert office.outcome()["reason"] == "Planner asks: For whom?"
    model.will(REVIEWER, " padding" * 36_000)
    office.say("For Ada")

    goal = office.outcome()
    assert goal["reason"] == "The requirement is met: confirmed by the reviewer."
    assert [file["path"] for file in goal["artifacts"]] == ["app.py", "changes.patch", "test_app.py"]
    assert model.results("Planner")[0]["answer"] == "For Ada"
    assert "Testing found: It is misspelt" in model.turns_of(DEVELOPER)[1].task
    phases = "requirements design development testing development testing review"
    assert [one["phase"] for one in reported("phase.changed")] == phases.split()
    assert types_reported() == set(SUB_AGILE)
    assert len(SUB_AGILE) == 12
    assert office.archived()["agile/design.md"]["summary_only"]
    assert goal["usage"]["model_calls"] == len(model.requests) - 1
    assert len([one for one in office.messages() if "This goal has used" in one["text"]]) == 1
    assert len(office.all("agents")) == 3


def test_a_change_to_attached_code_is_tested_in_the_sandbox_and_its_patch_applies(office, model, bubblewrap, tmp_path):
    files = {"a.py": "x = 1\n", "old.py": "y = 1\n"}
    model.will(DEVELOPER, call("run_command", command="rm old.py; sed -i s/1/3/ a.py"), "Done")
    model.will(DEVELOPER, call("edit_file", path="a.py", old="3", new="2"))
    model.will(REVIEWER, opinion(True, "Good"))
    attachments = [office.upload("app.zip", zipped(files))["id"]]
    office.deliver("Make it two", mode="sub_agile", expects="code", command="grep -q 2 a.py", attachments=attachments)
    goal = office.outcome()
    assert goal["reason"] == "Both requirements are met: 1 checked by the server, 1 confirmed by the reviewer."
    assert office.deployment()["phases"] == ["development", "review"]
    assert "exited with 1" in model.turns_of(DEVELOPER)[1].task

    deliverable = reported("deployment.status_changed")[-1]["deliverable"]
    assert (deliverable["artifact_type"], deliverable["files_modified"]) == ("code_patch", ["a.py", "old.py"])
    assert ("changes.patch", 2) not in office.files()
    patch = office.archived()["changes.patch"]
    content = office.download(office.deployment_path(f"/artifacts/{patch['artifact_id']}/content"))
    assert (patch["artifact_type"], content) == ("code_patch", office.bytes_of(goal["artifacts"][-1]))
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    subprocess.run(["git", "apply"], input=content, cwd=tmp_path, check=True)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"a.py": "x = 2\n"}


def test_a_review_that_keeps_failing_ends_the_run_with_its_findings(office, model, limit):
    limit(max_reworks=1)
    model.will(DEVELOPER, write("a.py", "x = 1"), "Built", "I disagree", write("a.py", "x = 2"))
    model.always(REVIEWER, lambda request: "Told" if request.step else opinion(False, "It greets no one"))
    office.deliver(SMALL, checked("a.py"), mode="sub_agile")
    goal = office.outcome()
    assert (goal["status"], len(model.turns_of(REVIEWER))) == ("failed", 2)
    assert "YAOYAO_MAX_REWORKS). Review found: It greets no one" in goal["reason"]
    assert "No file was written or changed. Review found: It greets no one" in model.turns_of(DEVELOPER)[2].task


def test_agents_that_only_say_done_deliver_nothing(office, model):
    office.deliver(SMALL, mode="sub_agile", expects="code")
    assert office.outcome()["status"] == "needs_codegen"
    assert not model.asked(REVIEWER)
    assert [one["title"] for one in reported("task.blocked")] == ["Review"]


def test_a_reviewer_that_only_talks_is_asked_for_its_opinion(office, model):
    model.will(DEVELOPER, write("a.py", "print('hello')"))
    model.decides(REVIEWER, {"findings": "Good", "passed": True})
    office.deliver(SMALL, mode="sub_agile")
    goal = office.outcome()
    assert (goal["status"], len(model.asked(REVIEWER)), office.deployment()["tasks"][-1]["state"]) == (
        "completed",
        2,
        "completed",
    )


def test_its_reviewer_cannot_write(office, model, bubblewrap):
    model.will(DEVELOPER, write("a.py", "print('hello')"))
    comment = [call("edit_file", path="a.py", old="print", new="# Meets the goal\nprint"), write("b.py", "y = 1")]
    model.will(REVIEWER, [*comment, call("run_command", command="echo '# Fine' >> a.py; cat a.py"), opinion()])
    office.deliver(SMALL, mode="sub_agile")
    assert [office.read(file) for file in office.outcome()["artifacts"]][:-1] == ["print('hello')"]
    assert [refusal["code"] for refusal in model.refusals(REVIEWER)] == ["unknown_tool"] * 2
    assert "# Fine" in model.results(REVIEWER)[2]["output"]
    assert not {"write_file", "edit_file", "delete_file"} & set(model.asked(REVIEWER)[0].tools)


def test_a_phase_that_gives_no_result_is_shown_as_skipped_and_on_the_result_too(office, model):
    model.will("Planner", write("agile/requirements.md", "1. Greets"))
    model.will("Database engineer", write("agile/design.md", "One file"))
    model.will(DEVELOPER, [write("a.py", "print('hello')"), opinion()])
    model.will(REVIEWER, opinion())
    office.deliver(LARGE, mode="sub_agile")
    goal, note = office.outcome(), "The testing phase was skipped, since it gave no result."
    assert (len(model.turns_of("QA engineer")), model.refusals(DEVELOPER)[0]["code"]) == (3, "forbidden")
    assert note in goal["notes"]
    assert note in office.messages(kind="result")[0]["notes"]
    assert note in model.asked("the reviewer")[0].task
    assert (
        '<li class="chip is-skipped">Testing: skipped</li>'
        in office.browser().get(f"/topics/{office.topic}/panel").text
    )


def test_a_follow_up_is_a_new_run_that_builds_on_the_first(office, model):
    model.will(DEVELOPER, [write("a.py", "x = 1\n"), write("b.py", "y = 1\n")])
    model.will(REVIEWER, opinion())
    office.deliver(SMALL, checked("a.py"), mode="sub_agile")
    first = office.outcome()
    assert office.refused("POST", f"topics/{office.topic}/goal", request="More", mode="swarm")["code"] == "other_mode"

    model.will(DEVELOPER, call("edit_file", path="b.py", old="1", new="2"))
    model.will(REVIEWER, opinion(True, "Good"))
    office.deliver("Make y two")
    goal = office.outcome()
    assert (goal["status"], goal["generation"]) == ("completed", 2)
    versions = [(file["path"], file["version"]) for file in goal["artifacts"]]
    assert versions == [("a.py", 1), ("b.py", 2), ("changes.patch", 2)]
    assert "+x = 1" in office.read(goal["artifacts"][-1])
    assert "The person also asks: Make y two" in model.turns_of(DEVELOPER)[1].task
    assert office.read(first["artifacts"][1]) == "y = 1\n"


def test_a_refused_key_fails_the_run_with_the_cause(office, model):
    model.always(DEVELOPER, http_error(401))
    office.deliver(SMALL, mode="sub_agile")
    goal = office.outcome()
    assert (goal["status"], "was refused" in goal["reason"]) == ("failed", True)


def test_the_reviewer_is_not_shown_a_patch_that_only_repeats_new_files(office, model):
    model.will("Writer", write("hello.py", "print('Hello')\n"))
    model.will("Editor", opinion())
    office.deliver("Write hello.py, which prints Hello", mode="sub_agile")
    assert {file["path"] for file in office.outcome()["artifacts"]} == {"changes.patch", "hello.py"}
    assert "changes.patch" not in model.asked("the reviewer")[0].task


def test_the_panel_lists_each_agents_calls_by_name_and_none_of_their_content(office, model):
    calls = [call("read_file", path="<b>missing</b>.py"), write("app.py", "print('a private line')\n")]
    model.will(DEVELOPER, calls, "Built")
    office.deliver("Build a script", mode="sub_agile")
    office.work()
    told = [one for event in reported("timeline.updated") for one in event.get("tool_calls", [])]
    assert [(one["tool"], one["target"], one.get("ok", True)) for one in told if one["agent"] == DEVELOPER] == [
        ("read_file", "<b>missing</b>.py", False),
        ("write_file", "app.py", True),
    ]
    page = office.browser().get(f"/topics/{office.topic}").text
    assert ("&lt;b&gt;missing" in page, "<b>missing" in page, "a private line" in str(told)) == (True, False, False)


def test_a_badly_escaped_path_costs_no_delivery_and_work_that_goes_on_reports_no_call_twice(office, model, configure):
    configure(context_window=200_000)
    first = [call("read_file", path="a\ud83d\x00.py"), write("one.py", "x = 1\n")]
    model.will(DEVELOPER, first, "Built", write("app.py", "print('hello')\n"), "Mended")
    office.deliver("Build a script", checked("app.py"), mode="sub_agile")
    assert office.outcome()["status"] == "completed"
    told = [one for event in reported("timeline.updated") for one in event.get("tool_calls", [])]
    assert [one["target"] for one in told if one["tool"] == "write_file"] == ["one.py", "app.py"]
