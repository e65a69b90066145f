"""The Manager's API, and its calls to a runtime that may be down."""

import json
import threading
from pathlib import Path

import jsonschema
import pytest
from django.core.exceptions import ImproperlyConfigured
from django.test import Client

from runtimes.manager.models import Grant
from runtimes.protocol import pairing
from runtimes.protocol.schemas import json_schema
from tests.runtimes.manager.conftest import QUOTED, REPORT, pair, standing
from tests.support.model import call
from tests.support.office import Office, drain_broker
from tests.support.rest import DEPLOYMENTS, PASSWORD, Rest, deployment_body
from tests.support.tiny_runtime import TinyRuntime
from yaoyao.accounts.actions.users import create_user
from yaoyao.events.models import Event

HOSTILE = "<b onclick=x>{0}"


def test_mode_alone_picks_the_runtime(office, runtime, monkeypatch):
    with TinyRuntime() as agile:
        pair(monkeypatch, "SUB", agile)
        modes = [office.deploy(mode, task_id=mode)["mode"] for mode in ("sub", "agile", "sub_agile", "swarm")]
        office.work()
    assert modes == ["sub_agile"] * 3 + ["swarm"]
    assert [run.plan["sub_mode"] for run in [*agile.runs, *runtime.runs]] == ["agile"] * 3 + [None]
    assert agile.calls[0] == runtime.calls[0] == ("POST", "/api/swarms")


@pytest.mark.parametrize("mode", [{}, {"mode": "team"}, {"mode": None}, {"mode": ["swarm"]}])
def test_a_missing_or_unknown_mode_lists_the_modes(office, mode):
    body = {name: value for name, value in deployment_body().items() if name != "mode"}
    refusal = office.refused("POST", DEPLOYMENTS, **body, **mode)
    assert (refusal["status"], "sub_agile, swarm, sub, agile" in refusal["message"]) == (400, True)


def test_one_task_has_one_deployment_in_a_private_chat_grouped_by_conversation(office, outsider, runtime):
    body = deployment_body(criteria=["Short"], budget={"cost_usd": 1})
    first, again = (office.send("POST", DEPLOYMENTS, body) for _try in range(2))
    assert (first.status_code, again.status_code, first.json()) == (201, 200, again.json())
    assert office.refused("POST", DEPLOYMENTS, **{**body, "objective": "Other"})["code"] == "task_id_reused"
    assert outsider.post(DEPLOYMENTS, **body)["deployment_id"] != first.json()["deployment_id"]

    office.deploy(task_id="task_2", conversation_id="conv_2")
    (chat,) = office.all("teams?is_direct=true")
    page = office.browser().get(f"/topics/{office.topic}").text
    assert (chat["name"], "conv_1" in page, "conv_2" in page) == ("Deployments", True, True)
    assert [one["task_id"] for one in office.all(f"{DEPLOYMENTS}?conversation_id=conv_1&status=running")] == ["task_1"]

    outsider.join(office)
    del outsider.client.defaults["HTTP_X_WORKSPACE"]
    for headers in ({}, {"X-Workspace": str(office.actor.workspace_id)}):
        routes = [("GET", ""), ("POST", "/stop"), ("POST", "/approvals/a"), ("GET", "/artifacts")]
        for method, below in [*routes, ("GET", "/artifacts/a/content")]:
            assert outsider.send(method, office.deployment_path(below), {}, **headers).status_code == 404
    assert outsider.send("POST", DEPLOYMENTS, deployment_body(task_id="task_2"), **headers).status_code == 409


def test_the_plan_is_complete_and_its_inputs_can_be_fetched_only_during_the_run(office, runtime):
    requirements = office.upload("prd.md", "It must be HIPAA compliant.")
    office.patch(f"agents/{office.agents['Lead']}", can_manage_team=False)
    office.deliver("Build this app", mode="swarm", attachments=[requirements["id"]], sign_off=True)
    office.work()
    (run,) = runtime.runs
    plan = run.plan
    jsonschema.validate(
        {"orchestration_plan": plan, "callback": run.callback}, {**json_schema(), "$ref": "#/$defs/Create"}
    )
    assert (plan["metadata"]["tier"], plan["agent_runtime"]) == ("enterprise", {"profile": "default"})
    assert "ops-compliance" in [agent["type"] for agent in plan["agents"]]
    assert plan["criteria"] == [{"text": "Build this app", "check": None}]
    assert not any(secret in json.dumps([plan, run.callback]) for secret in (runtime.secret, "sk-secret-key"))

    url = plan["inputs"][0]["url"]
    assert Client().get(url).getvalue() == b"It must be HIPAA compliant."
    assert Client().get(url[:-2]).status_code == 404
    run.end("failed")
    office.work()
    assert Client().get(url).status_code == 404


