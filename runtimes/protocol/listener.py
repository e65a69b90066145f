"""Where `yaoyao runtime check` takes a runtime's callbacks, and serves its one input."""

import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from runtimes.protocol.pairing import Pairing
from yaoyao.core.errors import Conflict
from yaoyao.core.limits import limits

INPUT = b"Heat pumps move heat instead of making it.\n"


@dataclass(frozen=True)
class Received:
    body: bytes
    signature_problem: str
    """As it was on arrival, since a signature is good for only five minutes."""


class Listener(ThreadingHTTPServer):
    def __init__(self, host: str, port: int, pairing: Pairing) -> None:
        try:
            super().__init__((host, port), _Handler)
        except OSError as error:
            raise Conflict(f"Cannot listen on {host}:{port}: {error.strerror}.") from None
        self.url = f"http://{host}:{self.server_port}"
        self.pairing = pairing
        self.received: list[Received] = []

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: Listener

    def do_GET(self) -> None:
        self._answer(INPUT)

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        body = self.rfile.read(min(int(length) if length.isdecimal() else 0, limits.max_body_bytes + 1))
        self.server.received.append(Received(body, self.server.pairing.signature_problem(body, dict(self.headers))))
        self._answer(b'{"status": "stored"}')

    def _answer(self, body: bytes) -> None:
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass
