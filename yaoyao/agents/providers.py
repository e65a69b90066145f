"""The model providers that a profile can name, and what the set-up page suggests for each."""

from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext_lazy as _
from django.utils.translation import gettext_noop


@dataclass(frozen=True)
class Provider:
    label: str
    library_name: str | None
    """The provider's name in pydantic-ai; None for a plain OpenAI-compatible endpoint."""
    model: str = ""
    base_url: str = ""
    key_variable: str = ""
    is_local: bool = False
    """A server on one machine's CPU or GPU is no faster for being asked twice at once."""
    takes_images: bool = False
    searches: bool = False

    @property
    def needs_url(self) -> bool:
        return self.library_name is None


COMPATIBLE = "compatible"
_FULL = {"takes_images": True, "searches": True}

PROVIDERS = {
    "openai": Provider("OpenAI", "openai", "gpt-6.2-sol", "https://api.openai.com/v1", "OPENAI_API_KEY", **_FULL),
    "anthropic": Provider(
        "Anthropic", "anthropic", "claude-sonnet-5-5", "https://api.anthropic.com", "ANTHROPIC_API_KEY", **_FULL
    ),
    "deepseek": Provider("DeepSeek", "deepseek", "deepseek-flash", "https://api.deepseek.com", "DEEPSEEK_API_KEY"),
    "qwen": Provider(
        "Qwen", "alibaba", "qwen-plus", "https://dashscope.aliyuncs.com/compatible-mode/v1", "DASHSCOPE_API_KEY"
    ),
    "openrouter": Provider(
        "OpenRouter", "openrouter", "openai/gpt-6.2-sol", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", **_FULL
    ),
    "ollama": Provider("Ollama", "ollama", "qwen3", "http://localhost:11434/v1", is_local=True),
    "local": Provider("llama.cpp, LM Studio, vLLM", None, base_url="http://localhost:8080/v1", is_local=True),
    COMPATIBLE: Provider(gettext_noop("OpenAI-compatible URL"), None),
}


def choices() -> list[tuple[str, Any]]:
    return [(name, _(provider.label)) for name, provider in PROVIDERS.items()]
