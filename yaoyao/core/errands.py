"""Rows with background work of their own, which one worker at a time attends to."""

import time
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import ClassVar, Self
from uuid import UUID

from django.db import models, transaction
from django.utils import timezone

from yaoyao.core.db import Record, reread
from yaoyao.core.limits import limits
from yaoyao.process import heartbeat
from yaoyao.process.event_loop import send_task

SWEEP_SECONDS = 5
MIN_PAUSE_SECONDS, MAX_PAUSE_SECONDS = 0.1, 0.6
PAUSE_PER_SECOND_WORKED = 6
"""Nudges that keep coming are served in batches, with pauses that leave most of the time to whoever sends them."""


class LeaseLost(BaseException):
    """Like a cancellation, it passes through whatever handles the work's own failures."""


class Errand(Record):
    TASK: ClassVar[str]
    """The Celery task that calls `attend`."""

    due_at = models.DateTimeField(null=True, blank=True, db_index=True, editable=False)
    is_nudged = models.BooleanField(default=False, editable=False)
    lease_until = models.DateTimeField(null=True, blank=True, editable=False)

    class Meta:
        abstract = True

    @classmethod
    def nudge(cls, **which: object) -> None:
        """There is work. Call it in the transaction that makes the work, so that a crash cannot part the two."""
        # The row's lock keeps a worker from taking an earlier nudge, and looking, before this work is committed.
        rows = cls._default_manager.select_for_update(no_key=True, of=["self"]).filter(**which)
        for pk, is_nudged, lease_until in rows.values_list("pk", "is_nudged", "lease_until"):
            if not is_nudged:
                cls._default_manager.filter(pk=pk).update(is_nudged=True, due_at=timezone.now())
                # A worker that is at it sends the next task itself, after its pause.
                if lease_until is None:
                    send_task(cls.TASK, str(pk))

    @classmethod
    def attend(cls, pk: UUID, work: Callable[[Self], datetime | None]) -> None:
        """Run `work` if it is due and no one else is running it. It returns when it is next due."""
        until = after(limits.lease_seconds)
        with transaction.atomic():
            if not cls._due().filter(pk=pk).update(is_nudged=False, lease_until=until):
                return
        renewed_at = began_at = time.monotonic()

        def held() -> models.QuerySet[Self]:
            """The lease's end is also its fence, against a worker that wakes up after another has taken over."""
            return cls._default_manager.filter(pk=pk, lease_until=until)

        def renew() -> None:
            nonlocal renewed_at, until
            if time.monotonic() - renewed_at >= limits.lease_seconds / 6:
                if not held().update(lease_until=(later := after(limits.lease_seconds))):
                    raise LeaseLost
                renewed_at, until = time.monotonic(), later

        # If this raises, the row stays due, and the sweep sends it again when the lease has lapsed.
        try:
            with heartbeat.listening(renew):
                due_at = work(reread(cls, pk))
        except LeaseLost:
            return
        with transaction.atomic():
            if not held().filter(is_nudged=False).update(lease_until=None, due_at=due_at):
                held().update(lease_until=None)
                pause = min((time.monotonic() - began_at) * PAUSE_PER_SECOND_WORKED, MAX_PAUSE_SECONDS)
                send_task(cls.TASK, str(pk), countdown=max(pause, MIN_PAUSE_SECONDS))
            elif due_at and (wait := (due_at - timezone.now()).total_seconds()) < SWEEP_SECONDS:
                send_task(cls.TASK, str(pk), countdown=max(wait, MIN_PAUSE_SECONDS))

    @classmethod
    def sweep(cls, *, sole_worker_restarted: bool) -> None:
        if sole_worker_restarted:
            cls._default_manager.filter(due_at__isnull=False).update(lease_until=None)
        for pk in cls._due().values_list("pk", flat=True):
            send_task(cls.TASK, str(pk))

    @classmethod
    def _due(cls) -> models.QuerySet[Self]:
        now = timezone.now()
        return cls._default_manager.filter(due_at__lte=now).exclude(lease_until__gt=now)


def after(seconds: float) -> datetime:
    return timezone.now() + timedelta(seconds=seconds)


def backoff(failures: int) -> datetime:
    return after(min(2 ** (failures - 1), 60))
