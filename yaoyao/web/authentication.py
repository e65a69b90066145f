"""Authenticates a caller by bearer token or browser session, over HTTP or WebSocket."""

from importlib import import_module
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from django.conf import settings
from django.contrib import auth
from django.http import HttpRequest
from django.http.request import split_domain_port, validate_host
from django.utils.translation import gettext as _
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request

from yaoyao.accounts.access import person, token_reader, valid_token
from yaoyao.accounts.models import Token, User
from yaoyao.core.actors import Actor
from yaoyao.core.errors import Forbidden, NotFound


class OutOfScope(Forbidden):
    code = "out_of_scope"


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, Token] | None:
        if (secret := bearer(request.headers.get("Authorization", ""))) is None:
            return None
        if (token := valid_token(secret)) is None:
            raise AuthenticationFailed(_("This token is wrong, has expired, or was revoked."))
        if token.scope == Token.Scope.READ and request.method not in SAFE_METHODS:
            raise OutOfScope(_("This token can only read."))
        if token.scope == Token.Scope.ROUTINE:
            route = request._request.resolver_match
            if not (route and route.url_name == "routine-run" and route.kwargs["id"] == token.routine):
                raise OutOfScope(_("This token can only call POST routines/{id}/run.").format(id=token.routine))
        return token.user, token

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


def expect_lasting(request: Request) -> None:
    """For a call that sets up something which goes on sending data after the caller's token has expired."""
    if isinstance(request.auth, Token) and request.auth.expires_at:
        raise OutOfScope(_("A token that expires cannot add a channel or a webhook."))


def socket_reader(scope: dict[str, Any]) -> Actor | None:
    headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
    if (token := bearer(headers.get("authorization", ""))) is not None:
        user = token_reader(token)
    else:
        # A browser sends its cookies with a socket that any site opens, so the origin must be ours.
        user = _session_user(scope["cookies"]) if _is_our_origin(headers) else None
    workspace = headers.get("x-workspace") or dict(parse_qsl(scope["query_string"].decode())).get("workspace")
    try:
        return person(user, workspace) if user else None
    except NotFound:
        return None


def bearer(header: str) -> str | None:
    scheme, _space, token = header.partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def _is_our_origin(headers: dict[str, str]) -> bool:
    origin, host = headers.get("origin", "").lower(), headers.get("host", "").lower()
    is_same = origin in {f"http://{host}", f"https://{host}"}
    return origin in settings.CSRF_TRUSTED_ORIGINS or (
        is_same and validate_host(split_domain_port(urlsplit(origin).netloc)[0], settings.ALLOWED_HOSTS)
    )


def _session_user(cookies: dict[str, str]) -> User | None:
    request = HttpRequest()
    request.session = import_module(settings.SESSION_ENGINE).SessionStore(cookies.get(settings.SESSION_COOKIE_NAME))
    user = auth.get_user(request)
    return user if isinstance(user, User) else None
