"""What other people's sockets hear, and a client that knows only the schema, against the real process."""

import importlib
import io
import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from websockets.exceptions import ConnectionClosed

from tests.support.chats import direct_topic
from tests.support.model import assign, call, checked, finish, write
from tests.support.rest import PASSWORD, eventually
from tests.support.schema import assert_described, problems
from tests.support.server import Remote
from tests.support.sockets import frames_until, listen, signed_in
from yaoyao.core import datadir
from yaoyao.demo.endpoint import Say, typed


def colleague(server, name):
    return Remote(server.url, server.api.invite(name))


def assert_closes(socket, code):
    """With no frame before, and long before the regular check of access."""
    with pytest.raises(ConnectionClosed, match=str(code)):
        socket.recv(10)


@pytest.mark.sqlite
def test_a_socket_hears_only_what_its_person_may_see(server, model):
    ada = server.start().api
    bob, snapshot = colleague(server, "bob"), ada.get("snapshot")
    as_ada, as_bob = ({"Authorization": f"Bearer {one.token}"} for one in (ada, bob))
    there = f"?workspace={snapshot['workspace']}"
    model.will("Lead", assign("Lead", "Draft", checked("a.md")), Say(typed("I have assigned it to myself", 0.05)))
    model.will("Lead", [write("a.md", "text"), call("ask_user", question="Fine?")], "Done", finish())

    def until_the_end(socket):
        return frames_until(socket, lambda frame: frame["data"].get("title") == "The end")

    with listen(server, **as_ada) as own, listen(server, there, **as_bob) as near, listen(server, **as_bob) as far:
        ada.topic = direct_topic(ada)
        ada.deliver("Report", checked("a.md"))
        (approval,) = eventually(lambda: ada.all("approvals?status=open"))
        ada.post(f"approvals/{approval['id']}/answer", text="Yes")
        eventually(lambda: ada.goal()["status"] == "completed")
        ada.post(f"topics/{ada.topic}/read")
        ada.patch(f"topics/{ada.topic}", title="Private")
        ada.post("invitations")
        ada.post("tokens", name="Phone")
        ada.patch("me", time_zone="Asia/Shanghai")
        ada.new_topic("The end")
        heard = until_the_end(own)
        subjects = "team topic goal message turn assignment artifact approval verdict mark invitation token user"
        assert {frame["type"].split(".")[0] for frame in heard} == set(subjects.split())
        assert any(frame["type"] == "message.delta" for frame in heard)
        assert_described(frame for frame in heard if "seq" in frame)
        assert len(until_the_end(near)) == 1
        with listen(server, f"{there}&after={snapshot['last_event']}", **as_bob) as replayed:
            assert len(until_the_end(replayed)) == 1

        model.will("Lead", Say(typed("Hello to you both, and welcome", 0.05)))
        ada.say("Hello, all", topic=ada.team["default_topic"])
        delta = frames_until(near, lambda frame: frame["type"] == "message.delta")[-1]
        assert problems("MessageDeltaFrame", delta) == []
        eventually(lambda: ada.turns(ada.team["default_topic"])[0]["state"] == "done")
        ada.send("DELETE", f"people/{bob.get('me')['id']}")
        frames_until(near, lambda frame: frame["type"] == "person.removed")
        ada.new_topic("Afterwards")
        assert_closes(near, 4401)
        bob.new_topic("The end")
        assert len(until_the_end(far)) == 1

    cookie = f"yaoyao_session={signed_in(server)[1].cookies['yaoyao_session']}"
    for headers in (
        as_bob,
        {"Cookie": cookie, "Origin": "https://other.example"},
        {"Cookie": cookie, "Origin": "null"},
    ):
        with listen(server, f"{there}&after=0", **headers) as socket:
            assert_closes(socket, 4401)

    with closing(sqlite3.connect(server.folder / datadir.DATABASE)) as database, database:
        database.execute("UPDATE accounts_workspace SET pruned_through = 2")
    for after in (1, 10**9):
        assert ada.refused("GET", f"events?after={after}")["code"] == "resync"
        with listen(server, f"?after={after}", **as_ada) as socket:
            assert problems("ResyncFrame", json.loads(socket.recv(30))) == []
            assert_closes(socket, 4410)


def test_a_client_generated_from_the_schema_runs_a_goal_from_login_to_download(server, model, tmp_path, monkeypatch):
    (tmp_path / "schema.json").write_text(server.start().api.send("GET", "/api/schema").text)
    # The generator takes only this name for bytes.
    config = {
        "post_hooks": [],
        "content_type_overrides": dict.fromkeys(["application/zip", "text/markdown"], "application/octet-stream"),
    }
    (tmp_path / "config.json").write_text(json.dumps(config))
    options = "--path schema.json --config config.json --meta none --output-path generated --fail-on-warning"
    subprocess.run(
        [sys.executable, "-m", "openapi_python_client", "generate", *options.split()], cwd=tmp_path, check=True
    )
    monkeypatch.syspath_prepend(tmp_path)
    package, models, types = (importlib.import_module(f"generated{part}") for part in ("", ".models", ".types"))
    client = package.Client(server.url, httpx_args={"trust_env": False})

    def do(operation, *arguments, **more):
        module = importlib.import_module(f"generated.api.{operation.partition('_')[0]}.{operation}")
        response = module.sync_detailed(*arguments, client=client, **more)
        assert response.status_code < 300, response.content
        return response.parsed

    token = do("auth_token_create", body=models.CredentialsRequest(username="ada", password=PASSWORD)).token
    client = package.AuthenticatedClient(server.url, token, httpx_args={"trust_env": False})
    snapshot = do("snapshot_retrieve")
    topic = snapshot.teams[0].default_topic
    notes = types.File(io.BytesIO(b"Notes"), "notes.txt", "text/plain")
    upload = do("topics_files_create", topic, body=models.UploadBodyRequest(file=notes))
    assert (upload.path, upload.size_bytes) == ("notes.txt", 5)
    model.will("Lead", call("ask_user", question="Fine?"), write("a.md", "热泵"), finish())
    body = {"request": "Report", "criteria": [checked("a.md")], "attachments": [str(upload.id)]}
    goal = do("topics_goal_create", topic, body=models.GoalBodyRequest.from_dict(body))

    def awaited(type):
        def events():
            return [one for one in do("events_list", after=snapshot.last_event).results if one.type_ == type]

        return eventually(events)[0].to_dict()

    approval = models.ApprovalCreatedEvent.from_dict(awaited("approval.created")).data
    do("approvals_answer_create", approval.id, body=models.AnswerBodyRequest(text="Yes"))
    awaited("verdict.created")
    goal = do("goals_retrieve", goal.id)
    assert goal.status == "completed"
    assert do("artifacts_content_retrieve", goal.artifacts[0].id).payload.read().decode() == "热泵"
