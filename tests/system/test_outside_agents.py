"""Real Hermes, a remote agent and an MCP server, with the real server process. Only the model is scripted."""

import json
import re
import threading
import uuid

import httpx2
import psutil
import pytest

from tests.support.model import assign, call, checked, finish, http_error, write
from tests.support.outside import SHOP, TINY, alive, hire, ours
from tests.support.rest import eventually


def results_in(request):
    """Of our tools, which Hermes wraps twice."""
    told = (message["content"] for message in request.body["messages"] if message["role"] == "tool")
    return [json.loads(json.loads(re.search(r"\{.*\}", text, re.DOTALL)[0])["result"]) for text in told]


def list_tools(port, grant):
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    headers = {"Authorization": f"Bearer {grant}", "Accept": "application/json, text/event-stream"}
    return httpx2.post(f"http://127.0.0.1:{port}/mcp", json=body, headers=headers, trust_env=False).status_code


def settled(api, topic=None):
    eventually(lambda: all(one["state"] in {"done", "failed", "cancelled"} for one in api.turns(topic)), 120)
    return api.turns(topic)


def test_hermes_forms_a_team_and_finishes_a_goal(server, model, hermes):
    api = server.start().api
    profile = api.post("profiles", name="Hermes", **hermes)
    agent = api.post("agents", name="Iris", profile=profile["id"], can_manage_team=True)
    api.topic = api.post(f"agents/{agent['id']}/chat")["default_topic"]
    create = call(
        "workspace_create_agent", name="Analyst", instructions="Counts", profile="default", requestId=str(uuid.uuid4())
    )
    form = call("workspace_create_team", name="Survey", memberIds=["Analyst"])
    start = call("workspace_start_team_task", teamId="Survey", title="Count", content="Count the geese")
    model.will("Iris", *map(ours, [create, create, form, start]), "It has started")
    model.will("Iris", ours(assign("Analyst", "Figures", checked("figures.md"))), "Assigned")
    own = call("terminal", command="sed s/Twelve/Exactly\\ twelve/ figures.md > report.md")
    model.will("Iris", own, ours(finish()), "Delivered")
    model.will("Analyst", write("figures.md", "Twelve geese"))
    api.say("Form a team, and have it count the geese")

    (card,) = eventually(lambda: api.messages(kind="result"), 180)
    (goal,) = api.all("goals")
    assert (card["outcome"], [api.read(one) for one in goal["artifacts"]]) == (
        "completed",
        ["Twelve geese", "Exactly twelve geese"],
    )
    first, retried, *_rest = results_in(model.asked("Iris")[4])
    assert (first["ok"], retried, len(api.all("agents?name=Analyst"))) == (True, first, 1)
    assert [one["state"] for one in settled(api, goal["topic"])] == ["done"] * 4
    # The second turn in the goal's topic went on in the session of the first, which knows nothing of the direct chat.
    last = json.dumps(model.asked("Iris")[-1].body["messages"])
    assert ("Assigned" in last, "It has started" in last) == (True, False)
    assert api.get(f"goals/{goal['id']}")["usage"]["model_calls"] == len(model.requests) - 5


def test_two_leads_have_separate_grants_which_end_with_a_revocation_or_the_turn(server, model, hermes):
    api = server.start().api
    # It shares our network, so that the test can knock at its port.
    profile = api.post("profiles", name="Hermes", reaches_network=True, **hermes)
    both, go_on, leads = threading.Barrier(3, timeout=120), threading.Event(), {}

    def create(name):
        def reply(request):
            both.wait()
            go_on.wait(60)
            return ours(call("workspace_create_agent", name=name, instructions="Helps"))

        return reply

    for name in ("Iris", "Juno"):
        agent = api.post("agents", name=name, profile=profile["id"], can_manage_team=True)
        leads[name] = agent["id"], api.post(f"agents/{agent['id']}/chat")["default_topic"]
        model.will(name, create(f"Helper of {name}"), "Made")
        api.say("Make a helper", topic=leads[name][1])
    both.wait()
    family = psutil.Process(server.process.pid).children(recursive=True)
    environments = [one.environ() for one in family if one.name() == "hermes"]
    (port, grant), (other_port, other_grant) = [
        (httpx2.URL(one["OPENAI_BASE_URL"]).port, one["OPENAI_API_KEY"]) for one in environments
    ]
    assert [list_tools(port, grant), list_tools(other_port, other_grant)] == [200, 200]
    assert [list_tools(port, other_grant), list_tools(other_port, grant)] == [401, 401]

    api.patch(f"agents/{leads['Juno'][0]}", can_manage_team=False)
    go_on.set()
    assert [settled(api, topic)[0]["state"] for _agent, topic in leads.values()] == ["done", "cancelled"]
    helpers = {one["name"]: one["created_by"] for one in api.all("agents") if one["created_by"]}
    assert helpers == {"Helper of Iris": leads["Iris"][0]}
    assert psutil.Process(server.process.pid).children(recursive=True) == []
    listening = {
        one.laddr.port for one in psutil.Process(server.process.pid).net_connections() if one.status == "LISTEN"
    }
    assert listening == {server.port}


