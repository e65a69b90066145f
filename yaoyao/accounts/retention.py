"""How far back a workspace's event log is whole, and its receipts are kept."""

from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from yaoyao.accounts import access
from yaoyao.accounts.models import Workspace
from yaoyao.core.actors import Actor
from yaoyao.core.batches import delete_in_batches
from yaoyao.core.db import reread
from yaoyao.core.limits import limits
from yaoyao.events import log
from yaoyao.events.models import Event, Receipt

BATCH = 500


def cursor_in(workspace_id: UUID, after: int | None) -> int:
    """With none given, the oldest that works. One beyond the log's end is from before a restore."""
    oldest = reread(Workspace, workspace_id).pruned_through
    if after is not None and not oldest <= after <= log.last_seq(workspace_id):
        raise log.Resync
    return oldest if after is None else after


def prune_events() -> None:
    """The server's own old events go. Those that name an actor are the audit trail, and stay."""
    cutoff = timezone.now() - timedelta(days=limits.event_days)
    for workspace_id, seq in Workspace.objects.of_people().values_list("id", "pruned_through"):
        # The last event stays, since the next takes its number from it.
        old = Event.objects.filter(workspace=workspace_id, seq__lt=log.last_seq(workspace_id), created_at__lt=cutoff)
        while through := old.filter(seq__gt=seq, seq__lte=seq + BATCH).aggregate(last=Max("seq"))["last"]:
            with transaction.atomic():
                access.lock(Actor.server(workspace_id))
                old.filter(seq__gt=seq, seq__lte=through, actor_kind="system").delete()
                Workspace.objects.filter(id=workspace_id).update(pruned_through=through)
            seq = through


def prune_receipts() -> None:
    """A turn may be parked for any time, and a task's id stands for its deployment for good, so theirs stay."""
    old = Receipt.objects.filter(created_at__lt=timezone.now() - timedelta(days=limits.event_days), turn_id=None)
    delete_in_batches(old.exclude(key__startswith="task:"))