def test_a_server_with_no_model_can_still_manage_an_outside_runtime(runtime):
    drain_broker(run=False)
    api = Rest()
    client = Client()
    client.force_login(create_user("ada", PASSWORD, is_admin=True))
    api.send = lambda method, path, body: client.generic(
        method, api.address(path), json.dumps(body), "application/json"
    )
    api.deploy()
    drain_broker()
    runtime.runs[0].artifact("report.md", REPORT)
    runtime.runs[0].deliver(evidence=QUOTED)
    api.say("Thanks")
    drain_broker()
    assert (api.goal()["status"], api.all("profiles")) == ("waiting", [])
    assert api.goal()["reason"].startswith("No model can review this.")
    assert api.post(f"{api.goal_path}/confirm", expected_revision=1, index=0)["status"] == "completed"
    assert "has no model" in api.replies()[0]["detail"]


def test_a_create_call_whose_answer_was_lost_is_made_again_and_starts_nothing_twice(office, runtime, clock, limit):
    limit(runtime_call_seconds=0.3)
    released = threading.Event()
    runtime.script = lambda run: released.wait(10)
    office.deploy()
    office.work()
    released.set()
    assert "no answer within" in office.deployment()["trouble"]
    limit(runtime_call_seconds=15)
    office.wait(clock, 2)
    (run,) = runtime.runs
    run.end("failed", reason="Heard")
    assert (standing(office), office.deployment()["trouble"]) == (("failed", "Swarm: Heard"), "")


@pytest.mark.parametrize("when", ["before it begins", "in mid-run"])
def test_a_dead_runtime_becomes_failed_with_the_cause_after_retries_that_back_off(office, runtime, clock, limit, when):
    limit(max_runtime_retries=3)
    office.deploy()
    if when == "in mid-run":
        office.work()
        clock.shift(30)
    runtime.close()
    for pause in (0, 1, 2, 3):
        office.wait(clock, pause)
        assert office.goal()["status"] == "running"
    office.wait(clock, 1)
    status, reason = standing(office)
    assert (status, "did not answer in 4 tries: no connection" in reason) == ("failed", True), reason


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (401, {"message": "Wrong key"}, "refused the API key"),
        (200, {"id": 1}, "runtime_deployment_id"),
        (200, b"<", "JSON"),
    ],
)
def test_a_refusal_or_nonsense_from_the_runtime_fails_it_at_once(office, runtime, status, body, cause):
    runtime.overrides["/api/swarms"] = lambda handler: handler.answer(status, body)
    office.deploy()
    found, reason = standing(office)
    assert (found, cause in reason) == ("failed", True), reason


def test_a_runtime_that_has_forgotten_the_run_is_not_asked_to_start_it_again(office, runtime, start, clock):
    run = start()
    runtime.overrides[f"/api/swarms/{run.id}"] = lambda handler: handler.answer(404, {"message": f"No {run.id}"})
    office.wait(clock, 31)
    assert standing(office) == (
        "failed",
        "The Swarm runtime broke off: it no longer knows this run (it answered HTTP 404, “No …”).",
    )
    assert len(runtime.runs) == 1


def test_a_stop_before_the_runtime_has_heard_of_it_needs_no_call(office, runtime):
    office.deploy()
    office.post(office.deployment_path("/stop"))
    assert (standing(office), runtime.calls) == (("stopped", "ada stopped it."), [])


