"""Django's SQLite back end, with this process's writers waiting in line, and its connections kept for reuse.

SQLite makes a blocked writer poll, with pauses that grow to 100 ms, so one busy thread can starve the others.
Under ASGI each request has a new thread, and so a new connection, which costs more than most requests' queries.
"""

import os
import sqlite3
import threading
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from django.db import OperationalError
from django.db.backends.sqlite3 import base

from yaoyao.core.unit_of_work import TracksUnitOfWork

MAX_IDLE_CONNECTIONS = 8

_writer = threading.Lock()
_idle: defaultdict[tuple[int, str], list[sqlite3.Connection]] = defaultdict(list)


_convert_query: Callable[..., str] = base.SQLiteCursorWrapper.convert_query  # type: ignore[attr-defined]


@lru_cache(maxsize=256)
def _with_question_marks(query: str) -> str:
    return _convert_query(None, query)


class _Cursor(base.SQLiteCursorWrapper):
    def convert_query(self, query: str, *, param_names: Any = None) -> str:
        # Django would scan the same long statement for placeholders each time that it runs.
        return _convert_query(self, query, param_names=param_names) if param_names else _with_question_marks(query)


class DatabaseWrapper(TracksUnitOfWork, base.DatabaseWrapper):
    is_writer = False

    def get_new_connection(self, conn_params: dict[str, Any]) -> sqlite3.Connection:
        # The pool is keyed by process, because a connection must not be used across a fork.
        self.pool = _idle[os.getpid(), str(conn_params["database"])]
        try:
            return self.pool.pop()
        except IndexError:
            return super().get_new_connection(conn_params)  # type: ignore[no-any-return]

    def create_cursor(self, name: str | None = None) -> Any:
        return self.connection.cursor(factory=_Cursor)

    def _close(self) -> None:
        is_sound = not (self.in_atomic_block or self.errors_occurred or self.connection.in_transaction)
        if is_sound and len(self.pool) < MAX_IDLE_CONNECTIONS:
            self.pool.append(self.connection)
        else:
            super()._close()  # type: ignore[misc]

    def _start_transaction_under_autocommit(self) -> None:
        if not _writer.acquire(timeout=self.settings_dict["OPTIONS"]["timeout"]):
            raise OperationalError("database is locked")
        self.is_writer = True
        try:
            super()._start_transaction_under_autocommit()  # type: ignore[misc]
        except BaseException:
            self._make_way()
            raise

    def set_autocommit(self, autocommit: bool, force_begin_transaction_with_broken_autocommit: bool = False) -> None:
        if autocommit:
            self._make_way()
        super().set_autocommit(autocommit, force_begin_transaction_with_broken_autocommit)

    def close(self) -> None:
        try:
            super().close()
        finally:
            self._make_way()

    def _make_way(self) -> None:
        if self.is_writer:
            self.is_writer = False
            _writer.release()
