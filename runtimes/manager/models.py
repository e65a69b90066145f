from typing import Self
from uuid import UUID

from django.db import models
from django.utils.translation import gettext_lazy as _

from artifacts.models import Artifact
from runtimes.manager.board import Board
from teams.goals.models import Goal
from teams.models import Approval, Turn
from teams.models.chats import InChatQuerySet
from yaoyao.accounts.models import NOT_HIDDEN, Workspace
from yaoyao.agents.models import Profile
from yaoyao.core.db import Record

RUNTIME_KINDS = [(mode.value, mode.label) for mode in (Goal.Mode.SUB_AGILE, Goal.Mode.SWARM)]


class Grant(Record):
    """Who may use a mode's runtime. Where it runs is a setting. With no row, everyone may."""

    runtime_kind = models.CharField(_("runtime"), max_length=12, choices=RUNTIME_KINDS, unique=True)
    for_everyone = models.BooleanField(
        _("granted to every workspace"),
        default=True,
        help_text=_("Before you untick this, choose below who keeps it. Everyone else's runs in this mode stop."),
    )
    workspaces = models.ManyToManyField(
        Workspace, related_name="+", blank=True, limit_choices_to=NOT_HIDDEN, verbose_name=_("workspaces")
    )

    class Meta:
        verbose_name = _("runtime")
        verbose_name_plural = _("runtimes")

    def __str__(self) -> str:
        return self.get_runtime_kind_display()

    @classmethod
    def withheld_from(cls, workspace_id: UUID) -> set[str]:
        others = cls.objects.exclude(workspaces=workspace_id)
        # An outside runtime has its own model, which an invited account with no granted model may not use.
        is_invited = Workspace.objects.filter(id=workspace_id, gets_shared_profiles=False).exists()
        if not is_invited or Profile.objects.granted_to(workspace_id).exists():
            return set(others.filter(for_everyone=False).values_list("runtime_kind", flat=True))
        own = cls.objects.filter(workspaces=workspace_id).values_list("runtime_kind", flat=True)
        return {kind for kind, _label in RUNTIME_KINDS} - set(own)


class DeploymentQuerySet(InChatQuerySet["Deployment"]):
    def open_to_diagnosis(self, user_id: int | None) -> Self:
        """The deployments that staff may inspect.

        A plan repeats the request, so other people's direct chats are excluded.
        """
        chat = "goal__topic__team__private_to"
        return self.filter(models.Q(**{chat: None}) | models.Q(**{chat: user_id}) | ~models.Q(task_id=""))


class Deployment(Record):
    """A goal that a runtime works on."""

    PATH_TO_TEAM = "goal__topic__team__"
    JOB = "sync_deployment"

    workspace = models.ForeignKey(
        Workspace, models.CASCADE, related_name="+", db_index=False, verbose_name=_("workspace")
    )
    goal = models.OneToOneField(Goal, models.CASCADE, related_name="deployment")
    runtime_kind = models.CharField(_("runtime"), max_length=12, choices=RUNTIME_KINDS)
    sub_mode = models.CharField(max_length=40, blank=True)
    task_id = models.CharField(_("task ID"), max_length=200, blank=True)
    """The client's own name for the deployment. A deployment that was started in a chat has none."""
    conversation_id = models.CharField(_("conversation ID"), max_length=200, blank=True)
    stored_board = models.JSONField(default=dict, blank=True)
    """What its latest run has reported."""

    objects = DeploymentQuerySet.as_manager()

    class Meta:
        verbose_name = _("deployment")
        verbose_name_plural = _("deployments")
        constraints = [
            models.UniqueConstraint(
                fields=["workspace", "task_id"], condition=~models.Q(task_id=""), name="one_deployment_per_task"
            )
        ]

    def __str__(self) -> str:
        return f"{self.get_runtime_kind_display()} {str(self.id)[:8]}"

    @property
    def board(self) -> Board:
        return Board.model_validate(self.stored_board)


class Run(Record):
    """One generation of a deployment, at its runtime."""

    deployment = models.ForeignKey(Deployment, models.CASCADE, related_name="runs", db_index=False)
    generation = models.PositiveIntegerField()
    turn = models.OneToOneField(Turn, models.CASCADE, related_name="run")
    plan = models.JSONField(null=True, blank=True)
    """The body of the create call. Every try sends the same."""
    may_have_begun = models.BooleanField(default=False)
    runtime_deployment_id = models.CharField(max_length=200, blank=True)
    applied = models.PositiveIntegerField(default=0)
    """The sequence number of the last event that took effect."""
    runtime_status = models.CharField(max_length=10, blank=True)
    heard_at = models.DateTimeField(null=True, blank=True)
    stop_asked_at = models.DateTimeField(null=True, blank=True)
    stop_was_sent = models.BooleanField(default=False)
    failures = models.PositiveSmallIntegerField(default=0)
    """Calls in a row that did not get through."""
    retry_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["generation"]
        constraints = [models.UniqueConstraint(fields=["deployment", "generation"], name="one_run_per_generation")]

    def __str__(self) -> str:
        return f"run {self.generation}"

    @property
    def is_live(self) -> bool:
        return self.turn.state in Turn.LIVE

    @property
    def is_stopping(self) -> bool:
        return self.turn.state == Turn.State.CANCELLING

    def answers_owed(self) -> models.QuerySet["Relay"]:
        return self.relays.filter(is_passed_on=False, approval__status=Approval.Status.ANSWERED)

    def callbacks(self) -> models.QuerySet["Callback"]:
        mine = Callback.objects.filter(deployment=self.deployment_id, runtime_deployment_id=self.runtime_deployment_id)
        return mine.order_by("sequence")


class Callback(models.Model):
    """An event as it was received. It has no link to a run, as it may arrive before the Manager knows the run's id."""

    deployment = models.ForeignKey(Deployment, models.CASCADE, related_name="callbacks", db_index=False)
    runtime_deployment_id = models.CharField(max_length=200)
    sequence = models.PositiveIntegerField()
    body = models.JSONField()
    received_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["deployment", "runtime_deployment_id", "sequence"], name="one_callback_per_number"
            )
        ]

    def __str__(self) -> str:
        return f"{self.sequence} {self.body['event_type']}"


class Archive(Record):
    """An artifact that a runtime announced, with the Manager's own copy or the reason why there is none."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="archives")
    artifact_id = models.CharField(max_length=200)
    public_id = models.CharField(max_length=200, blank=True)
    """What clients call it: the runtime's name where that is fit for them, and else the file's id."""
    path = models.CharField(max_length=255)
    announcement = models.JSONField()
    file = models.ForeignKey(Artifact, models.CASCADE, null=True, blank=True, related_name="+")
    refusal = models.TextField(blank=True)
    is_replaced = models.BooleanField(default=False)
    """A later artifact has the same path."""

    def __str__(self) -> str:
        return self.path


class Relay(models.Model):
    """A runtime's request for approval, whose answer must get back to it."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="relays")
    approval = models.OneToOneField(Approval, models.CASCADE, related_name="+")
    runtime_approval_id = models.CharField(max_length=200)
    is_passed_on = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.runtime_approval_id
