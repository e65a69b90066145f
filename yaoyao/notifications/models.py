from django.db import models
from django.utils.translation import gettext_lazy as _

from yaoyao.accounts.models import User
from yaoyao.core.db import Record


class Notification(Record):
    """Something that one person should hear of. It keeps no text of its own, so deleting the message leaves no copy."""

    class Kind(models.TextChoices):
        APPROVAL = "approval", _("Approvals")
        QUESTION = "question", _("Questions")
        MENTION = "mention", _("Mentions")
        RESULT = "result", _("Results")
        BUDGET = "budget", _("Budgets")
        ROUTINE = "routine", _("Paused routines")

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    kind = models.CharField(max_length=10, choices=Kind)
    message = models.ForeignKey("teams.Message", models.CASCADE, related_name="+")

    def __str__(self) -> str:
        return self.kind


class Channel(Record):
    """One place where a person is told: a browser, their mailbox, or a chat app."""

    class Kind(models.TextChoices):
        PUSH = "push", _("Browser")
        EMAIL = "email", _("E-mail")
        APP = "app", _("Chat app")

    user = models.ForeignKey(User, models.CASCADE, related_name="channels", verbose_name=_("user"))
    kind = models.CharField(_("kind"), max_length=10, choices=Kind)
    name = models.CharField(_("name"), max_length=100)
    sealed_address = models.TextField(blank=True, editable=False)
    """An Apprise URL, or a push subscription as JSON. E-mail goes to the user's confirmed address."""
    digest = models.CharField(max_length=64, editable=False)
    """The hash of the address, by which a browser that subscribes again is recognised."""
    language = models.CharField(max_length=10, default="en", editable=False)
    """The language in which it was added. It applies if the user has chosen none."""
    subscribed = models.JSONField(default=list)
    """The kinds of notification that go here."""
    unsent = models.ManyToManyField(Notification, related_name="+", editable=False)
    failures = models.PositiveSmallIntegerField(default=0, editable=False)
    retry_at = models.DateTimeField(null=True, editable=False)
    last_error = models.TextField(_("last error"), blank=True, editable=False)
    last_sent_at = models.DateTimeField(_("last sent"), null=True, editable=False)

    class Meta:
        verbose_name = _("notification channel")
        verbose_name_plural = _("notification channels")
        constraints = [models.UniqueConstraint(fields=["user", "digest"], name="one_channel_per_address")]

    def __str__(self) -> str:
        return self.name


class PushKey(models.Model):
    """The key with which this server signs Web Push requests (VAPID). There is one row, made on first use."""

    sealed_key = models.TextField()

    def __str__(self) -> str:
        return "VAPID"
