"""MCP servers that an admin adds to a profile."""

import base64
import re
import socket
from contextlib import ExitStack

import psutil
import pytest
from mcp import types
from mcp.server.lowlevel import Server

from tests.support.documents import picture
from tests.support.forms import OpenForm
from tests.support.model import call, meanwhile
from tests.support.office import in_background
from tests.support.outside import SHOP, TINY, hire, serving
from tests.support.rest import eventually
from tests.support.tool_server import tool_server

ORDER = call("shop__order", item="tea")


@pytest.fixture
def calls(drop_box):
    (drop_box / "calls").touch()
    (drop_box / "calls").chmod(0o666)
    return drop_box / "calls"


@pytest.fixture
def servers(profile):
    return f"profiles/{profile.id}/tool-servers"


@pytest.fixture
def shop(boss, servers, calls):
    """Over HTTP. Closing it takes the server down."""
    with ExitStack() as running:
        url = running.enter_context(serving(lambda url: tool_server(calls).streamable_http_app(), key="shop-secret"))
        running.settings = {"name": "shop", "url": f"{url}/mcp", "secrets": {"Authorization": "Bearer shop-secret"}}
        running.saved = boss.post(servers, **running.settings)
        running.path = f"{servers}/{running.saved['id']}"
        yield running


def test_a_tool_is_called_only_after_an_approval(boss, model, shop, calls):
    model.will("Lead", call("shop__order", item="tea", note=None), call("shop__order", item="cake"))
    boss.say("Order")
    for decision in ("allow", "deny"):
        before = calls.read_text()
        boss.work()
        (approval,) = boss.all("approvals?status=open")
        assert (approval["tool"], bool(before), "cake" in calls.read_text()) == ("shop__order", False, False)
        boss.post(f"approvals/{approval['id']}/answer", decision=decision)
    boss.work()
    allowed, denied = model.results("Lead")
    assert (allowed["content"].endswith("with note None"), denied["code"], calls.read_text()) == (
        True,
        "denied",
        "tea\n",
    )


def test_each_tool_is_allowed_or_denied_and_only_on_its_profile(boss, model, shop, calls):
    saved = boss.patch(shop.path, permissions={"order": "deny", "stock.look/up": "allow"})
    alias = saved["tools"][1]["called_as"]
    assert re.fullmatch(r"shop__stock_look_up_\w{6}", alias)
    denied, found, wrong = boss.has_lead_call(model, ORDER, call(alias, item="ho"), call(alias))
    assert (denied["code"], found["content"], wrong["code"], calls.read_text()) == (
        "denied",
        "hohoho",
        "tool_error",
        "",
    )
    assert [name for name in model.requests[-1].tools if "shop" in name] == [alias]

    hire(boss, "Other", model="scripted", base_url=model.url)
    model.will("Other", call(alias, item="ho"))
    boss.say("@Other look")
    boss.work()
    assert model.results("Other")[0]["code"] == "unknown_tool"


def test_a_command_runs_for_one_turn_with_a_clean_environment(boss, model, servers, calls, monkeypatch):
    monkeypatch.setenv("SERVERS_OWN", "1")
    allowed = {"order": "allow", "stock.look/up": "allow"}
    saved = boss.post(
        servers, name="shop", command=SHOP, secrets={"CALLS": str(calls)}, permissions=allowed, is_trusted=True
    )
    steps = [ORDER, call("shop__order", item="cake"), call(saved["tools"][1]["called_as"], item="variables")]
    tea, cake, variables = boss.has_lead_call(model, *steps)
    (process,) = {re.search(r"process (\d+)", one["content"])[1] for one in (tea, cake)}
    assert (variables["content"].replace(" PWD", ""), psutil.pid_exists(int(process))) == (
        "CALLS HOME LANG PATH",
        False,
    )

    (broken,) = boss.has_lead_call(model, call("shop__order", item="poison"))
    assert (broken["code"], calls.read_text()) == ("uncertain", "tea\ncake\npoison\n")
    assert "exited with code 3" in boss.messages(outcome="uncertain")[0]["text"]


