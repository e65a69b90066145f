"""Slow work calls `beat` often. Whoever holds a lease for that work renews it there, or raises to call the work off."""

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
    """For a short piece of work that must be done though its time is up."""
    token = _listeners.set(())
    try:
        yield
    finally:
        _listeners.reset(token)


@contextmanager
def file_locked(path: Path) -> Iterator[None]:
    """Beats while it waits for the lock."""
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
    from yaoyao.process.event_loop import spawn  # It loads Celery, which a child process can do without.

    future = spawn(coroutine)
    try:
        while not wait([future], SECONDS).done:
            beat()
        return future.result()
    finally:
        future.cancel()
