"""Probes, metrics, logs, a stop in good order, and the doctor."""

import json
import signal

import httpx2
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.model import call, checked, finish, http_error, write
from tests.support.rest import eventually
from tests.support.services import free_port
from yaoyao.demo.endpoint import Say


def test_metrics_count_the_work_and_logs_name_it_but_no_secret(server, model):
    key = "sk-must-stay-out-of-the-log"
    server.variables.update(
        YAOYAO_MODEL_API_KEY=key,
        YAOYAO_METRICS_TOKEN="for-prometheus",
        YAOYAO_LOG_FORMAT="JSON",
        YAOYAO_LOG_LEVEL="debug",
        YAOYAO_MAX_RUNNING_TURNS="1",
    )
    api = server.start().api

    def scrape(token):
        return httpx2.get(f"{server.url}/metrics", headers={"Authorization": f"Bearer {token}"}, trust_env=False)

    def metrics(token="for-prometheus"):
        families = text_string_to_metric_families(scrape(token).text)
        samples = (sample for family in families for sample in family.samples)
        return {" ".join([one.name.removeprefix("yaoyao_"), *one.labels.values()]): one.value for one in samples}

    model.will("Lead", model.hold(), write("a.md", "text"), finish())
    model.will("Writer", http_error(401, f"{key} is no key"))
    goal = api.deliver("Report", checked("a.md"))
    eventually(lambda: model.requests)
    api.say("@Writer hello", api.new_topic())
    busy = metrics()
    assert (busy["turns_running"], busy["turns_queued"], busy["goals_open running"]) == (1, 1, 1)

    model.release.set()
    usage = api.outcome()["usage"]
    eventually(lambda: not api.get("snapshot")["turns"])
    after = metrics(api.token)
    assert (after["turns_running"], after["queue_wait_seconds_count"]) == (0, 2)
    assert after["queue_wait_seconds_sum"] > 0
    assert sum(value for name, value in after.items() if name.startswith("verdicts_total")) == 1
    assert (after["tokens_total input"], after["model_calls_total"]) == (usage["input_tokens"], usage["model_calls"])
    server.command("user", "add", "bob")
    assert {scrape(token).status_code for token in ("x", server.command("token", "bob").stdout.strip())} == {401}
    assert httpx2.get(f"{server.url}/readyz", trust_env=False).json() == {
        "status": "ok",
        "database": "ok",
        "files": "ok",
    }

    lines = [json.loads(line) for line in server.output.splitlines() if line.startswith("{")]
    assert {(goal["id"], turn["id"]) for turn in api.turns()} <= {(one.get("goal"), one.get("turn")) for one in lines}
    assert {"time", "level", "logger", "message", "workspace"} <= lines[0].keys()
    assert [secret for secret in (key, api.token) if secret in server.output] == []


def test_on_sigterm_the_step_in_flight_is_finished_and_no_other_begun(server, model):
    def slow_write(request):
        model.release.wait(60)
        return Say(calls=[write("a.md", "text")])

    def readiness():
        return httpx2.get(f"{server.url}/readyz", trust_env=False)

    server.variables["YAOYAO_SHUTDOWN_SECONDS"] = "60"
    model.will("Lead", slow_write, finish())
    api = server.start().api
    api.deliver("Report", checked("a.md"))
    eventually(lambda: model.requests)
    server.process.send_signal(signal.SIGTERM)
    eventually(lambda: readiness().status_code == 503)
    assert readiness().json()["status"] == "stopping"
    model.release.set()
    assert (server.process.wait(20), len(model.requests)) == (0, 1)

    server.start()
    assert (api.outcome()["status"], len(model.requests), api.turns()[0]["lost_leases"]) == ("completed", 3, 0)


def test_the_doctor_names_what_is_broken(server, model):
    server.variables["YAOYAO_MODEL_API_KEY"] = "sk-a-saved-key"
    stored = server.start().api.upload("a.txt", b"text")["sha256"]
    well = server.command("doctor")
    assert (well.returncode, "✓ Model: “default” answers" in well.stdout) == (0, True), well.stdout

    (server.folder / "files" / stored[:2] / stored).unlink()
    server.variables.update(YAOYAO_SECRET_KEY="another key", YAOYAO_PUBLIC_URL="http://chat.example.com")
    ill = server.command("doctor", "--skip-models")
    found = [line.partition(":")[0] for line in ill.stdout.splitlines() if line[0] != "✓" and "Sandbox" not in line]
    assert (ill.returncode, found) == (1, ["✗ Files", "✗ Secret key", "! Address"])


def test_djangos_deployment_checks_are_clean_behind_an_https_url(new_server):
    new_server.variables["YAOYAO_PUBLIC_URL"] = "https://chat.example.com"
    assert "no issues" in new_server.manage("check", "--deploy", "--fail-level", "WARNING")


@pytest.mark.parametrize(
    ("variables", "complaint"),
    [
        ({"DATABASE_URL": "mysql://127.0.0.1/yaoyao"}, "DATABASE_URL must look like"),
        ({"DATABASE_URL": "postgresql://ada:hunter2hunter2@127.0.0.1:{closed}/yaoyao"}, "Connection refused"),
        ({"REDIS_URL": "redis://127.0.0.1:{closed}"}, "the same DATABASE_URL and YAOYAO_SECRET_KEY"),
        ({"YAOYAO_FILES": "ftp://files"}, "YAOYAO_FILES must be a folder"),
        ({"YAOYAO_SHUTDOWN_SECONDS": "5m"}, "YAOYAO_SHUTDOWN_SECONDS must be a whole number"),
        ({"YAOYAO_LOG_FORMAT": "xml"}, "YAOYAO_LOG_FORMAT is text or json"),
    ],
)
def test_a_wrong_setting_is_named(new_server, variables, complaint):
    new_server.variables.update({name: value.format(closed=free_port()) for name, value in variables.items()})
    refusal = new_server.command("serve", "--port", 0)
    assert (bool(refusal.returncode), complaint in refusal.stderr) == (True, True), refusal.stderr
    assert ("Traceback" in refusal.stderr, "hunter2" in refusal.stderr) == (False, False)


@pytest.mark.sqlite
def test_a_deleted_file_is_nowhere_in_the_data_folder(server, model):
    api = server.start().api
    file = api.upload("merger.md", b"We are buying OKAPI")
    model.will("Lead", call("read_file", path="merger.md"))
    api.say("Read it", attachments=[file["id"]])
    eventually(lambda: api.turns()[0]["state"] == "done" and api.all("search?q=okapi"))
    api.delete(f"artifacts/{file['id']}")
    assert [path for path in server.folder.rglob("*") if path.is_file() and b"OKAPI" in path.read_bytes()] == []
