"""Converting between a turn's saved steps and pydantic-ai's messages."""

import json
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from django.utils.translation import gettext as _
from pydantic import TypeAdapter
from pydantic_ai.messages import (
    BinaryContent,
    CachePoint,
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
from runtimes.backends.base import ExternalText, Prompt, Reply, Step, ToolCall, ToolResult
from runtimes.backends.reasoning import split_reasoning, split_spelt_out_calls
from runtimes.web import searching
from yaoyao.core.strict_models import decoded, without_nuls
from yaoyao.core.text import one_line, storable

_RESPONSE = TypeAdapter(ModelResponse)


def to_messages(
    steps: Sequence[Step], *, marks_cache: bool = False, quotes_own_lines: bool = False
) -> list[ModelMessage]:
    """`quotes_own_lines` puts what the model said in earlier turns into the user's message."""
    messages: list[ModelMessage] = []

    def send(part: ModelRequestPart) -> None:
        if messages and isinstance(last := messages[-1], ModelRequest):
            messages[-1] = ModelRequest([*last.parts, part])
        else:
            messages.append(ModelRequest([part]))

    for step in steps:
        match step:
            case Prompt() if messages:
                send(UserPromptPart(_with_pictures(step.task, step.images)))
            case Prompt():
                send(SystemPromptPart(step.instructions))
                *history, (_is_own, task) = _alternating(step, quotes_own_lines)
                for place, (is_own, text) in enumerate(history, 1):
                    if is_own:
                        messages.append(ModelResponse([TextPart(text)]))
                    else:
                        # The next turn has another task, and can read from the cache only up to a point before it.
                        send(
                            UserPromptPart([text, CachePoint()] if marks_cache and place == len(history) - 1 else text)
                        )
                send(UserPromptPart(_with_pictures(task, step.images)))
            case Reply():
                messages.append(_RESPONSE.validate_python(step.native))
            case ExternalText() if not quotes_own_lines:
                messages.append(ModelResponse([TextPart(step.text or "Done.")]))
            case ToolResult():
                said = json.dumps(step.result, ensure_ascii=False)
                send(ToolReturnPart(step.call.name, _with_pictures(said, step.images), step.call.id))
    return messages


def to_reply(response: ModelResponse, tools: Collection[str] = ()) -> Reply:
    """Convert a response to a reply. If the model wrote a call to one of `tools` as text, it becomes a real call."""
    cut_off = response.finish_reason == "length"
    parts = [_storable(part) for part in response.parts]
    text, thoughts = split_reasoning("".join(part.content for part in parts if isinstance(part, TextPart)))
    reasoning = [part.content.strip() for part in parts if isinstance(part, ThinkingPart)]
    text, spelt_out = split_spelt_out_calls(text, tools)
    if spelt_out:
        made = [part for part in parts if isinstance(part, ToolCallPart)] or [ToolCallPart(*one) for one in spelt_out]
        parts = [*(part for part in parts if isinstance(part, ThinkingPart)), *[TextPart(text)] * bool(text), *made]
    calls: list[ToolCall] = []
    kept: list[ModelResponsePart] = []
    for part in parts:
        if isinstance(part, ToolCallPart):
            arguments = json.dumps(part.args) if isinstance(part.args, dict) else part.args or ""
            is_whole = _is_json(arguments)
            call = ToolCall(id=part.tool_call_id, name=part.tool_name, arguments=arguments)
            call.cut_off = cut_off and not is_whole
            calls.append(call)
            # Endpoints parse the arguments in the history, and refuse every later request if they cannot.
            part = part if is_whole else replace(part, args="{}")
        kept.append(part)
    details, is_refused = without_nuls(response.provider_details), response.finish_reason == "content_filter"
    return Reply(
        text=text,
        reasoning="\n\n".join(filter(None, [*reasoning, thoughts])),
        calls=[] if is_refused else calls,
        input_tokens=response.usage.input_tokens,
        output_tokens=response.usage.output_tokens,
        cached_tokens=min(response.usage.cache_read_tokens, response.usage.input_tokens),
        cut_off=cut_off,
        refusal=_refusal(details or {}) if is_refused else "",
        native=_RESPONSE.dump_python(
            replace(response, parts=kept, provider_details=details), mode="json", exclude_none=True
        ),
    )


def _refusal(details: dict[str, Any]) -> str:
    said = details.get("refusal") or details.get("refusal_category") or details.get("finish_reason") or "content_filter"
    return _("The model, or its provider's filter, refused to go on. ({why})").format(why=one_line(str(said), 300))


def _storable(part: ModelResponsePart) -> ModelResponsePart:
    """Repair surrogate pairs that were split across chunks. A lone surrogate can be neither saved nor sent back."""

    def whole(text: str) -> str:
        return storable(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))

    match part:
        case TextPart() | ThinkingPart():
            return replace(part, content=whole(part.content))
        case ToolCallPart(args=arguments):
            arguments = whole(arguments) if isinstance(arguments, str) else without_nuls(arguments)
            return replace(part, args=arguments)
    return part


def pages_named_in(response: ModelResponse) -> list[dict[str, str]]:
    cited = (citation for part in response.parts if isinstance(part, TextPart) for citation in part.citations or [])
    pages = {one.url: one for citation in cited for one in citation.sources if isinstance(one, WebCitationSource)}
    return [searching.result(url, page.title, " ".join(page.excerpts)) for url, page in pages.items()]


def _with_pictures(text: str, hashes: Sequence[str]) -> Any:
    return [text, *map(_picture, hashes)] if hashes else text


@lru_cache(maxsize=32)
def _picture(sha256: str) -> BinaryContent:
    from artifacts.formats import images

    with open_blob(sha256) as file:
        data, media_type = images.scaled(sha256, file)
    return BinaryContent(data, media_type=media_type)


def _alternating(prompt: Prompt, quotes_own_lines: bool) -> list[tuple[bool, str]]:
    """The history as alternating messages. Many chat templates require that, and require that the user goes first."""
    lines = [(False, prompt.earlier)] * bool(prompt.earlier)
    for line in prompt.history:
        lines.append((False, f"You: {line.text}") if line.is_own and quotes_own_lines else (line.is_own, line.text))
    merged: list[tuple[bool, str]] = []
    for is_own, text in [*lines, (False, prompt.task)]:
        if merged and merged[-1][0] == is_own:
            merged[-1] = (is_own, f"{merged[-1][1]}\n\n{text}")
        else:
            merged.append((is_own, text))
    return [(False, "[Earlier messages are not shown.]"), *merged] if merged[0][0] else merged


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def ends_with_a_whole_call(response: ModelResponse) -> bool:
    last = response.parts[-1] if response.parts else None
    return isinstance(last, ToolCallPart) and bool(last.args) and isinstance(decoded(last.args), dict)
