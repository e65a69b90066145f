"""A person, their starter team and their REST client, with the worker run by hand in the test's thread."""

import json
import threading
import time
import uuid
from contextlib import contextmanager

from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connections
from django.test import Client

from runtimes.tools.dispatch import call_tool
from runtimes.turns import scheduler
from yaoyao.accounts.access import person
from yaoyao.accounts.actions import create_user, issue_token
from yaoyao.celery import app

PASSWORD = "correct horse battery"


def drain_broker(run=True, limit=None):
    """Take Celery's messages from the real broker and run them, so that a task which is never sent never runs."""
    app.loader.import_default_modules()
    done = 0
    with app.connection_for_read() as connection:
        channel = connection.default_channel
        while message := channel.basic_get("control", no_ack=True) or channel.basic_get("turns", no_ack=True):
            if run:
                app.tasks[message.headers["task"]].run(*message.decode()[0])
            done += 1
            assert done < 1000, "The work never ends"
            if done == limit:
                return


@contextmanager
def in_background(function, *args):
    def run():
        try:
            function(*args)
        finally:
            connections.close_all()

    thread = threading.Thread(target=run)
    thread.start()
    yield
    thread.join(30)
    assert not thread.is_alive()


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "It never happened"
        time.sleep(0.02)
    return value


class Rest:
    """The starter team's first topic, through whichever HTTP client `send` uses."""

    def send(self, method, path, body=None, **headers):
        raise NotImplementedError

    def furnish(self):
        self.team = self.post("teams/starter")
        self.topic = self.team["default_topic"]
        self.agents = {agent["name"]: agent["id"] for agent in self.all("agents")}

    def ok(self, method, path, body=None):
        response = self.send(method, path, body)
        assert response.status_code < 300, response.content
        return response.json()

    def get(self, path):
        return self.ok("GET", path)

    def post(self, path, /, **body):
        return self.ok("POST", path, body)

    def patch(self, path, /, **body):
        return self.ok("PATCH", path, body)

    def refused(self, method, path, /, **body):
        response = self.send(method, path, body)
        assert 400 <= response.status_code < 500, response.content
        return {**response.json(), "status": response.status_code}

    def all(self, path):
        results = []
        while path:
            page = self.get(path)
            results += page["results"]
            path = page["next"] and page["next"].split("/api/v1/")[1]
        return results

    def say(self, text, topic=None, **more):
        return self.post(f"topics/{topic or self.topic}/messages", text=text, **more)

    def deliver(self, request="Write a report", *criteria, **more):
        goal = self.post(f"topics/{self.topic}/goal", request=request, criteria=list(criteria), **more)
        self.goal_path = f"goals/{goal['id']}"
        return goal

    def goal(self):
        return self.get(self.goal_path)

    def assignment(self, title):
        return next(one for one in self.goal()["assignments"] if one["title"] == title)

    def messages(self, topic=None, **wanted):
        found = self.all(f"topics/{topic or self.topic}/messages")[::-1]
        return [one for one in found if all(one[field] == value for field, value in wanted.items())]

    def replies(self, topic=None):
        return [one for one in self.messages(topic) if one["author"]["kind"] == "agent"]

    def turns(self, topic=None):
        return self.all(f"topics/{topic or self.topic}/turns")[::-1]

    def files(self):
        return sorted((file["path"], file["version"]) for file in self.all(f"topics/{self.topic}/files"))

    def read(self, artifact):
        response = self.send("GET", f"artifacts/{artifact['id']}/content")
        assert response.status_code == 200
        return (response.getvalue() if hasattr(response, "getvalue") else response.content).decode()

    def new_topic(self, title="Another"):
        return self.post(f"teams/{self.team['id']}/topics", title=title)["id"]

    def snapshot(self):
        """Everything that REST shows, by kind and id."""
        teams, goals = self.all("teams"), self.all("goals")
        topics = [topic for team in teams for topic in self.all(f"teams/{team['id']}/topics")]

        def in_topics(route):
            return [one for topic in topics for one in self.all(f"topics/{topic['id']}/{route}")]

        lists = {
            "profile": self.all("profiles"),
            "agent": self.all("agents"),
            "team": teams,
            "topic": topics,
            "message": in_topics("messages"),
            "artifact": in_topics("files"),
            "turn": in_topics("turns"),
            "approval": self.all("approvals"),
            "assignment": [one for goal in goals for one in goal.pop("assignments")],
            "goal": goals,
            "verdict": [one for goal in goals for one in self.all(f"goals/{goal['id']}/verdicts")],
        }
        return {kind: {one["id"]: one for one in found} for kind, found in lists.items()}

    def remember(self):
        self.seen_event = self.get("me")["workspaces"][0]["last_event"]
        self.mirror = self.snapshot()

    def assert_events_add_up(self):
        """A client that has only an old snapshot and the events since must know what REST shows now."""
        for event in self.all(f"events?after={self.seen_event}"):
            assert event["prev"] == self.seen_event
            self.seen_event = event["seq"]
            kind, what = event["type"].split(".")
            known = self.mirror.get(kind, {})
            if what == "removed":
                known.pop(event["data"]["id"], None)
            else:
                known.setdefault(event["data"]["id"], {}).update(event["data"])
        for kind, actual in self.snapshot().items():
            assert self.mirror[kind].keys() == actual.keys(), kind
            for id, one in actual.items():
                # A running turn's text and usage are still moving; the event that ends it has the last word.
                moving = {"text", "usage"} if one.get("status") == "streaming" or one.get("state") == "running" else ()
                fields = [field for field in one if field not in moving]
                assert {f: self.mirror[kind][id].get(f) for f in fields} == {f: one[f] for f in fields}, kind


class Office(Rest):
    def __init__(self, name, **options):
        self.user = create_user(name, PASSWORD, **options)
        self.actor = person(self.user)
        self.token = issue_token(self.user, "test")
        self.client = Client(headers={"Authorization": f"Bearer {self.token}"})
        self.remember()
        self.furnish()

    def send(self, method, path, body=None, **headers):
        data = json.dumps(body) if body is not None and method != "GET" else ""
        return self.client.generic(method, f"/api/v1/{path}", data, "application/json", headers=headers)

    def upload(self, name, content, topic=None):
        file = SimpleUploadedFile(name, content if isinstance(content, bytes) else content.encode())
        response = self.client.post(f"/api/v1/topics/{topic or self.topic}/files", {"file": file})
        assert response.status_code == 201, response.content
        return response.json()

    def browser(self):
        client = Client()
        client.force_login(self.user)
        return client

    def work(self, tasks=None):
        drain_broker(limit=tasks)

    def outcome(self):
        self.work()
        return self.goal()

    def claim(self):
        """Take the next turn without running it, as a worker that is slow or about to die would."""
        actor = scheduler.claim_next()
        assert actor
        return actor


def use(actor, tool_call, request_id=None):
    return call_tool(actor, tool_call.name, json.dumps(tool_call.arguments), request_id or uuid.uuid4())
