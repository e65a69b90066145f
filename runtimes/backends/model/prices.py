import json
from dataclasses import replace
from decimal import Decimal

from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.usage import RequestUsage

from yaoyao.agents.models import Profile

BYTES_PER_TOKEN = 4


def with_usage(response: ModelResponse, sent: list[ModelMessage], parameters: ModelRequestParameters) -> ModelResponse:
    """An endpoint that reports no usage would otherwise never use up a budget."""
    if response.usage.total_tokens:
        return response
    tools = sum(len(json.dumps([one.description, one.parameters_json_schema])) for one in parameters.function_tools)
    read, written = tools + sum(map(_bytes_in, sent)), _bytes_in(response)
    usage = RequestUsage(input_tokens=read // BYTES_PER_TOKEN + 1, output_tokens=written // BYTES_PER_TOKEN)
    return replace(response, usage=usage)


def _bytes_in(message: ModelMessage) -> int:
    contents = (getattr(part, "content", None) or getattr(part, "args", "") for part in message.parts)
    pieces = (piece for content in contents for piece in (content if isinstance(content, list) else [content]))
    return sum(len(str(piece).encode(errors="replace")) for piece in pieces if isinstance(piece, str | dict))


def cost_of(response: ModelResponse, profile: Profile) -> Decimal | None:
    """By an admin's prices, else the provider's own figure, else the price list that pydantic-ai carries."""
    usage = response.usage
    if (cost := profile.cost_of(usage.input_tokens, usage.output_tokens)) is not None:
        return cost
    try:
        return response.cost().total_price if usage.cost is None else usage.cost
    except (LookupError, ValueError):
        return None


def standing_for(model: Model, read: int, written: int = 0, cached: int = 0) -> ModelResponse:
    return ModelResponse(
        [],
        usage=RequestUsage(input_tokens=read, output_tokens=written, cache_read_tokens=cached),
        model_name=model.model_name,
        provider_name=model.system,
        provider_url=model.base_url,
    )


def has_price(model: Model, profile: Profile) -> bool:
    # OpenRouter reports the cost with each reply.
    return profile.provider == "openrouter" or cost_of(standing_for(model, 1), profile) is not None
