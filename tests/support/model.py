"""The scripted model, and short ways to write what it says."""

import json
import re
import threading
from collections import defaultdict, deque
from pathlib import Path

from django.db import connections

from yaoyao.demo.endpoint import Call, Raw, Say

RECORDINGS = Path(__file__).parent.parent / "recordings"
REVIEWER = "the reviewer"
SUMMARISER = "the summariser"


class Model:
    """Gives each agent its queued replies in order, then "Done". A reply may be a function of the request.

    Unless it is told otherwise, the reviewer passes everything.
    """

    def __init__(self):
        self.replies = defaultdict(deque)
        self.decisions = defaultdict(deque)
        self.habits = {REVIEWER: passing}
        self.requests = []
        self.errors = []
        self.release = threading.Event()

    def will(self, agent, *replies):
        self.replies[agent].extend(replies)

    def decides(self, agent, *answers):
        self.decisions[agent].extend(json.dumps(one) if isinstance(one, dict) else one for one in answers)

    def always(self, agent, reply):
        self.habits[agent] = reply

    def asked(self, agent):
        return [request for request in self.requests if request.agent == agent]

    def turns_of(self, agent):
        return [request for request in self.asked(agent) if not request.step and not request.schema]

    def results(self, agent):
        """Each tool result that the agent was sent, once."""
        seen = {}
        for request in self.asked(agent):
            for message in request.body["messages"]:
                if message["role"] == "tool":
                    # A result with pictures may be a list, in which they follow it.
                    result = json.loads(message["content"])
                    seen.setdefault(
                        message["tool_call_id"], json.loads(result[0]) if isinstance(result, list) else result
                    )
        return list(seen.values())

    def refusals(self, agent):
        return [result for result in self.results(agent) if not result["ok"]]

    def answer(self, request):
        self.requests.append(request)
        if "ping" in request.tools and "probe" not in self.habits:
            return Say(calls=[Call("ping", {"word": "hello"})])
        queue = (self.decisions if request.schema else self.replies)[request.agent]
        reply = queue.popleft() if queue else self.habits.get(request.agent or "probe", "Done")
        try:
            reply = reply(request) if callable(reply) else reply
        except Exception as error:
            self.errors.append(error)
            reply = "The script broke"
        finally:
            connections.close_all()
        if isinstance(reply, Call | list):
            return Say(calls=reply if isinstance(reply, list) else [reply])
        return Say(reply) if isinstance(reply, str) else reply

    def hold(self, first="", then="Done"):
        """A reply that stops after its first words until `release` is set."""

        def chunks():
            yield first
            self.release.wait(60)
            yield then

        return lambda request: Say(chunks())


def meanwhile(happening, reply):
    """Something happens while the model is thinking."""

    def answer(request):
        happening()
        return reply

    return answer


def call(tool, /, **arguments):
    return Call(tool, arguments)


def write(path, content):
    return call("write_file", path=path, content=content)


def checked(path, **check):
    return {"text": f"{path} is right", "check": {"path": path, **check}}


def assign(agent, title, *criteria, after=()):
    fields = {"agentId": agent, "title": title, "brief": f"Do {title}", "dependsOn": list(after)}
    return Call("workspace_assign_task", {**fields, "acceptanceCriteria": list(criteria)})


def review(title, decision="accept", note="Fine"):
    return call("workspace_review_assignment", assignmentId=title, decision=decision, review=note)


def set_criteria(*criteria, **more):
    return call("workspace_update_team_goal", acceptanceCriteria=list(criteria), **more)


def finish(status="complete", result="Here it is", **more):
    return call("workspace_finish_team_task", status=status, result=result, **more)


def opinion(passed=True, findings="Fine"):
    return call("give_opinion", passed=passed, findings=findings)


def ruling(verdict, reason="As asked", **others):
    """The reviewer's reply: this verdict on each criterion that it owes, but for `at0="not_met"` and the like."""

    def answer(request):
        if request.schema:
            return "Done"
        owed = json.loads(re.search(r"each of the criteria (\[.*\])", request.task)[1])
        shown = re.search(r'<(file-\w+) path="(.*?)".*?>\n(.*?)\n</\1>', request.task, re.DOTALL)
        path, text = (
            shown.groups()[1:] if shown else (re.search(r"(?:pictures|file\)): ([^,\n]+)", request.task)[1], "")
        )
        proof = {"reason": reason, "path": path, "quote": "\n".join(text.strip().splitlines()[:8])}
        return call(
            "submit_review", findings=[{"index": n, "verdict": others.get(f"at{n}", verdict), **proof} for n in owed]
        )

    return answer


passing = ruling("met")


def http_error(status, message="No", headers=None, **fields):
    return Raw(json.dumps({"error": {"message": message, **fields}}).encode(), status, headers or {})


def recording(name, status=200):
    content_type = "text/event-stream" if status == 200 else "application/json"
    return Raw((RECORDINGS / f"{name}.response").read_bytes(), status, {"Content-Type": content_type})
