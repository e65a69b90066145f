from typing import Self
from uuid import UUID

from django.conf import settings
from django.contrib.auth.models import AbstractUser
from django.core.validators import MinValueValidator
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from yaoyao.core.actors import Actor
from yaoyao.core.db import Record


def _languages() -> list[tuple[str, str]]:
    return list(settings.LANGUAGES)


class User(AbstractUser):
    language = models.CharField(_("language"), max_length=10, choices=_languages, blank=True)
    time_zone = models.CharField(_("time zone"), max_length=64, blank=True)
    """The language and the time zone are empty if the browser's settings apply."""

    @property
    def workspaces_in_order(self) -> list["Workspace"]:
        return sorted(self.workspaces.all(), key=lambda one: (one.owner_id != self.pk, one.created_at))


NOT_HIDDEN = {"owner__isnull": False}


class WorkspaceQuerySet(models.QuerySet["Workspace"]):
    def of_people(self) -> Self:
        return self.filter(**NOT_HIDDEN)

    def note_new_knowledge(self, workspace_id: UUID) -> None:
        self.filter(id=workspace_id, has_knowledge=False).update(has_knowledge=True)

    def note_changed_knowledge(self, workspace_id: UUID) -> None:
        self.filter(id=workspace_id).update(knowledge_version=models.F("knowledge_version") + 1)


class Workspace(Record):
    """A workspace owns agents, teams and files. Every change to them locks the workspace's row."""

    name = models.CharField(_("name"), max_length=150)
    owner = models.ForeignKey(User, models.PROTECT, null=True, related_name="owned_workspaces", verbose_name=_("owner"))
    """None for a hidden workspace, in which a bundled runtime does one run."""
    sponsor = models.ForeignKey("self", models.CASCADE, null=True, editable=False, related_name="sponsored")
    """The workspace that asked for that run, if it is on this server. Its grants and its budget apply."""
    people = models.ManyToManyField(User, related_name="workspaces", verbose_name=_("people"))
    gets_shared_profiles = models.BooleanField(default=True, editable=False)
    """Whether the workspace gets the profiles granted to everyone.

    An invited account's workspace starts without them.
    """
    authorisation_version = models.PositiveIntegerField(default=1, editable=False)
    """Increases when the workspace loses a right, which invalidates the work that began before."""
    instructions = models.TextField(_("instructions"), blank=True)
    """How this workspace works. Every agent's prompt has them."""
    has_knowledge = models.BooleanField(default=False, editable=False)
    """It has had a memory or a library file. Until then, a turn makes no query for them."""
    knowledge_version = models.PositiveIntegerField(default=0, editable=False)
    """Increases when something that prompts may hold is deleted or corrected, so that saved prompts are renewed."""
    pruned_through = models.PositiveBigIntegerField(default=0, editable=False)
    """The event log is complete only after this sequence number."""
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

    class Meta:
        verbose_name = _("workspace")
        verbose_name_plural = _("workspaces")

    def __str__(self) -> str:
        return self.name

    @property
    def sponsor_or_self(self) -> "Workspace":
        """The workspace whose rights and budget apply to work done here: the sponsor, or else this workspace."""
        return self.sponsor or self


class Token(Record):
    """An API token. Only its hash is kept."""

    class Scope(models.TextChoices):
        ALL = "all", _("Everything that you can do")
        READ = "read", _("Only read")
        ROUTINE = "routine", _("Only start one routine")

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens", verbose_name=_("user"))
    scope = models.CharField(_("scope"), max_length=10, choices=Scope, default=Scope.ALL)
    routine = models.UUIDField(_("routine"), null=True, blank=True)
    expires_at = models.DateTimeField(_("expires"), null=True, blank=True)
    name = models.CharField(_("name"), max_length=100)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    last_used_on = models.DateField(_("last used"), null=True, blank=True, editable=False)

    class Meta:
        verbose_name = _("API token")
        verbose_name_plural = _("API tokens")

    def __str__(self) -> str:
        return self.name

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()


class InvitationQuerySet(models.QuerySet["Invitation"]):
    def open(self) -> Self:
        return self.filter(expires_at__gt=timezone.now(), created_by__is_active=True)

    def visible_to(self, actor: Actor) -> Self:
        here = self.filter(workspace=actor.workspace_id)
        return here if actor.kind == "admin" else here.open().filter(workspace__owner=actor.user_id)


class Invitation(Record):
    """A link that lets one person join a workspace. Only its hash is kept."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="invitations", verbose_name=_("workspace"))
    created_by = models.ForeignKey(User, models.CASCADE, related_name="+", verbose_name=_("created by"))
    note = models.CharField(_("note"), max_length=100, blank=True)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    expires_at = models.DateTimeField(_("expires"))

    objects = InvitationQuerySet.as_manager()

    class Meta:
        verbose_name = _("invitation")
        verbose_name_plural = _("invitations")

    def __str__(self) -> str:
        return self.note or str(self.id)[:8]

    @property
    def creates_account(self) -> bool:
        return self.created_by.is_staff
