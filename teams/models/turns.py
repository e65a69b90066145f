from datetime import datetime
from typing import Self

from django.db import models
from django.db.models.functions import Coalesce
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from teams.models.chats import InChatQuerySet, Message, Topic
from teams.models.usage import Metered
from yaoyao.accounts.models import Workspace
from yaoyao.agents.authority import stamp_of
from yaoyao.agents.models import Agent, Profile
from yaoyao.core.actors import Actor
from yaoyao.core.db import Record
from yaoyao.events.models import Event


def no_profile() -> Profile:
    return Profile.none()


class TurnQuerySet(InChatQuerySet["Turn"]):
    def live(self) -> Self:
        return self.filter(state__in=Turn.LIVE)

    def with_context(self) -> Self:
        """Also load the related rows that stay the same while a turn runs."""
        return self.select_related("agent__profile", "topic__team", "topic__tree")

    def with_state(self) -> Self:
        """Also load the state that others can change while a turn runs, so that a transaction reads it in one query."""
        events = Event.objects.filter(workspace=models.OuterRef("workspace")).order_by("-seq")
        messages = Message.objects.filter(topic=models.OuterRef("topic")).order_by("-number")
        return self.select_related("goal", "assignment", "workspace__sponsor").annotate(
            agent_version=models.F("agent__config_version"),
            last_event=Coalesce(models.Subquery(events.values("seq")[:1]), 0),
            last_message=Coalesce(models.Subquery(messages.values("number")[:1]), 0),
        )

    def in_slots(self) -> Self:
        return self.filter(state__in=Turn.IN_A_SLOT).exclude(kind=Turn.Kind.DEPLOYMENT)


class Turn(Metered):
    """One run of one agent in one topic. The table is also the work queue."""

    PATH_TO_TEAM = "topic__team__"

    class Kind(models.TextChoices):
        PERSON = "person", _("Answers a person's message")
        HOP = "hop", _("Answers an agent's mention")
        WAKE = "wake", _("Decides what a goal needs next")
        ASSIGNMENT = "assignment", _("Works on an assignment")
        # It takes no slot and no worker, and its agent is only the team's lead. Its files, questions and usage are
        # the runtime's.
        DEPLOYMENT = "deployment", _("Stands for a runtime's run")
        # The reviewer is not an agent. As in a deployment, `agent` is the team's lead, which stays free for other
        # turns.
        REVIEW = "review", _("Reviews a delivery")

    class State(models.TextChoices):
        QUEUED = "queued", _("Queued")
        RUNNING = "running", _("Running")
        PARKED = "parked", _("Paused")
        CANCELLING = "cancelling", _("Stopping")
        DONE = "done", _("Done")
        FAILED = "failed", _("Failed")
        CANCELLED = "cancelled", _("Cancelled")

    IN_A_SLOT = (State.RUNNING, State.CANCELLING)
    LIVE = (State.QUEUED, State.PARKED, *IN_A_SLOT)

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", verbose_name=_("workspace"))
    topic = models.ForeignKey(Topic, models.CASCADE, related_name="turns")
    agent = models.ForeignKey(Agent, models.RESTRICT, related_name="turns", verbose_name=_("agent"))
    kind = models.CharField(_("kind"), max_length=12, choices=Kind)
    state = models.CharField(_("status"), max_length=12, choices=State, default=State.QUEUED, db_index=True)
    error = models.TextField(_("error"), blank=True)

    # What started it
    triggers = models.JSONField(default=list, blank=True)
    """The numbers of the messages that it answers."""
    origin = models.ForeignKey(Message, models.SET_NULL, null=True, blank=True, related_name="descendants")
    """The person's message at the start of this chain of mentions."""
    hop = models.PositiveSmallIntegerField(default=0)
    asked_at = models.DateTimeField(null=True, blank=True)
    """When a person wrote the latest message or answer that it acts on."""

    # Its part in a goal
    goal = models.ForeignKey("goals.Goal", models.CASCADE, null=True, blank=True, related_name="turns")
    assignment = models.ForeignKey("goals.Assignment", models.CASCADE, null=True, blank=True, related_name="turns")
    reviewer_model = models.ForeignKey(Profile, models.SET(no_profile), null=True, blank=True, related_name="+")
    accepted_work = models.BooleanField(default=False)
    concluded = models.BooleanField(default=False)
    """It ended its goal, so it has nothing left to do."""

    # What it has seen
    window_end = models.PositiveIntegerField(null=True, blank=True)
    """The topic's last message when the turn began; null until then."""
    seen_files = models.JSONField(default=list, blank=True)
    seen_revision = models.PositiveIntegerField(default=0)

    # Scheduling
    ready_at = models.DateTimeField(_("ready"), default=timezone.now)
    fence = models.PositiveIntegerField(default=0)
    grant = models.CharField(max_length=64, blank=True, editable=False)
    """Random, and new with each claim."""
    pinned_authority = models.CharField(max_length=80, blank=True, editable=False)
    lease_until = models.DateTimeField(_("lease ends"), null=True, blank=True)
    gave_way = models.BooleanField(default=False)
    ran_out = models.BooleanField(default=False)
    """A budget or a quota ended it, so a later turn may go on from its steps."""
    lost_leases = models.PositiveSmallIntegerField(_("lost leases"), default=0)
    retries = models.PositiveSmallIntegerField(_("retries"), default=0)
    workspace_calls = models.PositiveSmallIntegerField(default=0)
    seconds_run = models.FloatField(_("seconds run"), default=0)
    ended_at = models.DateTimeField(_("ended"), null=True, blank=True)

    objects = TurnQuerySet.as_manager()

    # `with_state` sets these.
    agent_version: int
    last_event: int
    last_message: int

    class Meta:
        verbose_name = _("turn")
        verbose_name_plural = _("turns")
        constraints = [
            models.UniqueConstraint(
                fields=["agent", "topic"],
                condition=models.Q(state__in=["running", "cancelling"]) & ~models.Q(kind__in=["deployment", "review"]),
                name="one_running_turn_per_agent_and_topic",
            )
        ]

    def __str__(self) -> str:
        return f"{self._meta.verbose_name} {str(self.id)[:8]}"

    @property
    def actor(self) -> Actor:
        """The agent, with the right to act that this claim of the turn gives it."""
        return Actor(
            self.workspace_id,
            "agent",
            self.name,
            agent_id=self.agent_id,
            turn_id=self.id,
            fence=self.fence,
            grant=self.grant,
        )

    @property
    def current_authority(self) -> str:
        """The agent's current authority stamp. The turn must have been loaded through `with_state`."""
        return stamp_of(self.agent_id, self.agent_version, self.workspace.sponsor_or_self.authorisation_version)

    @property
    def is_review(self) -> bool:
        return self.kind == self.Kind.REVIEW

    @property
    def name(self) -> str:
        """The name of the agent or reviewer that takes the turn."""
        return gettext("The reviewer") if self.is_review else self.agent.name

    @property
    def profile(self) -> Profile:
        """What the turn runs on."""
        return self.reviewer_model or self.agent.profile

    @property
    def only_reads(self) -> bool:
        """Whether the turn is read-only, as every turn that judges work is."""
        return self.is_review or bool(self.assignment and self.assignment.only_reads)

    @property
    def is_person_started(self) -> bool:
        return self.kind == self.Kind.PERSON

    @property
    def leads_goal(self) -> bool:
        return self.goal_id is not None and self.assignment_id is None and not self.is_review

    def answers_person_after(self, moment: datetime) -> bool:
        return self.asked_at is not None and self.asked_at > moment


