"""What a call used and cost, from the provider's figures or by estimate."""

import json
import re
from dataclasses import replace
from decimal import Decimal

from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.usage import RequestUsage

from teams.models.usage import Usage
from yaoyao.agents.models import Profile
from yaoyao.core.text import size_of

BYTES_PER_TOKEN = 4
_RUN = re.compile(r"(([ =*#_.-])\2{3})\2+")
"""Indentation or a rule, which is one token however long it is."""


def with_estimate(
    response: ModelResponse, sent: list[ModelMessage], parameters: ModelRequestParameters, *, is_whole: bool
) -> ModelResponse:
    """The response, with estimated usage where it is missing, so that the call still counts towards a budget.

    Most endpoints report usage only at the end, and some report none.
    """
    usage = response.usage
    if is_whole and usage.total_tokens:
        return response
    estimate = RequestUsage(
        input_tokens=usage.input_tokens or tokens_in(sent, parameters),
        cache_read_tokens=usage.cache_read_tokens,
        cache_write_tokens=usage.cache_write_tokens,
        output_tokens=max(usage.output_tokens, _bytes_in(response) // BYTES_PER_TOKEN),
    )
    return replace(response, usage=estimate)


def tokens_in(sent: list[ModelMessage], parameters: ModelRequestParameters) -> int:
    """An estimate of the tokens in a request, leaving out pictures."""
    tools = sum(len(json.dumps([one.description, one.parameters_json_schema])) for one in parameters.function_tools)
    return (tools + sum(map(_bytes_in, sent))) // BYTES_PER_TOKEN + 1


def _bytes_in(message: ModelMessage) -> int:
    contents = (getattr(part, "content", None) or getattr(part, "args", "") for part in message.parts)
    pieces = (piece for content in contents for piece in (content if isinstance(content, list) else [content]))
    return sum(size_of(_RUN.sub(r"\1", str(piece))) for piece in pieces if isinstance(piece, str | dict))


def as_aborted(usage: Usage) -> Usage:
    parts = {"aborted_tokens": usage.total_tokens, "aborted_cost_usd": usage.known_cost_usd}
    return replace(usage, cached_tokens=0, cached_cost_usd=Decimal(0), **parts)  # type: ignore[arg-type]


def costs_of(response: ModelResponse, profile: Profile) -> dict[str, Decimal | None]:
    """The two fields of a reply that hold its cost."""
    cached = response.usage.cache_read_tokens
    only_cached = replace(response, usage=RequestUsage(input_tokens=cached, cache_read_tokens=cached))
    cached_cost = _cost_of(only_cached, profile) if cached else None
    return {"cost_usd": _cost_of(response, profile), "cached_cost_usd": cached_cost or Decimal(0)}


def _cost_of(response: ModelResponse, profile: Profile) -> Decimal | None:
    """The cost by an admin's prices, else by the provider's own figure, else by pydantic-ai's price list."""
    usage = response.usage
    cost = profile.cost_of(usage.input_tokens, usage.output_tokens, usage.cache_read_tokens, usage.cache_write_tokens)
    if cost is not None:
        return cost
    try:
        return response.cost().total_price if usage.cost is None else usage.cost
    except (LookupError, ValueError):
        return None


def empty_response(model: Model, usage: RequestUsage | None = None) -> ModelResponse:
    """A response with nothing in it, which can be priced."""
    where = {"model_name": model.model_name, "provider_name": model.system, "provider_url": model.base_url}
    return ModelResponse([], usage=usage or RequestUsage(), **where)  # type: ignore[arg-type]


def has_price(model: Model, profile: Profile) -> bool:
    # OpenRouter reports the cost with each reply.
    one_token = empty_response(model, RequestUsage(input_tokens=1))
    return profile.provider == "openrouter" or _cost_of(one_token, profile) is not None
