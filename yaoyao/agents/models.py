from typing import Any, Self
from uuid import UUID

from django.core.validators import MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from yaoyao.accounts.models import NOT_HIDDEN, Workspace
from yaoyao.agents import providers
from yaoyao.agents.tools import Permission, Search, default_permission
from yaoyao.core import sealing
from yaoyao.core.actors import Actor
from yaoyao.core.db import Record

DEFAULT_PROFILE = "default"
NO_PROFILE = UUID(int=0)
_ABOVE_ZERO = [MinValueValidator(1)]


def _price(label: Any) -> models.DecimalField:
    return models.DecimalField(
        label, max_digits=10, decimal_places=4, null=True, blank=True, validators=[MinValueValidator(0)]
    )


class ProfileQuerySet(models.QuerySet["Profile"]):
    def granted_to(self, workspace_id: UUID) -> Self:
        holds = models.Q(workspace=workspace_id) | models.Q(workspace__sponsored=workspace_id)
        grants = Profile.workspaces.through.objects.filter(holds)
        return self.filter(models.Q(for_everyone=True) | models.Q(id__in=grants.values("profile_id")))

    def default(self) -> "Profile | None":
        return self.filter(name=DEFAULT_PROFILE).first() or self.order_by("created_at").first()


class ProfileManager(models.Manager["Profile"]):
    def get_queryset(self) -> models.QuerySet["Profile"]:
        return super().get_queryset().exclude(id=NO_PROFILE)


_Profiles = ProfileManager.from_queryset(ProfileQuerySet)


class Profile(Record):
    """How an agent runs. Admins make profiles and grant them to workspaces."""

    class Kind(models.TextChoices):
        MODEL = "model", _("Model")

    KINDS_THAT_CARRY_TOOLS = (Kind.MODEL,)

    name = models.CharField(_("name"), max_length=60, unique=True)
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.MODEL)
    provider = models.CharField(_("provider"), max_length=20, choices=providers.choices, default=providers.COMPATIBLE)
    model = models.CharField(_("model"), max_length=200)
    base_url = models.CharField(_("base URL"), max_length=500, blank=True)
    sealed_api_key = models.TextField(blank=True, editable=False)
    calls_tools = models.BooleanField(default=True, editable=False)
    """False if its last test showed that it does not."""

    max_running_turns = models.PositiveSmallIntegerField(
        _("turns at once"), null=True, blank=True, validators=_ABOVE_ZERO
    )
    first_token_seconds = models.PositiveIntegerField(
        _("seconds to wait for the first token"), null=True, blank=True, validators=_ABOVE_ZERO
    )
    chunk_seconds = models.PositiveIntegerField(
        _("seconds to wait between chunks"), null=True, blank=True, validators=_ABOVE_ZERO
    )
    turn_seconds = models.PositiveIntegerField(
        _("seconds that a turn may run"), null=True, blank=True, validators=_ABOVE_ZERO
    )

    takes_images = models.BooleanField(_("the model takes images"), default=False)
    input_price = _price(_("US dollars per million input tokens"))
    output_price = _price(_("US dollars per million output tokens"))

    tools = models.JSONField(default=dict, blank=True)
    """Permissions by tool, where they differ from the default."""
    search = models.CharField(_("search service"), max_length=10, choices=Search, blank=True)
    search_url = models.CharField(_("search URL"), max_length=500, blank=True)
    sealed_search_key = models.TextField(blank=True, editable=False)
    private_hosts = models.JSONField(_("private hosts that may be read"), default=list, blank=True)
    sandbox_environment = models.JSONField(_("folders mounted in the sandbox"), default=list, blank=True)

    for_everyone = models.BooleanField(
        _("granted to every workspace"),
        default=True,
        help_text=_("Before you untick this, choose below who keeps it. Everyone else loses it, and their work stops."),
    )
    workspaces = models.ManyToManyField(
        Workspace, related_name="+", blank=True, limit_choices_to=NOT_HIDDEN, verbose_name=_("workspaces")
    )

    objects = _Profiles()

    def __str__(self) -> str:
        return self.name

    @classmethod
    def none(cls) -> "Profile":
        """For an agent that must exist where there is no model. It is listed nowhere, and granted to no one."""
        return cls._base_manager.get_or_create(id=NO_PROFILE, defaults={"name": "(no model)", "for_everyone": False})[0]

    @property
    def api_key(self) -> str:
        return sealing.unseal(self.sealed_api_key)

    @api_key.setter
    def api_key(self, key: str) -> None:
        self.sealed_api_key = sealing.seal(key)

    @property
    def has_api_key(self) -> bool:
        return bool(self.sealed_api_key)

    @property
    def search_key(self) -> str:
        return sealing.unseal(self.sealed_search_key)

    @search_key.setter
    def search_key(self, key: str) -> None:
        self.sealed_search_key = sealing.seal(key)

    @property
    def has_search_key(self) -> bool:
        return bool(self.sealed_search_key)

    def permission(self, tool: str) -> Permission:
        if tool == "web_search" and not self.search:
            return Permission.DENY
        return Permission(self.tools.get(tool) or default_permission(tool))

    def offers(self, tool: str) -> bool:
        return self.permission(tool) != Permission.DENY

    def is_granted_to(self, workspace_id: UUID) -> bool:
        return self.for_everyone or Profile.objects.granted_to(workspace_id).filter(id=self.id).exists()

    @property
    def url(self) -> str:
        return self.base_url or providers.PROVIDERS[self.provider].base_url


class AgentQuerySet(models.QuerySet["Agent"]):
    def visible_to(self, actor: Actor) -> Self:
        return self.filter(workspace_id=actor.workspace_id)


class Agent(Record):
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="agents")
    name = models.CharField(_("name"), max_length=60)
    instructions = models.TextField(_("instructions"), blank=True)
    profile = models.ForeignKey(Profile, models.PROTECT, related_name="agents", verbose_name=_("model"))
    can_manage_team = models.BooleanField(_("may form teams and lead goals"), default=False)
    archived = models.BooleanField(_("archived"), default=False)
    created_by = models.ForeignKey("self", models.SET_NULL, null=True, blank=True, related_name="creations")
    config_version = models.PositiveIntegerField(default=1, editable=False)
    """Goes up when it loses its permission, changes profile or is archived, which voids its turns."""

    objects = AgentQuerySet.as_manager()

    class Meta:
        ordering = ["created_at"]

    def __str__(self) -> str:
        return self.name
