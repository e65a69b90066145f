"""The connection to each kind of provider, and the settings that it is sent."""

import re
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import lru_cache
from typing import Any, cast

import httpx2
from genai_prices import Usage, calc_price
from pydantic_ai.models import Model, infer_model
from pydantic_ai.models.openai import OpenAIResponsesModel
from pydantic_ai.models.openrouter import OpenRouterModel
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers import infer_provider_class
from pydantic_ai.providers.azure import AzureProvider
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider
from pydantic_ai.settings import ModelSettings

from runtimes.backends.model.repairs import RepairingChatModel, RepairingOllamaModel
from yaoyao.agents.models import Profile
from yaoyao.agents.providers import PROVIDERS
from yaoyao.agents.windows import ASSUMED_TOKENS, Window
from yaoyao.core.private_hosts import certificates

on_bytes: ContextVar[Callable[[], None]] = ContextVar("on_bytes", default=lambda: None)
"""Called whenever the endpoint sends anything. The libraries drop the pings that show a slow model to be alive."""

_PLAIN_ENDPOINT = OpenAIModelProfile(
    supports_json_schema_output=True,
    openai_supports_strict_tool_definition=False,
    openai_chat_supports_multiple_system_messages=False,
)
_GEMINI = OpenAIModelProfile(
    supports_json_schema_output=True,
    openai_supports_strict_tool_definition=False,
    openai_chat_supports_multiple_system_messages=False,
    supports_thinking=True,
    openai_chat_streaming_repeats_usage_totals=True,
    openai_chat_completion_tokens_omit_reasoning=True,
)


@lru_cache(maxsize=32)
def connect(provider: str, model: str, base_url: str, api_key: str) -> Model:
    """A client for this endpoint. It is cached so that its connections are reused."""
    # With no key given, the libraries would send whichever one they find in the environment.
    timeout = httpx2.Timeout(None, connect=10)
    http = httpx2.AsyncClient(timeout=timeout, verify=certificates(), event_hooks={"response": [_report_bytes]})
    access: dict[str, Any] = {"api_key": api_key or "not-set", "http_client": http}
    name = PROVIDERS[provider].library_name
    if name == "azure":
        # Azure's portal shows the address both with and without this path.
        url = re.sub(r"(/openai(/v1)?(/responses)?|/v1)?/*$", "", base_url) + "/openai/v1"
        return OpenAIResponsesModel(model, provider=AzureProvider(azure_endpoint=url, **access))
    if name is None or name == "google":
        traits = _GEMINI if name else _PLAIN_ENDPOINT
        service: Any = OpenAICompatibleProvider(name or "compatible", base_url=base_url, profile=traits, **access)
    else:
        service = infer_provider_class(name)(base_url=base_url, **access)  # type: ignore[call-arg]
    if name in {"openai", "anthropic"}:
        return infer_model(f"{name}:{model}", provider_factory=lambda _name: service)
    chat_model = {"ollama": RepairingOllamaModel, "openrouter": OpenRouterModel}.get(name or "", RepairingChatModel)
    # Without this, a connection that drops in mid-reply would pass for a finished reply.
    strict = OpenAIModelProfile(openai_chat_streaming_requires_finish_reason=True)
    return cast(Model, chat_model(model, provider=service, profile=strict))


def window_of(model: Model, profile: Profile) -> tuple[Window, bool]:
    """The model's context window, which is the smallest known figure, and whether any figure is known."""
    known = list(filter(None, [_listed_window(model, profile), profile.context_window, profile.learnt_window]))
    return Window(min(known, default=ASSUMED_TOKENS), profile.max_output_tokens or 0), bool(known)


def _listed_window(model: Model, profile: Profile) -> int | None:
    # A local server gives a model whatever window it was started with.
    if profile.is_local_server:
        return None
    return model.context_window or _window_by_name(profile.model.rpartition("/")[2])


@lru_cache(maxsize=32)
def _window_by_name(model: str) -> int | None:
    """The context window of a well-known model behind a gateway, looked up by name."""
    with suppress(LookupError):
        return calc_price(Usage(), model).model.context_window
    return None


def settings_for(profile: Profile, window: Window) -> ModelSettings:
    # The turn retries, by parking, and keeps its own timers.
    settings: dict[str, Any] = {"max_retries": 0, "cache": True}
    match profile.provider:
        case "anthropic":
            # Otherwise Anthropic sends only pings while the model thinks, or writes a long argument.
            settings |= {"anthropic_eager_input_streaming": True, "thinking_summary": True}
        case "openai" | "azure":
            # Unless they are told not to, these providers store each request and response in the account.
            settings["openai_store"] = False
        case "openrouter":
            # With no limit, OpenRouter reserves credit for the longest possible reply, and refuses an account that has
            # less.
            settings["max_tokens"] = window.output_tokens
    if profile.max_output_tokens:
        settings["max_tokens"] = profile.max_output_tokens
    if effort := profile.reasoning_effort:
        if PROVIDERS[profile.provider].is_generic or profile.provider == "ollama":
            # The library sends `thinking` only to the models that it knows to reason.
            settings["openai_reasoning_effort"] = effort
        else:
            settings["thinking"] = effort != Profile.Effort.NONE and effort
    return cast(ModelSettings, settings)


async def _report_bytes(response: httpx2.Response) -> None:
    assert isinstance(response.stream, httpx2.AsyncByteStream)
    response.stream = _Reporting(response.stream, on_bytes.get())


class _Reporting(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, report: Callable[[], None]) -> None:
        self.stream, self.report = stream, report

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for piece in self.stream:
            self.report()
            yield piece

    async def aclose(self) -> None:
        await self.stream.aclose()
