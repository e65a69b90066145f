"""Tracks this process's running turns for a graceful shutdown."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

closing = threading.Event()
"""No turn starts, and those that run go back into the queue after their current step."""
closed = threading.Event()
"""They go back at once."""

_busy: set[object] = set()


@contextmanager
def running_a_turn() -> Iterator[None]:
    _busy.add(token := object())
    try:
        yield
    finally:
        _busy.discard(token)


def is_idle() -> bool:
    return not _busy
