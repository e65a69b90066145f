"""Between a turn's saved steps and pydantic-ai's messages."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from pydantic import TypeAdapter
from pydantic_ai.messages import (
    BinaryContent,
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    ModelResponsePart,
    SystemPromptPart,
    TextPart,
    ThinkingPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
    WebCitationSource,
)

from artifacts.storage import open_blob
from runtimes.backends.base import Prompt, Reply, Step, ToolCall, ToolResult
from runtimes.backends.reasoning import split_reasoning
from runtimes.web import searching
from yaoyao.core.shapes import decoded
from yaoyao.core.text import storable

MAX_IMAGES_READ = 4
TRIMMED_CHARS = 400
TRIMMED_LAST_CHARS = 3000

_RESPONSE = TypeAdapter(ModelResponse)


def to_messages(steps: Sequence[Step], *, trimmed: bool = False) -> list[ModelMessage]:
    """`trimmed` drops the chat's history and shortens long arguments and results, the last result least."""
    messages: list[ModelMessage] = []

    with_images = [step for step in steps if isinstance(step, ToolResult) and "image" in step.result]
    with_images = with_images[-1 if trimmed else -MAX_IMAGES_READ :]

    def send(part: ModelRequestPart) -> None:
        if messages and isinstance(last := messages[-1], ModelRequest):
            messages[-1] = ModelRequest([*last.parts, part])
        else:
            messages.append(ModelRequest([part]))

    for step in steps:
        match step:
            case Prompt():
                send(SystemPromptPart(step.instructions))
                *history, (_is_own, task) = _alternating(step, with_history=not trimmed)
                for is_own, text in history:
                    if is_own:
                        messages.append(ModelResponse([TextPart(text)]))
                    else:
                        send(UserPromptPart(text))
                send(UserPromptPart([task, *map(_picture, step.images)] if step.images else task))
            case Reply():
                response = _RESPONSE.validate_python(step.native)
                messages.append(
                    replace(response, parts=[_trim(part) for part in response.parts]) if trimmed else response
                )
            case ToolResult():
                room = TRIMMED_LAST_CHARS if step is steps[-1] else TRIMMED_CHARS
                result = _shortened(step.result, room) if trimmed else step.result
                said = json.dumps(result, ensure_ascii=False)
                content = [said, _picture(step.result["image"])] if step in with_images else said
                send(ToolReturnPart(step.call.name, content, step.call.id))
    return messages


def to_reply(response: ModelResponse) -> Reply:
    cut_off = response.finish_reason == "length"
    text, thoughts = split_reasoning("".join(part.content for part in response.parts if isinstance(part, TextPart)))
    reasoning = [part.content.strip() for part in response.parts if isinstance(part, ThinkingPart)]
    calls: list[ToolCall] = []
    kept: list[ModelResponsePart] = []
    for part in response.parts:
        if isinstance(part, ToolCallPart):
            arguments = json.dumps(part.args) if isinstance(part.args, dict) else storable(part.args or "")
            is_whole = _is_json(arguments)
            call = ToolCall(id=part.tool_call_id, name=part.tool_name, arguments=arguments)
            call.cut_off = cut_off and not is_whole
            calls.append(call)
            # Endpoints parse the arguments in the history, and refuse every later request if they cannot.
            part = part if is_whole else replace(part, args="{}")
        kept.append(part)
    return Reply(
        text=storable(text),
        reasoning=storable("\n\n".join(filter(None, [*reasoning, thoughts]))),
        calls=calls,
        input_tokens=response.usage.input_tokens,
        output_tokens=response.usage.output_tokens,
        cut_off=cut_off,
        native=_RESPONSE.dump_python(replace(response, parts=kept), mode="json", exclude_none=True),
    )


def pages_named_in(response: ModelResponse) -> list[dict[str, str]]:
    cited = (citation for part in response.parts if isinstance(part, TextPart) for citation in part.citations or [])
    pages = {one.url: one for citation in cited for one in citation.sources if isinstance(one, WebCitationSource)}
    return [searching.result(url, page.title, " ".join(page.excerpts)) for url, page in pages.items()]


@lru_cache(maxsize=2 * MAX_IMAGES_READ)
def _picture(sha256: str) -> BinaryContent:
    from artifacts.formats import images

    with open_blob(sha256) as file:
        data, media_type = images.scaled(sha256, file)
    return BinaryContent(data, media_type=media_type)


def _alternating(prompt: Prompt, *, with_history: bool) -> list[tuple[bool, str]]:
    """Many chat templates insist that the two sides take turns, and that the user goes first."""
    lines = [(line.is_own, line.text) for line in prompt.history if with_history]
    merged: list[tuple[bool, str]] = []
    for is_own, text in [*lines, (False, prompt.task)]:
        if merged and merged[-1][0] == is_own:
            merged[-1] = (is_own, f"{merged[-1][1]}\n\n{text}")
        else:
            merged.append((is_own, text))
    return [(False, "[Earlier messages are not shown.]"), *merged] if merged[0][0] else merged


def _trim(part: ModelResponsePart) -> ModelResponsePart:
    if isinstance(part, ToolCallPart):
        return replace(part, args=json.dumps(_shortened(part.args_as_dict(), TRIMMED_CHARS)))
    return part


def _shortened(values: dict[str, Any], room: int) -> dict[str, Any]:
    def short(value: Any) -> Any:
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        return value if len(text) <= room else f"{text[:room]} [cut after {room} characters to fit the context]"

    return {name: short(value) for name, value in values.items()}


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def ends_with_a_whole_call(response: ModelResponse) -> bool:
    last = response.parts[-1] if response.parts else None
    return isinstance(last, ToolCallPart) and bool(last.args) and isinstance(decoded(last.args), dict)
