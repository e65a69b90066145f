from functools import cached_property
from typing import Any, NamedTuple
from uuid import UUID

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from artifacts.models import Artifact, ArtifactQuerySet
from teams.goals.models.judged import Judged
from teams.models.chats import InChatQuerySet
from yaoyao.agents.models import Agent
from yaoyao.core.db import Record
from yaoyao.core.prepared import prepared
from yaoyao.core.strict_models import StrictModel


class Opinion(StrictModel):
    """What Sub Agile's tester or reviewer makes of the work."""

    passed: bool
    findings: str


class OutlineItem(NamedTuple):
    pk: UUID
    title: str
    status: str

    def __str__(self) -> str:
        return self.title


class Assignment(Judged, Record):
    PATH_TO_TEAM = "goal__topic__team__"

    class Status(models.TextChoices):
        PENDING = "pending", _("Pending")
        RUNNING = "running", _("Running")
        REVIEW = "review", _("In review")
        ACCEPTED = "accepted", _("Accepted")
        BLOCKED = "blocked", _("Blocked")
        FAILED = "failed", _("Failed")
        CANCELLING = "cancelling", _("Stopping")
        CANCELLED = "cancelled", _("Cancelled")

    class Phase(models.TextChoices):
        REQUIREMENTS = "requirements", _("Requirements")
        DESIGN = "design", _("Design")
        DEVELOPMENT = "development", _("Development")
        TESTING = "testing", _("Testing")
        REVIEW = "review", _("Review")

    SETTLED = (Status.ACCEPTED, Status.CANCELLED)
    FOR_THE_LEAD = (Status.REVIEW, Status.BLOCKED, Status.FAILED)

    goal = models.ForeignKey("Goal", models.CASCADE, related_name="assignments", verbose_name=_("goal"))
    agent = models.ForeignKey(Agent, models.RESTRICT, related_name="+", verbose_name=_("agent"))
    title = models.CharField(_("title"), max_length=120)
    brief = models.TextField(_("brief"))
    phase = models.CharField(_("phase"), max_length=12, choices=Phase, blank=True)
    """A phase works on the goal's files as a whole, and its strategy decides on it instead of a lead."""
    depends_on = models.ManyToManyField(
        "self", symmetrical=False, related_name="dependants", blank=True, verbose_name=_("depends on")
    )
    given_at = models.DateTimeField(default=timezone.now)
    """When the assignment was last given or changed."""
    restarted_at = models.DateTimeField(null=True, blank=True)
    """When a person last restarted the assignment."""

    status = models.CharField(_("status"), max_length=12, choices=Status, default=Status.PENDING)
    reason = models.TextField(_("reason"), blank=True)
    history = models.JSONField(_("history"), default=list, blank=True)
    attempts = models.PositiveSmallIntegerField(_("attempts"), default=0)
    summary = models.TextField(_("summary"), blank=True)
    """The member's final message about the assignment."""
    notes = models.TextField(_("notes"), blank=True)
    """What the next attempt must mend."""
    stored_opinion = models.JSONField(null=True, blank=True)
    accepted_by = models.CharField(max_length=8, blank=True)
    is_news = models.BooleanField(default=False)
    """The lead has yet to see its latest outcome."""
    interrupted = models.BooleanField(default=False)
    """The assignment was cancelled along with its goal, and restarts when the goal does."""

    objects = InChatQuerySet.as_manager()

    class Meta:
        verbose_name = _("assignment")
        verbose_name_plural = _("assignments")
        ordering = ["created_at"]

    def __str__(self) -> str:
        return self.title

    def files(self) -> ArtifactQuerySet:
        """The newest version of each path that the current owner wrote for this assignment.

        For a phase, the goal's files are included.
        """
        return (self._if_accepted().filter(turn__goal=self.goal_id) if self.phase else self._versions()).newest()

    def tree(self) -> ArtifactQuerySet:
        """The topic's files as they would be delivered if this assignment were accepted."""
        return self._if_accepted().working_copy()

    @property
    def gives_opinion(self) -> bool:
        return self.phase in {self.Phase.TESTING, self.Phase.REVIEW}

    @property
    def only_reads(self) -> bool:
        return self.phase == self.Phase.REVIEW

    @property
    def opinion(self) -> Opinion | None:
        return Opinion.model_validate(self.stored_opinion) if self.stored_opinion else None

    def has_new_work(self) -> bool:
        """Whether the owner has written any file for this assignment since it was created or last restarted."""
        return self._versions().filter(created_at__gte=self.restarted_at or self.created_at).exists()

    def _if_accepted(self) -> ArtifactQuerySet:
        return self.goal.counted_versions(models.Q(turn__assignment=self, turn__agent=self.agent_id))

    def _versions(self) -> ArtifactQuerySet:
        return Artifact.objects.filter(turn__assignment=self.id, turn__agent=self.agent_id)

    def own_files(self) -> list[Artifact]:
        """The same files as `files`, as a list."""
        return list(self.files()) if self.phase else _own_files(self.id, self.agent_id)

    def dependencies(self) -> list["Assignment"]:
        return _dependencies(self.id)

    @cached_property
    def dependency_ids(self) -> list[UUID]:
        is_prefetched = "depends_on" in getattr(self, "_prefetched_objects_cache", ())
        return [one.id for one in self.depends_on.all()] if is_prefetched else _dependency_ids(self.id)

    def brief_facts(self) -> dict[str, Any]:
        return {"id": str(self.id), "title": self.title, "status": self.status}


@prepared
def _own_files(assignment_id: UUID, agent_id: UUID) -> ArtifactQuerySet:
    return Assignment(id=assignment_id, agent_id=agent_id).files()


@prepared
def _dependencies(assignment_id: UUID) -> models.QuerySet[Assignment]:
    return Assignment.objects.filter(dependants=assignment_id)


@prepared
def _dependency_ids(assignment_id: UUID) -> models.QuerySet[Assignment, UUID]:
    return Assignment.objects.filter(dependants=assignment_id).values_list("id", flat=True)