@pytest.mark.parametrize("earlier", [[], [call("shop__order", item="bun")]])
def test_a_server_that_is_down_is_reported_in_the_chat_and_the_turn_goes_on(boss, model, shop, earlier):
    boss.patch(shop.path, permissions={"order": "allow"})
    model.will("Lead", *earlier, meanwhile(shop.close, ORDER))
    results = boss.has_lead_call(model, call("shop__order", item="cake"))[len(earlier) :]
    (notice,) = boss.messages(kind="notice")
    assert [one["code"] for one in results] == ["tool_server_down"] * 2
    assert "“shop” is down, so Lead goes on without it. It cannot be reached" in notice["text"]
    assert (boss.turns()[0]["state"], model.requests[-1].tools) == ("done", model.requests[0].tools)


def test_a_slow_call_ends_at_its_limit_or_at_a_stop(boss, model, shop, calls, limit):
    boss.patch(shop.path, permissions={"order": "allow"})
    limit(tool_call_seconds=1)
    (slow,) = boss.has_lead_call(model, call("shop__order", item="tea", seconds=60))
    assert (slow["code"], "did not answer in 1 seconds" in slow["message"]) == ("uncertain", True)
    limit(tool_call_seconds=60)
    model.will("Lead", call("shop__order", item="cake", seconds=60))
    boss.say("Again")
    with in_background(boss.work):
        eventually(lambda: "cake" in calls.read_text())
        boss.post(f"topics/{boss.topic}/stop")
    assert boss.turns()[-1]["state"] == "cancelled"


def test_a_program_reaches_a_server_through_us_and_a_held_call_runs_once(boss, shop, calls, bubblewrap, limit):
    limit(approval_wait_seconds=0)
    boss.post(f"profiles/{hire(boss, 'Tiny', kind='acp', command=TINY)['id']}/tool-servers", **shop.settings)
    boss.say("@Tiny «say(tool('shop__order', item='tea').get('content', ''))»")
    boss.work()
    boss.post(f"approvals/{boss.all('approvals')[0]['id']}/answer", decision="allow")
    boss.work()
    assert (boss.replies()[-1]["text"].startswith("Ordered tea"), calls.read_text()) == (True, "tea\n")


def test_the_connection_test_names_the_cause_and_saves_nothing(boss, servers, shop, site):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for fields, cause in [
            ({"url": shop.settings["url"]}, "refused the credentials"),
            ({"url": site.url}, "no MCP server at that URL"),
            ({"url": site.serve("/page", "<html>")}, "no proper answer"),
            ({"url": f"http://127.0.0.1:{closed.getsockname()[1]}"}, "cannot be reached"),
            ({"command": "no-such-server"}, "not installed"),
            ({"command": "sh -c 'echo No licence >&2; exit 4'"}, "exited with code 4. (No licence)"),
            ({"command": "x", "url": site.url}, "either a command or a URL"),
            ({**shop.settings, "name": "My Shop"}, "small letters"),
            (shop.settings, "already has"),
            ({**shop.settings, "name": "other", "permissions": {"ordr": "allow"}}, "no tool “ordr”"),
        ]:
            assert cause in boss.refused("POST", servers, **{"name": "other", **fields})["message"]
    assert boss.all(servers) == [shop.saved]


def test_only_admins_see_servers_and_no_one_sees_their_secrets(boss, outsider, servers, shop, site):
    for method, path in [("GET", servers), ("POST", servers), ("DELETE", shop.path), ("POST", f"{shop.path}/test")]:
        assert outsider.refused(method, path)["status"] == 403
    assert "never sent to another server" in boss.refused("PATCH", shop.path, url=site.url)["message"]
    assert boss.post(f"{shop.path}/test")["secret_names"] == ["Authorization"]
    assert (boss.send("DELETE", shop.path).status_code, boss.all(servers), site.requests) == (204, [], [])
    assert ("shop-secret" in str(boss.all("events?after=0")), "shop" in str(outsider.all("events?after=0"))) == (
        False,
        False,
    )


