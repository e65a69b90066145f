"""Every refusal has a stable code, and a message that says what to do next."""

from typing import TYPE_CHECKING, Any

from django.utils.translation import gettext_lazy as _
from pydantic import ValidationError

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


class Refusal(Exception):
    status = 400
    code = "invalid"
    message: "StrOrPromise" = _("The request is not valid.")

    def __init__(self, message: "StrOrPromise | None" = None, /, **details: Any) -> None:
        # Only our own template is formatted, so braces in a user's text stay text.
        self.message = str(message) if message else str(self.message).format(**details)
        self.details = details
        super().__init__(self.message)

    @property
    def headers(self) -> dict[str, str]:
        return {}

    def as_json(self) -> dict[str, Any]:
        return {"code": self.code, "message": self.message, "details": self.details}


class Invalid(Refusal):
    """Bad input. Pass `field=` to show the message beside that field of a form."""


class Forbidden(Refusal):
    status = 403
    code = "forbidden"
    message = _("You are not allowed to do this.")


class NotFound(Refusal):
    status = 404
    code = "not_found"
    message = _("There is nothing here, or it belongs to someone else.")


class Conflict(Refusal):
    status = 409
    code = "conflict"


class ServiceUnavailable(Refusal):
    status = 503
    code = "unavailable"
    message = _("The server cannot reach its data just now. Try again in a moment.")

    @property
    def headers(self) -> dict[str, str]:
        return {"Retry-After": "2"}


def describe(error: ValidationError) -> str:
    """Describes a validation error in one line that names the invalid fields."""
    problems = []
    for problem in error.errors(include_url=False)[:6]:
        text = "unknown field" if problem["type"] == "extra_forbidden" else problem["msg"].removeprefix("Value error, ")
        place = ".".join(map(str, problem["loc"]))
        problems.append(f"{place}: {text}" if place else text)
    return "; ".join(problems)
