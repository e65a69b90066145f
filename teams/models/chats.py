from typing import Any, Self, TypeVar, cast
from uuid import UUID

from django.conf import settings
from django.db import models
from django.db.models.functions import Coalesce
from django.utils.translation import gettext_lazy as _

from artifacts.models import Artifact, Tree
from yaoyao.accounts.models import User, Workspace
from yaoyao.agents.models import Agent, Profile
from yaoyao.core.actors import Actor
from yaoyao.core.db import Record
from yaoyao.core.errors import NotFound
from yaoyao.core.prepared import first, prepared
from yaoyao.events.log import audience_of

M = TypeVar("M", bound=models.Model)


class InChatQuerySet(models.QuerySet[M]):
    """Rows that belong to a chat, and are seen by whoever may see that chat."""

    def visible_to(self, actor: Actor) -> Self:
        team = self.model.PATH_TO_TEAM  # type: ignore[attr-defined]
        may_see = models.Q(**{f"{team}private_to": None}) | models.Q(**{f"{team}private_to": actor.user_id})
        in_workspace = self.filter(**{f"{team}workspace": actor.workspace_id})
        if team:
            in_workspace = in_workspace.filter(**{f"{team.removesuffix('team__')}is_being_deleted": False})
        # An agent's access is limited by its turn, which the tools check.
        return in_workspace.filter(may_see) if actor.kind == "person" else in_workspace


def find_visible(model: type[M], actor: Actor, pk: UUID, *related: str) -> M:
    """Find a row by id like `find`, but only among the rows that the actor may see."""
    person = actor.user_id if actor.kind == "person" else None
    if found := first(_visible(model, actor.workspace_id, person, UUID(str(pk)), related)):
        return cast(M, found)
    raise NotFound


@prepared
def _visible(model: Any, workspace_id: UUID, person: int | None, pk: UUID, related: tuple[str, ...]) -> models.QuerySet:
    actor = Actor(workspace_id, "person", "", user_id=person) if person else Actor.server(workspace_id)
    rows: models.QuerySet = model.objects.visible_to(actor).filter(pk=pk)
    return rows.select_related(*related) if related else rows


class Team(Record):
    """A group chat with a lead, or one person's direct chat with one agent."""

    PATH_TO_TEAM = ""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="teams", verbose_name=_("workspace"))
    name = models.CharField(_("name"), max_length=100)
    rules = models.TextField(_("rules"), blank=True)
    members = models.ManyToManyField(Agent, related_name="teams", verbose_name=_("members"))
    lead = models.ForeignKey(Agent, models.RESTRICT, related_name="led_teams", verbose_name=_("lead"))
    private_to = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.CASCADE,
        null=True,
        blank=True,
        related_name="+",
        verbose_name=_("direct chat of"),
    )
    default_topic = models.OneToOneField("Topic", models.SET_NULL, null=True, blank=True, related_name="+")
    is_starter = models.BooleanField(default=False)
    archived = models.BooleanField(_("archived"), default=False)

    objects = InChatQuerySet.as_manager()

    class Meta:
        verbose_name = _("team")
        verbose_name_plural = _("teams")
        constraints = [models.UniqueConstraint(fields=["private_to", "lead"], name="one_direct_chat_per_pair")]

    def __str__(self) -> str:
        return self.name

    def colleagues_of(self, user_id: int | None) -> models.QuerySet[User]:
        """The other people who can read this chat."""
        people = User.objects.filter(workspaces=self.workspace_id, is_active=True).exclude(pk=user_id or 0)
        return people.none() if self.is_direct else people.order_by("username")

    def roster(self) -> models.QuerySet[Agent]:
        """The members who can work."""
        return Agent.objects.filter(teams=self.id, archived=False)

    def active_members(self) -> list[Agent]:
        """The roster, as a list."""
        return _roster(self.id)

    def profiles(self) -> list[Profile]:
        """The profiles of the active members, with the lead's profile first."""
        members = sorted(self.roster().select_related("profile"), key=lambda agent: agent.id != self.lead_id)
        return [agent.profile for agent in members]

    def reaches_the_web(self) -> bool:
        profiles = self.profiles()
        return any(one.offers("fetch_url") or one.offers("web_search") or one.has_own_web_access for one in profiles)

    def fetches_pages(self) -> bool:
        return any(profile.offers("fetch_url") for profile in self.profiles())

    @property
    def is_direct(self) -> bool:
        return self.private_to_id is not None

    @property
    def audience(self) -> str:
        return audience_of(self.private_to_id)


class TopicQuerySet(InChatQuerySet["Topic"]):
    def as_read_by(self, actor: Actor) -> Self:
        """Annotate `last_message`, `last_message_at` and `read_through` (the last number this person has seen)."""
        last = Message.objects.filter(topic=models.OuterRef("pk")).order_by("-number")
        mark = ReadMark.objects.filter(topic=models.OuterRef("pk"), user=actor.user_id)
        return self.annotate(
            last_message=Coalesce(models.Subquery(last.values("number")[:1]), 0),
            last_message_at=Coalesce(models.Subquery(last.values("created_at")[:1]), "created_at"),
            read_through=Coalesce(models.Subquery(mark.values("number")), 0),
        )


