"""The `model` back end: one streamed request to a chat model, through pydantic-ai."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import wait
from contextlib import suppress
from typing import Any, cast

import httpx2
from django.utils.translation import gettext as _
from pydantic_ai import exceptions as errors
from pydantic_ai.direct import model_request_stream
from pydantic_ai.messages import (
    ModelMessage,
    ModelResponse,
    PartDeltaEvent,
    PartStartEvent,
    TextPart,
    TextPartDelta,
    ThinkingPartDelta,
    ToolCallPartDelta,
)
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.native_tools import WebSearchTool
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from runtimes.backends.base import BackendError, Looping, Misconfigured, Prompt, Reply, Step, Watch
from runtimes.backends.loops import LoopWatch
from runtimes.backends.model import failures, prices
from runtimes.backends.model.clients import connect
from runtimes.backends.model.messages import ends_with_a_whole_call, pages_named_in, to_messages, to_reply
from runtimes.backends.model.prices import with_usage
from runtimes.backends.reasoning import holds_tool_call, visible_so_far
from runtimes.tools.base import Definition
from teams.models.usage import Usage
from yaoyao.agents.models import Profile
from yaoyao.agents.providers import PROVIDERS
from yaoyao.core import pulse
from yaoyao.core.background import spawn
from yaoyao.core.limits import limits
from yaoyao.core.sealing import Unreadable
from yaoyao.core.text import storable

WATCH_SECONDS = 0.1
"""What a model writes in this time goes to the sockets as one frame."""
# The turn retries, by parking, and keeps its own two timers. A number here leaves the short wait to connect as it is.
_SETTINGS = ModelSettings(max_retries=0, timeout=24 * 3600)
# At a local server's default, a small model's yes or no is partly a throw of the dice. Some hosted models take no
# temperature, and at 0 small ones repeat themselves.
_STEADY: ModelSettings = {**_SETTINGS, "temperature": 0.2}


class ModelBackend:
    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        try:
            self.model = connect(profile.provider, profile.model, profile.url, profile.api_key)
        except (Unreadable, errors.UserError, httpx2.InvalidURL) as error:
            field = "base_url" if isinstance(error, httpx2.InvalidURL) else None
            message = _("The profile “{profile}” cannot be used. {why}")
            raise Misconfigured(message.format(profile=profile.name, why=error), field) from None
        self.trimmed = False

    def reply(self, steps: Sequence[Step], tools: Sequence[Definition], watch: Watch) -> Reply:
        offered = [
            ToolDefinition(name=t.name, description=t.description, parameters_json_schema=t.schema, strict=False)
            for t in tools
        ]
        try:
            reply = self._ask(steps, ModelRequestParameters(function_tools=offered), watch)
        except errors.AgentRunError as error:
            raise failures.explain(error, self.profile) from None
        if not reply.calls and holds_tool_call(reply.text):
            message = _(
                "The model wrote a tool call as text: the endpoint of profile “{profile}” does not parse tool calls. "
                "Turn on its tool support (llama.cpp: --jinja, with a template that has tools), or use another model."
            )
            raise BackendError(message.format(profile=self.profile.name), "model")
        return reply

    def answer(self, prompt: Prompt, schema: dict[str, Any], watch: Watch) -> Reply:
        shape = OutputObjectDefinition(json_schema=schema, name="decision")
        provider = PROVIDERS[self.profile.provider]
        settings = _STEADY if provider.is_local or provider.needs_url else _SETTINGS
        try:
            if self.model.profile.get("supports_json_schema_output"):
                try:
                    native = ModelRequestParameters(output_mode="native", output_object=shape)
                    with suppress(Looping):
                        return self._ask([prompt], native, watch, settings)
                    # A low temperature would lead it into the same loop again.
                    return self._ask([prompt], native, watch)
                except errors.ModelRequestRejectedError:
                    pass  # Not every compatible endpoint takes these, but each can be shown a schema.
            return self._ask([prompt], ModelRequestParameters(output_mode="prompted", output_object=shape), watch)
        except errors.AgentRunError as error:
            raise failures.explain(error, self.profile) from None

    def search(self, query: str) -> tuple[Reply, list[dict[str, str]]]:
        prompt = Prompt(instructions="Search the web, and say briefly what you found, with its sources.", task=query)
        parameters = ModelRequestParameters(native_tools=[WebSearchTool()])
        try:
            response = self._await(to_messages([prompt]), parameters, lambda text: pulse.beat(), _SETTINGS)
        except (errors.AgentRunError, errors.UserError) as error:
            raise failures.explain(error, self.profile) from None
        return self._priced(response), pages_named_in(response)

    def has_price(self) -> bool:
        return prices.has_price(self.model, self.profile)

    def abandon(self, steps: Sequence[Step]) -> None:
        pass

    def usage_of(self, read: int, written: int, cached: int = 0) -> Usage:
        """Of a call that someone else made to this model."""
        cost = prices.cost_of(prices.standing_for(self.model, read, written, cached), self.profile)
        return Reply(input_tokens=read, output_tokens=written, cost_usd=cost).usage

    def _priced(self, response: ModelResponse) -> Reply:
        return to_reply(response).model_copy(update={"cost_usd": prices.cost_of(response, self.profile)})

    def _ask(
        self,
        steps: Sequence[Step],
        parameters: ModelRequestParameters,
        watch: Watch,
        settings: ModelSettings = _SETTINGS,
    ) -> Reply:
        try:
            return self._priced(self._await(to_messages(steps, trimmed=self.trimmed), parameters, watch, settings))
        except errors.ModelAPIError as error:
            if self.trimmed or not failures.is_overflow(error):
                raise
        self.trimmed = True
        return self._ask(steps, parameters, watch, settings)

    def _await(
        self, messages: list[ModelMessage], parameters: ModelRequestParameters, watch: Watch, settings: ModelSettings
    ) -> ModelResponse:
        """The request runs on the shared loop. This thread stays free to save text and notice a stop."""
        chunks: list[str] = []
        request = spawn(self._stream(messages, parameters, settings, chunks))
        heard, text = 0, ""
        try:
            while not wait([request], WATCH_SECONDS).done:
                if len(chunks) > heard:
                    heard = len(chunks)
                    text = storable(visible_so_far("".join(chunks[:heard])))
                watch(text)
            return request.result()
        finally:
            request.cancel()

    async def _stream(
        self,
        messages: list[ModelMessage],
        parameters: ModelRequestParameters,
        settings: ModelSettings,
        chunks: list[str],
    ) -> ModelResponse:
        patience = self.profile.first_token_seconds or limits.first_token_seconds
        between_chunks = self.profile.chunk_seconds or limits.chunk_seconds
        if self.profile.provider == "openai":
            # Unless it is told not to, OpenAI keeps each request and response in the account.
            settings = cast(ModelSettings, {**settings, "openai_store": False})
        clock, loops = asyncio.get_running_loop(), LoopWatch()
        stream = None
        try:
            async with (
                asyncio.timeout(patience) as deadline,
                model_request_stream(
                    self.model, messages, model_settings=settings, model_request_parameters=parameters
                ) as stream,
            ):
                async for event in stream:
                    patience = between_chunks
                    deadline.reschedule(clock.time() + patience)
                    match event:
                        case PartStartEvent(part=TextPart(content=text)):
                            chunks.append(text)
                        case PartDeltaEvent(delta=TextPartDelta(content_delta=text)):
                            chunks.append(text)
                        case PartDeltaEvent(delta=ThinkingPartDelta(content_delta=str(text))):
                            pass
                        case PartDeltaEvent(delta=ToolCallPartDelta(args_delta=str(text))):
                            pass
                        case _:
                            continue
                    if loops.goes_on_looping(text):
                        what = _("The model of profile “{profile}” kept repeating itself, for too many bytes")
                        excess = limits.exceeded("max_repeated_bytes", what.format(profile=self.profile.name))
                        raise Looping(str(excess))
                return with_usage(stream.get(), messages, parameters)
        except TimeoutError:
            # llama.cpp sends nothing while a model rambles on after its call, and may do so until the context is full.
            if stream and ends_with_a_whole_call(stream.get()):
                return with_usage(stream.get(), messages, parameters)
            message = _("The model of profile “{profile}” was silent for {seconds} seconds, so the request timed out.")
            raise BackendError(message.format(profile=self.profile.name, seconds=patience)) from None
