"""HTTP/1.1 with flow control. Daphne by itself stores and parses a whole request before the application sees any of it.

Here the application starts when the headers have come, and the socket is read only when it asks for more of the body.
A response waits while the client is not reading.
"""

import asyncio
from typing import Any

from daphne.http_protocol import WebRequest
from twisted.web.http import HTTPChannel

LINGER_SECONDS = 30
"""How long the rest of a refused body is discarded. Many clients read the answer only when they have sent it all."""
STALL_SECONDS = 300
"""How long a client may read nothing of a response."""


class StreamingRequest(WebRequest):
    is_receiving = False
    """Part of the body has not arrived yet."""
    expects_continue = False
    lingering: asyncio.TimerHandle | None = None

    def start(self, *request_line: bytes) -> None:
        self.is_receiving = True
        super().requestReceived(*request_line)
        if self.application_queue:
            # Daphne has queued the empty body that it saw.
            self.application_queue.get_nowait()

    async def receive(self) -> dict[str, Any]:
        if self.is_receiving and self.application_queue.empty():
            if self.expects_continue:
                self.expects_continue = False
                self.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            self.transport.resumeProducing()
        message: dict[str, Any] = await self.application_queue.get()
        return message

    def gotLength(self, length: int | None) -> None:
        super().gotLength(0)

    def handleContentChunk(self, data: bytes) -> None:
        if self.application_queue and not self.lingering:
            self.application_queue.put_nowait({"type": "http.request", "body": data, "more_body": True})
            self.transport.pauseProducing()

    def requestReceived(self, *request_line: bytes) -> None:
        if not self.is_receiving:
            super().requestReceived(*request_line)
            return
        self.is_receiving = False
        if self.lingering:
            self.lingering.cancel()
            self.finish()
        elif self.application_queue:
            self.application_queue.put_nowait({"type": "http.request", "body": b"", "more_body": False})
            # A disconnect is only detected while the socket is being read.
            self.transport.resumeProducing()

    def handle_reply(self, message: dict[str, Any]) -> None:
        if self.is_receiving and self.channel and not self.startedWriting:
            self.channel.persistent = False
            self.setHeader(b"Connection", b"close")
        super().handle_reply(message)

    def finish(self) -> None:
        if self.is_receiving:
            self.lingering = asyncio.get_event_loop().call_later(LINGER_SECONDS, self.transport.abortConnection)
            self.transport.resumeProducing()
        else:
            super().finish()


class StreamingChannel(HTTPChannel):
    transport: Any

    def connectionMade(self) -> None:
        self.requestFactory = StreamingRequest
        self.writable = asyncio.Event()
        self.writable.set()
        super().connectionMade()

    def allHeadersReceived(self) -> None:
        super().allHeadersReceived()
        if self.length != 0:
            self.requests[-1].start(self._command, self._path, self._version)

    def _send100Continue(self) -> None:
        self.requests[-1].expects_continue = True

    async def wait_until_writable(self) -> None:
        try:
            async with asyncio.timeout(STALL_SECONDS):
                await self.writable.wait()
        except TimeoutError:
            self.transport.abortConnection()

    def pauseProducing(self) -> None:
        self.writable.clear()
        super().pauseProducing()

    def resumeProducing(self) -> None:
        self.writable.set()
        super().resumeProducing()

    def connectionLost(self, reason: Any = None) -> None:
        self.writable.set()
        super().connectionLost(reason)
