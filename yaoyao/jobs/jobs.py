"""Marking a job as due, and running it under a lease, on one worker at a time."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from yaoyao.core.limits import limits
from yaoyao.core.outages import ignore_outage, is_outage
from yaoyao.jobs.broker import send_task
from yaoyao.jobs.models import Job
from yaoyao.process import heartbeat

logger = logging.getLogger(__name__)

SWEEP_SECONDS = 5
MIN_PAUSE_SECONDS, MAX_PAUSE_SECONDS = 0.1, 0.6
PAUSE_PER_SECOND_WORKED = 6
"""Work that keeps arriving is done in batches, with pauses that leave most of the time to the code that produces it."""

Work = Callable[[Job], datetime | None]
"""A job's function, which returns when the job is next due, or None."""


class TryAgain(Exception):
    """The work failed and has reported why. The attempt counts, and the next sweep retries the job."""


class LeaseLost(BaseException):
    """The worker no longer holds the job's lease. Like a cancellation, this bypasses the work's own error handling."""


@dataclass(frozen=True)
class Handler:
    work: Work
    give_up: Callable[[Job], None] | None


_handlers: dict[str, Handler] = {}


def handler(kind: str, *, give_up: Callable[[Job], None] | None = None) -> Callable[[Work], Work]:
    """Registers a job handler, whose module must be in CELERY_IMPORTS.

    `give_up` is called instead of the handler once the job has used all its attempts.
    """

    def register(work: Work) -> Work:
        _handlers[kind] = Handler(work, give_up)
        return work

    return register


@transaction.atomic(savepoint=False)
def mark_due(kind: str, key: object = "") -> None:
    """Marks a job as due. Call it in the transaction that creates the work, so that both commit or neither does."""
    now = timezone.now()
    # The row lock stops a worker from consuming an earlier mark and looking for work before this work is committed.
    job, is_new = Job.objects.select_for_update().get_or_create(
        kind=kind, key=str(key), defaults={"due_at": now, "is_marked": True}
    )
    if not (is_new or job.is_marked):
        Job.objects.filter(id=job.id).update(is_marked=True, due_at=now)
    # A worker that holds the lease sends the next task itself, after its pause.
    if is_new or not (job.is_marked or job.lease_until):
        send_task("jobs.run", kind, job.key)


def is_marked(kind: str, key: object) -> bool:
    return Job.objects.filter(kind=kind, key=str(key), is_marked=True).exists()


def run(kind: str, key: str) -> None:
    """Runs the job if it is due and no other worker is running it."""
    lease, began_at = _Lease(kind, key), time.monotonic()
    if not (job := lease.take()):
        return
    try:
        with heartbeat.listening(lease.renew):
            due_at = _work_on(job)
    except LeaseLost:
        return
    except TryAgain:
        lease.held().update(lease_until=None)
        return
    except Exception as error:
        # The row stays due, and the sweep sends it again when the lease has lapsed.
        if is_outage(error):
            with ignore_outage("Taking an attempt back"):
                lease.held().update(attempts=F("attempts") - 1)
        raise
    with transaction.atomic():
        unmarked = lease.held().filter(is_marked=False)
        if not (unmarked.update(lease_until=None, attempts=0, due_at=due_at) if due_at else unmarked.delete()[0]):
            lease.held().update(lease_until=None, attempts=0)
            pause = min((time.monotonic() - began_at) * PAUSE_PER_SECOND_WORKED, MAX_PAUSE_SECONDS)
            send_task("jobs.run", kind, key, countdown=max(pause, MIN_PAUSE_SECONDS))
        elif due_at and (wait := (due_at - timezone.now()).total_seconds()) < SWEEP_SECONDS:
            send_task("jobs.run", kind, key, countdown=max(wait, MIN_PAUSE_SECONDS))


def sweep(*, sole_worker_restarted: bool) -> None:
    """Sends a task for each job that is due, in case the original task was lost."""
    if sole_worker_restarted:
        Job.objects.update(lease_until=None)
    for kind, key in _due().values_list("kind", "key"):
        send_task("jobs.run", kind, key)


def after(seconds: float) -> datetime:
    return timezone.now() + timedelta(seconds=seconds)


def backoff(failures: int) -> datetime:
    return after(min(2 ** (failures - 1), 60))


def _work_on(job: Job) -> datetime | None:
    found = _handlers[job.kind]
    if job.attempts <= limits.max_job_attempts:
        return found.work(job)
    logger.error("The job %s was given up after %d attempts", job, limits.max_job_attempts)
    if found.give_up:
        found.give_up(job)
    return None


def _due() -> QuerySet[Job]:
    now = timezone.now()
    return Job.objects.filter(due_at__lte=now).exclude(lease_until__gt=now)


class _Lease:
    def __init__(self, kind: str, key: str) -> None:
        self.which, self.until, self.renewed_at = (
            {"kind": kind, "key": key},
            after(limits.lease_seconds),
            time.monotonic(),
        )

    def take(self) -> Job | None:
        with transaction.atomic():
            is_ours = (
                _due().filter(**self.which).update(is_marked=False, lease_until=self.until, attempts=F("attempts") + 1)
            )
            return self.held().get() if is_ours else None

    def held(self) -> QuerySet[Job]:
        """Selects the job if this lease is still held.

        The lease's expiry time is also a fencing token, against a worker that wakes up after another has taken over.
        """
        return Job.objects.filter(**self.which, lease_until=self.until)

    def renew(self) -> None:
        if time.monotonic() - self.renewed_at >= limits.lease_seconds / 6:
            if not self.held().update(lease_until=(later := after(limits.lease_seconds))):
                raise LeaseLost
            self.renewed_at, self.until = time.monotonic(), later
