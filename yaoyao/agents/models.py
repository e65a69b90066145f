import hashlib
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, Self
from uuid import UUID

from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from yaoyao.accounts.models import NOT_HIDDEN, Workspace
from yaoyao.agents import providers
from yaoyao.agents.tools import GOVERNED_AS, Permission, Search, default_permission
from yaoyao.core import crypto
from yaoyao.core.actors import Actor
from yaoyao.core.db import Record
from yaoyao.core.prepared import prepared

DEFAULT_PROFILE = "default"
MAX_PARALLEL_TOPICS = 64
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
        itself_or_its_sponsor = Workspace.objects.filter(models.Q(id=workspace_id) | models.Q(sponsored=workspace_id))
        shared = models.Q(for_everyone=True) & ~models.Exists(itself_or_its_sponsor.filter(gets_shared_profiles=False))
        return self.filter(shared | models.Q(id__in=grants.values("profile_id")))

    def of_models(self) -> Self:
        return self.filter(kind=Profile.Kind.MODEL)

    def local(self) -> Self:
        return self.filter(kind__in=Profile.KINDS_THAT_CARRY_TOOLS)

    def default(self) -> "Profile | None":
        """Returns the default profile, which is never a remote agent. A model is preferred to a program."""
        local = self.local().order_by("created_at")
        return local.filter(name=DEFAULT_PROFILE).first() or local.of_models().first() or local.first()


class ProfileManager(models.Manager["Profile"]):
    def get_queryset(self) -> models.QuerySet["Profile"]:
        return super().get_queryset().exclude(id=NO_PROFILE)


_Profiles = ProfileManager.from_queryset(ProfileQuerySet)


