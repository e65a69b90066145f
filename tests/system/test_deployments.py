"""Deployments across real processes that get killed."""

import json

import httpx2

from tests.support.model import assign, checked, finish, opinion, write
from tests.support.modes import runtimes_beside
from tests.support.rest import eventually
from tests.support.tiny_runtime import TinyRuntime


def test_killing_the_runtime_and_then_the_manager_loses_and_repeats_nothing(server, model, furnished_folder):
    tasks = [assign("Writer", "A", checked("a.md")), assign("Editor", "B", checked("b.md"), after=["A"])]
    model.will("Planner", tasks, "Planned", finish())
    model.will("Writer", write("a.md", "One"), model.hold(), "Written")
    model.will("Editor", write("b.md", "Two"), model.hold())
    with runtimes_beside(server, furnished_folder, "swarm") as runtimes:
        runtime, api = runtimes["swarm"], server.start().api
        assert httpx2.get(f"{runtime.url}/api/v1/me", trust_env=False).status_code == 404
        api.deploy(objective="Write an article", criteria=[checked("*.md", min_count=2)])
        eventually(lambda: len(model.asked("Writer")) == 2 and len(model.asked("Planner")) == 2)
        runtime.kill()
        runtime.start("runtime", "serve", "--kind", "swarm")
        eventually(lambda: len(model.asked("Editor")) == 2, 60)
        server.kill()
        model.release.set()
        eventually(lambda: "Files that count" in model.asked("Planner")[-1].task)
        server.start()
        assert api.outcome()["status"] == "completed"
    assert api.files() == [("a.md", 1), ("b.md", 1)]
    assert [len(model.turns_of(agent)) for agent in ("Planner", "Writer", "Editor")] == [2, 1, 1]
    assert any("released" in entry["text"] for entry in api.deployment()["timeline"])
    api.assert_events_add_up()


def test_with_every_slot_busy_stop_works_and_a_killed_server_goes_on_at_another_port(server, model):
    server.variables["YAOYAO_MAX_RUNNING_TURNS"] = "1"
    model.will("Backend engineer", write("a.py", "x = 1"), model.hold(), "Written")
    model.will("Code reviewer", opinion())
    api = server.start().api
    kept = api.deploy("sub_agile", "kept", "Build a script", criteria=[checked("a.py")])
    eventually(lambda: len(model.requests) == 2)
    api.deploy("swarm", "stopped")
    eventually(lambda: api.turns() and api.deployment()["status"] == "running")
    api.post(api.deployment_path("/stop"))
    assert (api.outcome()["reason"], len(model.requests)) == ("ada stopped it.", 2)

    server.kill()
    server.port = 0
    server.variables["YAOYAO_TOKEN"] = api.token
    run = server.start().command("run", "--resume", kept["goal_id"], "--server", server.url, "--json")
    assert [(file["path"], file["version"]) for file in json.loads(run.stdout)["artifacts"]] == [
        ("a.py", 1),
        ("changes.patch", 1),
    ]
    assert (run.returncode, len(model.turns_of("Backend engineer"))) == (0, 1)


def test_runtime_check_fails_a_broken_runtime(new_server):
    with TinyRuntime() as broken:
        broken.script = lambda run: (run.artifact("check.md", "Text", size_bytes=99), run.deliver())
        new_server.variables.update(SUB_RUNTIME_API_KEY=broken.api_key, SUB_RUNTIME_SIGNING_SECRET=broken.secret)
        check = new_server.command("runtime", "check", broken.url)
    assert (check.returncode, check.stdout.count("\n✗"), "not the announced 99" in check.stdout) == (1, 1, True)
