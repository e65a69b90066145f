"""Plans of subtasks, the scripted model that works on them, and Yaoyao as one of the contenders.

Each subtask is two model calls, which share its time, and one 1,000-byte file. Every reply is one chunk.
"""

import json
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import psutil

from tests.support.model import assign, checked, finish, write
from tests.support.server import YAOYAO, Server
from yaoyao.demo.endpoint import Raw, Request, Say

FIRST_RELEASE = "Yaoyao 0.1.0"
MEMBERS = [f"Member {number}" for number in range(1, 8)]


@dataclass(frozen=True)
class Task:
    title: str
    member: str
    seconds: float
    after: tuple[str, ...] = ()


def chain(length: int, seconds: float = 0) -> list[Task]:
    return [Task(f"chain-{n}", MEMBERS[0], seconds, (f"chain-{n - 1}",) if n else ()) for n in range(length)]


@dataclass(frozen=True)
class Result:
    seconds: float
    cpu_seconds: float


class Script:
    def __init__(self) -> None:
        self.begin([])

    def begin(self, plan: list[Task]) -> None:
        self.plan, self.request_bytes, self.planned_at, self.is_finished = plan, 0, 0.0, False

    def __call__(self, request: Request) -> Say | Raw:
        self.request_bytes += int(request.headers["content-length"])
        say = self._lead(request) if request.agent == "Lead" else self._member(request)
        return say if request.body.get("stream") else _whole(say)

    def _member(self, request: Request) -> Say:
        said = "\n".join(one["content"] for one in request.body["messages"] if one["role"] == "user")
        title = re.findall(r"Your assignment: (.*)", said)[-1]
        time.sleep(next(task.seconds for task in self.plan if task.title == title) / 2)
        return (
            Say("Done") if request.step else Say(calls=[write(f"{title}.md", f"{time.time_ns():020}" + "word " * 196)])
        )

    def _lead(self, request: Request) -> Say:
        if "Files that count" in request.task:
            self.is_finished = True
            return Say(calls=[finish()])
        if request.step:
            return Say("Assigned")
        self.planned_at = time.time()
        return Say(
            calls=[assign(one.member, one.title, checked(f"{one.title}.md"), after=one.after) for one in self.plan]
        )


def _whole(say: Say) -> Raw:
    """The peers do not stream by default, which is cheaper for them."""
    calls = [
        {"id": "call", "type": "function", "function": {"name": one.name, "arguments": json.dumps(one.arguments)}}
        for one in say.calls
    ]
    message = {"role": "assistant", "content": say.text or None, **({"tool_calls": calls} if calls else {})}
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    body = {"id": "scripted", "object": "chat.completion", "created": 1, "model": "scripted", "usage": usage}
    return Raw(json.dumps({**body, "choices": [choice]}).encode())


class Yaoyao:
    def __init__(self, server: Server, script: Script, name: str = "Yaoyao") -> None:
        self.server, self.script, self.api, self.name = server, script, server.api, name
        members = [self.api.post("agents", name=name, instructions="Do the work.")["id"] for name in MEMBERS]
        lead = self.api.agents["Lead"]
        self.api.team = self.api.post("teams", name="Eight", members=[lead, *members], lead=lead)

    def run(self, plan: list[Task]) -> Result:
        """The clock runs from the lead's plan leaving the model to the last acceptance. The CPU is the whole goal's."""
        self.api.topic = self.api.new_topic()
        before = self._cpu()
        # The peers review nothing, and neither did the first release.
        options = {} if self.name == FIRST_RELEASE else {"review": False}
        self.api.deliver("Run the plan", checked("*.md", min_count=len(plan)), **options)
        # Polling the server meanwhile would be load of the benchmark's own making.
        while not self.script.is_finished:
            time.sleep(0.05)
        time.sleep(0.3)
        cpu = self._cpu() - before
        if (status := self.api.outcome()["status"]) != "completed":
            raise SystemExit(f"The goal ended as {status}.")
        accepted = datetime.fromisoformat(self.api.assignment(plan[-1].title)["history"][-1]["at"])
        return Result(accepted.timestamp() - self.script.planned_at, cpu)

    def _cpu(self) -> float:
        return sum(psutil.Process(self.server.process.pid).cpu_times()[:2])


@contextmanager
def embedded(model_url: str, slots: int = 8, executable: str = YAOYAO, **more: str) -> Iterator[Server]:
    variables = {"YAOYAO_MODEL": "scripted", "YAOYAO_MODEL_BASE_URL": model_url, "YAOYAO_MAX_RUNNING_TURNS": str(slots)}
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder) / "data", **variables, **more) as server:
        server.executable = executable
        server.add_ada()
        yield server.start()