def test_only_staff_see_runtime_ids_plans_and_raw_callbacks(office, start):
    boss, run = Office("boss", is_admin=True), start()
    text = f"{HOSTILE} in {run.id}"
    run.emit("phase.changed", phase=text, agent=text)
    run.emit("task.failed", task_id=f"{run.id}-1", title=text, agent=text, reason=text, depends_on=[f"{run.id}-2"])
    run.emit("task.created", task_id=f"{run.id}-2", depends_on=[f"{run.id}-1"])
    run.emit("handoff.completed", task_id=f"{run.id}-1", from_agent=text, to_agent=text, reason=text)
    run.emit("agent.failed", agent=text, role=text, reason=text, fetched_urls=["javascript:alert(1)"])
    run.emit("approval.requested", approval_id=run.id, question=text, tool=text, arguments={"a": HOSTILE})
    run.artifact("report.md", REPORT, artifact_id=f"{run.id}-art", title=text, summary=text)
    run.deliver(evidence=QUOTED, result=text)
    assert standing(office)[0] == "waiting"

    browser, diagnostics = office.browser(), f"/deployments/{office.deployment()['deployment_id']}/diagnostics"
    page, artifact = browser.get(f"/topics/{office.topic}").text, office.archived()["report.md"]
    seen = [
        page,
        office.snapshot(),
        office.deployment(),
        artifact,
        office.all("events"),
        Event.objects.values("data")[::1],
    ]
    assert not any(secret in str(seen) for secret in (run.id, "download_path", "orchestration_plan", diagnostics))
    assert ("&lt;b onclick" in page, "<b onclick" in page, "javascript:" in page) == (True, False, False)
    assert office.download(office.deployment_path(f"/artifacts/{artifact['artifact_id']}/content")).decode() == REPORT
    assert browser.get(diagnostics).status_code == 404

    shown = boss.browser().get(diagnostics).text
    assert all(secret in shown for secret in (run.id, "download_path", "orchestration_plan"))
    assert "<b onclick" not in shown
    office.user.is_staff = True
    office.user.save()
    assert office.archived()["report.md"]["metadata"]["runtime_deployment_id"] == run.id


def test_an_admin_narrows_a_runtime_like_a_profile(office, runtime):
    boss, grant = Office("boss", is_admin=True), Grant.objects.get_or_create(runtime_kind="swarm")[0]
    form = {"workspaces": [boss.actor.workspace_id]}
    assert boss.browser().post(f"/admin/manager/grant/{grant.id}/change/", form).status_code == 302
    assert office.refused("POST", DEPLOYMENTS, **deployment_body())["code"] == "runtime_not_granted"
    assert "Not granted to this workspace" in office.browser().get(f"/topics/{office.topic}").text
    assert (boss.deploy()["status"], office.all("teams?is_direct=true")) == ("running", [])


def test_the_chats_lead_can_ask_for_another_run_but_cannot_touch_the_work(office, runtime, model):
    office.deliver(mode="swarm")
    office.work()
    (finished,) = office.has_lead_call(model, call("workspace_finish_team_task", status="blocked", result="No"))
    assert (finished["code"], office.goal()["status"]) == ("not_the_lead", "running")
    runtime.runs[0].end()
    office.work()
    assert office.has_lead_call(model, call("workspace_resume_team_task"))[0]["status"] == "running"
    assert runtime.runs[1].plan["metadata"]["generation"] == 2


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("API_KEY", "", "export SWARM_RUNTIME_API_KEY="),
        ("SIGNING_SECRET", "whsec_a", "Base64"),
        ("BASE_URL", "swarm:1", "look like"),
    ],
)
def test_a_wrong_setting_is_named(runtime, monkeypatch, name, value, cause):
    monkeypatch.setenv(f"SWARM_RUNTIME_{name}", value)
    with pytest.raises(ImproperlyConfigured, match=cause):
        pairing.in_use("swarm")


def test_the_published_schema_matches_the_code():
    published = Path(__file__).parents[3] / "docs" / "protocol.schema.json"
    assert json.loads(published.read_text()) == json_schema(), "Run: yaoyao runtime schema > docs/protocol.schema.json"


@pytest.mark.parametrize("calls_back", ["in time", "after it was given up on"])
def test_a_run_whose_create_calls_all_time_out_is_known_by_its_callbacks(office, runtime, clock, limit, calls_back):
    def through_a_failing_gateway(handler):
        answer, handler.answer = handler.answer, lambda status, body: answer(504, {})
        handler.create()

    limit(max_runtime_retries=1)
    runtime.overrides["/api/swarms"] = through_a_failing_gateway
    office.deploy()
    office.work()
    if is_late := calls_back != "in time":
        office.wait(clock, 2)
    (run,) = runtime.runs
    run.emit("timeline.updated", usage={"model_tokens": 500})
    assert (standing(office)[0], run.is_stopped) == ("failed" if is_late else "running", is_late)
    assert office.get("usage")["usage"]["total_tokens"] == 500


def test_an_answer_that_never_gets_through_fails_the_run_and_stops_it(office, runtime, start, clock, limit):
    limit(max_runtime_retries=1)
    run = start()
    runtime.overrides[f"/api/swarms/{run.id}/approvals/a"] = lambda handler: handler.answer(500, {})
    run.emit("approval.requested", approval_id="a")
    office.work()
    office.post(office.deployment_path("/approvals/a"), decision="allow")
    office.work()
    run.emit("task.heartbeat")
    office.wait(clock, 2)
    assert (standing(office)[0], run.is_stopped) == ("failed", True)
