"""Whether PostgreSQL is there at all. A query to a server that has frozen would wait for ever."""

import threading
import time
from collections.abc import Generator
from typing import Any

from django.db import connection
from psycopg import Connection, OperationalError
from psycopg.errors import ConnectionTimeout

SILENCE_SECONDS = 3


class _Probe:
    """One connection outside the pool. Those who wait meanwhile share its outcome."""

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
    """A query may take any time, for as long as the server shows other signs of life."""

    def wait(self, gen: Any, *arguments: Any, **options: Any) -> Any:
        return super().wait(self._watched(gen), *arguments, **options)

    def _watched(self, operation: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        look_at = time.monotonic() + SILENCE_SECONDS
        try:
            wanted = next(operation)
            while True:
                # psycopg wakes an operation ten times a second, with nothing ready.
                if not (ready := (yield wanted)) and time.monotonic() > look_at:
                    if isinstance(failure := failure_to_connect(), ConnectionTimeout):
                        self.pgconn.finish()
                        raise failure
                    look_at = time.monotonic() + SILENCE_SECONDS
                wanted = operation.send(ready)
        except StopIteration as end:
            return end.value
