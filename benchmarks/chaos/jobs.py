"""The work, and the model that does it. It keeps no state, so a call that is made again gets the same reply."""

import json
import re
import threading
from collections import Counter
from dataclasses import dataclass

from tests.support.model import assign, call, checked, finish, opinion, passing, write
from yaoyao.demo.endpoint import Call, Request, Say, typed

MODES = ("team", "sub_agile", "swarm")
PLANNERS = {"Lead": ("Researcher", "Writer"), "Planner": ("Writer", "Editor")}
WORD_SECONDS = 0.1


@dataclass(frozen=True)
class Job:
    number: int

    @property
    def name(self) -> str:
        return f"job_{self.number}"

    @property
    def words(self) -> str:
        return f"All is well with {self.name}"

    @property
    def mode(self) -> str:
        return MODES[self.number % len(MODES)]

    @property
    def is_bluff(self) -> bool:
        """Its agents say that they are done, and write something else than was asked."""
        return self.number % 5 == 4

    @property
    def has_a_wrong_figure(self) -> bool:
        """Its report passes the checks and the reviewer, but misquotes the upload."""
        return self.number % 10 == 2 and self.mode != "sub_agile"

    @property
    def is_rejected(self) -> bool:
        """Its reviewer is never satisfied."""
        return self.number % 20 == 7

    @property
    def should_complete(self) -> bool:
        return not (self.is_bluff or self.has_a_wrong_figure or self.is_rejected)

    @property
    def upload(self) -> bytes:
        return (f"Background to {self.name}\n" * 500 + "The shop sold 4,250 units.\n").encode()

    @property
    def files(self) -> dict[str, str]:
        paths = ["main.py"] if self.mode == "sub_agile" else ["notes.md", "report.md"]
        files = {path: f"# {path} of {'nothing' if self.is_bluff else self.name}\n" for path in paths}
        if "report.md" in files:
            files["report.md"] += f"\nThe shop sold {'5,250' if self.has_a_wrong_figure else '4,250'} units.\n"
        return files

    @property
    def goal(self) -> dict:
        request = f"{'Build a script' if self.mode == 'sub_agile' else 'Write an article'} for {self.name}"
        criteria = [checked(path, contains=[self.name]) for path in self.files]
        return {"request": request, "mode": self.mode, "criteria": criteria}


class Script:
    def __init__(self) -> None:
        self.asked: Counter[str] = Counter()
        self.is_called = threading.Event()
        self.uncertain: set[str] = set()
        """The orders of which an agent was told that they may or may not have been placed."""

    def wait_for_a_call(self) -> None:
        self.is_called.clear()
        self.is_called.wait(15)

    @property
    def repeats(self) -> int:
        return self.asked.total() - len(self.asked)

    def __call__(self, request: Request) -> Say:
        said = json.dumps(request.body["messages"])
        self.asked[said] += 1
        self.is_called.set()
        job = Job(int(re.findall(r"job_(\d+)", said)[0]))
        if any(result.get("code") == "uncertain" for result in request.results):
            self.uncertain.update(re.findall(r"job_\d+/[\w.]+", said))
        calls = [] if request.step or request.schema else _calls(job, request)
        return Say(typed(job.words, WORD_SECONDS), calls)


def _calls(job: Job, request: Request) -> list[Call]:
    if "Hello from" in request.task:
        return []
    if "submit_review" in request.tools:
        review = passing(request)
        if job.is_rejected:
            review.arguments["findings"][-1].update(verdict="not_met", reason="It is too thin.")
        return [review]
    if "give_opinion" in request.tools:
        return [opinion()]
    if request.agent in PLANNERS:
        if "Files that count" in request.task:
            return [finish()]
        first, second = PLANNERS[request.agent]
        return [
            assign(first, "notes.md", checked("notes.md")),
            assign(second, "report.md", checked("report.md"), after=["notes.md"]),
        ]
    path = "main.py" if job.mode == "sub_agile" else re.findall(r"Your assignment: (.*)", request.task)[-1]
    order = call("shop__order", item=f"{job.name}/{path}", seconds=WORD_SECONDS)
    return [*([order] if job.should_complete else []), write(path, job.files[path])]
