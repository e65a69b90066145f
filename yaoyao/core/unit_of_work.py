"""Per-transaction state, which lets a transaction take each lock once and insert its events together at the end."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, cast
from uuid import UUID

from django.db import transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Model

from yaoyao.core.prepared import insert_all


@dataclass
class UnitOfWork:
    locked_workspaces: set[UUID] = field(default_factory=set)
    last_numbers: dict[Hashable, int] = field(default_factory=dict)
    """The last number used in each sequence, such as a workspace's events or a topic's messages.

    The workspace's lock keeps these numbers current.
    """
    pending_rows: list[Model] = field(default_factory=list)

    def next_number(self, sequence: Hashable, read_last: Callable[[], int]) -> int:
        last = self.last_numbers[sequence] if sequence in self.last_numbers else read_last()
        self.last_numbers[sequence] = last + 1
        return last + 1

    def flush(self) -> None:
        rows, self.pending_rows = self.pending_rows, []
        insert_all(rows)

    def copy(self) -> "UnitOfWork":
        return UnitOfWork(set(self.locked_workspaces), dict(self.last_numbers), list(self.pending_rows))


class TracksUnitOfWork(BaseDatabaseWrapper):
    """A mixin for our database back ends. With it, each outermost `transaction.atomic` is one unit of work."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.unit = UnitOfWork()
        self.unit_at_savepoint: dict[str | None, UnitOfWork] = {}

    def set_autocommit(self, autocommit: bool, force_begin_transaction_with_broken_autocommit: bool = False) -> None:
        # Django calls this when a connection opens, and when a transaction begins or ends.
        self.unit, self.unit_at_savepoint = UnitOfWork(), {}
        super().set_autocommit(autocommit, force_begin_transaction_with_broken_autocommit)

    def commit(self) -> None:
        try:
            self.unit.flush()
        except BaseException:
            # Django rolls back only after a database error. A change must never commit without its events.
            self.rollback()
            raise
        super().commit()

    def savepoint(self) -> str | None:
        sid = super().savepoint()
        self.unit_at_savepoint[sid] = self.unit.copy()
        return sid

    def savepoint_rollback(self, sid: str) -> None:
        super().savepoint_rollback(sid)
        self.unit = self.unit_at_savepoint[sid].copy()

    def savepoint_commit(self, sid: str) -> None:
        super().savepoint_commit(sid)
        del self.unit_at_savepoint[sid]


def current() -> UnitOfWork:
    connection = cast(TracksUnitOfWork, transaction.get_connection())
    assert connection.in_atomic_block, "This needs a transaction"
    return connection.unit


def under_lock(workspace_id: UUID) -> UnitOfWork:
    """Returns the current unit of work, and asserts that it holds the workspace's lock."""
    unit = current()
    assert workspace_id in unit.locked_workspaces, "This needs the workspace's lock"
    return unit


def flush() -> None:
    """Insert the pending rows now, so that a query in this transaction finds them."""
    if transaction.get_connection().in_atomic_block:
        current().flush()
