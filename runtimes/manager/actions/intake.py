"""Storing a runtime's events. They take effect later, in `applying`."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.utils import timezone
from django.utils.translation import gettext as _

from runtimes.manager.models import Callback, Deployment
from runtimes.protocol.events import Event
from yaoyao.core.limits import limits
from yaoyao.jobs import jobs
from yaoyao.process.batches import delete_in_batches


def receive(deployment_id: UUID, event: Event, body: dict[str, Any]) -> None:
    """Store one event. This changes nothing that anyone sees, so it takes no lock."""
    # Commit the event first, so that a job already marked due will see it. After a crash here, the runtime resends it.
    store(deployment_id, [(event, body)])
    if not jobs.is_marked(Deployment.JOB, deployment_id):
        jobs.mark_due(Deployment.JOB, deployment_id)


def store(deployment_id: UUID, events: Sequence[tuple[Event, dict[str, Any]]]) -> None:
    """Store events, each with its original body. If two have the same sequence number, the first is kept."""
    for event, _body in events:
        limits.enforce("max_run_events", event.sequence, _("Too many events in one run"))
        event.content()
    rows = (
        Callback(
            deployment_id=deployment_id,
            runtime_deployment_id=one.runtime_deployment_id,
            sequence=one.sequence,
            body=body,
        )
        for one, body in events
    )
    Callback.objects.bulk_create(rows, ignore_conflicts=True)


def prune() -> None:
    """Delete the callbacks of runs that ended long ago. The changes that they caused remain in the event log."""
    cutoff = timezone.now() - timedelta(days=limits.event_days)
    delete_in_batches(Callback.objects.filter(received_at__lt=cutoff, deployment__goal__execution_ended_at__lt=cutoff))
