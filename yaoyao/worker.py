"""The worker: Celery in threads, and the sweep that makes up for lost tasks and dead workers."""

import itertools
import logging
import threading
import time

from django.conf import settings
from django.db import connections

from artifacts.search import indexing as file_index
from teams.overview import indexing as message_index
from teams.routines import firing as routines
from teams.turns import leases
from teams.turns.actions import scheduler
from teams.turns.actions.expired_leases import expire_leases
from yaoyao.celery import app
from yaoyao.core.limits import limits
from yaoyao.jobs import jobs, workers
from yaoyao.jobs.jobs import SWEEP_SECONDS
from yaoyao.notifications.outbound import MAX_SENDERS
from yaoyao.process import shutdown, suspending
from yaoyao.process.event_loop import spawn
from yaoyao.webhooks import delivery as webhooks

logger = logging.getLogger(__name__)

CONTROL_THREADS = 8
HANDOVER_SECONDS = 3
TIDY_SECONDS = 3600


class Worker:
    def __init__(self) -> None:
        app.loader.import_default_modules()
        # A turn keeps a thread only while it has a slot, so the other threads are always free for control tasks.
        self.celery = app.WorkController(
            pool_cls="threads",
            concurrency=limits.max_running_turns + limits.max_spare_turns + CONTROL_THREADS + MAX_SENDERS,
            queues=["turns", "control"],
            prefetch_multiplier=0,
            without_heartbeat=True,
            without_mingle=True,
            without_gossip=True,
        )
        self.thread = threading.Thread(target=self.celery.start, name="yaoyao-worker", daemon=True)

    def start(self) -> None:
        """Starts the worker.

        An embedded worker needs the data folder's lock, because it reclaims every lease at once.
        """
        _sweep(sole_worker_restarted=not settings.SCALED_OUT)
        if settings.SCALED_OUT:
            spawn(leases.listen_for_stops())
        self.thread.start()
        threading.Thread(target=_sweep_regularly, name="yaoyao-sweep", daemon=True).start()

    def stop(self, hurry: threading.Event) -> None:
        """Returns the running turns to the queue.

        Joining Celery's worker can hang, so it is left to end with the process.
        """
        shutdown.closing.set()
        if settings.SCALED_OUT:
            consumer = self.celery.consumer  # type: ignore[attr-defined]
            consumer.call_soon(consumer.cancel_task_queue, "turns")
        _wait_for_turns(limits.shutdown_seconds, hurry)
        shutdown.closed.set()
        suspending.wake_all()
        _wait_for_turns(HANDOVER_SECONDS, threading.Event())
        # Celery logs an error for each task that it cannot start while Python exits. The next sweep resends them.
        logging.getLogger("celery").setLevel(logging.CRITICAL + 1)


def _wait_for_turns(seconds: float, hurry: threading.Event) -> None:
    deadline = time.monotonic() + seconds
    while not shutdown.is_idle() and time.monotonic() < deadline and not hurry.wait(0.02):
        pass


def _sweep_regularly() -> None:
    for count in itertools.count():
        if shutdown.closing.wait(SWEEP_SECONDS):
            return
        _sweep(may_tidy=count % (TIDY_SECONDS // SWEEP_SECONDS) == 0)


def _sweep(*, sole_worker_restarted: bool = False, may_tidy: bool = False) -> None:
    try:
        sweep(sole_worker_restarted=sole_worker_restarted)
        workers.note_sweep()
        if may_tidy:
            jobs.mark_due("tidy")
    except Exception:
        logger.exception("The sweep failed, and will run again")
    finally:
        connections.close_all()


def sweep(*, sole_worker_restarted: bool = False) -> None:
    expire_leases(everything=sole_worker_restarted)
    scheduler.wake_workers()
    if file_index.awaiting_index().exists():
        jobs.mark_due("index")
    if message_index.awaiting_index().exists():
        jobs.mark_due("index_messages")
    routines.sweep()
    webhooks.sweep()
    jobs.sweep(sole_worker_restarted=sole_worker_restarted)
