"""A run's hidden workspace is scaffolding: the Manager has its own copy of the events and the files."""

from datetime import timedelta

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from runtimes.bundled.models import Job
from runtimes.protocol.events import FINAL
from teams.deletion.topics import purge
from teams.models import Topic
from yaoyao.core.batches import delete_in_batches
from yaoyao.core.limits import limits


def forget_deployment(manager_deployment_id: str) -> None:
    _discard(Job.objects.filter(manager_deployment_id=manager_deployment_id))


def prune_jobs() -> None:
    cutoff = timezone.now() - timedelta(days=limits.event_days)
    _discard(Job.objects.filter(sent=F("emitted")).exclude(outbox__created_at__gte=cutoff))


def _discard(jobs: QuerySet[Job]) -> None:
    for job in jobs.filter(runtime_status__in=FINAL).select_related("workspace"):
        for topic in Topic.objects.filter(team__workspace=job.workspace_id).select_related("team"):
            # The job must outlast its goal, since it is what finds this workspace again after a crash.
            Job.objects.filter(id=job.id).update(goal=None)
            purge(topic)
        delete_in_batches(job.workspace.events.all())
        with transaction.atomic():
            job.workspace.delete()
