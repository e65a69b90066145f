"""Storing a runtime's events. They take effect later, in `applying`."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.utils import timezone
from django.utils.translation import gettext as _

from runtimes.manager.models import Callback, Deployment
from runtimes.protocol.events import Event
from yaoyao.core.batches import delete_in_batches
from yaoyao.core.limits import limits
from yaoyao.jobs import jobs


def receive(deployment_id: UUID, event: Event, body: dict[str, Any]) -> None:
    """It changes nothing that anyone sees, so it takes no lock."""
    # Committed first, so a mark that is still waiting covers it. After a crash here, the runtime sends it again.
    store(deployment_id, [(event, body)])
    if not jobs.is_marked(Deployment.JOB, deployment_id):
        jobs.mark_due(Deployment.JOB, deployment_id)


def store(deployment_id: UUID, events: Sequence[tuple[Event, dict[str, Any]]]) -> None:
    """Each with its body as it came. Of two with the same number, the first stands."""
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
    """What they changed is in the event log. Once their run is long over, they serve no diagnosis."""
    cutoff = timezone.now() - timedelta(days=limits.event_days)
    delete_in_batches(Callback.objects.filter(received_at__lt=cutoff, deployment__goal__execution_ended_at__lt=cutoff))
