"""A provider's error, in words that say what to mend."""

import re

from django.utils.translation import gettext as _
from pydantic_ai import exceptions as errors

from runtimes.backends.base import BackendError, Misconfigured, Overflow, QuotaSpent, RateLimited, Unavailable
from yaoyao.agents.models import Profile
from yaoyao.core.text import one_line, storable, without_secrets

# llama.cpp, LM Studio, DashScope and Gemini word an overflow in ways that pydantic-ai does not know.
_OVERFLOW = re.compile(r"context[ _](size|length|window)|range of input length|input token count", re.IGNORECASE)
_STATED_WINDOW = re.compile(
    r"(?:n_ctx\W+|context (?:size|length|window)(?: is| of)?(?: only)? \(?"
    r"|should be \[1, ?|tokens allowed \(|tokens > )"
    r"(\d[\d,]{3,9})",
    re.IGNORECASE,
)
_REGION = re.compile(
    r"unsupported_country|country, region|your region|location is not supported|request not allowed", re.IGNORECASE
)
_OVERLOADED = re.compile(r"HTTP 5\d\d: .*(overloaded|high demand)", re.IGNORECASE)
_IN_ARREARS = re.compile(r"Arrearage|FreeTierOnly|Free allocated quota")
OLLAMA_WINDOWS = (2048, 4096, 8192, 16_384, 32_768)
"""Its defaults, and the sizes that people choose."""


def truncation(sent: int, read: int, profile: Profile) -> Misconfigured | None:
    """Ollama drops the messages that pass its window, and reports no error. `sent` is an estimate."""
    filled_a_window = any(size * 31 // 32 <= read <= size < sent / 1.3 for size in OLLAMA_WINDOWS)
    lost_much = profile.is_ollama and sent > 4096 and read < 0.6 * sent
    if not (lost_much or (filled_a_window and profile.is_generic_endpoint)):
        return None
    message = _(
        "The server of “{profile}” read only {read:,} of about {sent:,} tokens, and dropped the rest. Its context "
        "window is too small. For Ollama, set OLLAMA_CONTEXT_LENGTH=32768 and restart it, or enter its real window "
        "under Models."
    )
    return Misconfigured(message.format(profile=profile.name, read=read, sent=sent), "context_window")


def is_overflow(error: Exception) -> bool:
    rejected = isinstance(error, errors.ModelRequestRejectedError)
    return isinstance(error, errors.ModelContextWindowExceededError) or bool(rejected and _OVERFLOW.search(str(error)))


def explain(error: Exception, profile: Profile) -> BackendError:
    said = _what_it_said(error, profile.api_key)
    names = {"profile": profile.name, "model": profile.model, "said": said}
    retry_after = getattr(error, "retry_after", None)

    if is_overflow(error):
        message = _("The request is too long for the model “{profile}”, even after trimming. {said}")
        stated = _STATED_WINDOW.search(str(error))
        return Overflow(message.format(**names), stated_window=int(stated[1].replace(",", "")) if stated else None)
    # DashScope calls its limit of tokens per minute a quota.
    is_dashscope = profile.provider == "qwen" or "aliyuncs.com" in profile.url
    match error:
        case errors.ModelHTTPError() if _IN_ARREARS.search(str(error)):
            return QuotaSpent(_("The quota of “{profile}” is used up. {said}").format(**names), "api_key")
        case errors.ModelHTTPError(status_code=400 | 403) if _REGION.search(said):
            message = _("The provider of “{profile}” does not serve the country that this server is in. {said}")
            return Misconfigured(message.format(**names), "base_url")
        case errors.ModelHTTPError(status_code=402) if "max_tokens" in said:
            message = _(
                "The account of “{profile}” has too little credit for a reply of the longest size. Add credit, or "
                "lower “Most tokens in one reply” under Models. {said}"
            )
            return QuotaSpent(message.format(**names), "max_output_tokens")
        case _ if isinstance(error, errors.ModelOverloadedError) or _OVERLOADED.search(said):
            message = _("The provider of “{profile}” is overloaded. {said}")
            return RateLimited(message.format(**names), retry_after=retry_after)
        case errors.ModelAuthenticationError():
            return Misconfigured(_("The API key of “{profile}” was refused. {said}").format(**names), "api_key")
        case errors.ModelQuotaExceededError() if not is_dashscope:
            return QuotaSpent(_("The quota of “{profile}” is used up. {said}").format(**names), "api_key")
        case errors.ModelRateLimitError() | errors.ModelQuotaExceededError():
            message = _("The provider of “{profile}” is limiting requests. {said}")
            return RateLimited(message.format(**names), retry_after=retry_after)
        case errors.ModelNotFoundError() | errors.ModelRequestRejectedError() if _blames_model_name(said):
            message = _("The endpoint of “{profile}” does not know the model “{model}”. {said}")
            return Misconfigured(message.format(**names), "model")
        case errors.ModelHTTPError(status_code=404 | 405):
            message = _("There is no chat API at the base URL of “{profile}”. It usually ends in /v1. {said}")
            return Misconfigured(message.format(**names), "base_url")
        case errors.ModelRequestRejectedError():
            return BackendError(_("The model “{profile}” refused the request. {said}").format(**names))
        case errors.ModelConnectionError(phase="read"):
            return Unavailable(_("The reply of “{profile}” broke off. {said}").format(**names))
        case errors.ModelConnectionError():
            message = _("The endpoint of “{profile}” cannot be reached. Check its base URL. {said}")
            return Unavailable(message.format(**names), "base_url")
        case errors.ModelHTTPError():
            message = _("The endpoint of “{profile}” had an error. {said}")
            return Unavailable(message.format(**names), retry_after=retry_after)
        case _:
            message = _("The endpoint of “{profile}” did not give a whole chat reply. {said}")
            return Unavailable(message.format(**names), "base_url")


def _blames_model_name(said: str) -> bool:
    said = said.lower()
    return "model" in said and any(
        words in said for words in ("not found", "not exist", "not a valid", "invalid model", "unknown model", "model:")
    )


def _what_it_said(error: Exception, api_key: str) -> str:
    body = getattr(error, "body", None)
    # Gemini puts its error in a list.
    body = body[0] if isinstance(body, list) and body else body
    if isinstance(body, dict):
        body = body.get("error", body)
        body = body.get("message", body) if isinstance(body, dict) else body
    text = without_secrets(str(body or getattr(error, "message", error)), [api_key])
    status = f"HTTP {error.status_code}: " if isinstance(error, errors.ModelHTTPError) else ""
    return f"({status}{one_line(storable(text), 240)})"
