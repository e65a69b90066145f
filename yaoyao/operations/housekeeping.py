"""Removing what is no longer needed."""

from datetime import timedelta

from django.contrib.sessions.models import Session
from django.utils import timezone

from artifacts.sandbox import packages
from artifacts.storage import remove_orphans
from runtimes.bundled import retention
from runtimes.manager.actions import intake
from teams.chat.actions.blobs import named_blobs
from teams.chat.actions.uploads import prune_drafts
from teams.deletion.topics import finish_deletions
from teams.models import ToolOutput
from yaoyao.accounts.retention import prune_events, prune_receipts
from yaoyao.core.db import identity
from yaoyao.core.limits import limits
from yaoyao.jobs import jobs
from yaoyao.jobs.models import Job
from yaoyao.notifications.delivery import prune_notifications
from yaoyao.process.batches import delete_in_batches
from yaoyao.webhooks.delivery import prune_deliveries


@jobs.handler("tidy")
def tidy(job: Job | None = None) -> None:
    intake.prune()
    retention.prune_runs()
    prune_events()
    prune_receipts()
    prune_drafts()
    prune_notifications()
    prune_deliveries()
    delete_in_batches(Session.objects.filter(expire_date__lt=timezone.now()))
    expiry = timezone.now() - timedelta(days=limits.event_days)
    delete_in_batches(ToolOutput.objects.filter(created_at__lt=expiry))
    packages.remove_unused(since=expiry)
    finish_deletions()
    remove_orphans(named_blobs(), identity())
