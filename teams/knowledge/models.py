from functools import cached_property
from typing import Self, TypeVar
from uuid import UUID

from django.db import models
from django.utils.translation import gettext_lazy as _

from artifacts.checks import Check
from artifacts.models import Artifact
from teams.models import Message, Team, Topic, Turn
from teams.reviews.models import Criterion
from yaoyao.accounts.models import Workspace
from yaoyao.core.actors import Actor
from yaoyao.core.db import Record
from yaoyao.core.text import one_line
from yaoyao.events import log

M = TypeVar("M", bound=models.Model)


class ForATeamQuerySet(models.QuerySet[M]):
    def visible_to(self, actor: Actor) -> Self:
        may_see = models.Q(team__private_to=None) | models.Q(team__private_to=actor.user_id)
        return self.filter(may_see, workspace=actor.workspace_id)


class ForATeam(Record):
    """Knowledge for one chat or, with no team, for the whole workspace. A direct chat's stays with its person."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", verbose_name=_("workspace"))
    team = models.ForeignKey(Team, models.CASCADE, null=True, blank=True, related_name="+", verbose_name=_("team"))
    text = models.TextField(_("text"), blank=True)
    author_name = models.CharField(_("author"), max_length=150)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return one_line(self.text, 80)

    @property
    def audience(self) -> str:
        return self.team.audience if self.team else log.WORKSPACE


class StandardQuerySet(ForATeamQuerySet["Standard"]):
    def of_team(self, team: Team) -> Self:
        return self.filter(models.Q(team=None) | models.Q(team=team), workspace=team.workspace_id)


class Standard(ForATeam):
    """A criterion that joins every goal. Its text is blank if it is only a check."""

    stored_check = models.JSONField(_("check"), null=True, blank=True)
    check_is_from_text = models.BooleanField(default=False, editable=False)
    """The rules derived the check from the text, so it changes with the text."""

    objects = StandardQuerySet.as_manager()

    class Meta:
        verbose_name = _("standard")
        verbose_name_plural = _("standards")
        ordering = ["created_at"]

    def __str__(self) -> str:
        return one_line(self.sentence, 80)

    @cached_property
    def rule(self) -> Check | None:
        return None if self.stored_check is None else Check.model_validate(self.stored_check)

    @property
    def sentence(self) -> str:
        return self.text or (self.rule.describe() if self.rule else "")

    def as_criterion(self) -> Criterion:
        return Criterion(
            kind=Criterion.Kind.SENTENCE if self.text else Criterion.Kind.CHECK,
            author=Criterion.Author.STANDARD,
            standard_id=self.id,
            text=self.sentence,
            stored_check=self.rule and self.rule.model_copy(update={"if_present": bool(self.rule.path)}).as_json(),
        )


class MemoryQuerySet(ForATeamQuerySet["Memory"]):
    def known_in(self, workspace_id: UUID, team: Team) -> Self:
        """What the agents of this chat know. A person's direct chats share their memories."""
        own = models.Q(team__private_to=team.private_to_id) if team.is_direct else models.Q(team=team)
        return self.filter(models.Q(team=None) | own, workspace=workspace_id, status=Memory.Status.ACTIVE)


class Memory(ForATeam):
    """A short note that agents are given in later topics."""

    class Status(models.TextChoices):
        ACTIVE = "active", _("Remembered")
        PROPOSED = "proposed", _("Waits for a yes")

    status = models.CharField(_("status"), max_length=10, choices=Status, default=Status.ACTIVE)
    confirmed_by = models.CharField(_("confirmed by"), max_length=150, blank=True)
    """The person who wrote, edited or approved these words. Blank while they are only an agent's."""
    origin = models.ForeignKey(Message, models.SET_NULL, null=True, blank=True, related_name="+")
    """The person's message that the agent was answering."""
    card = models.OneToOneField(Message, models.SET_NULL, null=True, blank=True, related_name="memory")
    """The notice that shows it in the chat where it was made."""
    replaces = models.ForeignKey("self", models.SET_NULL, null=True, blank=True, related_name="+")
    """For a proposal: the memory that it corrects."""

    objects = MemoryQuerySet.as_manager()

    class Meta:
        verbose_name = _("memory")
        verbose_name_plural = _("memories")

    @property
    def label(self) -> str:
        """The short id by which an agent names it."""
        return self.id.hex[:8]

    @property
    def line(self) -> str:
        """The memory as an agent is shown it."""
        return f"[{self.label}] {self.text}"


class Reading(Record):
    """What one of a topic's agents was shown from outside it: a file's version, or another topic's messages.

    When that is deleted, both references are null, and a job erases the copies and then this row.
    """

    topic = models.ForeignKey(Topic, models.CASCADE, related_name="readings")
    turn = models.ForeignKey(Turn, models.SET_NULL, null=True, related_name="+")
    """Null if the server opened the file because a document cites it."""
    name = models.TextField()
    """The address under which it was read, such as library://prices.csv."""
    file = models.ForeignKey(Artifact, models.SET_NULL, null=True, related_name="+")
    other_topic = models.ForeignKey(Topic, models.SET_NULL, null=True, related_name="+")

    class Meta:
        ordering = ["created_at"]

    def __str__(self) -> str:
        return self.name
