import ast
import re

from tests.support.chats import direct_topic
from tests.support.model import checked, finish, write
from tests.support.schema import assert_described, event_types, openapi, problems
from tests.support.services import ROOT

RECORDERS = re.compile(r"log\.record|(\w+\.)?announce|add_default_topic")


def recorded_types():
    """Each `subject.change` that is passed to `log.record`, or to a function that passes it on."""
    for path in (path for app in ("yaoyao", "artifacts", "teams", "runtimes") for path in (ROOT / app).rglob("*.py")):
        source = path.read_text()
        for node in ast.walk(ast.parse(source)) if RECORDERS.search(source) else []:
            if isinstance(node, ast.Call) and RECORDERS.fullmatch(ast.unparse(node.func)):
                given = node.args
            else:
                given = node.args.defaults if isinstance(node, ast.FunctionDef) else []
            texts = (str(one.value) for one in given if isinstance(one, ast.Constant))
            yield from (text for text in texts if re.fullmatch(r"[a-z_]+\.[a-z_]+", text))


def test_the_schema_has_exactly_the_event_types_that_the_code_records():
    assert set(recorded_types()) == set(event_types())


def test_a_type_from_the_future_is_still_an_event_and_a_frame():
    unnumbered = {"type": "poll.opened", "data": {"id": 1}}
    event = {"seq": 2, "prev": 1, **unnumbered}
    assert problems("Event", event) + problems("SocketFrame", event) + problems("SocketFrame", unnumbered) == []
    assert problems("KnownEvent", {**event, "type": "goal.created"})


def test_alerts_and_overrides_are_as_the_schema_says(office, monkeypatch):
    """The other types are checked as every action makes them, in test_events.py."""
    monkeypatch.setenv("LOKI_COMPLEXITY", "simple")
    office.post("compositions", text="Build an app")
    office.deliver("Report", budget={"tokens": 1})
    office.work()
    events = office.all("events")
    assert {"tier.overridden", "budget.alert"} <= {event["type"] for event in events}
    assert_described(events)


def test_past_the_limit_comes_429_with_the_time_to_wait(office, outsider, limit, clock):
    clock.shift(61)
    limit(max_requests_per_minute=2)
    *allowed, refused = (office.send("GET", "me") for _ in range(3))
    assert [one.status_code for one in [*allowed, refused, outsider.send("GET", "me")]] == [200, 200, 429, 200]
    assert refused.json()["code"] == "rate_limited"
    clock.shift(int(refused.headers["Retry-After"]))
    assert office.send("GET", "me").status_code == 200
    operations = [operation for methods in openapi()["paths"].values() for operation in methods.values()]
    assert all("Retry-After" in operation["responses"]["429"]["headers"] for operation in operations)


def test_a_snapshot_and_the_events_after_it_are_a_later_snapshot(office, model):
    lists = {"person": "people", **{one: f"{one}s" for one in ("agent", "team", "topic", "goal", "turn", "approval")}}
    doomed = office.new_topic()
    first = office.get("snapshot")
    office.post(f"agents/{office.post('agents', name='New')['id']}/chat")
    office.patch(f"topics/{office.new_topic()}", title="Renamed")
    model.will("Lead", write("a.md", "text"), finish())
    office.deliver("Report", checked("a.md"))
    office.work()
    office.post(f"topics/{office.topic}/read")
    office.send("DELETE", f"topics/{doomed}")
    office.say("Still queued")

    copy = {kind: {one["id"]: one for one in first[name]} for kind, name in lists.items()}
    for event in office.all(f"events?after={first['last_event']}"):
        (kind, change), data = event["type"].replace("mark.", "topic.").split("."), event["data"]
        if event["type"] == "message.created":
            copy["topic"][data["topic"]].update(last_message=data["number"], last_message_at=data["created_at"])
        elif event["type"] == "topic.created":
            unread = {"last_message": 0, "last_message_at": data["created_at"], "read_through": 0}
            copy["topic"][data["id"]] = {**data, **unread}
        elif kind in copy and change == "removed":
            del copy[kind][data["id"]]
        elif kind in copy:
            copy[kind].setdefault(data["id"], {"assignments": []} if kind == "goal" else {}).update(data)
            copy[kind][data["id"]].pop("was", None)
    copy["turn"] = {id: turn for id, turn in copy["turn"].items() if turn["state"] != "done"}
    later = office.get("snapshot")
    assert copy == {kind: {one["id"]: one for one in later[name]} for kind, name in lists.items()}
    assert (later["last_event"], len(later["turns"]), problems("Snapshot", later)) == (event["seq"], 1, [])


def test_admins_read_diagnostics_except_from_other_peoples_direct_chats(office, boss, loopback):
    office.deploy()
    office.control()
    diagnostics, callbacks = office.deployment_path("/diagnostics"), office.deployment_path("/callbacks")
    assert boss.get(diagnostics)["runs"][0]["plan"]["orchestration_plan"]
    assert boss.all(callbacks)[-1]["sequence"] == 1
    assert [office.refused("GET", path)["status"] for path in (diagnostics, callbacks)] == [404, 404]

    office.topic = direct_topic(office)
    office.deliver("Private", mode="swarm")
    private = [office.deployment_path(part) for part in ("/diagnostics", "/callbacks")]
    assert [boss.refused("GET", path)["status"] for path in private] == [404, 404]
