"""The real process: its socket, its crashes and its commands."""

import json
import signal
import stat

import httpx2
import psutil
import pytest
from websockets.exceptions import ConnectionClosed

from tests.support.model import assign, call, checked, finish, write
from tests.support.rest import eventually
from tests.support.server import Server
from tests.support.services import free_port
from tests.support.sockets import frames_until, listen, signed_in
from yaoyao.demo.endpoint import Say


def test_the_socket_streams_a_reply_and_replays_exactly_what_was_missed(server, model):
    api = server.start().api
    bearer = {"Authorization": f"Bearer {api.token}"}

    def chunks():
        yield "热泵"
        eventually(api.replies)
        yield " yes really"
        model.release.wait(60)
        yield " works"

    model.will("Lead", Say(chunks()))
    with listen(server, **bearer) as socket:
        api.say("Hello")
        frames = frames_until(
            socket, lambda frame: frame["type"] == "message.delta" and "really" in frame["data"]["text"]
        )
    text = b""
    for delta in (frame["data"] for frame in frames if frame["type"] == "message.delta"):
        assert delta["offset"] == len(text)
        text += delta["text"].encode()
    assert text.decode() == "热泵 yes really"

    model.release.set()
    eventually(lambda: api.turns()[0]["state"] == "done")
    last = max(frame.get("seq", 0) for frame in frames)
    missed = api.all(f"events?after={last}")
    with listen(server, f"?after={last}", **bearer) as socket:
        assert frames_until(socket, lambda frame: frame["seq"] == missed[-1]["seq"]) == missed
        # An event that another process wrote is never pushed, so the next one must bring it along.
        server.command("token", "ada")
        api.new_topic()
        later = frames_until(socket, lambda frame: frame["type"] == "topic.created")
    assert [frame["type"] for frame in later] == ["token.created", "topic.created"]
    assert missed[-2]["data"]["text"] == "热泵 yes really works"


def test_the_socket_needs_a_login_from_our_origin_and_closes_with_it(server):
    server.start().api.say("Hello")
    browser, response = signed_in(server)
    cookie = f"yaoyao_session={response.cookies['yaoyao_session']}"
    for headers in ({}, {"Authorization": "Bearer no"}, {"Cookie": cookie, "Origin": "http://127.0.0.1:1"}):
        with listen(server, "?after=0", **headers) as socket, pytest.raises(ConnectionClosed, match="4401"):
            socket.recv(30)
    with listen(server, Cookie=cookie, Origin=server.url) as socket:
        browser.post("/logout", headers={"X-CSRFToken": browser.cookies["yaoyao_csrf"]})
        with pytest.raises(ConnectionClosed, match="4401"):
            frames_until(socket, lambda frame: False)


def test_behind_a_tls_proxy_the_public_url_is_the_only_setting(server):
    origin = f"https://chat.example.com:{free_port()}"
    server.port = int(origin.rpartition(":")[2])
    server.variables["YAOYAO_PUBLIC_URL"] = origin
    assert server.start().api
    _browser, response = signed_in(server, Origin=origin)
    assert all("Secure" in cookie for cookie in response.headers.get_list("set-cookie"))
    with listen(
        server, "?after=0", Cookie=f"yaoyao_session={response.cookies['yaoyao_session']}", Origin=origin
    ) as socket:
        assert json.loads(socket.recv(30))["seq"] == 1
    assert httpx2.get(f"{server.url}/login", headers={"Host": "other.example"}, trust_env=False).status_code == 400


@pytest.mark.either_database
@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_after_a_kill_in_mid_goal_starting_again_is_enough(server, model, how):
    model.will(
        "Lead",
        [assign("Researcher", "Notes", checked("a.md")), assign("Writer", "Report", checked("b.md"), after=["Notes"])],
    )
    model.will("Lead", "Assigned", finish())
    model.will("Researcher", Say("Here", [write("a.md", "notes")]), model.hold("Half a sen"))
    model.always("Researcher", "A whole sentence")
    model.will("Writer", write("b.md", "report"), "Written")
    server.variables["YAOYAO_SHUTDOWN_SECONDS"] = "1"
    api = server.start().api
    api.deliver("Report", checked("b.md"))
    eventually(lambda: any("Half a sen" in reply["text"] for reply in api.replies()))
    eventually(lambda: api.turns()[0]["state"] == "done")
    elsewhere = api.new_topic()
    api.say("@Researcher acknowledged just before the end", topic=elsewhere)
    assert server.kill(how) == (0 if how == signal.SIGTERM else -how)

    server.start()
    goal = api.outcome()
    assert goal["status"] == "completed"
    assert api.files() == [("a.md", 1), ("b.md", 1)]
    assert sorted(reply["text"] for reply in api.replies()) == ["Assigned", "Here\n\nA whole sentence", "Written"]
    assert [one["attempts"] for one in goal["assignments"]] == [1, 1]
    assert [len(api.messages(kind=kind)) for kind in ("notice", "result")] == [4, 1]
    eventually(lambda: all(turn["state"] == "done" for turn in [*api.turns(), *api.turns(elsewhere)]))
    assert len(api.replies(elsewhere)) == 1
    api.assert_events_add_up()


def test_safe_defaults_and_the_account_commands(new_server, tmp_path):
    server = new_server
    server.start()
    assert server.link("setup").startswith(server.url)
    assert stat.S_IMODE((server.folder / "secret.key").stat().st_mode) == 0o600
    assert "DEBUG" not in httpx2.get(f"{server.url}/nothing", trust_env=False).text

    second = server.command("serve", "--port", "0")
    assert (second.returncode, "Another Yaoyao server" in second.stderr) == (2, True)
    taken = Server(tmp_path / "other").command("serve", "--port", server.port)
    assert (taken.returncode, "Cannot listen" in taken.stderr) == (2, True)

    assert server.command("user", "add", "bob").returncode == 0
    assert "already exists" in server.command("user", "add", "bob").stderr
    assert server.command("token", "nobody").returncode == 2
    headers = {"Authorization": f"Bearer {server.command('token', 'bob').stdout.removesuffix(chr(10))}"}
    assert (
        httpx2.get(f"{server.url}/api/v1/profiles", headers=headers, trust_env=False).json()["results"][0]["name"]
        == "default"
    )


def test_an_approval_outlives_a_kill_and_a_killed_command_is_uncertain_and_never_runs_again(server, model, bubblewrap):
    def commands():
        return {one.pid for one in psutil.process_iter(["cmdline"]) if one.info["cmdline"] == ["sleep", "4323.5"]}

    server.variables["YAOYAO_TOOLS"] = "run_command=ask"
    api = server.start().api
    model.will("Lead", call("run_command", command="touch early; sleep 4323.5"), write("a.md", "text"), finish())
    api.deliver("Go", checked("a.md"))
    assert api.outcome()["status"] == "waiting_approval"
    server.kill()

    server.start()
    (approval,) = api.all("approvals?status=open")
    assert not commands()
    api.post(f"approvals/{approval['id']}/answer", decision="allow")
    eventually(commands)
    server.kill()
    eventually(lambda: not commands())

    server.start()
    # A second run would outlast this wait.
    assert api.outcome()["status"] == "completed"
    assert model.results("Lead")[0]["code"] == "uncertain"
    assert len(api.messages(outcome="uncertain")) == 1
    assert api.files() == [("a.md", 1)]
    api.assert_events_add_up()
