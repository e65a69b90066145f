"""A runtime reports facts, and the Manager judges them."""

import time
from contextlib import suppress

import pytest

from artifacts.formats import patches
from tests.runtimes.manager.conftest import QUOTED, REPORT, standing
from tests.support.model import REVIEWER, checked, http_error, ruling

PATCH = patches.between("app.py", None, b"x = 1\n")


def test_verified_files_complete_it_and_download_after_the_runtime_is_gone(office, runtime, start):
    run = start()
    artifact = run.artifact("report.md", REPORT)["payload"]
    run.deliver(evidence=QUOTED, result="Here it is", usage={"model_tokens": 2470, "model_cost_usd": 0.03})
    assert standing(office) == ("completed", "The requirement is met: confirmed by the reviewer.")
    runtime.close()
    assert office.download(office.deployment_path(f"/artifacts/{artifact['artifact_id']}/content")).decode() == REPORT
    goal = office.goal()
    assert (office.read(goal["artifacts"][0]), goal["result"]) == (REPORT, "Here it is")
    usage = office.deployment()["usage"]
    by_the_runtime, by_the_reviewer = (turn["usage"] for turn in office.turns())
    assert (by_the_runtime["total_tokens"], by_the_runtime["cost_usd"]) == (2470, 0.03)
    assert usage["model_tokens"] == 2470 + by_the_reviewer["total_tokens"]


@pytest.mark.parametrize(
    ("files", "ending", "status", "cause"),
    [
        ({}, {"deliverable": {"has_deliverable": True}}, "completed_without_deliverable", "There is no file"),
        ({}, {"deliverable": {"artifact_ids": ["ghost"]}}, "completed_without_deliverable", "never announced"),
        ({"report.md": "Done"}, {}, "completed_without_deliverable", "does not contain “heat”"),
        ({"report.md": REPORT}, {"deliverable": {"summary_only": True}}, "completed_without_deliverable", "missing"),
        (
            {"report.md": REPORT},
            {"deliverable": {"has_deliverable": False}},
            "completed_without_deliverable",
            "missing",
        ),
        (
            {"report.md": REPORT},
            {"deliverable": {"artifact_type": "code_patch", "summary_only": True}},
            "needs_codegen",
            "Code",
        ),
        ({"report.md": REPORT}, {"status": "failed", "reason": "Out of memory"}, "failed", "Swarm: Out of memory"),
        ({}, {"status": "stopped", "reason": "Shut down"}, "stopped", "Swarm: Shut down"),
        ({}, {"status": "stopped", "reason": "No quota", "cause": "quota"}, "waiting", "No quota"),
    ],
)
def test_a_claim_alone_completes_nothing(office, start, files, ending, status, cause):
    run = start(criteria=[checked("report.md", contains=["heat"])])
    for path, content in files.items():
        run.artifact(path, content)
    run.end(**ending)
    found, reason = standing(office)
    assert (found, cause in reason) == (status, True), reason


@pytest.mark.parametrize(("content", "status"), [(PATCH, "completed"), ("I wrote the code", "needs_codegen")])
def test_a_code_patch_is_judged_by_its_content_and_not_by_its_type(office, start, content, status):
    run = start(expects="code", criteria=[checked("*")])
    run.artifact("", content, artifact_type="code_patch", title="Backend task delivery")
    run.deliver()
    assert standing(office)[0] == status


def test_a_runtimes_evidence_decides_nothing_and_the_reviewer_sends_it_back_twice(office, model, runtime, start):
    model.always(REVIEWER, ruling("not_met", "It says nothing of costs"))
    start(budget={"tokens": 100_000})
    for attempt in range(3):
        runtime.runs[attempt].artifact("report.md", f"{REPORT} Try {attempt}")
        runtime.runs[attempt].deliver(evidence=QUOTED, usage={"model_tokens": 10_000})
        office.work()
    assert (len(runtime.runs), office.goal()["reason_code"]) == (3, "not_met")
    plan = runtime.runs[2].plan
    assert "It says nothing of costs" in plan["earlier_verdict"]
    assert 75_000 < plan["billing_context"]["budget"]["tokens"] < 80_000


def test_a_review_that_failed_is_tried_again_with_no_new_run(office, model, runtime, start):
    model.will(REVIEWER, http_error(401))
    run = start()
    run.artifact("report.md", REPORT)
    run.deliver()
    assert standing(office)[0] == "waiting"
    office.post(f"{office.goal_path}/resume")
    assert (standing(office)[0], len(runtime.runs)) == ("completed", 1)


@pytest.mark.parametrize(
    ("ending", "may_approve"), [({"status": "stopped", "cause": "needs_person"}, False), ({}, True)]
)
def test_a_swarm_with_failed_and_pending_tasks_is_not_completed_by_a_confirmation(office, start, ending, may_approve):
    run = start()
    for task, change in {"A": "failed", "B": "failed", "C": "created", "D": "completed"}.items():
        run.emit(f"task.{change}", task_id=task, title=task)
    run.artifact("report.md", REPORT)
    run.end(**ending)
    office.work()
    office.post(f"{office.goal_path}/confirm", expected_revision=1, index=0)
    assert standing(office) == ("waiting", "The run left these tasks failed or undone: “A”, “B”, “C”.")
    approval = office.send("POST", f"{office.goal_path}/approve", {"expected_revision": 1})
    assert (approval.status_code == 200, "approved it although" in str(office.goal()["notes"])) == (may_approve,) * 2