class Profile(Record):
    """How an agent runs. Admins make profiles and grant them to workspaces."""

    class Kind(models.TextChoices):
        MODEL = "model", _("Model")
        ACP = "acp", _("Program (ACP)")
        A2A = "a2a", _("Remote agent (A2A)")

    class Preset(models.TextChoices):
        HERMES = "hermes", "Hermes Agent"
        NONE = "", _("Another ACP agent")

    class Confinement(models.TextChoices):
        CONFINED = "confined", _("Confined")
        ONLINE = "confined_with_network", _("Confined, with network")
        TRUSTED = "trusted", _("Trusted, not confined")

    class Effort(models.TextChoices):
        USUAL = "", _("The model's default")
        NONE = "none", _("No reasoning")
        LOW = "low", _("Low")
        MEDIUM = "medium", _("Medium")
        HIGH = "high", _("High")

    KINDS_THAT_CARRY_TOOLS = (Kind.MODEL, Kind.ACP)

    name = models.CharField(_("name"), max_length=60, unique=True)
    kind = models.CharField(_("kind"), max_length=10, choices=Kind, default=Kind.MODEL)
    provider = models.CharField(_("provider"), max_length=20, choices=providers.choices, default=providers.COMPATIBLE)
    model = models.CharField(_("model"), max_length=200, blank=True)
    base_url = models.CharField(_("base URL"), max_length=500, blank=True)
    sealed_api_key = models.TextField(blank=True, editable=False)
    calls_tools = models.BooleanField(default=True, editable=False)
    """False if the last connection test showed that the model does not call tools."""
    last_test = models.JSONField(default=list, blank=True, editable=False)
    """What that test found, as the fields of `exchange.Finding`."""

    preset = models.CharField(_("program"), max_length=10, choices=Preset, blank=True)
    command = models.CharField(_("command"), max_length=2000, blank=True)
    sealed_environment = models.JSONField(default=dict, blank=True, editable=False)
    model_profile = models.ForeignKey("self", models.PROTECT, null=True, blank=True, related_name="+")
    """The model that the server lends to the program, which never sees its key."""
    is_trusted = models.BooleanField(_("trusted"), default=False)
    reaches_network = models.BooleanField(_("may use the network"), default=False)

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

    context_window = models.PositiveIntegerField(
        _("context window in tokens"), null=True, blank=True, validators=[MinValueValidator(2000)]
    )
    learnt_window = models.PositiveIntegerField(null=True, blank=True, editable=False)
    """The context window that was learnt when the endpoint refused a request as too long."""
    max_output_tokens = models.PositiveIntegerField(
        _("most tokens in one reply"), null=True, blank=True, validators=_ABOVE_ZERO
    )
    reasoning_effort = models.CharField(_("reasoning effort"), max_length=10, choices=Effort, blank=True)
    takes_images = models.BooleanField(_("the model takes images"), default=False)
    input_price = _price(_("US dollars per million input tokens"))
    output_price = _price(_("US dollars per million output tokens"))
    cached_input_price = _price(_("US dollars per million cached input tokens"))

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

    class Meta:
        verbose_name = _("model")
        verbose_name_plural = _("models")

    def __str__(self) -> str:
        return self.name

    @classmethod
    def none(cls) -> "Profile":
        """Returns the placeholder profile for an agent that has no model. It is never listed or granted."""
        return cls._base_manager.get_or_create(id=NO_PROFILE, defaults={"name": "(no model)", "for_everyone": False})[0]

    @property
    def api_key(self) -> str:
        return crypto.unseal(self.sealed_api_key)

    @api_key.setter
    def api_key(self, key: str) -> None:
        self.sealed_api_key = crypto.seal(key)

    @property
    def has_api_key(self) -> bool:
        return bool(self.sealed_api_key)

    @property
    def search_key(self) -> str:
        return crypto.unseal(self.sealed_search_key)

    @search_key.setter
    def search_key(self, key: str) -> None:
        self.sealed_search_key = crypto.seal(key)

    @property
    def has_search_key(self) -> bool:
        return bool(self.sealed_search_key)

    @property
    def environment(self) -> dict[str, str]:
        return crypto.unseal_values(self.sealed_environment)

    @environment.setter
    def environment(self, variables: Mapping[str, str | None]) -> None:
        self.sealed_environment = crypto.seal_values(variables, self.sealed_environment)

    @property
    def environment_names(self) -> list[str]:
        return sorted(self.sealed_environment)

    @property
    def is_program(self) -> bool:
        return self.kind == self.Kind.ACP

    @property
    def is_remote(self) -> bool:
        return self.kind == self.Kind.A2A

    @property
    def confinement(self) -> Confinement | None:
        return _confinement_of(self) if self.is_program else None

    @property
    def summary(self) -> str:
        """Names the model or program that runs this profile's agents. Anyone who may use the profile can see this."""
        return self.model or (self.get_preset_display() if self.preset else self.get_kind_display())

    @property
    def has_own_web_access(self) -> bool:
        """Whether this profile's agents may reach the web by other means than our tools."""
        return self.is_remote or self.is_trusted or self.reaches_network or self.tool_servers.exists()

    def permission(self, tool: str) -> Permission:
        if self.is_remote and tool != "ask_user":
            return Permission.DENY
        if tool == "install_packages" and not self.offers("run_command"):
            return Permission.DENY
        if tool == "web_search" and not self.search:
            return Permission.DENY
        tool = GOVERNED_AS.get(tool, tool)
        return Permission(self.tools.get(tool) or default_permission(tool))

    def offers(self, tool: str) -> bool:
        return self.permission(tool) != Permission.DENY

    def cost_of(self, read: int, written: int, cache_reads: int = 0, cache_writes: int = 0) -> Decimal | None:
        """Returns the cost of these tokens, or None if no prices are set.

        `read` includes the cache reads and writes.
        """
        if self.input_price is None or self.output_price is None:
            return None
        cached_price = self.cached_input_price
        if cached_price is None:
            cached_price = self.input_price * providers.CACHE_READ_SHARE
        uncached = read - cache_reads - cache_writes + cache_writes * providers.CACHE_WRITE_SHARE
        return Decimal(uncached * self.input_price + cache_reads * cached_price + written * self.output_price) / 10**6

    def is_granted_to(self, workspace_id: UUID) -> bool:
        return bool(_if_granted(self.id, workspace_id))

    @property
    def url(self) -> str:
        return self.base_url or providers.PROVIDERS[self.provider].base_url

    @property
    def is_ollama(self) -> bool:
        return self.provider == "ollama" or ":11434" in self.base_url

    @property
    def is_generic_endpoint(self) -> bool:
        """Whether the endpoint is run by someone other than a known provider, and so may be configured in any way."""
        return self.is_local_server or providers.PROVIDERS[self.provider].is_generic

    @property
    def is_local_server(self) -> bool:
        return self.is_ollama or providers.PROVIDERS[self.provider].is_local


def _confinement_of(program: "Profile | ToolServer") -> Profile.Confinement:
    if program.is_trusted:
        return Profile.Confinement.TRUSTED
    return Profile.Confinement.ONLINE if program.reaches_network else Profile.Confinement.CONFINED


@prepared
def _if_granted(profile_id: UUID, workspace_id: UUID) -> models.QuerySet[Profile, UUID]:
    return Profile.objects.granted_to(workspace_id).filter(id=profile_id).values_list("id", flat=True)


class ToolServerQuerySet(models.QuerySet["ToolServer"]):
    def granted_to(self, workspace_id: UUID) -> Self:
        holds = models.Q(workspace=workspace_id) | models.Q(workspace__sponsored=workspace_id)
        grants = ToolServer.workspaces.through.objects.filter(holds)
        return self.filter(models.Q(for_everyone=True) | models.Q(id__in=grants.values("toolserver_id")))