def test_a_model_hermes_and_a_remote_agent_each_deliver_a_checked_file(server, model, hermes, remote):
    api = server.start().api
    hire(api, "Iris", **hermes)
    hire(api, "Far", **remote.settings)
    files = {"Writer": "model.md", "Iris": "hermes.md", "Far": "remote.md"}
    criteria = {name: checked(path, contains=[f"from {name}"]) for name, path in files.items()}
    model.will("Lead", [assign(name, path, criteria[name]) for name, path in files.items()], "Assigned", finish())
    model.will("Writer", write("model.md", "Greetings from Writer"))
    # Its model fails at first, which costs an attempt. Then it uses its own write_file.
    model.will("Iris", http_error(400, "Try later"), write("hermes.md", "Greetings from Iris"), "Written")
    remote.will(("remote.md", "Greetings from Far"))
    api.deliver("Three greetings", *criteria.values())

    goal = api.outcome()
    assert (goal["status"], [one["verified_by"] for one in goal["criteria"]]) == (
        "completed",
        ["check"] * 3 + ["reviewer"],
    )
    assert {one["author_name"]: one["path"] for one in goal["artifacts"]} == files
    (failed,) = api.replies(status="failed")
    assert (failed["text"], "HTTP 400" in failed["detail"]) == ("", True)
    refusal = api.refused("PATCH", f"agents/{api.agents['Far']}", can_manage_team=True)
    assert "can be members but cannot manage" in refusal["message"]


def test_a_kill_leaves_a_call_and_a_prompt_uncertain_and_nothing_runs_twice(
    server, model, remote, drop_box, bubblewrap
):
    api, calls, prompts, mark = server.start().api, drop_box / "calls", drop_box / "prompts", uuid.uuid4().hex
    servers = f"profiles/{api.all('profiles')[0]['id']}/tool-servers"
    api.post(servers, name="shop", command=f"{SHOP} {mark}", secrets={"CALLS": str(calls)}, is_trusted=True)
    hire(api, "Tiny", kind="acp", command=f"{TINY} {mark}", is_trusted=True)
    hire(api, "Walled", kind="acp", command=f"{TINY} {mark}")
    hire(api, "Far", **remote.settings)
    model.will("Lead", call("shop__order", item="tea", seconds=60))
    remote.will("Begun", remote.hold, ("far.md", "The work"))
    for text in [
        "@Lead order",
        f"@Tiny «print('ran', file=open('{prompts}', 'a'), flush=True); time.sleep(60)»",
        "@Far go",
    ]:
        api.say(text)
    api.say("@Walled «say('Begun'); time.sleep(60)»")
    (approval,) = eventually(lambda: api.all("approvals"))
    assert not calls.exists()
    api.post(f"approvals/{approval['id']}/answer", decision="allow")
    eventually(lambda: calls.exists() and prompts.exists() and len(api.messages(text="Begun")) == 2, 60)

    server.kill()
    eventually(lambda: not alive(mark), 10)
    remote.release.set()
    server.start()
    assert [one["state"] for one in settled(api)] == ["done", "failed", "done", "failed"]
    assert (len(api.messages(outcome="uncertain")), model.results("Lead")[0]["code"]) == (3, "uncertain")
    assert (calls.read_text(), prompts.read_text(), len(remote.received)) == ("tea\n", "ran\n", 1)
    assert api.files() == [("far.md", 1)]


@pytest.mark.installed
def test_an_install_with_no_lock_runs_a_model_and_a_program_beside_any_proxy(server, site, bubblewrap):
    server.variables |= {"ALL_PROXY": f"socks5://{site.host}", "HTTP_PROXY": site.url}
    api = server.start().api
    hire(api, "Tiny", kind="acp", command=TINY)
    api.say("@Lead and @Tiny, hello")
    assert [(one["state"], one["usage"]["model_calls"]) for one in settled(api)] == [("done", 1)] * 2
    assert site.requests == []
