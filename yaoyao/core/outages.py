"""Temporary failures that are no one's fault, such as an unavailable service or a full disk. The work is retried."""

import errno
import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from django import db

logger = logging.getLogger(__name__)

_DISK = {errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.EROFS, errno.ESTALE}
_SQLITE = {sqlite3.SQLITE_BUSY, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN}
# These SQLSTATEs mean: no connection, deadlock, no resources, shutdown, I/O error, stalled transaction, and a former
# primary that is now read-only.
_POSTGRES = ("08", "40", "53", "57", "58", "25P03", "25006")
# These exceptions are matched by name, because their libraries are optional dependencies.
_CLIENTS = {
    "botocore.exceptions.ConnectionError",
    "botocore.exceptions.HTTPClientError",
    "kombu.exceptions.OperationalError",
    "redis.exceptions.ConnectionError",
    "redis.exceptions.OutOfMemoryError",
    "redis.exceptions.ReadOnlyError",
    "redis.exceptions.TimeoutError",
    "s3transfer.exceptions.RetriesExceededError",
}


class StorageUnavailable(OSError):
    """The folder of stored files cannot be used. The message says why, and can be shown to any user."""


def is_outage(error: BaseException | None) -> bool:
    if isinstance(error, db.Error):
        if isinstance(error.__cause__, sqlite3.Error):
            return is_outage(error.__cause__)
        if state := getattr(error.__cause__, "sqlstate", None):
            return str(state).startswith(_POSTGRES)
        return isinstance(error, db.OperationalError | db.InterfaceError)
    if isinstance(error, sqlite3.Error):
        return getattr(error, "sqlite_errorcode", 0) & 0xFF in _SQLITE
    if isinstance(error, StorageUnavailable) or (isinstance(error, OSError) and error.errno in _DISK):
        return True
    kinds = {f"{kind.__module__}.{kind.__name__}" for kind in type(error).__mro__}
    if "botocore.exceptions.ClientError" in kinds:
        return bool(getattr(error, "response", {}).get("ResponseMetadata", {}).get("HTTPStatusCode", 0) >= 500)
    return not kinds.isdisjoint(_CLIENTS)


@contextmanager
def ignore_outage(what: str) -> Iterator[None]:
    """Logs and suppresses an outage. Use it outside a transaction, for work that is optional or will be retried."""
    try:
        yield
    except Exception as error:
        if not is_outage(error):
            raise
        logger.warning("%s has to wait", what, exc_info=error)
        if isinstance(error, db.Error):
            db.connections.close_all()
