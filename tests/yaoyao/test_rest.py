import json
import re
import uuid
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from unittest.mock import ANY

import pytest
from django.contrib import admin
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.db import connection, connections
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import URLResolver, get_resolver

from artifacts.search.indexing import index_all
from teams.goals.models import Goal
from teams.routines.models import Run
from tests.support.model import assign, call, checked, finish, write
from tests.support.office import Office
from tests.support.rest import DEPLOYMENTS, PASSWORD
from yaoyao.accounts.actions import colleagues
from yaoyao.agents.models import Profile
from yaoyao.events.models import Event, Receipt
from yaoyao.webhooks.models import Webhook


def run_a_goal(office, model, topic):
    """Leave one of everything in the topic."""
    office.topic = topic
    model.will("Lead", assign("Lead", "Draft", checked("a.md")), "Assigned")
    model.will("Lead", [write("a.md", "text"), call("ask_user", question="Fine?")], "Done", finish())
    office.deliver("Report", checked("a.md"))
    office.work()
    office.say("Yes")
    goal = office.outcome()
    assert goal["status"] == "completed"
    return goal


def test_a_password_is_exchanged_for_a_token_that_opens_the_api(office):
    anonymous = Client()
    assert anonymous.get("/api/v1/me").json()["code"] == "not_authenticated"
    assert anonymous.get("/api/v1/me", headers={"Authorization": "Bearer no"}).status_code == 401

    def sign_in(password):
        return anonymous.post("/api/v1/auth/token", {"username": "ada", "password": password}, "application/json")

    assert sign_in("wrong").status_code == 401
    token = sign_in(PASSWORD).json()["token"]
    assert anonymous.get("/api/v1/me", headers={"Authorization": f"Bearer {token}"}).json()["username"] == "ada"
    assert token not in str(list(office.user.tokens.values()))


def test_a_session_needs_its_csrf_token(office):
    client = Client(enforce_csrf_checks=True)
    client.force_login(office.user)
    assert client.post("/api/v1/teams/starter").status_code == 403


SECRET = "zebra"
BODIES = {
    "approve": {"expected_revision": 1},
    "request-changes": {"expected_revision": 1, "text": "x"},
    "topics": {"title": "x"},
    "messages": {"text": "x"},
    "answer": {"text": "x"},
    "goal": {"request": "x"},
    "criteria": {"expected_revision": 1, "criteria": ["x"]},
    "confirm": {"expected_revision": 1, "index": 0},
    "waive": {"standard": str(uuid.UUID(int=1))},
}


def routes(patterns=None, prefix="/"):
    for one in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + str(one.pattern)
        if not isinstance(one, URLResolver):
            yield route, list(getattr(one.callback, "actions", ["get", "post"]))
        elif route != "/admin/":
            yield from routes(one.url_patterns, route)


def leave_secrets(office, model, *, in_direct_chat):
    """Returns the id of each thing, by the word that comes before it in a route."""
    office.team = office.post(f"agents/{office.agents['Lead']}/chat") if in_direct_chat else office.team
    office.topic = office.new_topic(SECRET)
    office.deliver(SECRET, mode="swarm")
    deployment = office.deployment()
    office.post(f"{office.goal_path}/stop")
    office.work()
    goal = run_a_goal(office, model, office.new_topic(SECRET))
    office.upload(f"{SECRET}.txt", SECRET)
    model.will("Lead", call("ask_user", question=SECRET))
    office.say(SECRET)
    office.work()
    library_file = office.add_to_library(f"{SECRET}.txt", SECRET, private=in_direct_chat)
    known = {kind: office.post(kind, text=SECRET, team=office.team["id"])["id"] for kind in ("memories", "standards")}
    index_all()
    assert all(SECRET in office.send("GET", path).text for path in (f"search?q={SECRET}", "inbox", "snapshot"))
    return {
        **known,
        "library": library_file["id"],
        "routines": office.post("routines", name=SECRET, team=office.team["id"], request=SECRET)["id"],
        "channels": str(office.user.channels.create(kind="email", name=SECRET).id),
        "webhooks": str(
            Webhook.objects.create(
                workspace_id=office.actor.workspace_id, host=SECRET, queued_through=0, is_active=False
            ).id
        ),
        "teams": office.team["id"],
        "topics": office.topic,
        "goals": goal["id"],
        "deployments": deployment["deployment_id"],
        "assignments": goal["assignments"][0]["id"],
        "artifacts": goal["artifacts"][0]["id"],
        "files": goal["artifacts"][0]["id"],
        "messages": office.messages()[0]["id"],
        "turns": office.turns()[0]["id"],
        "approvals": office.all("approvals?status=open")[0]["id"],
        "tokens": office.all("tokens")[0]["id"],
        "invitations": office.post("invitations", note=SECRET)["id"],
    }


