"""Django under ASGI, with one trip to a thread for each request."""

from contextlib import suppress
from typing import Any

from asgiref.sync import sync_to_async
from django.conf import settings
from django.core.exceptions import RequestAborted
from django.core.handlers.asgi import ASGIHandler
from django.http import HttpRequest
from django.middleware.security import SecurityMiddleware
from servestatic.middleware import ServeStaticMiddleware


class Handler(ASGIHandler):
    """Every view here is synchronous. Django would still make a trip for each hook of each middleware."""

    def load_middleware(self, is_async: bool = False) -> None:
        super().load_middleware(is_async=False)
        self.dynamic = sync_to_async(self.get_response)
        self.static = SecurityMiddleware(ServeStaticMiddleware(self.dynamic))

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        # So that a proxy which does not send X-Forwarded-Proto causes no loop of redirects.
        await super().__call__({**scope, "scheme": "https"} if settings.SECURE_SSL_REDIRECT else scope, receive, send)

    async def listen_for_disconnect(self, receive: Any) -> None:
        # Django needs only the task's end. The exception would tie each request and its body into a reference cycle.
        with suppress(RequestAborted):
            await super().listen_for_disconnect(receive)

    async def get_response_async(self, request: HttpRequest) -> Any:
        serve: Any = self.static if request.path.startswith(settings.STATIC_URL) else self.dynamic
        return await serve(request)
