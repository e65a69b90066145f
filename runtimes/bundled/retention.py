"""Deleting a run's hidden workspace. The Manager has its own copy of the events and the files."""

from datetime import timedelta

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from runtimes.bundled.models import HostedRun
from runtimes.protocol.events import FINAL
from teams.deletion.topics import purge
from teams.models import Topic
from yaoyao.core.limits import limits
from yaoyao.jobs import jobs
from yaoyao.jobs.models import Job
from yaoyao.process.batches import delete_in_batches


@jobs.handler("forget_deployment")
def forget_deployment(job: Job) -> None:
    _discard(HostedRun.objects.filter(manager_deployment_id=job.key))


def prune_runs() -> None:
    cutoff = timezone.now() - timedelta(days=limits.event_days)
    _discard(HostedRun.objects.filter(sent=F("emitted")).exclude(outbox__created_at__gte=cutoff))


def _discard(runs: QuerySet[HostedRun]) -> None:
    for run in runs.filter(runtime_status__in=FINAL).select_related("workspace"):
        for topic in Topic.objects.filter(team__workspace=run.workspace_id).select_related("team"):
            # The run must outlast its goal, since the run is how this workspace is found again after a crash.
            HostedRun.objects.filter(id=run.id).update(goal=None)
            purge(topic)
        delete_in_batches(run.workspace.events.all())
        with transaction.atomic():
            run.workspace.delete()
