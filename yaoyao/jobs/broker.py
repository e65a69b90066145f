"""Waking a worker through Celery. The database says what is to be done."""

from functools import partial

from django.db import transaction

from yaoyao.celery import app
from yaoyao.core.outages import ignore_outage


def send_task(name: str, *args: str, countdown: float | None = None) -> None:
    """Send a Celery task after commit. Tasks are only hints: the sweep resends any that get lost."""
    transaction.on_commit(partial(_send, name, args, countdown))


def _send(name: str, args: tuple[str, ...], countdown: float | None) -> None:
    # The change is committed by now, so its caller must not be told that it failed.
    with ignore_outage(f"The task {name}"):
        # A busy worker's task never ends, and would otherwise keep a reference to every task that it has sent.
        app.send_task(name, args, countdown=countdown, ignore_result=True, add_to_parent=False)
