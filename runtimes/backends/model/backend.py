"""The `model` back end: requests to a chat model, through pydantic-ai."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

import httpx2
from django.utils.translation import gettext as _
from pydantic_ai import exceptions as errors
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.native_tools import WebSearchTool
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from runtimes.backends.base import BackendError, Looping, Misconfigured, Prompt, Reply, Step, Watch
from runtimes.backends.model import clients, failures, prices
from runtimes.backends.model.messages import pages_named_in, to_messages, to_reply
from runtimes.backends.model.streaming import Request
from runtimes.backends.reasoning import holds_tool_call
from runtimes.tools.base import Definition
from teams.models.usage import Usage
from yaoyao.agents.models import Profile
from yaoyao.core.crypto import Unreadable
from yaoyao.process import heartbeat
from yaoyao.process.suspending import Suspendable, run_here

STEADY_TEMPERATURE = 0.2
"""At a local server's default, a small model's yes or no is partly a throw of the dice. At 0 it repeats itself."""


class ModelBackend:
    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        try:
            self.model = clients.connect(profile.provider, profile.model, profile.url, profile.api_key)
        except (Unreadable, errors.UserError, httpx2.InvalidURL) as error:
            field = "base_url" if isinstance(error, httpx2.InvalidURL) else None
            message = _("The model “{profile}” cannot be used. {why}")
            raise Misconfigured(message.format(profile=profile.name, why=error), field) from None
        self.window, self.knows_its_window = clients.window_of(self.model, profile)
        self.settings = clients.settings_for(profile, self.window)
        self.aborted = Usage()

    def reply(self, steps: Sequence[Step], tools: Sequence[Definition], watch: Watch) -> Reply:
        return run_here(self.stream_reply(steps, tools, watch))

    def stream_reply(self, steps: Sequence[Step], tools: Sequence[Definition], watch: Watch) -> Suspendable[Reply]:
        parameters = ModelRequestParameters(function_tools=as_offered(tools))
        # A provider's own endpoint parses calls, so JSON in the text that it sends is only text.
        may_spell_out = [tool.name for tool in tools] if self.profile.is_generic_endpoint else []
        try:
            reply = yield from self._ask(steps, parameters, watch, self.settings, may_spell_out)
        except errors.AgentRunError as error:
            raise failures.explain(error, self.profile) from None
        if not reply.calls and holds_tool_call(reply.text):
            self.aborted += prices.as_aborted(reply.usage)
            message = _(
                "The model wrote a tool call as text: the endpoint of “{profile}” does not parse tool calls. Turn on "
                "its tool support (llama.cpp: --jinja, with a template that has tools), or use another model."
            )
            raise BackendError(message.format(profile=self.profile.name), "model")
        return reply

    def answer(self, prompt: Prompt, schema: dict[str, object], watch: Watch) -> Reply:
        shape = OutputObjectDefinition(json_schema=schema, name="decision")
        usual = steady = self._without_caching()
        # Some hosted models take no temperature.
        if self.profile.is_generic_endpoint:
            steady = {**usual, "temperature": STEADY_TEMPERATURE}
        try:
            if self.model.profile.get("supports_json_schema_output"):
                try:
                    native = ModelRequestParameters(output_mode="native", output_object=shape)
                    with suppress(Looping):
                        return run_here(self._ask([prompt], native, watch, steady))
                    # A low temperature would lead it into the same loop again.
                    return run_here(self._ask([prompt], native, watch, usual))
                except errors.ModelRequestRejectedError as error:
                    # Not every compatible endpoint takes these, but each can be shown a schema.
                    if failures.is_overflow(error):
                        raise
            prompted = ModelRequestParameters(output_mode="prompted", output_object=shape)
            return run_here(self._ask([prompt], prompted, watch, usual))
        except errors.AgentRunError as error:
            raise failures.explain(error, self.profile) from None

    def write(self, prompt: Prompt, watch: Watch) -> Reply:
        """Ask the model for plain text, with no tools."""
        try:
            return run_here(self._ask([prompt], ModelRequestParameters(), watch, self._without_caching()))
        except errors.AgentRunError as error:
            raise failures.explain(error, self.profile) from None

    def search(self, query: str) -> tuple[Reply, list[dict[str, str]]]:
        prompt = Prompt(instructions="Search the web, and say briefly what you found, with its sources.", task=query)
        parameters = ModelRequestParameters(native_tools=[WebSearchTool()])
        try:
            messages, settings = to_messages([prompt]), self._without_caching()
            response = run_here(self._send(messages, parameters, lambda text: heartbeat.beat(), settings))
        except (errors.AgentRunError, errors.UserError) as error:
            raise failures.explain(error, self.profile) from None
        return self.priced(response), pages_named_in(response)

    def has_price(self) -> bool:
        return prices.has_price(self.model, self.profile)

    def take_aborted(self) -> Usage:
        taken, self.aborted = self.aborted, Usage()
        return taken

    def abandon(self, steps: Sequence[Step]) -> None:
        pass

    def priced(self, response: ModelResponse, tools: Collection[str] = ()) -> Reply:
        return to_reply(response, tools).model_copy(update=prices.costs_of(response, self.profile))

    def aborted_usage(self, request: Request) -> Usage:
        """The usage of a request that gave no reply. A provider charges for what it has read and written by then."""
        partial = request.response or prices.empty_response(self.model)
        estimated = prices.with_estimate(partial, request.messages, request.parameters, is_whole=False)
        return prices.as_aborted(self.priced(replace(estimated, parts=[])).usage)

    def _without_caching(self) -> ModelSettings:
        """The settings for a prompt that is sent only once. Writing to a cache costs more than not using one."""
        return {**self.settings, "cache": False}

    def _ask(
        self,
        steps: Sequence[Step],
        parameters: ModelRequestParameters,
        watch: Watch,
        settings: ModelSettings,
        tools: Collection[str] = (),
    ) -> Suspendable[Reply]:
        messages = to_messages(
            steps,
            marks_cache=bool(settings["cache"] and self.model.profile.get("supports_cache")),
            # With tools, DeepSeek wants each of its earlier replies back with its reasoning, which the chat lacks.
            quotes_own_lines=self.profile.provider == "deepseek" or "deepseek" in self.profile.model.lower(),
        )
        reply = self.priced((yield from self._send(messages, parameters, watch, settings)), tools)
        if error := failures.truncation(prices.tokens_in(messages, parameters), reply.input_tokens, self.profile):
            self.aborted += prices.as_aborted(reply.usage)
            raise error
        return reply

    def _send(
        self, messages: list[ModelMessage], parameters: ModelRequestParameters, watch: Watch, settings: ModelSettings
    ) -> Suspendable[ModelResponse]:
        request = Request(self.profile, self.model, messages, parameters, settings)
        try:
            return prices.with_estimate((yield from request.wait(watch)), messages, parameters, is_whole=True)
        except Exception as error:
            was_turned_away = isinstance(error, errors.AgentRunError | errors.UserError)
            if not was_turned_away or (request.response and request.response.parts):
                self.aborted += self.aborted_usage(request)
            raise


def as_offered(tools: Sequence[Definition]) -> list[ToolDefinition]:
    return [
        ToolDefinition(name=tool.name, description=tool.description, parameters_json_schema=tool.schema, strict=False)
        for tool in tools
    ]
