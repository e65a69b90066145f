"""Repairing Chat Completions streams from servers that depart from OpenAI's format."""

from collections.abc import AsyncIterator
from itertools import count

from openai.types.chat import ChatCompletionChunk
from pydantic_ai.models.ollama import OllamaModel
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIStreamedResponse


class _RenumberedStream(OpenAIStreamedResponse):
    """Gemini and Ollama give every call of a reply the index 0, so only a new id and name mark the next one."""

    async def validate_chunks(self) -> AsyncIterator[ChatCompletionChunk]:
        place_of_id: dict[tuple[int, str], int] = {}
        place_of_index: dict[int, int] = {}
        places = count()
        async for chunk in super().validate_chunks():
            for call in (
                call for choice in chunk.choices or [] if choice.delta for call in choice.delta.tool_calls or []
            ):
                key = (call.index, call.id or "")
                begins = call.id and call.function and call.function.name and key not in place_of_id
                if begins or call.index not in place_of_index:
                    place_of_id[key] = place_of_index[call.index] = next(places)
                call.index = place_of_id.get(key, place_of_index[call.index]) if call.id else place_of_index[call.index]
            yield chunk


class RepairingChatModel(OpenAIChatModel):
    @property
    def streamed_response_cls(self) -> type[OpenAIStreamedResponse]:
        return _RenumberedStream


class RepairingOllamaModel(RepairingChatModel, OllamaModel):
    pass