def test_it_is_judged_by_the_criteria_at_its_end_and_continue_sends_them(office, runtime, start):
    run = start()
    criteria = [checked("costs.md"), "Write a report"]
    office.ok("PUT", f"{office.goal_path}/criteria", {"expected_revision": 1, "criteria": criteria})
    office.deliver("Mention noise")
    run.artifact("report.md", REPORT)
    run.deliver(evidence=QUOTED)
    assert standing(office) == ("waiting", "The files do not meet the new criteria yet: costs.md is missing.")
    assert [one["verified_by"] for one in office.goal()["criteria"]] == [None, None, None]

    office.post(f"{office.goal_path}/resume")
    office.work()
    plan = runtime.runs[1].plan
    assert [one["text"] for one in plan["criteria"]] == ["costs.md is right", "Write a report", "Mention noise"]
    assert (plan["metadata"]["generation"], "costs.md is missing" in plan["earlier_verdict"]) == (2, True)
    assert [(one["path"], one["origin"]) for one in plan["inputs"]] == [("report.md", "earlier_run")]
    run.end()
    assert standing(office)[0] == "running"


def endless(handler, pause=0):
    handler.send_response(200)
    handler.end_headers()
    with suppress(OSError):
        while True:
            handler.wfile.write(b"x" if pause else b"x" * 65536)
            time.sleep(pause)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda site: {"download_path": f"{site.url}/report"}, "leaves the runtime's origin"),
        (lambda site: {"download_path": f"//{site.host}/report"}, "leaves the runtime's origin"),
        (lambda site: {"download_path": "/redirect"}, "redirect"),
        (lambda site: {"download_path": "/nothing"}, "HTTP 404"),
        (lambda site: {"content_hash": f"sha256:{'0' * 64}"}, "does not match the announced hash"),
        (lambda site: {"content_hash": ""}, "no content_hash"),
        (lambda site: {"size_bytes": 99}, "not the announced 99"),
        (lambda site: {"size_bytes": 10**12}, "YAOYAO_MAX_ARTIFACT_BYTES"),
        (lambda site: {"download_path": "/endless"}, "more than 15 bytes"),
        (lambda site: {"download_path": "/endless", "size_bytes": None}, "more than 1,000,000 bytes"),
        (lambda site: {"download_path": "/slow", "size_bytes": None}, "still sending after 1 seconds"),
    ],
)
def test_a_file_that_fails_verification_is_refused_and_the_verdict_says_so(
    office, runtime, start, site, limit, fault, cause
):
    limit(max_artifact_bytes=1_000_000, archive_seconds=1)
    elsewhere = site.serve("/report", REPORT)
    runtime.overrides["/redirect"] = lambda handler: handler.answer(302, b"", Location=elsewhere)
    runtime.overrides.update({"/endless": endless, "/slow": lambda handler: endless(handler, 0.05)})
    run = start(criteria=[checked("report.md")])
    run.artifact("report.md", "An earlier draft")
    run.artifact("report.md", REPORT, **fault(site))
    run.deliver()
    status, reason = standing(office)
    assert (status, "report.md" in reason, cause in reason) == ("completed_without_deliverable", True, True), reason
    assert (site.requests, office.files()) == ([], [("report.md", 1)])


def test_a_refused_file_that_is_sent_again_or_is_no_deliverable_does_no_harm(office, start):
    run = start(criteria=[checked("report.md")])
    run.artifact("../log.txt", "Noise")
    run.artifact("report.md", REPORT, size_bytes=1)
    good = run.artifact("report.md", REPORT)["payload"]["artifact_id"]
    run.end(deliverable={"artifact_ids": [good]})
    assert (standing(office)[0], len(office.messages(outcome="failed"))) == ("completed", 2)


def test_an_approval_waits_for_the_person_and_their_answer_gets_back(office, start):
    run = start()
    run.emit("approval.requested", approval_id="ap/1", tool="deploy", arguments={"to": "prod"})
    assert standing(office) == ("waiting_approval", "Swarm asks: May I go on?")
    path = office.deployment_path(f"/approvals/{office.deployment()['approvals'][0]['approval_id']}")
    assert office.refused("POST", path, text="Hm")["status"] == 400
    office.post(path, decision="allow")
    assert (standing(office)[0], run.answers) == ("running", {"ap/1": {"decision": "allow"}})

    for name in ("gone", "q"):
        run.emit("approval.requested", approval_id=name, kind="question", question="Which?", agent="Writer")
    run.emit("approval.requested", approval_id="gone", withdrawn=True)
    assert standing(office) == ("waiting", "Writer asks: Which?")
    office.say("The first")
    assert (standing(office)[0], run.answers["q"], len(run.answers)) == ("running", {"text": "The first"}, 2)


