"""The embedded worker: real Celery, in threads of the web server's process."""

import logging
import threading
import time

from django.db import close_old_connections

from runtimes.turns import runner, sweep
from teams.models import Turn
from yaoyao.celery import app
from yaoyao.core.background import send_task
from yaoyao.core.errands import SWEEP_SECONDS
from yaoyao.core.limits import limits

logger = logging.getLogger(__name__)

CONTROL_THREADS = 8
SHUTDOWN_SECONDS = 3
TIDY_SECONDS = 3600


def start() -> None:
    """Call only with the data folder locked: it takes back every lease at once."""
    sweep.sweep(sole_worker_restarted=True)
    app.loader.import_default_modules()
    # A turn keeps a thread only while it has a slot, so the other threads are always free for control tasks.
    worker = app.WorkController(
        pool_cls="threads",
        concurrency=limits.max_running_turns + CONTROL_THREADS,
        queues=["turns", "control"],
        prefetch_multiplier=0,
        without_heartbeat=True,
        without_mingle=True,
        without_gossip=True,
    )
    threading.Thread(target=worker.start, name="yaoyao-worker", daemon=True).start()
    threading.Thread(target=_sweep_regularly, name="yaoyao-sweep", daemon=True).start()


def stop() -> None:
    """Have running turns go back into the queue. Joining Celery's worker can hang, so it is left to die."""
    runner.shutting_down.set()
    deadline = time.monotonic() + SHUTDOWN_SECONDS
    while Turn.objects.in_slots().exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    # It complains loudly of each task that it cannot start while Python exits. The next sweep resends them.
    logging.getLogger("celery").setLevel(logging.CRITICAL + 1)


def _sweep_regularly() -> None:
    tidy_at = time.monotonic() + SWEEP_SECONDS * 12
    while not runner.shutting_down.wait(SWEEP_SECONDS):
        try:
            sweep.sweep()
            if time.monotonic() >= tidy_at:
                tidy_at = time.monotonic() + TIDY_SECONDS
                send_task("bundled.tidy")
                send_task("turns.tidy")
        except Exception:
            logger.exception("The sweep failed, and will run again")
            close_old_connections()
