"""Django's PostgreSQL back end, which tells a database that is away from a pool that is busy.

The pool alone would make a caller wait just as long in both cases, and hide the cause.
"""

import threading
import time
from typing import Any

from django.db.backends.postgresql import base
from psycopg import Connection, OperationalError
from psycopg_pool import ConnectionPool, PoolTimeout

BUSY_SECONDS = 10


class _Probe:
    """One connection outside the pool. Those who wait meanwhile share its outcome."""

    def __init__(self) -> None:
        self.lock, self.ended_at, self.failure = threading.Lock(), 0.0, ""

    def __call__(self, conn_params: dict[str, Any]) -> None:
        asked_at = time.monotonic()
        with self.lock:
            if self.ended_at < asked_at:
                try:
                    Connection.connect(**conn_params).close()
                    self.failure = ""
                except OperationalError as error:
                    self.failure = str(error)
                self.ended_at = time.monotonic()
            if self.failure:
                raise OperationalError(self.failure)


_expect_an_answer = _Probe()


class DatabaseWrapper(base.DatabaseWrapper):
    pool: ConnectionPool

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        try:
            return super().get_new_connection(conn_params)
        except PoolTimeout:
            pass
        _expect_an_answer(conn_params)
        # After a restart of the database, all the idle connections are dead.
        self.pool.check()
        return self.pool.getconn(BUSY_SECONDS)
