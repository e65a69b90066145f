from functools import lru_cache

from pydantic_ai.models import Model, infer_model
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers import infer_provider_class
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

from yaoyao.agents.providers import PROVIDERS

_PLAIN_ENDPOINT = OpenAIModelProfile(
    supports_json_schema_output=True,
    openai_supports_strict_tool_definition=False,
    openai_chat_supports_multiple_system_messages=False,
    # Without this, a connection that drops in mid-reply would pass for a finished reply.
    openai_chat_streaming_requires_finish_reason=True,
)


@lru_cache(maxsize=32)
def connect(provider: str, model: str, base_url: str, api_key: str) -> Model:
    """A client for this endpoint, kept so that its connections are too."""
    # With no key given, the libraries would send whichever one they find in the environment.
    api_key = api_key or "not-set"
    name = PROVIDERS[provider].library_name
    if name is None:
        endpoint = OpenAICompatibleProvider("compatible", base_url=base_url, api_key=api_key, profile=_PLAIN_ENDPOINT)
        return OpenAIChatModel(model, provider=endpoint)
    service = infer_provider_class(name)(base_url=base_url, api_key=api_key)  # type: ignore[call-arg]
    return infer_model(f"{name}:{model}", provider_factory=lambda _name: service)
