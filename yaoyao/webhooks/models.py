from typing import Self

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from yaoyao.accounts.models import Workspace
from yaoyao.core.actors import Actor
from yaoyao.core.db import Record

SUBJECTS = {
    "verdict": _("Verdicts"),
    "goal": _("Goals"),
    "approval": _("Approvals and questions"),
    "message": _("Messages"),
    "artifact": _("Files"),
    "routine_run": _("Runs of routines"),
    "budget": _("Budgets"),
}
"""The subjects that the page offers. REST takes any subject or type of event."""


class WebhookQuerySet(models.QuerySet["Webhook"]):
    def visible_to(self, actor: Actor) -> Self:
        here = self.filter(workspace=actor.workspace_id)
        return here if actor.kind == "admin" else here.filter(workspace__owner=actor.user_id)


class Webhook(Record):
    """A URL that is sent the workspace's events. It follows the event log, so a change itself does no work for it."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", verbose_name=_("workspace"))
    host = models.CharField(_("host"), max_length=300)
    sealed_url = models.TextField(editable=False)
    sealed_secret = models.TextField(editable=False)
    events = models.JSONField(_("events"), default=list)
    """Types such as `goal.created`, or subjects such as `goal`."""
    is_active = models.BooleanField(_("active"), default=True)
    queued_through = models.PositiveBigIntegerField(editable=False)
    """The last event that has a delivery, or needs none."""
    failures = models.PositiveIntegerField(default=0, editable=False)
    """Attempts that have failed in a row."""
    resting_until = models.DateTimeField(default=timezone.now, editable=False)
    """After a failure nothing is sent for a while, so that a dead receiver is not tried once for each event."""

    objects = WebhookQuerySet.as_manager()

    class Meta:
        verbose_name = _("webhook")
        verbose_name_plural = _("webhooks")

    def __str__(self) -> str:
        return self.host

    def wants(self, type: str) -> bool:
        return type in self.events or type.partition(".")[0] in self.events


class Delivery(Record):
    """One event for one webhook. The event is read when it is sent, so what was deleted meanwhile is not sent."""

    class Status(models.TextChoices):
        PENDING = "pending", _("Waiting")
        DELIVERED = "delivered", _("Received")
        FAILED = "failed", _("Failed")

    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="deliveries", verbose_name=_("webhook"))
    seq = models.PositiveBigIntegerField(_("number"))
    type = models.CharField(_("type"), max_length=60)
    status = models.CharField(_("status"), max_length=10, choices=Status, default=Status.PENDING)
    attempts = models.PositiveSmallIntegerField(_("attempts"), default=0)
    due_at = models.DateTimeField(default=timezone.now)
    last_error = models.TextField(_("last error"), blank=True)

    class Meta:
        verbose_name = _("webhook delivery")
        verbose_name_plural = _("webhook deliveries")
        constraints = [models.UniqueConstraint(fields=["webhook", "seq"], name="one_delivery_per_event")]
        indexes = [
            models.Index(fields=["webhook", "due_at"], condition=models.Q(status="pending"), name="due_deliveries")
        ]

    def __str__(self) -> str:
        return f"{self.seq} {self.type}"
