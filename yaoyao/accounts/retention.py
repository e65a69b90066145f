"""Prunes old events and receipts, and tracks how far back a workspace's event log is complete."""

from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from yaoyao.accounts import access
from yaoyao.accounts.models import Workspace
from yaoyao.core.actors import Actor
from yaoyao.core.db import reread
from yaoyao.core.limits import limits
from yaoyao.events import log
from yaoyao.events.models import Event, Receipt
from yaoyao.process.batches import delete_in_batches

BATCH = 500


def cursor_in(workspace_id: UUID, after: int | None) -> int:
    """Validates an event cursor, which defaults to the oldest valid one.

    A cursor beyond the end of the log dates from before a restore.
    """
    oldest = reread(Workspace, workspace_id).pruned_through
    if after is not None and not oldest <= after <= log.last_seq(workspace_id):
        raise log.Resync
    return oldest if after is None else after


def prune_events() -> None:
    """Deletes old system events. Events that name an actor form the audit trail, and are kept."""
    cutoff = timezone.now() - timedelta(days=limits.event_days)
    for workspace_id, seq in Workspace.objects.of_people().values_list("id", "pruned_through"):
        # The last event is kept, because the next event's number follows from it.
        old = Event.objects.filter(workspace=workspace_id, seq__lt=log.last_seq(workspace_id), created_at__lt=cutoff)
        while through := old.filter(seq__gt=seq, seq__lte=seq + BATCH).aggregate(last=Max("seq"))["last"]:
            with transaction.atomic():
                access.lock(Actor.server(workspace_id))
                old.filter(seq__gt=seq, seq__lte=through, actor_kind="system").delete()
                Workspace.objects.filter(id=workspace_id).update(pruned_through=through)
            seq = through


def prune_receipts() -> None:
    """Deletes old receipts, except those of turns and tasks.

    A turn may be parked for any length of time, and a task's id identifies its deployment permanently.
    """
    old = Receipt.objects.filter(created_at__lt=timezone.now() - timedelta(days=limits.event_days), turn_id=None)
    delete_in_batches(old.exclude(key__startswith="task:"))
