"""The leases of this process's running turns. One thread renews them all, and a stop is pushed to its turn."""

import asyncio
import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cache, partial
from uuid import UUID

from channels.layers import get_channel_layer
from django.conf import settings
from django.db import connections, transaction
from django.utils import timezone

from teams.models import Turn
from yaoyao.core.limits import limits
from yaoyao.core.outages import ignore_outage
from yaoyao.process import suspending
from yaoyao.process.event_loop import spawn

logger = logging.getLogger(__name__)

TICK_SECONDS = 0.25
RENEWALS_PER_LEASE = 6
WORKERS_GROUP = "workers"

_leases: set["Lease"] = set()


class Lease:
    def __init__(self, turn: Turn) -> None:
        self.turn_id, self.grant = turn.id, turn.grant
        self.seconds_allowed = turn.profile.turn_seconds or limits.turn_seconds
        self.renewed_at = self.alive_at = time.monotonic()
        self.clock_start = self.renewed_at - turn.seconds_run
        # A new turn first saves its prompt, and that write detects a stop that came before the turn could get a push.
        self.may_be_lost = turn.fence > 1
        """The turn's worker should ask the database whether it still holds the turn."""

    @property
    def seconds_run(self) -> float:
        return time.monotonic() - self.clock_start

    @property
    def is_out_of_time(self) -> bool:
        return self.seconds_run > self.seconds_allowed

    @property
    def has_lapsed(self) -> bool:
        return time.monotonic() - self.renewed_at >= limits.lease_seconds


@contextmanager
def renewing(lease: Lease) -> Iterator[None]:
    _start_renewer()
    _leases.add(lease)
    try:
        yield
    finally:
        _leases.discard(lease)


def count() -> int:
    return len(_leases)


def renew(leases: list[Lease]) -> None:
    """Extend the leases that are still held, in one transaction."""
    by_grant, now, began_at = {lease.grant: lease for lease in leases}, timezone.now(), time.monotonic()
    for lease in leases:
        lease.may_be_lost |= lease.has_lapsed
    with ignore_outage("Renewing the leases"):
        with transaction.atomic():
            running = Turn.objects.filter(id__in=[one.turn_id for one in leases], state=Turn.State.RUNNING)
            held = running.filter(grant__in=by_grant, lease_until__gt=now).only("grant")
            # Waiting for a row could deadlock with a change that stops several turns. A skipped row is renewed next
            # time.
            turns = list(held.select_for_update(skip_locked=True, no_key=True))
            for turn in turns:
                turn.lease_until = now + timedelta(seconds=limits.lease_seconds)
                turn.seconds_run = by_grant[turn.grant].seconds_run
            Turn.objects.bulk_update(turns, ["lease_until", "seconds_run"])
        for turn in turns:
            by_grant.pop(turn.grant).renewed_at = began_at
        for lease in by_grant.values():
            lease.may_be_lost = True


def push_stop(turn_id: UUID) -> None:
    """Tell the turn's worker after the commit. If the push is lost, it learns at the next renewal or write."""
    transaction.on_commit(partial(_push_stop, str(turn_id)))


async def listen_for_stops() -> None:
    """Receive pushed stops, in a worker that runs as a separate process."""
    layer = get_channel_layer()
    while True:
        try:
            await layer.group_add(WORKERS_GROUP, channel := await layer.new_channel())
            while True:
                _note_stop((await layer.receive(channel))["turn"])
        except Exception as error:
            logger.warning("Listening for stops has to wait", exc_info=error)
        await asyncio.sleep(1)


def _push_stop(turn_id: str) -> None:
    _note_stop(turn_id)
    if settings.SCALED_OUT:
        spawn(get_channel_layer().group_send(WORKERS_GROUP, {"type": "turn.stop", "turn": turn_id}))


def _note_stop(turn_id: str) -> None:
    for lease in list(_leases):
        if str(lease.turn_id) == turn_id:
            lease.may_be_lost = True
            suspending.wake_all()


@cache
def _start_renewer() -> None:
    threading.Thread(target=_renew_regularly, name="yaoyao-leases", daemon=True).start()


def _renew_regularly() -> None:
    tried_at = 0.0
    while True:
        time.sleep(TICK_SECONDS)
        now, interval = time.monotonic(), limits.lease_seconds / RENEWALS_PER_LEASE
        # A turn whose code hangs sends no more heartbeats, and so loses its lease to another worker.
        alive = [lease for lease in list(_leases) if now - lease.alive_at < limits.lease_seconds]
        if now - tried_at >= interval and any(now - lease.renewed_at >= interval for lease in alive):
            tried_at = now
            try:
                renew(alive)
            except Exception:
                logger.exception("The leases could not be renewed")
            finally:
                connections.close_all()
            suspending.wake_all()
        elif len(alive) < len(_leases) or any(lease.is_out_of_time for lease in alive):
            suspending.wake_all()
