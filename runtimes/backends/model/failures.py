"""A provider's error, in words that say what to mend."""

import re

from django.utils.translation import gettext as _
from pydantic_ai import exceptions as errors

from runtimes.backends.base import BackendError, Misconfigured, QuotaSpent, RateLimited, Unavailable
from yaoyao.agents.models import Profile
from yaoyao.core.text import one_line, storable

# llama.cpp, LM Studio and DashScope word an overflow in ways that pydantic-ai does not know.
_OVERFLOW = re.compile(r"context[ _](size|length|window)|range of input length", re.IGNORECASE)


def is_overflow(error: Exception) -> bool:
    rejected = isinstance(error, errors.ModelRequestRejectedError)
    return isinstance(error, errors.ModelContextWindowExceededError) or bool(rejected and _OVERFLOW.search(str(error)))


def explain(error: Exception, profile: Profile) -> BackendError:
    said = _what_it_said(error, profile.api_key)
    names = {"profile": profile.name, "model": profile.model, "said": said}
    retry_after = getattr(error, "retry_after", None)

    if is_overflow(error):
        message = _("The request is too long for the model of profile “{profile}”, even after trimming. {said}")
        return BackendError(message.format(**names))
    match error:
        case errors.ModelAuthenticationError():
            return Misconfigured(_("The API key of profile “{profile}” was refused. {said}").format(**names), "api_key")
        case errors.ModelQuotaExceededError():
            return QuotaSpent(_("The quota of profile “{profile}” is used up. {said}").format(**names), "api_key")
        case errors.ModelRateLimitError():
            message = _("The provider of profile “{profile}” is limiting requests. {said}")
            return RateLimited(message.format(**names), retry_after=retry_after)
        case errors.ModelNotFoundError() | errors.ModelRequestRejectedError() if _blames_model_name(said):
            message = _("The endpoint of profile “{profile}” does not know the model “{model}”. {said}")
            return Misconfigured(message.format(**names), "model")
        case errors.ModelHTTPError(status_code=404 | 405):
            message = _("There is no chat API at the base URL of profile “{profile}”. It usually ends in /v1. {said}")
            return Misconfigured(message.format(**names), "base_url")
        case errors.ModelRequestRejectedError():
            return BackendError(_("The model of profile “{profile}” refused the request. {said}").format(**names))
        case errors.ModelConnectionError():
            message = _("The endpoint of profile “{profile}” cannot be reached. Check its base URL. {said}")
            return Unavailable(message.format(**names), "base_url")
        case errors.ModelHTTPError():
            message = _("The endpoint of profile “{profile}” had an error. {said}")
            return Unavailable(message.format(**names), retry_after=retry_after)
        case _:
            message = _("The endpoint of profile “{profile}” did not give a whole chat reply. {said}")
            return Unavailable(message.format(**names), "base_url")


def _blames_model_name(said: str) -> bool:
    said = said.lower()
    return "model" in said and any(
        words in said for words in ("not found", "not exist", "not a valid", "invalid model", "unknown model", "model:")
    )


def _what_it_said(error: Exception, api_key: str) -> str:
    body = getattr(error, "body", None)
    if isinstance(body, dict):
        body = body.get("error", body)
        body = body.get("message", body) if isinstance(body, dict) else body
    text = str(body or getattr(error, "message", error))
    if api_key:
        text = text.replace(api_key, "[key]")
    status = f"HTTP {error.status_code}: " if isinstance(error, errors.ModelHTTPError) else ""
    return f"({status}{one_line(storable(text), 240)})"
