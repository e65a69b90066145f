"""Synchronous work that holds no thread while it waits.

The work is a generator. It yields a future when it has nothing to do until that future is done. It may be resumed
earlier, and in another thread, so it must not yield inside a transaction.
"""

import logging
import threading
from collections.abc import Generator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from typing import Any, TypeVar

from django.db import connections
from django.utils import translation

from yaoyao.core.limits import limits
from yaoyao.process import heartbeat

logger = logging.getLogger(__name__)

T = TypeVar("T")
Suspendable = Generator[Future[Any], None, T]

# The pool starts a thread only when none is idle. All turns that have a slot may need a thread at the same time.
_pool = ThreadPoolExecutor(limits.max_running_turns + limits.max_spare_turns + 1, "yaoyao-turn")
_tasks: set["_Task"] = set()


def run_here(work: Suspendable[T]) -> T:
    """Runs the work to completion in this thread."""
    while True:
        try:
            future = next(work)
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
        wait([future], heartbeat.SECONDS)


def start(work: Suspendable[None]) -> None:
    """Runs the work in this thread until it first waits, and in pooled threads after that."""
    task = _Task(work)
    _tasks.add(task)
    task.run()


def wake_all() -> None:
    """Resume all waiting work now, so that it can notice a stop or a deadline."""
    for task in list(_tasks):
        task.wake()


class _Task:
    def __init__(self, work: Suspendable[None]) -> None:
        self.work, self.context = work, copy_context()
        self.language = translation.get_language()
        self.lock = threading.Lock()
        self.has_thread = self.is_due = True

    def wake(self, _future: object = None) -> None:
        with self.lock:
            self.is_due = True
            needs_thread, self.has_thread = not self.has_thread, True
        if needs_thread:
            _pool.submit(self.run)

    def run(self) -> None:
        try:
            while self._is_to_go_on():
                self.context.run(self._resume).add_done_callback(self.wake)
        except BaseException as error:
            _tasks.discard(self)
            if not isinstance(error, StopIteration):
                logger.exception("The work broke off")
        finally:
            connections.close_all()

    def _resume(self) -> Future[Any]:
        # Django ties the active language to the thread as well as the context, so it is carried over by hand.
        translation.activate(self.language)
        future = next(self.work)
        self.language = translation.get_language()
        return future

    def _is_to_go_on(self) -> bool:
        with self.lock:
            self.has_thread, self.is_due = self.is_due, False
            return self.has_thread
