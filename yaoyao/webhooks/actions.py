import base64
import secrets
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit
from uuid import UUID

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from yaoyao.accounts.access import lock
from yaoyao.accounts.actions.colleagues import expect_owner
from yaoyao.core.actors import Actor
from yaoyao.core.crypto import seal
from yaoyao.core.db import find, represent
from yaoyao.core.errors import Invalid
from yaoyao.core.limits import limits
from yaoyao.events import log
from yaoyao.events.audit import SENTENCES
from yaoyao.jobs import jobs
from yaoyao.notifications import outbound
from yaoyao.webhooks.models import Delivery, Webhook
from yaoyao.webhooks.serializers import WebhookSerializer

SEND_JOB = "webhook"
USUAL_EVENTS = ("verdict", "routine_run")
_BY_THE_SERVER = (
    "budget.alert",
    "routine_run.ended",
    "goal.usage",
    "message.created",
    "message.updated",
    "verdict.created",
    "verdict.updated",
)
_KNOWN = {name for type in (*SENTENCES, *_BY_THE_SERVER) for name in (type, type.partition(".")[0])}


def add_webhook(actor: Actor, *, url: str, events: Sequence[str] = USUAL_EVENTS) -> tuple[Webhook, str]:
    """Returns the webhook and its signing secret. It is sent the events from now on."""
    expect_owner(actor, _("Only the owner of this workspace can add a webhook."))
    outbound.expect_allowed(url, "url")
    secret = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
    with transaction.atomic():
        lock(actor)
        limits.enforce("max_webhooks", Webhook.objects.visible_to(actor).count() + 1, _("Too many webhooks"))
        webhook = Webhook.objects.create(
            workspace_id=actor.workspace_id,
            host=urlsplit(url).netloc[:300],
            sealed_url=seal(url),
            sealed_secret=seal(secret),
            events=_checked(events),
            queued_through=log.last_seq(actor.workspace_id),
        )
        _announce(actor, webhook, None)
    return webhook, secret


@transaction.atomic
def edit_webhook(
    actor: Actor, webhook_id: UUID, *, events: Sequence[str] | None = None, is_active: bool | None = None
) -> Webhook:
    """The events from while it was off are not sent."""
    lock(actor)
    webhook = find(Webhook.objects.visible_to(actor), webhook_id)
    before = represent(WebhookSerializer, webhook)
    if events is not None:
        webhook.change(events=_checked(events))
    if is_active and not webhook.is_active:
        fresh = {"failures": 0, "resting_until": timezone.now(), "queued_through": log.last_seq(actor.workspace_id)}
        webhook.change(is_active=True, **fresh)
        jobs.mark_due(SEND_JOB, webhook.id)
    elif is_active is False:
        webhook.change(is_active=False)
    _announce(actor, webhook, before)
    return webhook


@transaction.atomic
def turn_off(webhook: Webhook) -> None:
    """For a receiver that is gone."""
    lock(server := Actor.server(webhook.workspace_id))
    before = represent(WebhookSerializer, webhook)
    webhook.change(is_active=False)
    _announce(server, webhook, before)


@transaction.atomic
def send_again(actor: Actor, webhook_id: UUID, delivery_id: UUID) -> Delivery:
    lock(actor)
    webhook = find(Webhook.objects.visible_to(actor), webhook_id)
    delivery = find(webhook.deliveries.all(), delivery_id)
    delivery.change(status=Delivery.Status.PENDING, attempts=0, due_at=timezone.now())
    webhook.change(resting_until=timezone.now())
    jobs.mark_due(SEND_JOB, webhook.id)
    return delivery


@transaction.atomic
def remove_webhook(actor: Actor, webhook_id: UUID) -> None:
    lock(actor)
    webhook = find(Webhook.objects.visible_to(actor), webhook_id)
    log.record(actor, "webhook.removed", {"id": webhook.id, "host": webhook.host}, _audience_of(webhook))
    webhook.delete()


def _checked(events: Sequence[str]) -> list[str]:
    if not events:
        raise Invalid(_("Choose at least one kind of event."), field="events")
    if unknown := set(events) - _KNOWN:
        raise Invalid(_("There is no event “{name}”.").format(name=min(unknown)[:60]), field="events")
    return sorted(set(events))


def _announce(actor: Actor, webhook: Webhook, before: dict[str, Any] | None) -> None:
    data = log.with_changes(before, represent(WebhookSerializer, webhook))
    log.record(actor, "webhook.saved", data, _audience_of(webhook))


def _audience_of(webhook: Webhook) -> str:
    return log.audience_of(webhook.workspace.owner_id)
