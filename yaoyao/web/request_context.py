"""Reads the user's workspace, language and time zone from a request."""

from contextlib import suppress
from dataclasses import replace
from typing import TypeVar, cast
from uuid import UUID

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone, translation
from django.utils.deprecation import MiddlewareMixin

from yaoyao.accounts.access import person
from yaoyao.accounts.models import User
from yaoyao.core.actors import Actor
from yaoyao.core.errors import NotFound
from yaoyao.core.zones import zone_named
from yaoyao.web.middleware import is_for_programs

R = TypeVar("R", bound=HttpResponseBase)

# The page sets both cookies. It sets the workspace cookie whenever its tab comes to the front, so that each tab can be
# in a different workspace.
WORKSPACE_COOKIE = "yaoyao_workspace"
ZONE_COOKIE = "yaoyao_zone"
A_YEAR = 365 * 24 * 3600


class PreferencesMiddleware(MiddlewareMixin):
    def process_request(self, request: HttpRequest) -> None:
        suit(request, request.user if isinstance(request.user, User) else None)


def suit(request: HttpRequest, user: User | None) -> None:
    """Activates the language and time zone. The user's saved preferences take precedence over the browser's."""
    translation.activate(user.language if user and user.language else translation.get_language_from_request(request))
    timezone.activate(timezone.get_default_timezone() if is_for_programs(request) else _zone_of(request, user))


def actor_of(request: HttpRequest) -> Actor:
    user = cast(User, request.user)
    return replace(_in_workspace(request, user), time_zone=_zone_of(request, user))


def _zone_of(request: HttpRequest, user: User | None) -> str:
    wanted = user.time_zone if user and user.time_zone else request.COOKIES.get(ZONE_COOKIE, "")
    return wanted if zone_named(wanted) else settings.TIME_ZONE


def _in_workspace(request: HttpRequest, user: User) -> Actor:
    """Returns the actor in the workspace that the request names, else the browser's last one, else the user's own."""
    if named := request.headers.get("X-Workspace"):
        return person(user, named)
    with suppress(NotFound):
        return person(user, None if "Authorization" in request.headers else request.COOKIES.get(WORKSPACE_COOKIE))
    return person(user)


def enter(response: R, workspace_id: UUID) -> R:
    secure = settings.SESSION_COOKIE_SECURE
    response.set_cookie(WORKSPACE_COOKIE, str(workspace_id), max_age=A_YEAR, samesite="Lax", secure=secure)
    return response
