"""Translating Chat Completions for a lent model that has another API.

OpenAI's newer models take tools only through the Responses API, and Anthropic's own translation uses no cache.
"""

import time
from dataclasses import replace
from typing import Any
from uuid import uuid4

from pydantic_ai.messages import (
    BinaryContent,
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    SystemPromptPart,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserContent,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestParameters

from runtimes.backends.base import Reply
from runtimes.backends.model import ModelBackend
from runtimes.backends.model.backend import as_offered
from runtimes.backends.model.streaming import Request
from runtimes.tools.base import Definition
from runtimes.tools.schema import as_one_object

Json = dict[str, Any]


class Translator:
    def __init__(self, model: ModelBackend) -> None:
        self.model = model
        self.responses: dict[str, ModelResponse] = {}
        """By the id of their first call. They hold the reasoning that a provider wants back, and a program drops."""

    def request(self, body: Json) -> Request:
        """Raises LookupError, TypeError or ValueError for a body that is no chat request."""
        functions = [tool["function"] for tool in body.get("tools") or []]
        tools = [
            Definition(one["name"], one.get("description", ""), as_one_object(one.get("parameters") or {}))
            for one in functions
        ]
        parameters = ModelRequestParameters(function_tools=as_offered(tools))
        return Request(
            self.model.profile, self.model.model, self._messages(body["messages"]), parameters, self.model.settings
        )

    def remember(self, response: ModelResponse) -> None:
        if response.tool_calls:
            self.responses[response.tool_calls[0].tool_call_id] = response

    def _messages(self, given: list[Json]) -> list[ModelMessage]:
        messages: list[ModelMessage] = []
        names: dict[str, str] = {}
        for message in given:
            part: ModelRequestPart
            match message["role"]:
                case "assistant":
                    messages.append(response := self._response(message))
                    names |= {call.tool_call_id: call.tool_name for call in response.tool_calls}
                    continue
                case "tool":
                    part = ToolReturnPart(names[message["tool_call_id"]], _text(message), message["tool_call_id"])
                case "system" | "developer":
                    part = SystemPromptPart(_text(message))
                case _:
                    part = UserPromptPart([_text(message) or " ", *_pictures(message)])
            if messages and isinstance(last := messages[-1], ModelRequest):
                messages[-1] = replace(last, parts=[*last.parts, part])
            else:
                messages.append(ModelRequest([part]))
        return messages

    def _response(self, message: Json) -> ModelResponse:
        calls = [
            ToolCallPart(call["function"]["name"], call["function"]["arguments"], call["id"])
            for call in message.get("tool_calls") or []
        ]
        known = self.responses.get(calls[0].tool_call_id) if calls else None
        if known and len(known.tool_calls) == len(calls):
            return known
        return ModelResponse([*([TextPart(text)] if (text := _text(message)) else []), *calls])


def completion(reply: Reply, model: str) -> Json:
    choice = {"index": 0, "message": _message(reply, reply.text), "finish_reason": _finish_reason(reply)}
    return {**_envelope("chat.completion", model), "choices": [choice], "usage": _usage(reply)}


def chunk(text: str, model: str) -> Json:
    return {**_envelope("chat.completion.chunk", model), "choices": [{"index": 0, "delta": {"content": text}}]}


def last_chunk(reply: Reply, text: str, model: str) -> Json:
    choice = {"index": 0, "delta": _message(reply, text), "finish_reason": _finish_reason(reply)}
    return {**_envelope("chat.completion.chunk", model), "choices": [choice], "usage": _usage(reply)}


def _envelope(kind: str, model: str) -> Json:
    return {"id": f"chatcmpl-{uuid4().hex}", "object": kind, "created": int(time.time()), "model": model}


def _message(reply: Reply, text: str) -> Json:
    calls = [
        {"index": index, "id": one.id, "type": "function", "function": {"name": one.name, "arguments": one.arguments}}
        for index, one in enumerate(reply.calls)
    ]
    return {"role": "assistant", "content": text, **({"tool_calls": calls} if calls else {})}


def _finish_reason(reply: Reply) -> str:
    if reply.refusal:
        return "content_filter"
    return "length" if reply.cut_off else "tool_calls" if reply.calls else "stop"


def _usage(reply: Reply) -> Json:
    counts = {"prompt_tokens": reply.input_tokens, "completion_tokens": reply.output_tokens}
    return {
        **counts,
        "total_tokens": sum(counts.values()),
        "prompt_tokens_details": {"cached_tokens": reply.cached_tokens},
    }


def _text(message: Json) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n".join(part["text"] for part in content if "text" in part)


def _pictures(message: Json) -> list[UserContent]:
    """The pictures embedded in the message.

    URLs are ignored, or the server would fetch what a confined program cannot.
    """
    parts = message["content"] if isinstance(message.get("content"), list) else []
    urls = (part["image_url"]["url"] for part in parts if "image_url" in part)
    return [BinaryContent.from_data_uri(url) for url in urls if url.startswith("data:")]
