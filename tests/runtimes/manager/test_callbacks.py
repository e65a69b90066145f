"""However callbacks arrive, the state is the same. What is refused changes nothing."""

import base64
import json
import time
import uuid

from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from runtimes.manager.models import Callback
from tests.runtimes.manager.conftest import QUOTED, REPORT, pair, standing
from tests.support.tiny_runtime import TinyRuntime
from yaoyao.events.models import Event

OTHER_SECRET = f"whsec_{base64.b64encode(b'another secret of enough length').decode()}"
EVENTS = 10


def a_whole_run(run):
    run.emit("phase.changed", phase="execution")
    run.emit("task.created", task_id="a", title="Draft")
    run.emit("task.running", task_id="a", agent="Writer", usage={"model_tokens": 10})
    run.artifact("report.md", "A draft")
    run.artifact("notes.md", "Notes")
    run.emit("from.the.future", anything=[1])
    run.artifact("report.md", REPORT)
    run.emit("artifact.created", artifact_id="gone", path="notes.md", deleted=True)
    run.emit("task.completed", task_id="a", usage={"model_tokens": 30})
    run.end(evidence=QUOTED)
    assert len(run.events) == EVENTS


def assert_it_ended_as_it_should(office):
    goal, view = office.goal(), office.deployment()
    assert (goal["status"], office.turns()[0]["usage"]["total_tokens"]) == ("completed", 30)
    assert [(office.read(file), file["version"]) for file in goal["artifacts"]] == [(REPORT, 2)]
    assert office.files() == [("notes.md", 1), ("notes.md", 2), ("report.md", 1), ("report.md", 2)]
    assert ([task["state"] for task in view["tasks"]], len(view["timeline"])) == (["completed"], 5)


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(deliveries=st.lists(st.tuples(st.integers(0, EVENTS - 1), st.booleans()), min_size=3, max_size=2 * EVENTS))
@example(deliveries=[(0, False), (2, False), (8, True)])
def test_shuffled_repeated_and_dropped_callbacks_give_the_same_verdict_and_artifacts(office, start, clock, deliveries):
    run = start(task_id=str(uuid.uuid4()))
    run.sends = False
    a_whole_run(run)
    for place, is_applied_at_once in deliveries:
        assert run.send(run.events[place]) == 200
        if is_applied_at_once:
            office.work()
    office.work()
    office.wait(clock, 31)
    assert_it_ended_as_it_should(office)


def test_callbacks_may_beat_the_answer_to_the_create_call(office, runtime, start):
    runtime.script = a_whole_run
    start()
    assert_it_ended_as_it_should(office)
    assert [method for method, path in runtime.calls if "artifacts" not in path] == ["POST"]


def test_a_gap_is_asked_about_sooner_than_a_silence(office, start, clock):
    run = start()
    run.sends = False
    a_whole_run(run)
    assert run.send(run.events[-1], url=run.callback["url"].replace("swarm-events", "runtime-events")) == 200
    assert standing(office)[0] == "running"
    office.wait(clock, 3)
    assert_it_ended_as_it_should(office)


def test_a_callback_that_is_refused_changes_nothing(office, start, monkeypatch):
    run = start()
    run.sends = False
    event = run.end("failed")
    events = Event.objects.count()

    def with_payload(text):
        return json.dumps({**event, "payload": "?"}).replace('"?"', text).encode()

    assert run.send(event, secret=OTHER_SECRET) == 401
    assert [run.send(event, timestamp=int(time.time()) + off) for off in (-400, 400)] == [401, 401]
    assert office.client.post(run.callback["url"], event, "application/json").status_code == 401
    assert run.send({**event, "payload": {"reason": "x" * 1_100_000}}) == 413
    malformed = [
        b"{",
        b"[]",
        b"\xff",
        *map(with_payload, ['{"runtime_status": "failed", "x": 1e999}', '{"x": "\\ud800"}', "[" * 99_999]),
    ]
    malformed += [with_payload(f'{{"runtime_status": "failed", "x": {"[" * 70}{"]" * 70}}}')]
    changes = [{"sequence": 0}, {"sequence": 10**6}, {"event_id": None}, {"payload": {"runtime_status": "done"}}]
    assert {run.send(body) for body in [*malformed, *({**event, **change} for change in changes)]} == {400}
    assert {run.send({**event, "deployment_id": other}) for other in ("dep_1", str(uuid.uuid4()))} == {404}

    assert run.send({**event, "runtime_deployment_id": "another"}) == 404

    with TinyRuntime(secret=OTHER_SECRET) as other_runtime:
        pair(monkeypatch, "SUB", other_runtime)
        assert run.send(event, secret=OTHER_SECRET) == 404
    assert (standing(office)[0], Callback.objects.count(), Event.objects.count()) == ("running", 0, events)


def test_a_secret_is_rotated_by_listing_both_for_a_while(office, runtime, start, monkeypatch):
    run = start()
    event = run.emit("timeline.updated")
    monkeypatch.setenv("SWARM_RUNTIME_SIGNING_SECRET", f"{OTHER_SECRET} {runtime.secret}")
    assert (run.send(event), run.send(event, secret=OTHER_SECRET)) == (200, 200)
    monkeypatch.setenv("SWARM_RUNTIME_SIGNING_SECRET", OTHER_SECRET)
    assert (run.send(event), run.send(event, secret=OTHER_SECRET)) == (401, 200)


def test_with_no_callback_at_all_it_still_ends_and_says_what_to_check(office, start, clock):
    run = start()
    run.sends = False
    a_whole_run(run)
    office.wait(clock, 31)
    assert standing(office)[0] == "completed"
    assert "signing secret" in office.messages(outcome="waiting")[0]["text"]