@pytest.mark.parametrize("who", ["another workspace", "a colleague, in a direct chat", "a removed colleague"])
def test_every_route_hides_what_belongs_to_someone_else(office, outsider, model, loopback, who):
    is_colleague, workspace = who.startswith("a colleague"), str(office.actor.workspace_id)
    if who != "another workspace":
        colleagues.join(outsider.user, colleagues.invite(office.actor)[1])
    ids = leave_secrets(office, model, in_direct_chat=is_colleague)
    shared = {
        "agents": office.agents["Lead"],
        "skills": office.post("skills", text="---\nname: ours\ndescription: Ours\n---")["id"],
        "patterns": office.post("patterns", name="Ours", pattern="Flutter")["id"],
        "workspaces": workspace,
    }
    if who == "a removed colleague":
        assert outsider.send("GET", f"topics/{office.topic}", **{"X-Workspace": workspace}).status_code == 200
        office.send("DELETE", f"people/{outsider.user.pk}")
    ids |= {} if is_colleague else shared
    hidden = [SECRET, *ids.values()]
    ids |= {} if is_colleague else {"people": str(office.user.pk)}
    browser, events, passed_over = outsider.browser(), Event.objects.count(), set()

    def ask(method, path, headers):
        if path.startswith("/api/"):
            body = {"text": "x"} if "/approvals/" in path else BODIES.get(path.split("/")[-1], {})
            if method == "post" and path.endswith("/files"):
                return outsider.client.post(path, {"file": SimpleUploadedFile("a.txt", b"x")}, headers=headers)
            return outsider.send(method.upper(), path, body, **headers)
        browser.cookies["yaoyao_workspace"] = workspace
        return browser.generic(method.upper(), path, headers=headers)

    for (route, methods), headers in product(routes(), [{}, {"X-Workspace": workspace}]):
        subject = re.search(r"([\w-]+)/<", route)
        if not subject and "get" in methods:
            # Half the word, since a search page repeats its query.
            response = ask("get", f"{route}?q={SECRET[:4]}", headers)
            assert response.status_code < 500, route
            assert [one for one in hidden if one.encode() in response.getvalue()] == [], route
        elif subject and subject[1] in ids:
            path = re.sub(r"<.*?>", ids[subject[1]], route, count=1)
            path = re.sub(r"<.*?>", "9", re.sub(r"<uuid:.*?>", str(uuid.UUID(int=1)), path))
            statuses = {ask(method, path, headers).status_code for method in methods}
            assert statuses - {405} == {404}, route
        elif subject:
            passed_over.add(subject[1])
    # These belong to the whole server, or are opened by a secret of their own.
    common = {"profiles", "models", "templates", "setup", "join", "inputs", "swarms", "email", "reset"}
    assert passed_over == common | ({*shared, "people"} if is_colleague else set())
    assert outsider.send("GET", "teams", **{"X-Workspace": workspace}).status_code == (200 if is_colleague else 404)
    assert browser.get("/admin/").status_code == 302
    assert Event.objects.count() == events


def test_another_topics_file_or_message_cannot_be_attached_or_quoted(office, outsider):
    path = f"topics/{office.topic}/messages"
    assert office.refused("POST", path, attachments=[outsider.upload("a.txt", "x")["id"]])["code"] == "invalid"
    assert office.refused("POST", path, text="x", quote=outsider.say("secret")["id"])["code"] == "invalid"


