"""A person, their starter team and their REST client, with the worker run by hand in the test's thread."""

import json
import threading
import uuid
from collections import defaultdict
from contextlib import contextmanager

from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connections
from django.test import Client

from runtimes.loop import runner
from runtimes.tools.dispatch import call_tool
from teams.turns.actions import scheduler
from tests.support.rest import PASSWORD, Rest
from yaoyao.accounts.access import person
from yaoyao.accounts.actions.users import create_user, issue_token
from yaoyao.celery import app
from yaoyao.process.suspending import run_here
from yaoyao.worker import sweep


def drain_broker(run=True, limit=None, queues=("control", "turns")):
    """Take Celery's messages from the real broker and run them, so that a task which is never sent never runs."""
    app.loader.init_worker()
    done = 0
    with app.connection_for_read() as connection:
        channel = connection.default_channel
        while message := next(filter(None, (channel.basic_get(queue, no_ack=True) for queue in queues)), None):
            if run and message.headers["task"] == "turns.run_next":
                run_here(runner.work_through_queue())
            elif run:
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


class Office(Rest):
    def __init__(self, name, **options):
        self.user = create_user(name, PASSWORD, **options)
        self.actor = person(self.user)
        self.token = issue_token(self.user, "test")
        self.client = Client(headers={"Authorization": f"Bearer {self.token}"})
        # A new workspace has nothing that is older than its first event, but the profiles.
        self.seen_event, self.mirror = 0, defaultdict(dict, profile={one["id"]: one for one in self.all("profiles")})
        self.mirror["person"] = {self.user.pk: {"id": self.user.pk, "name": name}}
        self.furnish()

    def send(self, method, path, body=None, **headers):
        data = json.dumps(body) if body is not None and method != "GET" else ""
        return self.client.generic(method, self.address(path), data, "application/json", headers=headers)

    def upload(self, name, content, topic=None, **more):
        file = SimpleUploadedFile(name, content if isinstance(content, bytes) else content.encode())
        response = self.client.post(f"/api/v1/topics/{topic or self.topic}/files", {"file": file, **more})
        assert response.status_code == 201, response.content
        return response.json()

    def send_file(self, path, name, content, **more):
        file = SimpleUploadedFile(name, content if isinstance(content, bytes) else content.encode())
        return self.client.post(self.address(path), {"file": file, **more})

    def add_to_library(self, name, content, **more):
        response = self.send_file("library/files", name, content, **more)
        assert response.status_code == 201, response.content
        return response.json()

    def browser(self):
        client = Client()
        client.force_login(self.user)
        return client

    def join(self, host):
        """From then on their requests are in the host's workspace."""
        self.client.defaults.pop("HTTP_X_WORKSPACE", None)
        secret = host.post("invitations")["link"].rpartition("/")[2]
        self.client.defaults["HTTP_X_WORKSPACE"] = self.post("invitations/accept", invitation=secret)["id"]

    def work(self):
        drain_broker()

    def control(self):
        """Everything but the turns."""
        drain_broker(queues=["control"])

    def wait(self, clock, seconds):
        clock.shift(seconds)
        sweep()
        self.work()

    def one_turn(self):
        assert run_here(runner.run_next())
        scheduler.wake_workers()

    def outcome(self):
        self.work()
        return self.goal()

    def has_lead_call(self, model, *calls):
        """The results of these calls, made in one chat turn."""
        before = len(model.results("Lead"))
        model.will("Lead", list(calls))
        self.say("Go on")
        self.work()
        return model.results("Lead")[before:]

    def newest(self, path):
        return self.get(f"topics/{self.topic}/files?path={path}")["results"][0]

    def claim(self):
        """Take the next turn without running it, as a worker that is slow or about to die would."""
        turn = scheduler.claim_next()
        assert turn
        return turn


def run(turn):
    """Run a turn that was claimed by hand."""
    run_here(runner.Runner(turn).run())


def use(turn, tool_call, request_id=None):
    return call_tool(turn, tool_call.name, json.dumps(tool_call.arguments), request_id or uuid.uuid4())
