"""The tool calls of a run's agents, as the Manager's panel shows them."""

from typing import Any

from runtimes.bundled.models import HostedRun
from runtimes.bundled.progress import Progress
from runtimes.protocol import events
from teams.turns.models import SavedStep
from yaoyao.core.strict_models import decoded
from yaoyao.core.text import one_line, storable

MAX_TARGET_CHARS = 120


def new_tool_calls(run: HostedRun, progress: Progress) -> list[events.ToolCall]:
    """The tool calls that ended since the last check.

    The caller holds the lock, so no earlier step can still commit.
    """
    steps = SavedStep.objects.filter(turn__workspace=run.workspace_id, id__gt=progress.last_step, data__has_key="call")
    steps = steps.filter(is_inherited=False)
    rows = list(steps.order_by("id").values_list("id", "turn__agent__name", "data__call", "data__result__ok"))
    if rows:
        progress.last_step = rows[-1][0]
    return [
        events.ToolCall(
            agent=agent, tool=one_line(call["name"], MAX_TARGET_CHARS), target=_target_of(call), ok=bool(ok)
        )
        for _id, agent, call, ok in rows[-events.MAX_TOOL_CALLS :]
    ]


def _target_of(call: dict[str, Any]) -> str:
    """The call's path or title.

    Other arguments may quote a file, and the quotation would outlive the file's deletion.
    """
    arguments = decoded(call["arguments"])
    target = (arguments.get("path") or arguments.get("title")) if isinstance(arguments, dict) else None
    return one_line(storable(target), MAX_TARGET_CHARS) if isinstance(target, str) else ""