@pytest.mark.system
@pytest.mark.postgres_is_enough
def test_every_list_and_page_has_a_flat_query_count(profile, model, loopback):
    def deploy(task, files):
        writes = [write(f"{number}.md", "text") for number in range(files)]
        model.will("Planner", writes, call("ask_user", question="Fine?"), finish())
        office.deploy(task_id=task, criteria=[checked("0.md")])
        office.work()
        office.say("Yes")
        assert office.outcome()["status"] == "completed"
        return [office.deployment_path("/artifacts"), office.deployment_path("/callbacks"), f"/topics/{office.topic}"]

    office = Office("ada", is_admin=True)
    goal = run_a_goal(office, model, office.topic)
    topic, team = office.topic, office.team["id"]
    lists = ["profiles", "agents", "teams", "goals", "approvals", "events", f"teams/{team}/topics"]
    archives, callbacks, deployment_page = deploy("first", 1)
    lists += ["tokens", "people", "invitations", "inbox", "search?q=t", callbacks]
    lists += ["patterns", "classifications", DEPLOYMENTS, archives, f"profiles/{profile.id}/tool-servers"]
    lists += [f"goals/{goal['id']}/reviews", f"goals/{goal['id']}/claims", "templates"]
    routine = office.post("routines", name="A", team=team, request="B")["id"]
    webhook = Webhook.objects.create(
        workspace_id=office.actor.workspace_id, host="a", queued_through=0, is_active=False
    )
    lists += ["routines", f"routines/{routine}/runs", "channels", "webhooks", f"webhooks/{webhook.id}/deliveries"]
    lists += ["standards", "memories", "library/files", "skills"]
    lists += [f"goals/{goal['id']}/verdicts", *(f"topics/{topic}/{part}" for part in ("messages", "files", "turns"))]
    pages = [f"/topics/{topic}", "/agents", "/models", "/account", "/teams/new", "/patterns", deployment_page]
    pages += ["/inbox", "/goals", "/search?q=t", "/people", "/api/v1/snapshot", "/standards", "/memories", "/library"]
    pages += ["/skills", "/routines", f"/routines/{routine}", "/notifications", f"/webhooks/{webhook.id}"]
    pages += [f"/admin/{one._meta.app_label}/{one._meta.model_name}/" for one in admin.site._registry]
    schema = Client().get("/api/schema").json()["paths"]
    documented = [
        path for path, methods in schema.items() if methods.get("get", {}).get("operationId", "").endswith("_list")
    ]
    assert len(lists) == len(documented)
    browser = office.browser()

    def counts():
        found = {}
        index_all()
        for path in [*map(office.address, lists), *pages]:
            with CaptureQueriesContext(connection) as queries:
                assert browser.get(path).status_code == 200, path
            found[path] = len(queries)
        return found

    def follow_up(number):
        office.topic = topic
        task = assign("Writer", f"More {number}", checked(f"{number}.md"), after=["Draft"])
        model.will("Lead", task, "Assigned", finish())
        model.will("Writer", write(f"{number}.md", "text"), "Done")
        office.deliver("More")
        assert office.outcome()["status"] == "completed"

    def staff():
        profile.tool_servers.create(name=f"shop-{profile.tool_servers.count()}", command="shop")
        name = f"n{profile.tool_servers.count()}"
        office.add_to_library(f"{name}.md", "Words")
        office.post("skills", text=f"---\nname: {name}\ndescription: Ours\n---")
        office.post("memories", text=name, team=team)
        office.post("standards", check={"path": f"{name}.csv"}, team=team)
        office.post("routines", name=name, team=team, request="B")
        Run.objects.create(routine_id=routine, goal=Goal.objects.exclude(id__in=Run.objects.values("goal"))[0])
        office.user.channels.create(kind="email", name=name, digest=name)
        webhook.deliveries.create(seq=profile.tool_servers.count(), type="goal.created")
        office.post("invitations")
        office.post("patterns", name="Ours", pattern="Flutter")
        office.post("teams/from-requirements", text="Build an app")

    follow_up(0)
    staff()
    few = counts()
    for number in (1, 2):
        follow_up(number)
        staff()
        run_a_goal(office, model, office.new_topic())
        office.post("profiles", name=f"p{number}", model="m", base_url=model.url)
        agent = office.post("agents", name=f"Agent {number}")["id"]
        office.post("teams", name="More", members=[agent, office.agents["Lead"]], lead=agent)
        office.post(f"agents/{agent}/chat")
        Office(f"user{number}")
    second = deploy("second", 3)
    lists[lists.index(archives)], lists[lists.index(callbacks)], pages[pages.index(deployment_page)] = second
    assert list(counts().values()) == list(few.values())


def test_lists_are_paged_newest_first_behind_the_public_url(office, settings):
    settings.PUBLIC_URL = "https://chat.example.com"
    for number in range(5):
        office.say(str(number))
    path = f"topics/{office.topic}/messages?limit=2"
    assert office.get(path)["next"].startswith("https://chat.example.com/api/v1/topics/")
    assert [message["text"] for message in office.all(path)] == ["4", "3", "2", "1", "0"]
    assert [event["seq"] for event in office.all("events?limit=3")] == [event["seq"] for event in office.all("events")]


