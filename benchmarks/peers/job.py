"""What both peers share. Each line of input is a plan, and each line of output what it took."""

import json
import sys
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

Plan = list[dict]
INSTRUCTIONS = "You are {member}. Do the work."


def write_file(path: str, content: str) -> str:
    """Create or replace a file."""
    Path(path).write_text(content)
    return json.dumps({"ok": True, "path": path})


def brief(task: dict) -> str:
    return f"Your assignment: {task['title']}\nDo {task['title']}"


async def serve(build: Callable[[Plan], Callable[[], Awaitable[object]]]) -> None:
    for line in sys.stdin:
        plan = json.loads(line)
        run = build(plan)
        began, cpu = time.perf_counter(), time.process_time()
        await run()
        took = [time.perf_counter() - began, time.process_time() - cpu]
        for task in plan:
            Path(f"{task['title']}.md").unlink()  # Which fails unless it was written.
        print(json.dumps(took), flush=True)