class Topic(Record):
    """A thread of a chat, with its own context and files."""

    PATH_TO_TEAM = "team__"

    team = models.ForeignKey(Team, models.CASCADE, related_name="topics", verbose_name=_("team"))
    title = models.CharField(_("title"), max_length=120)
    is_untitled = models.BooleanField(default=False, editable=False)
    """Its first message will give it its title."""
    group = models.CharField(_("group"), max_length=200, blank=True)
    """The heading under which the sidebar lists it."""
    tree = models.OneToOneField(Tree, models.RESTRICT, related_name="+")
    archived = models.BooleanField(_("archived"), default=False)
    had_private_material = models.BooleanField(default=False, editable=False)
    """An upload, or the chat that it was started from, has been deleted. Its agents may have kept some of that."""
    packages = models.JSONField(default=list, blank=True, editable=False)
    """The Python requirements that are installed for its commands and checks."""
    works_for = models.ForeignKey("self", models.SET_NULL, null=True, editable=False, related_name="+")
    """In a bundled runtime's hidden workspace: the topic that asked for the run, whose knowledge its agents get."""
    follows = models.ForeignKey("self", models.SET_NULL, null=True, editable=False, related_name="+")
    """In a routine's run: the topic of the last delivery, whose files its agents are told of."""
    is_being_deleted = models.BooleanField(default=False, editable=False)
    """No one can open the topic any more, and its rows are being deleted in batches."""
    language = models.CharField(_("language"), max_length=10, default="en")
    time_zone = models.CharField(_("time zone"), max_length=64, default="UTC")
    """The language and time zone are those of the person who last wrote here. Server messages use this language."""

    objects = TopicQuerySet.as_manager()

    class Meta:
        verbose_name = _("topic")
        verbose_name_plural = _("topics")

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return f"/topics/{self.id}"

    @property
    def audience(self) -> str:
        return self.team.audience

    def last_number(self) -> int:
        return first(_last_number(self.id)) or 0


class Message(Record):
    PATH_TO_TEAM = "topic__team__"

    class Kind(models.TextChoices):
        TEXT = "text", _("Text")
        QUESTION = "question", _("Question")
        APPROVAL = "approval", _("Approval")
        NOTICE = "notice", _("Notice")
        CRITERIA = "criteria", _("Criteria")
        RESULT = "result", _("Result")

    class Status(models.TextChoices):
        STREAMING = "streaming", _("Being written")
        COMPLETE = "complete", _("Completed")
        FAILED = "failed", _("Failed")
        CANCELLED = "cancelled", _("Cancelled")

    class AuthorKind(models.TextChoices):
        PERSON = "person", _("Person")
        AGENT = "agent", _("Agent")
        SYSTEM = "system", _("System")

    topic = models.ForeignKey(Topic, models.CASCADE, related_name="messages", db_index=False, verbose_name=_("topic"))
    number = models.PositiveIntegerField(_("number"))
    kind = models.CharField(_("kind"), max_length=10, choices=Kind, default=Kind.TEXT)
    status = models.CharField(_("status"), max_length=10, choices=Status, default=Status.COMPLETE)
    author_kind = models.CharField(_("kind of author"), max_length=10, choices=AuthorKind)
    author_id = models.CharField(max_length=40, blank=True)
    author_name = models.CharField(_("author"), max_length=150, blank=True)
    text = models.TextField(_("text"), blank=True)
    detail = models.TextField(_("detail"), blank=True)
    """Why a reply failed, or the body of a card."""
    outcome = models.CharField(max_length=32, blank=True)
    """On a notice or a result: the status that it reports, or `started` or `sent_back`. Else `retried` or `deleted`."""
    notes = models.JSONField(_("notes"), default=list, blank=True)
    """On a result: what its reader should know before relying on it."""
    reasoning = models.TextField(_("reasoning"), blank=True)
    settled_length = models.PositiveIntegerField(default=0)
    """How much of a streaming text comes from saved steps. The rest is dropped if its model call is made again."""
    quote = models.ForeignKey("self", models.SET_NULL, null=True, blank=True, related_name="+", verbose_name=_("quote"))
    attachments = models.ManyToManyField(Artifact, related_name="+", blank=True, verbose_name=_("attachments"))
    turn = models.ForeignKey(
        "Turn", models.SET_NULL, null=True, blank=True, related_name="messages", verbose_name=_("turn")
    )
    task = models.ForeignKey(Topic, models.SET_NULL, null=True, blank=True, related_name="+")
    """On a card about a goal in another chat: that goal's topic."""
    edited_at = models.DateTimeField(_("edited"), null=True, blank=True)
    hit_hop_limit = models.BooleanField(default=False)
    is_indexed = models.BooleanField(default=False, editable=False)

    objects = InChatQuerySet.as_manager()

    class Meta:
        verbose_name = _("message")
        verbose_name_plural = _("messages")
        constraints = [models.UniqueConstraint(fields=["topic", "number"], name="one_message_per_number")]
        indexes = [
            models.Index(fields=["created_at"], condition=models.Q(is_indexed=False), name="messages_awaiting_index"),
            models.Index(fields=["created_at"], name="messages_by_age"),
        ]

    def __str__(self) -> str:
        return f"{self.author_name or self.author_kind} #{self.number}"


class ChatSummary(models.Model):
    """A model's summary of a topic's messages up to number `through`, for prompts that have no room for them all."""

    topic = models.ForeignKey(Topic, models.CASCADE, related_name="summaries", db_index=False)
    through = models.PositiveIntegerField()
    text = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["topic", "through"], name="one_summary_per_message")]


class ReadMark(models.Model):
    """How far one person has read in a topic."""

    topic = models.ForeignKey(Topic, models.CASCADE, related_name="marks", db_index=False)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    number = models.PositiveIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["topic", "user"], name="one_mark_per_reader")]


@prepared
def _roster(team_id: UUID) -> models.QuerySet[Agent]:
    return Team(id=team_id).roster()


@prepared
def _last_number(topic_id: UUID) -> models.QuerySet[Message, int]:
    return Message.objects.filter(topic=topic_id).order_by("-number").values_list("number", flat=True)[:1]
