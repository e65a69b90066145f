"""The one event loop on which this process does its network and pipe I/O."""

import asyncio
import threading
from collections.abc import Awaitable, Coroutine
from concurrent.futures import Future
from typing import Any, Generic, TypeVar

T = TypeVar("T")

_loop = asyncio.new_event_loop()
_thread = threading.Thread(target=_loop.run_forever, name="yaoyao-io", daemon=True)
_starting = threading.Lock()


def spawn(coroutine: Coroutine[Any, Any, T]) -> Future[T]:
    """Run network I/O on the process's one long-lived loop, where clients keep their connections."""
    with _starting:
        if not _thread.is_alive():
            _thread.start()
    return asyncio.run_coroutine_threadsafe(coroutine, _loop)


class BackgroundTask(Generic[T]):
    """Runs a coroutine like `spawn`, but `stop` waits until the coroutine has finished its cleanup."""

    def __init__(self, coroutine: Coroutine[Any, Any, T]) -> None:
        self.ended = threading.Event()

        async def begin() -> asyncio.Task[T]:
            task = asyncio.create_task(coroutine)
            task.add_done_callback(self._end)
            return task

        self.task = spawn(begin()).result()

    def stop(self) -> None:
        _loop.call_soon_threadsafe(self.task.cancel)
        self.ended.wait()

    def _end(self, task: asyncio.Task[T]) -> None:
        if not task.cancelled():
            # Retrieving the exception stops asyncio from logging it. Whoever stopped the task reports their own
            # failure.
            task.exception()
        self.ended.set()


async def shielded(work: Awaitable[object]) -> None:
    """Shields cleanup work from cancellation. A cancellation takes effect once the work has finished."""
    task = asyncio.ensure_future(work)
    try:
        await asyncio.shield(task)
    except asyncio.CancelledError:
        await task
        raise