def test_a_new_server_is_only_its_makers_until_widened(boss, office, model, shop, calls):
    boss.patch(shop.path, permissions={"order": "allow"})
    assert office.has_lead_call(model, ORDER)[0]["code"] == "unknown_tool"
    assert (calls.read_text(), "shop__order" in model.requests[-1].tools) == ("", False)
    form = OpenForm(boss.browser(), f"/admin/agents/toolserver/{shop.saved['id']}/change/", "workspaces")
    assert form.save(workspaces=[office.actor.workspace_id]).status_code == 302
    assert (office.has_lead_call(model, ORDER)[0]["ok"], calls.read_text()) == (True, "tea\n")


def test_a_command_is_confined_unless_it_is_trusted(boss, model, servers, calls, bubblewrap):
    saved = boss.post(servers, name="shop", command=SHOP, secrets={"CALLS": str(calls)}, permissions={"order": "allow"})
    assert (boss.has_lead_call(model, ORDER)[0]["code"], calls.read_text()) == ("tool_error", "")
    boss.patch(f"{servers}/{saved['id']}", is_trusted=True)
    assert (boss.has_lead_call(model, ORDER)[0]["ok"], calls.read_text()) == (True, "tea\n")


def test_its_answers_are_private_material(boss, model, shop, site, profile):
    boss.patch(f"profiles/{profile.id}", tools={"fetch_url": "allow"}, private_hosts=[site.host])
    boss.patch(shop.path, permissions={"order": "allow"})
    boss.has_lead_call(model, ORDER, call("fetch_url", url=site.page("/tea", "A", "Text")))
    assert (boss.all("approvals")[0]["tool"], site.requests) == ("fetch_url", [])


def test_a_command_can_be_confined_while_it_is_down(boss, profile):
    server = profile.tool_servers.create(name="shop", command="not-installed", is_trusted=True)
    form = OpenForm(boss.browser(), f"/models/{profile.id}/tool-servers/{server.id}", "address")
    assert form.save(confinement="confined", untested="").status_code == 302
    assert profile.tool_servers.get().confinement == "confined"


def large_server(name):
    """100 tools. One has alternatives at the top of its schema, and gives a picture beside structured data."""
    either = [{"properties": {key: {"type": "string"}}, "required": [key]} for key in ("id", "title")]
    tools = [
        types.Tool(name=f"tool{n:02}", description=f"Does {name}{n}", input_schema={"type": "object"})
        for n in range(99)
    ]
    tools.append(types.Tool(name="chart", input_schema={"type": "object", "anyOf": either}))

    async def list_tools(context, params):
        return types.ListToolsResult(tools=tools)

    async def call_tool(context, params):
        content = [types.TextContent(text=f"{params.name} of {name} got {params.arguments}")]
        if params.name != "chart":
            return types.CallToolResult(content=content)
        content.append(types.ImageContent(data=base64.b64encode(picture()).decode(), mime_type="image/png"))
        return types.CallToolResult(content=content, structured_content={"total": 42})

    return Server(name, on_list_tools=list_tools, on_call_tool=call_tool).streamable_http_app()


def test_odd_schemas_many_tools_and_rich_results_make_valid_requests_and_lose_nothing(boss, model, servers, provider):
    mock = provider("openai")
    with serving(lambda url: large_server("one")) as one, serving(lambda url: large_server("two")) as two:
        boss.post(servers, name="one", url=f"{one}/mcp", permissions={"chart": "allow"})
        boss.post(servers, name="two", url=f"{two}/mcp")
        hidden = call("more_tools__call", name="two__tool97", arguments='{"n": 1}')
        model.will("Lead", [call("one__chart", id="7"), call("more_tools__find", text="two97"), hidden])
        boss.say("Go")
        boss.work()
        (approval,) = boss.all("approvals?status=open")
        boss.post(f"approvals/{approval['id']}/answer", decision="allow")
        boss.work()
    chart, found, called = model.results("Lead")
    offered = {tool["name"]: tool["parameters"] for tool in mock.requests[0].body["tools"]}
    assert (mock.refusals, len(offered), approval["tool"]) == ([], 128, "two__tool97")
    assert (list(offered["one__chart"]["properties"]), "id; title" in str(offered["one__chart"])) == (
        ["id", "title"],
        True,
    )
    assert chart["content"].endswith('{"total": 42}')
    assert "input_image" in str(mock.requests[-1].body)
    assert (found["tools"][0]["name"], called["content"]) == ("two__tool97", "tool97 of two got {'n': 1}")
