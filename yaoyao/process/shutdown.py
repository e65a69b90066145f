"""Tracks this process's running turns for a graceful shutdown."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

closing = threading.Event()
"""Once this is set, no turn starts, and running turns go back into the queue after their current step."""
closed = threading.Event()
"""Once this is set, running turns go back into the queue immediately."""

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
