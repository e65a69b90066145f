"""Letting coroutines have work done by the thread that waits for them, which has the lease and the database."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from yaoyao.core import pulse
from yaoyao.core.background import Job

T = TypeVar("T")


class Desk:
    """Work is done in the order in which it was left. If any of it raises, the coroutine is called off."""

    def __init__(self) -> None:
        self._tray: SimpleQueue[Callable[[], object]] = SimpleQueue()

    def leave(self, work: Callable[..., object], *arguments: Any) -> None:
        self._tray.put(partial(work, *arguments))

    async def ask(self, work: Callable[..., T], *arguments: Any) -> T:
        answer: Future[T] = Future()
        answer.set_running_or_notify_cancel()
        self.leave(lambda: answer.set_result(work(*arguments)))
        return await asyncio.wrap_future(answer)

    def serve(self, coroutine: Coroutine[Any, Any, T], tick: Callable[[], None]) -> T:
        """Its result. `tick` is called between pieces of work, about as often as the pulse beats."""
        job, ticked_at = Job(coroutine), time.monotonic()
        try:
            while not (job.ended.is_set() and self._tray.empty()):
                with suppress(Empty):
                    self._tray.get(timeout=pulse.SECONDS)()
                if time.monotonic() - ticked_at >= pulse.SECONDS:
                    tick()
                    ticked_at = time.monotonic()
            return job.task.result()
        finally:
            job.stop()
