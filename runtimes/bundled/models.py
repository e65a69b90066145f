from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.db import models

from runtimes.protocol import pairing
from runtimes.protocol.events import FINAL, Event
from runtimes.protocol.plans import OrchestrationPlan
from teams.goals.models import Goal
from yaoyao.accounts.models import Workspace
from yaoyao.core.db import Record


def pairing_of(kind: str) -> pairing.Pairing:
    return pairing.from_environment(kind) if settings.SERVED_RUNTIME else pairing.embedded(kind)


class HostedRun(Record):
    """One run, as its runtime knows it. Its id is the runtime_deployment_id."""

    JOB = "sync_hosted_run"

    kind = models.CharField(max_length=12)
    manager_deployment_id = models.CharField(max_length=200)
    generation = models.PositiveIntegerField()
    stored_plan = models.JSONField()
    callback_url = models.TextField()
    workspace = models.OneToOneField(Workspace, models.CASCADE, related_name="+")
    goal = models.OneToOneField(Goal, models.CASCADE, null=True, blank=True, related_name="hosted_run")
    """None until the inputs are in."""
    roles = models.JSONField(default=dict, blank=True)
    """Each agent's type, by its id."""
    reworks = models.PositiveSmallIntegerField(default=0)

    runtime_status = models.CharField(max_length=10, default="running")
    stored_progress = models.JSONField(default=dict, blank=True)
    """How far its workspace's events have been turned into the protocol's."""
    emitted = models.PositiveIntegerField(default=0)
    sent = models.PositiveIntegerField(default=0)
    failures = models.PositiveSmallIntegerField(default=0)
    retry_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["kind", "manager_deployment_id", "generation"], name="one_job_per_run")
        ]

    def __str__(self) -> str:
        return f"{self.kind} {self.id}"

    @property
    def plan(self) -> OrchestrationPlan:
        return OrchestrationPlan.model_validate(self.stored_plan)

    @property
    def has_ended(self) -> bool:
        return self.runtime_status in FINAL

    @property
    def path(self) -> str:
        paired = pairing_of(self.kind)
        return f"{urlsplit(paired.base_url).path}{paired.create_path}/{self.id}"

    def reachable(self, url: str) -> str:
        """The URL at which to reach the Manager now. An embedded Manager may have restarted on another port."""
        return url if settings.SERVED_RUNTIME else settings.OWN_URL + urlsplit(url).path


class Outgoing(Record):
    """The outbox. An event is stored with the change that it reports, and stays for the Manager to ask for."""

    run = models.ForeignKey(HostedRun, models.CASCADE, related_name="outbox", db_index=False)
    sequence = models.PositiveIntegerField()
    type = models.CharField(max_length=40)
    payload = models.JSONField()

    class Meta:
        ordering = ["sequence"]
        constraints = [models.UniqueConstraint(fields=["run", "sequence"], name="one_outgoing_per_number")]

    def __str__(self) -> str:
        return f"{self.sequence} {self.type}"

    def as_json(self) -> dict[str, Any]:
        return Event(
            event_id=str(self.id),
            event_type=self.type,
            deployment_id=self.run.manager_deployment_id,
            runtime_deployment_id=str(self.run_id),
            sequence=self.sequence,
            occurred_at=self.created_at,
            payload=self.payload,
        ).as_json()
