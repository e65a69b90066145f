"""Daphne, with streamed bodies and a graceful shutdown. Its own shutdown cancels the requests that it has begun."""

import asyncio
import threading
import time
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

from autobahn.exception import Disconnected
from daphne import server
from daphne.http_protocol import WebRequest

from yaoyao.core.limits import limits
from yaoyao.events.fanout import fanout
from yaoyao.web.http_channel import StreamingChannel, StreamingRequest


@lru_cache(maxsize=8)
def _framed(factory: Any, text: str) -> bytes:
    frame: bytes = factory.prepareMessage(text.encode()).payloadHybi
    return frame


class Server(server.Server):
    loop = server.twisted_loop
    port: Any

    def listen_success(self, port: Any) -> None:
        super().listen_success(port)
        self.port = port
        self.http_factory.protocol = StreamingChannel

    def create_application(self, protocol: Any, scope: dict[str, Any]) -> Any:
        if not isinstance(protocol, StreamingRequest):
            return super().create_application(protocol, scope)
        send = partial(self._send_response, protocol)
        running = self.application({**scope, "asgi": {"version": "3.0"}}, protocol.receive, send)
        self.connections[protocol]["application_instance"] = asyncio.ensure_future(running)
        return asyncio.Queue()

    async def _send_response(self, request: StreamingRequest, message: dict[str, Any]) -> None:
        if channel := getattr(request, "channel", None):
            await channel.wait_until_writable()
        await self.handle_reply(request, message)

    async def handle_reply(self, protocol: Any, message: dict[str, Any]) -> None:
        if message.get("text") and protocol.state == protocol.STATE_OPEN:
            # An event goes to many sockets. Autobahn would frame it for each, and format a debug line each time.
            protocol.transport.write(_framed(protocol.factory, message["text"]))
            return
        # A frame for a socket that is closing is no error. Its consumer is about to hear of the close.
        with suppress(Disconnected):
            await super().handle_reply(protocol, message)

    def close_soon(self, hurry: threading.Event) -> None:
        asyncio.run_coroutine_threadsafe(self._close(hurry), self.loop)

    async def _close(self, hurry: threading.Event) -> None:
        try:
            self.port.stopListening()
            fanout.send_to_all({"type": "server.stopping"})
            deadline = time.monotonic() + limits.shutdown_seconds
            while self._is_answering() and time.monotonic() < deadline and not hurry.is_set():
                await asyncio.sleep(0.02)
            # Give the last bytes time to be sent.
            await asyncio.sleep(0.05)
        finally:
            self.stop()

    def _is_answering(self) -> bool:
        return any(isinstance(one, WebRequest) and "disconnected" not in it for one, it in self.connections.items())