def test_an_idempotency_key_has_one_effect_even_at_once(office):
    def send(text="Hello"):
        try:
            client = Client(headers={"Authorization": f"Bearer {office.token}", "Idempotency-Key": "k"})
            return client.post(f"/api/v1/topics/{office.topic}/messages", {"text": text}, "application/json")
        finally:
            connections.close_all()

    with ThreadPoolExecutor(8) as pool:
        answers = [future.result() for future in [pool.submit(send) for _ in range(8)]]
    assert {(answer.status_code, answer.json()["id"]) for answer in answers} == {(201, office.messages()[0]["id"])}
    assert (send("Other").status_code, len(office.messages())) == (409, 1)


def test_a_refused_request_does_not_use_up_its_key_and_keys_belong_to_their_caller(office, outsider):
    key = {"Idempotency-Key": "k"}
    assert office.send("POST", "agents", {"name": "all"}, **key).status_code == 400
    ours, theirs = (one.send("POST", "agents", {"name": "New"}, **key).json() for one in (office, outsider))
    assert ours["id"] != theirs["id"]


def test_only_admins_write_profiles_and_no_key_is_stored_or_shown_in_the_clear(office, model):
    body = {"name": "Local", "provider": "ollama", "model": "m", "base_url": model.url, "api_key": "sk-very-secret"}
    assert office.refused("POST", "profiles", **body)["status"] == 403
    boss = Office("boss", is_admin=True)
    made = boss.send("POST", "profiles", body, **{"Idempotency-Key": "k"}).json()
    assert (made["has_api_key"], made["max_running_turns"]) == (True, 1)
    assert boss.post(f"profiles/{made['id']}/test") == {**made, "last_test": ANY}
    assert model.requests[0].headers["authorization"] == "Bearer sk-very-secret"
    stored = [list(table.objects.values()) for table in (Profile, Event, Receipt)]
    assert "sk-very-secret" not in f"{made} {stored} {boss.browser().get('/models/' + made['id']).text}"
    assert "base_url" not in str(office.all("profiles")) + str(office.all("events"))

    moved = boss.refused("PATCH", f"profiles/{made['id']}", base_url="http://127.0.0.1:1/v1")
    assert "never sent to another server" in moved["message"]
    boss.patch(f"profiles/{made['id']}", for_everyone=False)
    assert "not granted" in office.refused("POST", "agents", name="New", profile=made["id"])["message"]


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ("{", 400, "JSON parse error"),
        ("[]", 400, "Expected a dictionary"),
        ('{"text": "x", "txet": "x"}', 400, "txet: Unknown field"),
        ('{"text": " "}', 400, "Write something"),
        ('{"text": "\\u0000"}', 400, "text: Null"),
        ('{"text": "\\ud800"}', 400, "text: Surrogate"),
        ("[" * 70 + "]" * 70, 400, "YAOYAO_MAX_JSON_DEPTH"),
        ("[" * 100_000, 400, "YAOYAO_MAX_JSON_DEPTH"),
        (json.dumps({"text": "x" * 32_001}), 400, "YAOYAO_MAX_MESSAGE_CHARS"),
        (json.dumps({"text": "x" * 2_000_000}), 413, "YAOYAO_MAX_BODY_BYTES"),
    ],
    ids=range(10),
)
def test_a_bad_body_is_refused_with_its_cause(office, body, status, cause):
    response = office.client.post(f"/api/v1/topics/{office.topic}/messages", body, "application/json")
    assert (response.status_code, response.json().keys()) == (status, {"code", "message", "details"})
    assert cause in response.json()["message"]


@pytest.mark.parametrize("path", ["nothing", "goals/1", f"goals/{uuid.UUID(int=1)}"])
def test_an_unknown_address_is_a_json_404(office, path):
    assert office.refused("GET", path)["code"] == "not_found"


def test_the_openapi_schema_is_valid_and_needs_no_guesswork(db, tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema.yml")
    assert "/api/v1/goals/{id}/criteria" in (tmp_path / "schema.yml").read_text()


def test_a_made_up_cursor_is_refused(office):
    assert "cursor" in office.refused("GET", "agents?cursor=cD1hYmM=")["message"]
