"""The model providers that a profile can name, and what the set-up page suggests for each."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from django.utils.translation import gettext_lazy as _
from django.utils.translation import gettext_noop

CACHE_READ_SHARE = Decimal("0.1")
CACHE_WRITE_SHARE = Decimal("1.25")
"""What Anthropic and OpenAI charge for reading and writing their prompt caches, as shares of the input price."""


@dataclass(frozen=True)
class Provider:
    label: str
    library_name: str | None
    """The provider's name in pydantic-ai; None for a plain OpenAI-compatible endpoint."""
    model: str = ""
    base_url: str = ""
    key_variable: str = ""
    url_variable: str = ""
    """The environment variable with the URL, for a provider that gives each customer their own endpoint."""
    url_example: str = "https://example.com/v1"
    is_local: bool = False
    """The model runs on one machine's CPU or GPU, so concurrent requests do not make it faster."""
    searches: bool = False

    @property
    def is_generic(self) -> bool:
        return self.library_name is None


COMPATIBLE = "compatible"
PROVIDERS = {
    "openai": Provider("OpenAI", "openai", "gpt-6.2-sol", "https://api.openai.com/v1", "OPENAI_API_KEY", searches=True),
    "anthropic": Provider(
        "Anthropic", "anthropic", "claude-sonnet-5-5", "https://api.anthropic.com", "ANTHROPIC_API_KEY", searches=True
    ),
    "gemini": Provider(
        "Gemini",
        "google",
        "gemini-3.8-flash",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "GEMINI_API_KEY",
    ),
    "azure": Provider(
        "Azure OpenAI",
        "azure",
        "gpt-6.2-sol",
        key_variable="AZURE_OPENAI_API_KEY",
        url_variable="AZURE_OPENAI_ENDPOINT",
        url_example="https://my-resource.openai.azure.com",
    ),
    "deepseek": Provider("DeepSeek", "deepseek", "deepseek-flash", "https://api.deepseek.com", "DEEPSEEK_API_KEY"),
    "qwen": Provider(
        "Qwen", "alibaba", "qwen-plus", "https://dashscope.aliyuncs.com/compatible-mode/v1", "DASHSCOPE_API_KEY"
    ),
    "openrouter": Provider(
        "OpenRouter",
        "openrouter",
        "openai/gpt-6.2-sol",
        "https://openrouter.ai/api/v1",
        "OPENROUTER_API_KEY",
        searches=True,
    ),
    "ollama": Provider("Ollama", "ollama", "qwen3", "http://localhost:11434/v1", is_local=True),
    "local": Provider("llama.cpp, LM Studio, vLLM", None, base_url="http://localhost:8080/v1", is_local=True),
    COMPATIBLE: Provider(gettext_noop("OpenAI-compatible URL"), None),
}

# pydantic-ai assumes that every model takes images, so we match names instead. The page uses this pattern too.
TAKES_IMAGES = (
    r"claude|gemini|gpt-4o|gpt-4\.|gpt-4-turbo|gpt-[5-9]|gemma-?[3-9]|llava|llama-?4|pixtral|vision|vl\b|omni"
)


def takes_images(model: str) -> bool:
    """Whether a model of this name is known to accept images."""
    return bool(re.search(TAKES_IMAGES, model, re.IGNORECASE))


def choices() -> list[tuple[str, Any]]:
    return [(name, _(provider.label)) for name, provider in PROVIDERS.items()]
