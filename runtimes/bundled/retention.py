"""A run's hidden workspace is scaffolding: the Manager has its own copy of the events and the files."""

from datetime import timedelta

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from runtimes.bundled.models import Job
from runtimes.protocol.events import FINAL
from yaoyao.core.limits import limits


def forget_deployment(manager_deployment_id: str) -> None:
    _discard(Job.objects.filter(manager_deployment_id=manager_deployment_id))


def prune_jobs() -> None:
    cutoff = timezone.now() - timedelta(days=limits.event_days)
    _discard(Job.objects.filter(sent=F("emitted")).exclude(outbox__created_at__gte=cutoff))


def _discard(jobs: QuerySet[Job]) -> None:
    for job in jobs.filter(runtime_status__in=FINAL).select_related("workspace"):
        with transaction.atomic():
            job.workspace.delete()