class Approval(Record):
    """Something that a turn needs from a person before it can go on."""

    PATH_TO_TEAM = "message__topic__team__"

    class Kind(models.TextChoices):
        QUESTION = "question", _("Question")
        TOOL = "tool", _("Tool")

    class Decision(models.TextChoices):
        ALLOW = "allow", _("Allow")
        DENY = "deny", _("Deny")

    class Status(models.TextChoices):
        OPEN = "open", _("Unanswered")
        ANSWERED = "answered", _("Answered")
        CANCELLED = "cancelled", _("Cancelled")

    turn = models.ForeignKey(Turn, models.CASCADE, related_name="approvals", verbose_name=_("turn"))
    request_id = models.UUIDField()
    message = models.OneToOneField(Message, models.CASCADE, related_name="approval", verbose_name=_("message"))
    kind = models.CharField(_("kind"), max_length=10, choices=Kind, default=Kind.QUESTION)
    options = models.JSONField(_("options"), default=list, blank=True)
    tool = models.CharField(_("tool"), max_length=100, blank=True)
    arguments = models.JSONField(_("arguments"), default=dict, blank=True)
    status = models.CharField(_("status"), max_length=10, choices=Status, default=Status.OPEN)
    decision = models.CharField(_("decision"), max_length=10, choices=Decision, blank=True)
    answer = models.TextField(_("answer"), blank=True)
    answered_by = models.CharField(_("answered by"), max_length=150, blank=True)

    objects = InChatQuerySet.as_manager()

    class Meta:
        verbose_name = _("approval")
        verbose_name_plural = _("approvals")
        constraints = [models.UniqueConstraint(fields=["turn", "request_id"], name="one_approval_per_call")]

    def __str__(self) -> str:
        return f"{self.get_kind_display()} {str(self.id)[:8]}"


class Fetch(Record):
    """A web page that a turn opened, or that its work cites."""

    PATH_TO_TEAM = "turn__topic__team__"

    turn = models.ForeignKey(Turn, models.CASCADE, related_name="fetches", verbose_name=_("turn"))
    urls = models.JSONField(_("URLs"))
    """The address that was asked for, then each that it redirected to."""
    title = models.CharField(_("title"), max_length=200, blank=True)
    sha256 = models.CharField("SHA-256", max_length=64)
    """The hash of the page's stored text. Blank if a runtime only listed the page, or if it would not open."""
    is_for_tracing = models.BooleanField(_("opened to trace figures"), default=False)
    """The server fetched the page because a document cites it."""
    problem = models.TextField(_("problem"), blank=True)
    """Why the server did not open the cited page."""

    objects = InChatQuerySet.as_manager()

    class Meta:
        verbose_name = _("fetched page")
        verbose_name_plural = _("fetched pages")

    def __str__(self) -> str:
        return str(self.urls[0])


class ToolOutput(Record):
    """All that a command printed, or that a tool server answered. A model is shown a part, and can read the rest."""

    turn = models.ForeignKey(Turn, models.CASCADE, related_name="outputs")
    sha256 = models.CharField(max_length=64)


class Derivation(Record):
    """A query, a calculation or a command, kept because a figure may come from its result."""

    class Kind(models.TextChoices):
        QUERY = "query"
        CALCULATION = "calculation"
        COMMAND = "command"

    turn = models.ForeignKey(Turn, models.CASCADE, related_name="derivations")
    kind = models.CharField(max_length=12, choices=Kind)
    method = models.TextField()
    """The SQL, the expression or the command."""
    files = models.JSONField(default=list)
    """The path and the hash of each file that a query read or a command wrote. A runtime gives no hashes."""
    encoding = models.CharField(max_length=30, blank=True)
    sha256 = models.CharField(max_length=64, blank=True)
    """The stored result's hash. Blank for a calculation, and until the server repeats what a runtime reported."""

    class Meta:
        ordering = ["created_at"]

    def __str__(self) -> str:
        return self.method[:80]
