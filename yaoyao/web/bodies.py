"""How large a request's body may be, and who may send a large one. Both are decided from the headers alone."""

from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from yaoyao.accounts.access import valid_token
from yaoyao.core.errors import Refusal
from yaoyao.core.limits import limits
from yaoyao.web.authentication import bearer
from yaoyao.web.middleware import show

MULTIPART_OVERHEAD = 64 * 1024
HEADERS_ONLY = "yaoyao.headers_only"
"""A key in `request.META`, set when the body has not been read and only the headers are being checked."""


class NotAuthenticated(Refusal):
    status = 401
    code = "not_authenticated"
    message = gettext_lazy("Sign in, or send a token, before you send this much.")

    @property
    def headers(self) -> dict[str, str]:
        return {"WWW-Authenticate": "Bearer"}


class WrongToken(NotAuthenticated):
    code = "authentication_failed"
    message = gettext_lazy("This token is wrong, has expired, or was revoked.")


@dataclass(frozen=True)
class BodyLimit:
    most_bytes: int
    refusal: Refusal


class Continue(HttpResponse):
    """The response that accepts a request's headers and allows its body to be read."""

    status_code = HTTPStatus.CONTINUE

    def __init__(self, limit: BodyLimit) -> None:
        super().__init__()
        self.limit = limit


class BodyLimitMiddleware(MiddlewareMixin):
    """Anyone may send up to `max_body_bytes`. A view that takes more sets an attribute of that name.

    The sender must then be signed in, or pass the function in the view's attribute `authenticate`.
    """

    def process_view(self, request: HttpRequest, view: Any, args: Any, kwargs: Any) -> HttpResponse | None:
        length = request.headers.get("Content-Length", "")
        size = int(length) if length.isdecimal() else 0
        limit = _limit_of(request, view)
        if size > limit.most_bytes:
            return show(request, limit.refusal)
        if HEADERS_ONLY not in request.META:
            return None
        if limit.most_bytes > limits.max_body_bytes:
            authenticate: Callable[..., None] = getattr(view, "authenticate", _expect_a_person)
            try:
                authenticate(request, **kwargs)
            except Refusal as refusal:
                return show(request, refusal)
        return Continue(limit)


def _limit_of(request: HttpRequest, view: Any) -> BodyLimit:
    if request.content_type == "multipart/form-data":
        most = limits.max_upload_bytes + MULTIPART_OVERHEAD
        refusal = limits.exceeded("max_upload_bytes", _("Too many bytes in the upload"))
    else:
        most = max(getattr(getattr(view, "cls", view), "max_body_bytes", 0), limits.max_body_bytes)
        refusal = limits.exceeded("max_body_bytes", _("Too many bytes in the request"))
    refusal.status = HTTPStatus.REQUEST_ENTITY_TOO_LARGE
    return BodyLimit(most, refusal)


def _expect_a_person(request: HttpRequest, **route: Any) -> None:
    token = bearer(request.headers.get("Authorization", ""))
    if token is not None and not valid_token(token):
        raise WrongToken
    # A standalone runtime server has no sessions.
    if token is None and not (hasattr(request, "user") and request.user.is_authenticated):
        raise NotAuthenticated