class ToolServer(Record):
    """An MCP server, whose tools the agents on one profile may call."""

    MAX_ALIAS_LENGTH = 48
    """Providers allow 64 characters in a tool's name, and a program adds its own prefix before ours."""

    profile = models.ForeignKey(Profile, models.CASCADE, related_name="tool_servers", verbose_name=_("model"))
    name = models.CharField(
        _("name"),
        max_length=20,
        validators=[RegexValidator(r"^[a-z][a-z0-9-]*\Z", _("Use small letters, digits and hyphens, such as wiki."))],
    )
    command = models.CharField(_("command"), max_length=2000, blank=True)
    url = models.CharField(_("URL"), max_length=500, blank=True)
    sealed_secrets = models.JSONField(default=dict, blank=True, editable=False)
    """Environment variables for a command, and headers for a URL."""
    tools = models.JSONField(default=dict, blank=True, editable=False)
    """The tools' descriptions and schemas by name, as of the last test. A server cannot add tools unnoticed."""
    permissions = models.JSONField(_("permissions"), default=dict, blank=True)
    is_trusted = models.BooleanField(_("trusted"), default=False)
    reaches_network = models.BooleanField(_("may use the network"), default=False)
    for_everyone = models.BooleanField(_("granted to every workspace that has its model"), default=False)
    workspaces = models.ManyToManyField(
        Workspace, related_name="+", blank=True, limit_choices_to=NOT_HIDDEN, verbose_name=_("workspaces")
    )

    objects = ToolServerQuerySet.as_manager()

    class Meta:
        verbose_name = _("tool server")
        verbose_name_plural = _("tool servers")
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(
                fields=["profile", "name"],
                name="one_tool_server_per_name",
                violation_error_message=_("This model already has a tool server of that name."),
            )
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def confinement(self) -> Profile.Confinement | None:
        return _confinement_of(self) if self.command else None

    @property
    def secrets(self) -> dict[str, str]:
        return crypto.unseal_values(self.sealed_secrets)

    @secrets.setter
    def secrets(self, values: Mapping[str, str | None]) -> None:
        self.sealed_secrets = crypto.seal_values(values, self.sealed_secrets)

    @property
    def secret_names(self) -> list[str]:
        return sorted(self.sealed_secrets)

    def permission(self, tool: str) -> Permission:
        return Permission(self.permissions.get(tool, Permission.ASK)) if tool in self.tools else Permission.DENY

    @property
    def listing(self) -> list[dict[str, str]]:
        return [
            {"name": name, "called_as": self.alias(name), "permission": self.permission(name), **self.tools[name]}
            for name in sorted(self.tools)
        ]

    def alias(self, tool: str) -> str:
        """Returns the name under which agents call the tool."""
        whole = f"{self.name}__{tool}"
        plain = re.sub(r"[^A-Za-z0-9_-]", "_", whole)
        if plain == whole and len(whole) <= self.MAX_ALIAS_LENGTH:
            return whole
        return f"{plain[: self.MAX_ALIAS_LENGTH - 7]}_{hashlib.sha256(whole.encode()).hexdigest()[:6]}"


class AgentQuerySet(models.QuerySet["Agent"]):
    def visible_to(self, actor: Actor) -> Self:
        return self.filter(workspace_id=actor.workspace_id)


class Agent(Record):
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="agents", verbose_name=_("workspace"))
    name = models.CharField(_("name"), max_length=60)
    instructions = models.TextField(_("instructions"), blank=True)
    profile = models.ForeignKey(Profile, models.PROTECT, related_name="agents", verbose_name=_("model"))
    can_manage_team = models.BooleanField(_("may form teams and lead goals"), default=False)
    parallel_topics = models.PositiveSmallIntegerField(
        _("topics at once"), default=1, validators=[MinValueValidator(1), MaxValueValidator(MAX_PARALLEL_TOPICS)]
    )
    skills = models.JSONField(_("skills"), default=list, blank=True)
    """The names of the skills that it may use."""
    archived = models.BooleanField(_("archived"), default=False)
    created_by = models.ForeignKey("self", models.SET_NULL, null=True, blank=True, related_name="creations")
    config_version = models.PositiveIntegerField(default=1, editable=False)
    """Increases when the agent loses its permission, changes profile or is archived, which invalidates its turns."""

    objects = AgentQuerySet.as_manager()

    class Meta:
        verbose_name = _("agent")
        verbose_name_plural = _("agents")
        ordering = ["created_at"]

    def __str__(self) -> str:
        return self.name

    @property
    def topics_at_once(self) -> int:
        """How many topics the agent may work in at once. A program is limited to one, whatever the setting."""
        return 1 if self.profile.is_program else self.parallel_topics
