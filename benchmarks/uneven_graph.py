"""One 4 s task beside a chain of four 1 s tasks, then a 1 s join, against the 5 s critical path.

Each task is two model calls, which share its time, and one 1,000-byte file. The clock runs from the lead's plan
leaving the model to the server's acceptance of the join. A scheduler that works level by level needs 8 s.
"""

import re
import statistics
import tempfile
import time
from datetime import datetime
from pathlib import Path

from tests.support.model import assign, checked, finish, write
from tests.support.server import Remote, Server
from yaoyao.demo.endpoint import Request, Say, ScriptedEndpoint

RUNS = 7
TARGET = 1.15
CRITICAL_PATH = 5
TASKS = {
    "chain-1": ("Writer", 1, []),
    "long": ("Researcher", 4, []),
    "chain-2": ("Writer", 1, ["chain-1"]),
    "chain-3": ("Writer", 1, ["chain-2"]),
    "chain-4": ("Writer", 1, ["chain-3"]),
    "join": ("Writer", 1, ["long", "chain-4"]),
}

planned_at: list[float] = []


def answer(request: Request) -> Say:
    if request.agent != "Lead":
        title = re.findall(r"Your assignment: (.*)", request.task)[0]
        time.sleep(TASKS[title][1] / 2)
        return Say("Done") if request.step else Say(calls=[write(f"{title}.md", "word " * 200)])
    if "Files that count" in request.task:
        return Say(calls=[finish()])
    if request.step:
        return Say("Assigned")
    planned_at.append(time.time())
    return Say(calls=[assign(who, name, checked(f"{name}.md"), after=after) for name, (who, _, after) in TASKS.items()])


def ratio(api: Remote) -> float:
    api.topic = api.new_topic()
    api.deliver("Run the graph", checked("*.md", min_count=len(TASKS)))
    # Polling meanwhile would be load of the benchmark's own making.
    time.sleep(CRITICAL_PATH + 1)
    if (status := api.outcome()["status"]) != "completed":
        raise SystemExit(f"The goal ended as {status}.")
    accepted = datetime.fromisoformat(api.assignment("join")["history"][-1]["at"])
    return (accepted.timestamp() - planned_at[-1]) / CRITICAL_PATH


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        ScriptedEndpoint(answer) as endpoint,
        Server(Path(folder) / "data", YAOYAO_MODEL="scripted", YAOYAO_MODEL_BASE_URL=endpoint.url) as server,
    ):
        server.start().add_ada()
        ratios = [ratio(server.api) for _run in range(RUNS)]
    spread = f"{min(ratios):.3f} to {max(ratios):.3f} in {RUNS} runs"
    print(f"uneven graph  {statistics.median(ratios):.3f} times its critical path ({spread}); target {TARGET}")


if __name__ == "__main__":
    main()
