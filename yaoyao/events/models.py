from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from yaoyao.core import unit_of_work


class EventManager(models.Manager["Event"]):
    def get_queryset(self) -> models.QuerySet["Event"]:
        # Otherwise a deletion could miss the events that its own transaction has just recorded.
        unit_of_work.flush()
        return super().get_queryset()


class Event(models.Model):
    """One change in a workspace. The events that name an actor form the audit trail."""

    workspace = models.ForeignKey(
        "accounts.Workspace", models.CASCADE, related_name="events", db_index=False, verbose_name=_("workspace")
    )
    seq = models.PositiveBigIntegerField(_("number"))
    type = models.CharField(_("type"), max_length=60)
    data = models.JSONField(encoder=DjangoJSONEncoder)
    audience = models.CharField(_("audience"), max_length=40)
    actor_kind = models.CharField(_("kind of actor"), max_length=10)
    actor_id = models.CharField(_("actor ID"), max_length=40, blank=True)
    actor_name = models.CharField(_("actor"), max_length=150, blank=True)
    turn_id = models.UUIDField(_("turn ID"), null=True, blank=True)
    created_at = models.DateTimeField(_("created"), default=timezone.now)

    objects = EventManager()

    class Meta:
        verbose_name = _("event")
        verbose_name_plural = _("events")
        constraints = [models.UniqueConstraint(fields=["workspace", "seq"], name="one_event_per_number")]

    def __str__(self) -> str:
        return f"{self.seq} {self.type}"


class AuditEntry(Event):
    class Meta:
        verbose_name = _("audit entry")
        verbose_name_plural = _("audit trail")
        proxy = True


class Receipt(models.Model):
    """The result of a request that must take effect only once."""

    workspace = models.ForeignKey("accounts.Workspace", models.CASCADE, related_name="+", db_index=False)
    caller = models.CharField(max_length=60)
    key = models.CharField(max_length=200)
    turn_id = models.UUIDField(null=True, blank=True)
    """The turn is recorded so that a tool's result can be deleted with its topic."""
    fingerprint = models.CharField(max_length=64)
    result = models.JSONField(encoder=DjangoJSONEncoder)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "caller", "key"], name="one_receipt_per_key")]

    def __str__(self) -> str:
        return self.key
