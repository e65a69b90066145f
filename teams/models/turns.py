from datetime import datetime
from typing import Self

from django.db import models
from django.utils import timezone

from teams.models.chats import InChatQuerySet, Message, Topic
from teams.models.usage import Metered
from yaoyao.accounts.models import Workspace
from yaoyao.agents.models import Agent
from yaoyao.core.actors import Actor
from yaoyao.core.db import Record


class TurnQuerySet(InChatQuerySet["Turn"]):
    def live(self) -> Self:
        return self.filter(state__in=Turn.LIVE)

    def with_context(self) -> Self:
        return self.select_related("agent__profile", "topic__team", "topic__tree", "assignment")

    def in_slots(self) -> Self:
        return self.filter(state__in=Turn.IN_A_SLOT).exclude(kind=Turn.Kind.DEPLOYMENT)


class Turn(Metered):
    """One run of one agent in one topic. The table is also the work queue."""

    PATH_TO_TEAM = "topic__team__"

    class Kind(models.TextChoices):
        PERSON = "person", "Answers a person's message"
        HOP = "hop", "Answers an agent's mention"
        WAKE = "wake", "Decides what a goal needs next"
        ASSIGNMENT = "assignment", "Works on an assignment"
        # It takes no slot and no worker, and its agent is only the team's lead. Its files, questions and usage are
        # the runtime's.
        DEPLOYMENT = "deployment", "Stands for a runtime's run"

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        PARKED = "parked"
        CANCELLING = "cancelling"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    IN_A_SLOT = (State.RUNNING, State.CANCELLING)
    LIVE = (State.QUEUED, State.PARKED, *IN_A_SLOT)

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+")
    topic = models.ForeignKey(Topic, models.CASCADE, related_name="turns")
    agent = models.ForeignKey(Agent, models.RESTRICT, related_name="turns")
    kind = models.CharField(max_length=12, choices=Kind)
    state = models.CharField(max_length=12, choices=State, default=State.QUEUED, db_index=True)
    error = models.TextField(blank=True)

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
    accepted_work = models.BooleanField(default=False)
    concluded = models.BooleanField(default=False)
    """It ended its goal, so it has nothing left to do."""

    # What it has seen
    window_end = models.PositiveIntegerField(null=True, blank=True)
    """The topic's last message when the turn began; null until then."""
    seen_files = models.JSONField(default=list, blank=True)
    seen_revision = models.PositiveIntegerField(default=0)

    # Scheduling
    ready_at = models.DateTimeField(default=timezone.now)
    fence = models.PositiveIntegerField(default=0)
    grant = models.CharField(max_length=64, blank=True, editable=False)
    """Random, and new with each claim."""
    pinned_authority = models.CharField(max_length=80, blank=True, editable=False)
    lease_until = models.DateTimeField(null=True, blank=True)
    gave_way = models.BooleanField(default=False)
    ran_out = models.BooleanField(default=False)
    """A budget or a quota ended it, so a later turn may go on from its steps."""
    lost_leases = models.PositiveSmallIntegerField(default=0)
    retries = models.PositiveSmallIntegerField(default=0)
    workspace_calls = models.PositiveSmallIntegerField(default=0)
    seconds_run = models.FloatField(default=0)
    ended_at = models.DateTimeField(null=True, blank=True)

    objects = TurnQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["agent"],
                condition=models.Q(state__in=["running", "cancelling"]) & ~models.Q(kind="deployment"),
                name="one_running_turn_per_agent",
            )
        ]

    def __str__(self) -> str:
        return f"{self.kind} turn {str(self.id)[:8]}"

    @property
    def actor(self) -> Actor:
        """The agent, with the right to act that this claim of the turn gives it."""
        return Actor(
            self.workspace_id,
            "agent",
            self.agent.name,
            agent_id=self.agent_id,
            turn_id=self.id,
            fence=self.fence,
            grant=self.grant,
        )

    @property
    def is_person_started(self) -> bool:
        return self.kind == self.Kind.PERSON

    @property
    def leads_goal(self) -> bool:
        return self.goal_id is not None and self.assignment_id is None

    def answers_person_after(self, moment: datetime) -> bool:
        return self.asked_at is not None and self.asked_at > moment


class Approval(Record):
    """Something that a turn needs from a person before it can go on."""

    PATH_TO_TEAM = "message__topic__team__"

    class Kind(models.TextChoices):
        QUESTION = "question"
        TOOL = "tool"

    class Decision(models.TextChoices):
        ALLOW = "allow"
        DENY = "deny"

    class Status(models.TextChoices):
        OPEN = "open"
        ANSWERED = "answered"
        CANCELLED = "cancelled"

    turn = models.ForeignKey(Turn, models.CASCADE, related_name="approvals")
    request_id = models.UUIDField()
    message = models.OneToOneField(Message, models.CASCADE, related_name="approval")
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.QUESTION)
    options = models.JSONField(default=list, blank=True)
    tool = models.CharField(max_length=100, blank=True)
    arguments = models.JSONField(default=dict, blank=True)
    status = models.CharField(max_length=10, choices=Status, default=Status.OPEN)
    decision = models.CharField(max_length=10, choices=Decision, blank=True)
    answer = models.TextField(blank=True)
    answered_by = models.CharField(max_length=150, blank=True)

    objects = InChatQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["turn", "request_id"], name="one_approval_per_call")]

    def __str__(self) -> str:
        return f"{self.kind} {str(self.id)[:8]}"


class Fetch(Record):
    """A web page that a turn opened, and that gave text."""

    PATH_TO_TEAM = "turn__topic__team__"

    turn = models.ForeignKey(Turn, models.CASCADE, related_name="fetches")
    urls = models.JSONField()
    """The address that was asked for, then each that it redirected to."""
    title = models.CharField(max_length=200, blank=True)
    sha256 = models.CharField(max_length=64)
    """Of its text, which is stored."""

    objects = InChatQuerySet.as_manager()

    class Meta:
        verbose_name = "fetched page"

    def __str__(self) -> str:
        return str(self.urls[0])
