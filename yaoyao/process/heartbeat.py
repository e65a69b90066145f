"""Slow work calls `beat` often.

On each beat, the holder of the work's lease can renew it, or raise to cancel the work.
"""

from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import wait
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

SECONDS = 0.05

Listener = Callable[[], None]

_listeners: ContextVar[tuple[Listener, ...]] = ContextVar("heartbeat", default=())


def beat() -> None:
    for listener in _listeners.get():
        listener()


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listeners.set((*_listeners.get(), listener))
    try:
        yield
    finally:
        _listeners.reset(token)


@contextmanager
def paused() -> Iterator[None]:
    """Suspends the heartbeat's listeners, for short work that must finish even after a deadline has passed."""
    token = _listeners.set(())
    try:
        yield
    finally:
        _listeners.reset(token)


@contextmanager
def file_locked(path: Path) -> Iterator[None]:
    """Holds a file lock, and calls `beat` while it waits for the lock."""
    from filelock import FileLock, Timeout  # It loads asyncio, which a child process can do without.

    lock = FileLock(path)
    while not lock.is_locked:
        beat()
        with suppress(Timeout):
            lock.acquire(timeout=SECONDS)
    try:
        yield
    finally:
        lock.release()


def wait_for(coroutine: Coroutine[Any, Any, T]) -> T:
    from yaoyao.process.event_loop import spawn  # It loads asyncio, which a child process can do without.

    future = spawn(coroutine)
    try:
        while not wait([future], SECONDS).done:
            beat()
        return future.result()
    finally:
        future.cancel()
