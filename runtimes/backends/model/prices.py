from decimal import Decimal

from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import Model
from pydantic_ai.usage import RequestUsage

from yaoyao.agents.models import Profile


def cost_of(response: ModelResponse, profile: Profile) -> Decimal | None:
    """By an admin's prices, else the provider's own figure, else the price list that pydantic-ai carries."""
    usage = response.usage
    if not usage.total_tokens:
        return None
    if profile.input_price is not None and profile.output_price is not None:
        return Decimal(usage.input_tokens * profile.input_price + usage.output_tokens * profile.output_price) / 10**6
    try:
        return response.cost().total_price if usage.cost is None else usage.cost
    except (LookupError, ValueError):
        return None


def has_price(model: Model, profile: Profile) -> bool:
    trial = ModelResponse(
        [],
        usage=RequestUsage(input_tokens=1),
        model_name=model.model_name,
        provider_name=model.system,
        provider_url=model.base_url,
    )
    # OpenRouter reports the cost with each reply.
    return profile.provider == "openrouter" or cost_of(trial, profile) is not None
