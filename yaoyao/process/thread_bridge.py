"""Lets a coroutine hand work to the thread that waits for it, which holds the lease and the database connection."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from yaoyao.process import heartbeat
from yaoyao.process.event_loop import BackgroundTask

T = TypeVar("T")


class ThreadBridge:
    """Runs work in the order in which it was submitted. If any work raises, the coroutine is cancelled."""

    def __init__(self) -> None:
        self._queue: SimpleQueue[Callable[[], object]] = SimpleQueue()

    def submit(self, work: Callable[..., object], *arguments: Any) -> None:
        self._queue.put(partial(work, *arguments))

    async def call(self, work: Callable[..., T], *arguments: Any) -> T:
        answer: Future[T] = Future()
        answer.set_running_or_notify_cancel()
        self.submit(lambda: answer.set_result(work(*arguments)))
        return await asyncio.wrap_future(answer)

    def run(self, coroutine: Coroutine[Any, Any, T], tick: Callable[[], None]) -> T:
        """Runs the coroutine and returns its result.

        `tick` is called between pieces of work, about as often as the heartbeat.
        """
        background, ticked_at = BackgroundTask(coroutine), time.monotonic()
        try:
            while not (background.ended.is_set() and self._queue.empty()):
                with suppress(Empty):
                    self._queue.get(timeout=heartbeat.SECONDS)()
                if time.monotonic() - ticked_at >= heartbeat.SECONDS:
                    tick()
                    ticked_at = time.monotonic()
            return background.task.result()
        finally:
            background.stop()
