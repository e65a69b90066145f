from typing import Self

from django.contrib.auth.models import AbstractUser
from django.core.validators import MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from yaoyao.core.db import Record


class User(AbstractUser):
    pass


NOT_HIDDEN = {"owner__isnull": False}


class WorkspaceQuerySet(models.QuerySet["Workspace"]):
    def of_people(self) -> Self:
        return self.filter(**NOT_HIDDEN)


class Workspace(Record):
    """Owns agents, teams and files. Its row is the lock that every change takes."""

    name = models.CharField(max_length=150)
    owner = models.ForeignKey(User, models.PROTECT, null=True, related_name="owned_workspaces")
    """None for a hidden workspace, in which a bundled runtime does one run."""
    sponsor = models.ForeignKey("self", models.CASCADE, null=True, editable=False, related_name="sponsored")
    """The workspace that asked for that run, if it is on this server. Its grants and its budget apply."""
    people = models.ManyToManyField(User, related_name="workspaces")
    authorisation_version = models.PositiveIntegerField(default=1, editable=False)
    """Goes up when the workspace loses a right, which voids the work that began before."""
    monthly_tokens = models.PositiveBigIntegerField(_("tokens a month"), null=True, blank=True)
    monthly_cost_usd = models.DecimalField(
        _("US dollars a month"),
        max_digits=12,
        decimal_places=4,
        null=True,
        blank=True,
        validators=[MinValueValidator(0)],
    )

    objects = WorkspaceQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name


class Token(Record):
    """An API token. Only its hash is kept."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(_("name"), max_length=100)
    digest = models.CharField(max_length=64, unique=True, editable=False)

    def __str__(self) -> str:
        return self.name
