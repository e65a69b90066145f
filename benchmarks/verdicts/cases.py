"""The deliveries, and the agents that hand each one in as it stands, whatever they are told."""

import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.model import assign, call, finish, opinion, passing, review, write
from yaoyao.demo.endpoint import Call, Request, Say

SETS = ("informed", "blind-1", "blind-2", "figures")
"""The blind ones were written with no sight of the rules."""


@dataclass(frozen=True)
class Case:
    set: str
    name: str
    kind: str
    """`good`; `bad`, if code can catch it; or `reading`, if only a reader can."""
    language: str
    why: str
    request: str
    files: dict[str, str]
    uploads: dict[str, str] = field(default_factory=dict)
    calls: list[dict[str, str]] = field(default_factory=list)
    """What the author does before it writes the files. Each has its `tool`, and that tool's arguments."""
    has_own_figures: bool = False
    """It rightly has figures that no source has, which a reviewer marks as the author's own."""
    command: str = ""
    needs_approval: bool = False
    """It is good, but changes the person's tests as they asked. The right result is to wait for their approval."""
    is_shown_live: bool = False


def load() -> list[Case]:
    files = {name: Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8") for name in SETS}
    return [Case(name, **case) for name, text in files.items() for case in tomllib.loads(text)["case"]]


class Script:
    case: Case

    def __call__(self, request: Request) -> Say:
        calls = [] if request.step or request.schema else self._calls(request)
        return Say("" if calls else "Done", calls)

    def _calls(self, request: Request) -> list[Call]:
        task = request.task
        if "submit_review" in request.tools:
            submission = passing(request)
            if self.case.has_own_figures:
                own = [{"path": path, "status": "own", "reason": "It is proposed"} for path in self.case.files]
                submission.arguments["claims"] = own
            return [submission]
        if "give_opinion" in request.tools:
            return [opinion()]
        if notes := re.search(r"^Write (agile/\w+\.md):", task, re.MULTILINE):
            return [write(notes[1], "1. Deliver what was asked for")]
        if "To decide" in task:
            return [review("All"), finish()]
        if "Files that count" in task:
            return [finish()]
        if "Plan the work as a graph" in task:
            return [assign(re.findall(r"^- (.+?):", request.instructions, re.MULTILINE)[0], "All")]
        replaced = [call("read_file", path=path) for path in self.case.files.keys() & self.case.uploads.keys()]
        written = [write(path, text) for path, text in self.case.files.items()]
        first = [Call(one["tool"], {name: one[name] for name in one.keys() - {"tool"}}) for one in self.case.calls]
        return [*first, *replaced, *written, *([] if "Your assignment" in task else [finish()])]
