"""The conventions of /api/v1: one error shape, strict bodies and idempotent POSTs."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any, cast

from django.db import transaction
from django.db.models import QuerySet
from django.http import Http404
from django.utils.translation import gettext as _
from rest_framework import exceptions, serializers, views
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import GenericViewSet

from yaoyao.accounts.access import lock
from yaoyao.accounts.models import User
from yaoyao.core.actors import Actor
from yaoyao.core.db import represent
from yaoyao.core.errors import Invalid, NotFound, Refusal
from yaoyao.core.text import storable
from yaoyao.core.throttling import count_request
from yaoyao.events import receipts
from yaoyao.web.request_context import actor_of, suit

MAX_KEY_LENGTH = 200
_EMPTY = (serializers.Field.default_error_messages["required"], serializers.CharField.default_error_messages["blank"])


class Body(serializers.Serializer):
    """A request body. A field that the server would ignore is refused."""

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, Mapping) and (unknown := data.keys() - self.fields.keys()):
            raise serializers.ValidationError({storable(name): [_("Unknown field.")] for name in sorted(unknown)[:10]})
        return super().to_internal_value(data)


class Endpoint(GenericViewSet):
    """Shows only what the caller may see, and changes things only through actions."""

    lookup_url_kwarg = "id"
    lookup_value_converter = "uuid"
    ordering = "-created_at"

    @cached_property
    def actor(self) -> Actor:
        return actor_of(self.request._request)

    @property
    def user(self) -> User:
        return cast(User, self.request.user)

    def perform_authentication(self, request: Request) -> None:
        if isinstance(request.user, User):
            suit(request._request, request.user)

    def check_throttles(self, request: Request) -> None:
        count_request(request._request, request.user.pk)

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        # A client may well ask for a download's own type, which no renderer offers.
        return super().perform_content_negotiation(request, force=True)

    def get_queryset(self) -> QuerySet:
        everything: Any = super().get_queryset()
        visible: QuerySet = everything.none() if hasattr(self, "swagger_fake_view") else self.restrict(everything)
        return visible

    def restrict(self, everything: Any) -> Any:
        return everything.visible_to(self.actor)

    def body(self, serializer: type[Body], *, partial: bool = False) -> dict[str, Any]:
        given = serializer(data=self.request.data, partial=partial)
        given.is_valid(raise_exception=True)
        return dict(given.validated_data)

    def respond(
        self,
        effect: Callable[[], object],
        serializer: type[serializers.BaseSerializer] | None = None,
        *,
        status: int = 200,
        arguments: object = None,
    ) -> Response:
        """Run an action, and answer with its result. Under an Idempotency-Key it runs only once."""

        def result() -> receipts.Result:
            return represent(serializer or self.get_serializer_class(), effect())

        if (request := self._once(arguments)) is None:
            return Response(result(), status=status)
        with transaction.atomic():
            lock(self.actor)
            return Response(request.once(result), status=status)

    def replayed(self, status: int, arguments: object = None) -> Response | None:
        """The first answer to a repeated request, for a view that has slow work to do before it responds."""
        request = self._once(arguments)
        return Response(first, status=status) if request and (first := request.replay()) else None

    def key_for(self, key: str) -> str:
        """The name of the receipt. By default a caller's keys are shared by all routes."""
        return key

    def _once(self, arguments: object) -> receipts.Request | None:
        key = self.request.headers.get("Idempotency-Key")
        if not key or self.request.method != "POST":
            return None
        if len(key) > MAX_KEY_LENGTH or not key.isprintable():
            raise Invalid(_("An Idempotency-Key has at most {n} printable characters.").format(n=MAX_KEY_LENGTH))
        return receipts.Request(self.actor, self.key_for(key), [self.request.path, arguments or self.request.data])


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, Http404):
        error = NotFound()
    if isinstance(error, Refusal):
        return Response(error.as_json(), status=error.status, headers=error.headers)
    response = views.exception_handler(error, context)
    if response is not None and isinstance(error, exceptions.ValidationError):
        response.data = {"code": "invalid", "message": " ".join(_problems(error.detail)), "details": error.detail}
    elif response is not None:
        detail = response.data["detail"]
        is_signed_out = isinstance(error, exceptions.NotAuthenticated)
        message = _("You are signed out. Sign in again, or send an API token.") if is_signed_out else str(detail)
        response.data = {"code": detail.code, "message": message, "details": {}}
    return response


def _problems(detail: object, field: str = "") -> Iterator[str]:
    if isinstance(detail, dict):
        for name, inner in detail.items():
            yield from _problems(inner, field or ("" if name == "non_field_errors" else name))
    elif isinstance(detail, list):
        for inner in detail:
            yield from _problems(inner, field)
    elif field and str(detail) in map(str, _EMPTY):
        yield _("“{field}” is empty. Fill it in, and try again.").format(field=field)
    else:
        yield f"{field}: {detail}" if field else str(detail)
