"""The scripted model behind each provider's own API. A mock refuses what that provider's documentation says it does."""

from tests.support.providers.anthropic import Anthropic
from tests.support.providers.chat import DeepSeek, Gemini, LlamaCpp, Ollama, OpenRouter, PlainChat, Qwen
from tests.support.providers.responses import Azure, OpenAI

MOCKS = {
    "openai": OpenAI,
    "anthropic": Anthropic,
    "gemini": Gemini,
    "azure": Azure,
    "deepseek": DeepSeek,
    "qwen": Qwen,
    "openrouter": OpenRouter,
    "ollama": Ollama,
    "local": LlamaCpp,
    "compatible": PlainChat,
}
