"""Django's ASGI handler, changed to switch to a thread only once per request."""

import os
from collections.abc import Mapping
from contextlib import suppress
from io import BytesIO
from typing import IO, Any

from asgiref.sync import sync_to_async
from django.conf import settings
from django.core.exceptions import RequestAborted
from django.core.handlers.asgi import ASGIHandler
from django.db import close_old_connections
from django.http import HttpRequest, HttpResponseBase, JsonResponse
from django.middleware.security import SecurityMiddleware
from servestatic.middleware import ServeStaticMiddleware

from yaoyao.core.errors import Refusal
from yaoyao.core.limits import limits
from yaoyao.web.bodies import HEADERS_ONLY, BodyLimit, Continue


class Handler(ASGIHandler):
    """Runs the middleware and the view in one thread call.

    Every view here is synchronous, but Django would switch threads for each hook of each middleware.
    """

    def load_middleware(self, is_async: bool = False) -> None:
        super().load_middleware(is_async=False)
        self.dynamic = sync_to_async(self._get_response_and_disconnect)
        self.static = SecurityMiddleware(ServeStaticMiddleware(self.dynamic))

    def _get_response_and_disconnect(self, request: HttpRequest) -> HttpResponseBase:
        """Closes the database connection as soon as the response is built.

        Django would keep it until the last byte is sent, which a slow client can delay.
        """
        try:
            return self.get_response(request)
        finally:
            close_old_connections()

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        # Forcing the scheme prevents a redirect loop behind a proxy that does not send X-Forwarded-Proto.
        await super().__call__({**scope, "scheme": "https"} if settings.SECURE_SSL_REDIRECT else scope, receive, send)

    async def handle(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        """Checks a large request's headers first, because Django stores the whole body before any middleware runs."""
        headers = dict(scope["headers"])
        if int(headers.get(b"content-length", 0)) <= limits.max_body_bytes and b"transfer-encoding" not in headers:
            await super().handle(scope, receive, send)
            return
        response = await self._answer_headers(scope)
        if isinstance(response, Continue):
            try:
                await super().handle(scope, _within(response.limit, receive), send)
                return
            except Refusal as refusal:
                response = JsonResponse(refusal.as_json(), status=refusal.status)
        # With a length, the client knows that it has the whole answer while the connection is still open.
        response["Content-Length"] = len(response.content)
        await self.send_response(response, send)

    async def _answer_headers(self, scope: dict[str, Any]) -> Any:
        request, response = super().create_request(scope, BytesIO())
        if request:
            request.META[HEADERS_ONLY] = True
            response = await self.dynamic(request)
        assert response
        await sync_to_async(response.close)()
        return response

    def create_request(self, scope: Mapping[str, Any], body_file: IO[bytes]) -> Any:
        # Django's parsers treat a body with no declared length as empty.
        if b"transfer-encoding" in dict(scope["headers"]):
            length = str(body_file.seek(0, os.SEEK_END)).encode()
            body_file.seek(0)
            scope = {**scope, "headers": [*{**dict(scope["headers"]), b"content-length": length}.items()]}
        return super().create_request(scope, body_file)

    async def listen_for_disconnect(self, receive: Any) -> None:
        # Django only needs the task to end. The exception would put each request and its body in a reference cycle.
        with suppress(RequestAborted):
            await super().listen_for_disconnect(receive)

    async def get_response_async(self, request: HttpRequest) -> Any:
        serve: Any = self.static if request.path.startswith(settings.STATIC_URL) else self.dynamic
        return await serve(request)


def _within(limit: BodyLimit, receive: Any) -> Any:
    """Wraps `receive` to enforce the limit as the body arrives, because a chunked body declares no size."""
    received = 0

    async def counting() -> Any:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received > limit.most_bytes:
            raise limit.refusal
        return message

    return counting
