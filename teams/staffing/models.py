from typing import Self, TypeVar

from django.db import models
from django.utils.translation import gettext_lazy as _

from teams.models import Team, Topic
from yaoyao.accounts.models import Workspace
from yaoyao.agents.models import Agent
from yaoyao.core.actors import Actor
from yaoyao.core.db import Record

M = TypeVar("M", bound=models.Model)


class Group(models.TextChoices):
    """What a keyword counts towards."""

    SERVICES = "service_count", _("Services")
    EXTERNAL_APIS = "external_apis", _("External APIs")
    DATABASE = "database_complexity", _("Database")
    DEPLOYMENT = "deployment_complexity", _("Deployment")
    TESTING = "testing_requirements", _("Testing")
    UI = "ui_complexity", _("Interface")
    AUTH = "auth_complexity", _("Sign-in and access")
    REGULATION = "regulation", _("Regulation")
    AVAILABILITY = "availability", _("Availability")


class InWorkspaceQuerySet(models.QuerySet[M]):
    def visible_to(self, actor: Actor) -> Self:
        return self.filter(workspace=actor.workspace_id)


class Pattern(Record):
    """How an organisation builds things. The technologies that it names add roles to every software team."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", verbose_name=_("workspace"))
    name = models.CharField(_("name"), max_length=100)
    pattern = models.TextField(_("pattern"), max_length=2000)
    description = models.TextField(_("description"), max_length=2000, blank=True)
    category = models.CharField(_("category"), max_length=60, blank=True)

    objects = InWorkspaceQuerySet.as_manager()

    FIELDS = ("name", "pattern", "description", "category")

    class Meta:
        verbose_name = _("pattern")
        verbose_name_plural = _("patterns")
        ordering = ["created_at"]

    def __str__(self) -> str:
        return self.name


class Keyword(Record):
    """An admin's addition to the vocabulary, for the whole server."""

    group = models.CharField(_("counts towards"), max_length=30, choices=Group)
    name = models.CharField(
        _("keyword"), max_length=60, help_text=_("Give a built-in keyword's name to add spellings to it.")
    )
    spellings = models.TextField(
        _("other spellings"), max_length=2000, blank=True, help_text=_("With commas between them, or one a line.")
    )

    class Meta:
        verbose_name = _("keyword")
        verbose_name_plural = _("keywords")
        ordering = ["created_at"]
        constraints = [models.UniqueConstraint(fields=["group", "name"], name="one_keyword_per_name")]

    def __str__(self) -> str:
        return self.name


class Classification(Record):
    """What the rules made of a requirements text, and the team that came of it."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", verbose_name=_("workspace"))
    team = models.OneToOneField(
        Team, models.CASCADE, null=True, blank=True, related_name="classification", verbose_name=_("team")
    )
    """Null while it is only an agent's suggestion."""
    suggested_by = models.ForeignKey(
        Agent, models.CASCADE, null=True, blank=True, related_name="+", verbose_name=_("suggested by")
    )
    suggested_in = models.ForeignKey(Topic, models.SET_NULL, null=True, blank=True, related_name="+")
    text_sha256 = models.CharField("SHA-256", max_length=64)
    kind = models.CharField(_("kind"), max_length=10)
    classification = models.JSONField(_("classification"))
    composition = models.JSONField(_("composition"))

    objects = InWorkspaceQuerySet.as_manager()

    class Meta:
        verbose_name = _("classification")
        verbose_name_plural = _("classifications")

    def __str__(self) -> str:
        return str(self.classification["tier"])
