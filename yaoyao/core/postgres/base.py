"""Django's PostgreSQL back end, extended to distinguish an unreachable database from a busy pool.

The pool alone would make a caller wait just as long in both cases, and hide the cause.
"""

from typing import Any

from django.db.backends.postgresql import base
from psycopg_pool import ConnectionPool, PoolTimeout

from yaoyao.core.postgres.watching import failure_to_connect
from yaoyao.core.unit_of_work import TracksUnitOfWork

BUSY_SECONDS = 10


class DatabaseWrapper(TracksUnitOfWork, base.DatabaseWrapper):
    pool: ConnectionPool

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        try:
            return super().get_new_connection(conn_params)
        except PoolTimeout:
            pass
        if failure := failure_to_connect():
            raise failure
        # After a restart of the database, all the idle connections are dead.
        self.pool.check()
        return self.pool.getconn(BUSY_SECONDS)
