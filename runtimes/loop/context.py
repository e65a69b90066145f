"""A turn's saved steps as the model is shown them. Between two compactions, they only grow at the end."""

import json
from collections.abc import Iterator, Sequence

from runtimes.backends.base import Compaction, ExternalText, Prompt, Reply, Step, ToolResult
from runtimes.loop.rendering import render
from runtimes.tools.base import Definition
from runtimes.tools.dispatch import changes_data
from runtimes.tools.writing import AskUser
from yaoyao.agents.windows import BYTES_PER_TOKEN
from yaoyao.core.text import clipped, size_of

SMALL_RESULT_BYTES = 400
"""A result this small is kept, since a note in its place would not be much shorter."""
BYTES_AROUND_A_STEP = 60
BYTES_FOR_A_PICTURE = 1600 * BYTES_PER_TOKEN


def last_compaction(steps: Sequence[Step]) -> Compaction:
    return next((step for step in reversed(steps) if isinstance(step, Compaction)), Compaction())


def visible(steps: Sequence[Step], compaction: Compaction | None = None) -> list[Step]:
    compaction = compaction or last_compaction(steps)
    shown = [_opening(steps, compaction)]
    for index, step in exchanges(steps, compaction.summarised_until):
        if isinstance(step, ToolResult) and step.call.name != AskUser.tool_name:
            if index < compaction.cleared_until:
                step = _cleared(step)
            elif index < compaction.cut_until:
                step = _cut(step, compaction.cut_to_bytes)
        elif isinstance(step, Prompt):
            # Of work that was sent back, only the new task is sent.
            step = step.model_copy(update={"instructions": "", "earlier": "", "history": []})
        shown.append(step)
    return shown


def exchanges(steps: Sequence[Step], start: int) -> Iterator[tuple[int, Step]]:
    """The steps after the first prompt, with their indexes.

    Schema-bound questions are asked separately, and left out.
    """
    is_apart = False
    for index in range(max(start, 1), len(steps)):
        step = steps[index]
        if isinstance(step, Reply | Prompt):
            is_apart = isinstance(step, Reply) and bool(step.decision)
        if not (is_apart or isinstance(step, Compaction)):
            yield index, step


def size_of_steps(steps: Sequence[Step]) -> int:
    """The approximate size of the steps, in bytes."""
    return sum(
        BYTES_AROUND_A_STEP + sum(map(size_of, _texts(step))) for step in steps
    ) + BYTES_FOR_A_PICTURE * count_pictures(steps)


def size_of_tools(tools: Sequence[Definition]) -> int:
    return sum(size_of(json.dumps([tool.name, tool.description, tool.schema], ensure_ascii=False)) for tool in tools)


def count_pictures(steps: Sequence[Step]) -> int:
    return sum(len(step.images) for step in steps if isinstance(step, Prompt | ToolResult))


def _texts(step: Step) -> list[str]:
    match step:
        case Prompt():
            return [step.instructions, step.earlier, *(f"{line.text:24}" for line in step.history), step.task]
        case Reply():
            return [step.text, step.reasoning, *(call.name + call.id + call.arguments for call in step.calls)]
        case ToolResult():
            return [json.dumps(step.result, ensure_ascii=False)]
        case ExternalText():
            return [step.text]
    return []


def _opening(steps: Sequence[Step], compaction: Compaction) -> Step:
    """The first prompt's history, the newest instructions, and the task that the first step shown belongs to."""
    prompts = [(index, step) for index, step in enumerate(steps) if isinstance(step, Prompt)]
    first = prompts[0][1]
    current = [prompt for index, prompt in prompts if index < max(compaction.summarised_until, 1)][-1]
    changes: dict[str, object] = {
        "instructions": prompts[-1][1].instructions,
        "task": current.task,
        "images": current.images,
    }
    if compaction.summary or compaction.goal_state:
        changes["task"] = f"{current.task}\n\n{render('progress', {'compaction': compaction})}"
    if compaction.dropped_lines:
        note = "[Some earlier messages are not shown. Use search_messages.]"
        changes |= {"history": first.history[compaction.dropped_lines :], "earlier": f"{first.earlier}\n{note}".strip()}
    return first.model_copy(update=changes)


def _cleared(step: ToolResult) -> ToolResult:
    if size_of_steps([step]) <= SMALL_RESULT_BYTES:
        return step
    kept = {name: step.result[name] for name in ("ok", "code", "exitCode", "path") if name in step.result}
    return step.model_copy(update={"result": {**kept, "cleared": f"Removed to make room. {_way_back(step)}"}})


def _cut(step: ToolResult, size: int) -> ToolResult:
    whole = json.dumps(step.result, ensure_ascii=False)
    if size_of(whole) <= size + SMALL_RESULT_BYTES and not step.images:
        return step
    note = f"Only this beginning fits. {_way_back(step)} Ask for less at once."
    return step.model_copy(update={"result": {"ok": step.result["ok"], "beginning": clipped(whole, size), "cut": note}})


def _way_back(step: ToolResult) -> str:
    if name := step.result.get("savedAs"):
        return f"To see it again, read_file {name}."
    if "goal" in step.result or "team_task" in step.call.name:
        return "For the goal as it stands, call workspace_get_team_task."
    return "The call has been made." if changes_data(step.call.name) else "To see it again, make the same call."
