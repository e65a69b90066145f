"""What a turn did, for people: each model call, with its reasoning, its tool calls and their results."""

from dataclasses import dataclass, field
from typing import Any

from pydantic_core import from_json

from runtimes.backends.base import Compaction, ExternalText, ExternalToolCall, Reply, ToolResult
from runtimes.loop.transcript import since_last_prompt, steps_of
from teams.models import Turn
from teams.models.usage import Usage


@dataclass
class Act:
    tool: str
    arguments: Any
    """As the model sent them: an object, or the text if that was no JSON."""
    result: dict[str, Any] | None = None


@dataclass
class Round:
    text: str
    reasoning: str
    usage: Usage
    calls: list[Act] = field(default_factory=list)
    is_summary: bool = False


def rounds_of(turn: Turn) -> list[Round]:
    rounds: list[Round] = []
    for step in since_last_prompt(steps_of(turn)):
        if isinstance(step, Reply):
            calls = [Act(call.name, _parsed(call.arguments)) for call in step.calls]
            rounds.append(Round("" if step.decision else step.text, step.reasoning, step.usage, calls))
        elif isinstance(step, ToolResult):
            next(call for call in rounds[-1].calls if call.result is None).result = step.result
        elif isinstance(step, Compaction) and step.reply:
            rounds.append(Round("", step.reply.text, step.reply.usage, is_summary=True))
        elif isinstance(step, ExternalText) and not step.ends_turn:
            rounds.append(Round(step.text, step.reasoning, Usage()))
        elif isinstance(step, ExternalToolCall):
            rounds = rounds or [Round("", "", Usage())]
            rounds[-1].calls.append(Act(step.call.name, _parsed(step.call.arguments), step.result))
    return [one for one in rounds if one.usage.model_calls or one.calls or one.text or one.reasoning]


def _parsed(arguments: str) -> Any:
    try:
        return from_json(arguments or "{}", allow_inf_nan=False)
    except ValueError:
        return arguments