def test_a_late_completed_never_revives_a_stopped_deployment(office, start):
    run = start()
    run.confirms_stop = False
    office.post(office.deployment_path("/stop"))
    assert (standing(office)[0], run.is_stopped) == ("stopping", True)
    run.artifact("report.md", REPORT)
    run.deliver(evidence=QUOTED, usage={"model_tokens": 50})
    assert (standing(office), office.files()) == (("stopped", "ada stopped it."), [])
    assert office.get("usage")["usage"]["total_tokens"] == 50


def test_a_stop_that_is_never_confirmed_ends_marked_as_such(office, start, clock):
    run = start()
    run.confirms_stop = False
    office.post(f"topics/{office.topic}/stop")
    office.wait(clock, 100)
    assert standing(office)[0] == "stopping"
    office.wait(clock, 21)
    assert standing(office)[1].startswith("ada stopped it. Unconfirmed")
    run.is_stopped = False
    run.artifact("report.md", REPORT)
    assert (standing(office)[0], run.is_stopped) == ("stopped", True)
    run.deliver(evidence=QUOTED)
    assert (standing(office)[0], office.files(), office.goal()["artifacts"]) == ("stopped", [], [])


@pytest.mark.parametrize(
    ("budget", "usage", "cause"),
    [
        ({"tokens": 100}, {"model_tokens": 150}, "150 of its 100 tokens"),
        ({"cost_usd": 1}, {"model_tokens": 1, "model_cost_usd": 1.5}, "$1.50 of its $1.00"),
        ({"cost_usd": 1}, {"model_tokens": 1}, "price of “Swarm” is unknown"),
    ],
)
def test_a_runtime_that_overspends_is_stopped(office, start, budget, usage, cause):
    run = start(budget=budget)
    assert run.plan["billing_context"]["budget"].items() >= budget.items()
    run.emit("timeline.updated", usage=usage)
    status, reason = standing(office)
    assert (status, cause in reason, run.is_stopped) == ("waiting", True, True), reason


def test_a_run_builds_on_the_files_of_one_that_failed_even_if_it_reuses_their_ids(office, runtime, start):
    first = start(criteria=[checked("b.md")])
    first.artifact("a.md", "One")
    first.end("failed")
    office.work()
    office.post(f"{office.goal_path}/resume")
    office.work()
    runtime.runs[1].artifact("b.md", "Two")
    runtime.runs[1].deliver()
    assert [file["path"] for file in office.outcome()["artifacts"]] == ["a.md", "b.md"]
    routes = [f"/artifacts/{one['artifact_id']}/content" for one in office.archived().values()]
    assert [office.download(office.deployment_path(route)) for route in routes] == [b"Two", b"One"]


def test_a_runtimes_patch_is_kept_if_the_files_do_not_show_all_that_it_changes(office, runtime):
    office.deliver("Fix it", checked("test_a.py"), mode="swarm", attachments=[office.upload("a.py", "x = 1\n")["id"]])
    office.work()
    theirs = patches.between("a.py", b"x = 1\n", b"x = 2\n")
    runtime.runs[0].artifact("changes.patch", theirs)
    runtime.runs[0].artifact("test_a.py", "import a\n")
    runtime.runs[0].deliver()
    goal = office.outcome()
    assert office.bytes_of(goal["artifacts"][0]) == theirs
    assert goal["notes"] == ["The patch is the runtime's own. No check has seen what it does to a.py."]


def test_a_download_that_keeps_failing_is_refused_and_holds_up_no_other(office, runtime, start, clock, limit):
    limit(max_runtime_retries=1)
    runtime.overrides["/broken"] = lambda handler: handler.answer(500, {})
    run = start(criteria=[checked("report.md")])
    run.artifact("scratch.md", "Noise", download_path="/broken")
    run.end(deliverable={"artifact_ids": [run.artifact("report.md", REPORT)["payload"]["artifact_id"]]})
    assert standing(office)[0] == "running"
    office.wait(clock, 2)
    assert standing(office)[0] == "completed"
    assert office.messages(outcome="failed")[0]["text"] == "scratch.md was refused: it answered HTTP 500."


def test_a_cumulative_cost_covers_tokens_that_came_with_none(office, start):
    run = start()
    run.emit("timeline.updated", usage={"model_tokens": 100})
    assert office.outcome()["usage"]["cost_usd"] is None
    run.end(usage={"model_tokens": 200, "model_cost_usd": 0.03})
    assert office.outcome()["usage"]["cost_usd"] == office.get("usage")["usage"]["cost_usd"] == 0.03


def test_hiding_the_runs_id_changes_no_path_and_nothing_that_a_person_approves(office, start):
    run = start()
    run.emit("approval.requested", approval_id="a", arguments={"command": f"rm -r {run.id}"})
    run.artifact(f"{run.id}.md", REPORT)
    office.work()
    assert office.deployment()["approvals"][0]["arguments"] == {"command": f"rm -r {run.id}"}
    assert office.files() == [(f"{run.id}.md", 1)]
