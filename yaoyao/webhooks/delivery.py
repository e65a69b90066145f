"""The job that sends a webhook its events, signed as Standard Webhooks specifies."""

import json
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID, uuid4

from django.core.serializers.json import DjangoJSONEncoder
from django.db import transaction
from django.db.models import Exists, Min, OuterRef, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _
from standardwebhooks import Webhook as Signer

from yaoyao.accounts.access import lock
from yaoyao.core.actors import Actor
from yaoyao.core.crypto import unseal
from yaoyao.core.errors import Refusal
from yaoyao.core.limits import limits
from yaoyao.events import log
from yaoyao.events.models import Event
from yaoyao.jobs import jobs
from yaoyao.jobs.models import Job
from yaoyao.notifications import outbound
from yaoyao.process.batches import delete_in_batches
from yaoyao.webhooks import actions
from yaoyao.webhooks.models import Delivery, Webhook

QUEUED_AT_ONCE = 1000
SENT_AT_ONCE = 50
BATCH_TIME = timedelta(seconds=2)
"""A slow receiver then makes way for others, and the job sees whether its webhook was turned off."""


def sweep() -> None:
    news = Event.objects.filter(workspace=OuterRef("workspace"), seq__gt=OuterRef("queued_through"))
    for webhook_id in _active().filter(Exists(news)).values_list("id", flat=True):
        jobs.mark_due(actions.SEND_JOB, webhook_id)


@jobs.handler(actions.SEND_JOB)
@outbound.sender
def send_due(job: Job) -> datetime | None:
    if (webhook := _queue_new_events(job.key)) is None:
        return None
    pending = webhook.deliveries.filter(status=Delivery.Status.PENDING)
    if webhook.resting_until <= (now := timezone.now()):
        for delivery in pending.filter(due_at__lte=now).order_by("seq")[:SENT_AT_ONCE]:
            if not _attempt(webhook, delivery) or timezone.now() - now > BATCH_TIME:
                break
    due_at = pending.aggregate(first=Min("due_at"))["first"]
    return due_at and max(due_at, webhook.resting_until)


def send_test(webhook: Webhook) -> None:
    _post(webhook, uuid4(), {"type": "webhook.test", "timestamp": timezone.now(), "data": {"id": webhook.id}})


def prune_deliveries() -> None:
    delete_in_batches(Delivery.objects.filter(created_at__lt=timezone.now() - timedelta(days=limits.event_days)))


def _active() -> QuerySet[Webhook]:
    return Webhook.objects.filter(is_active=True, workspace__owner__is_active=True)


def _public_events(webhook: Webhook) -> QuerySet[Event]:
    """Only what every member may see, and so nothing of a direct chat."""
    return Event.objects.filter(workspace=webhook.workspace_id, audience=log.WORKSPACE)


@transaction.atomic
def _queue_new_events(webhook_id: str) -> Webhook | None:
    if found := _active().filter(id=webhook_id).first():
        lock(Actor.server(found.workspace_id))
    if (webhook := _active().filter(id=webhook_id).first()) is None:
        return None
    through = min(log.last_seq(webhook.workspace_id), webhook.queued_through + QUEUED_AT_ONCE)
    new = _public_events(webhook).filter(seq__gt=webhook.queued_through, seq__lte=through).order_by("seq")
    Delivery.objects.bulk_create(
        Delivery(webhook=webhook, seq=seq, type=type)
        for seq, type in new.values_list("seq", "type")
        if webhook.wants(type)
    )
    webhook.change(queued_through=through)
    return webhook


def _attempt(webhook: Webhook, delivery: Delivery) -> bool:
    """Returns whether the receiver is worth sending the next one to."""
    if (event := _public_events(webhook).filter(seq=delivery.seq).first()) is None:
        delivery.change(status=Delivery.Status.FAILED, last_error=_("The event was deleted before it could be sent."))
        return True
    attempts = delivery.attempts + 1
    try:
        _post(
            webhook,
            delivery.id,
            {"type": event.type, "timestamp": event.created_at, "seq": event.seq, "data": event.data},
        )
    except Refusal as refusal:
        is_gone = isinstance(refusal, outbound.Gone)
        is_given_up = is_gone or attempts >= limits.max_send_attempts
        status = Delivery.Status.FAILED if is_given_up else Delivery.Status.PENDING
        delivery.change(
            status=status, attempts=attempts, last_error=refusal.message, due_at=outbound.next_try(attempts)
        )
        webhook.change(failures=webhook.failures + 1, resting_until=jobs.backoff(min(webhook.failures + 1, 10)))
        later = webhook.deliveries.filter(status=Delivery.Status.DELIVERED, seq__gt=delivery.seq)
        if is_gone or (is_given_up and not later.exists()):
            actions.turn_off(webhook)
        return False
    delivery.change(status=Delivery.Status.DELIVERED, attempts=attempts, last_error="")
    if webhook.failures:
        webhook.change(failures=0)
    return True


def _post(webhook: Webhook, message_id: UUID, payload: dict[str, Any]) -> None:
    body = json.dumps({**payload, "workspace": webhook.workspace_id}, cls=DjangoJSONEncoder, ensure_ascii=False)
    name, now = f"msg_{message_id.hex}", timezone.now()
    headers = {
        "Content-Type": "application/json",
        "webhook-id": name,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Signer(unseal(webhook.sealed_secret)).sign(name, now, body),
    }
    outbound.post(unseal(webhook.sealed_url), body.encode(), headers, is_gone=lambda status: status == 410)
