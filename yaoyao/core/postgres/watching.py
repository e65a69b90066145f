"""Detects an unresponsive PostgreSQL server, for which a query would otherwise wait forever."""

import threading
import time
from collections.abc import Generator
from typing import Any

from django.db import connection
from psycopg import Connection, OperationalError
from psycopg.errors import ConnectionTimeout

SILENCE_SECONDS = 3


class _Probe:
    """Tries one connection outside the pool. Callers that arrive during the attempt share its result."""

    def __init__(self) -> None:
        self.lock, self.ended_at = threading.Lock(), 0.0
        self.failure: OperationalError | None = None

    def __call__(self) -> OperationalError | None:
        asked_at = time.monotonic()
        with self.lock:
            if self.ended_at < asked_at:
                try:
                    Connection.connect(**connection.get_connection_params()).close()
                    self.failure = None
                except OperationalError as error:
                    self.failure = error
                self.ended_at = time.monotonic()
            return self.failure and type(self.failure)(str(self.failure))


failure_to_connect = _Probe()


class WatchfulConnection(Connection):
    """A connection that lets a query run for any length of time, unless new connections to the server time out."""

    def wait(self, gen: Any, *arguments: Any, **options: Any) -> Any:
        return super().wait(self._watched(gen), *arguments, **options)

    def _watched(self, operation: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        look_at = time.monotonic() + SILENCE_SECONDS
        try:
            wanted = next(operation)
            while True:
                # psycopg resumes the operation ten times a second, even when the socket is not ready.
                if not (ready := (yield wanted)) and time.monotonic() > look_at:
                    if isinstance(failure := failure_to_connect(), ConnectionTimeout):
                        self.pgconn.finish()
                        raise failure
                    look_at = time.monotonic() + SILENCE_SECONDS
                wanted = operation.send(ready)
        except StopIteration as end:
            return end.value
