"""Taking a deleted file out of a turn's saved steps."""

import json
from collections.abc import Collection

from django.db import transaction

from runtimes.backends.base import (
    Compaction,
    ExternalText,
    ExternalToolCall,
    Prompt,
    Reply,
    Sent,
    Step,
    ToolCall,
    ToolResult,
)
from runtimes.loop.transcript import steps_of
from runtimes.tools.outputs import PREFIX as OUTPUT_PREFIX
from runtimes.tools.shell import RunCommand
from teams.chat.actions import blobs
from teams.models import Turn
from yaoyao.events.models import Receipt

ERASED = "Erased, because it may have held part of a file that was deleted."


def erase_steps(turn: Turn, names: Collection[str]) -> bool:
    """Reduce a turn that may have read the file to its outline, since a model can repeat what it read in any step."""
    steps = steps_of(turn)
    if not any(_may_hold(step, names) for step in steps):
        return False
    with transaction.atomic():
        for index, step in enumerate(steps):
            turn.steps.filter(index=index).update(data=_outline(step).model_dump(mode="json"))
        Receipt.objects.filter(workspace=turn.workspace_id, turn_id=turn.id).delete()
        # No later turn may go on from these steps.
        turn.change(ran_out=False)
        outputs = blobs.last_named(turn.outputs.all())
        turn.outputs.all().delete()
    blobs.release(outputs)
    return True


def _may_hold(step: Step, names: Collection[str]) -> bool:
    # A command, and an agent with tools of its own, can read a file without naming it.
    if isinstance(step, Sent) or (isinstance(step, ToolResult) and step.call.name == RunCommand.tool_name):
        return True
    text = step.model_dump_json()
    if isinstance(step, ToolResult) and OUTPUT_PREFIX in step.call.arguments:
        return True
    if ERASED in text:
        return True  # An earlier deletion may have been interrupted before it got to this turn's other copies.
    # A model's arguments are JSON within JSON, and may spell a name with escapes.
    return any(name in text or json.dumps(json.dumps(name)[1:-1])[1:-1] in text for name in names)


def _outline(step: Step) -> Step:
    match step:
        case Prompt():
            return Prompt(instructions="", task=ERASED, window_end=step.window_end)
        case Reply():
            calls = [_without_arguments(call) for call in step.calls]
            return step.model_copy(update={"text": "", "reasoning": "", "native": None, "calls": calls})
        case ToolResult() | ExternalToolCall():
            result = {"ok": step.result.get("ok"), "message": ERASED}
            return step.model_copy(update={"call": _without_arguments(step.call), "result": result})
        case ExternalText():
            return ExternalText()
        case Compaction(reply=reply):
            return Compaction(reply=reply and reply.model_copy(update={"text": "", "reasoning": "", "native": None}))
    return step


def _without_arguments(call: ToolCall) -> ToolCall:
    return call.model_copy(update={"arguments": "{}"})
