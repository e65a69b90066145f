from decimal import Decimal
from typing import Any
from uuid import UUID

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from artifacts.models import Artifact, ArtifactQuerySet
from teams.budgets import Budget, Spending
from teams.goals import judge
from teams.goals.criteria import Criterion
from teams.goals.findings import Evidence, Finding, Inspection, Opinion, findings
from teams.models import Topic, Turn
from teams.models.chats import InChatQuerySet
from teams.models.turns import TurnQuerySet
from teams.models.usage import Metered, Usage, usage_by_agent
from yaoyao.accounts.models import Workspace
from yaoyao.agents.models import Agent
from yaoyao.core.db import Record
from yaoyao.core.limits import limits
from yaoyao.core.prepared import prepared

FROM_MEMORY = _("This team cannot reach the web, so its work comes from the model's memory and the topic's files.")


class Judged(models.Model):
    """Work that has criteria. They and their last inspection are JSON, read here as typed values."""

    stored_criteria = models.JSONField(_("criteria"), default=list, blank=True)
    stored_inspection = models.JSONField(_("last inspection"), null=True, blank=True)

    class Meta:
        abstract = True

    @property
    def criteria(self) -> list[Criterion]:
        return [Criterion.model_validate(item) for item in self.stored_criteria]

    @criteria.setter
    def criteria(self, criteria: list[Criterion]) -> None:
        self.stored_criteria = [criterion.as_json() for criterion in criteria]
        self.stored_inspection = None

    @property
    def inspection(self) -> Inspection | None:
        return Inspection.model_validate(self.stored_inspection) if self.stored_inspection else None

    @inspection.setter
    def inspection(self, inspection: Inspection | None) -> None:
        self.stored_inspection = inspection.as_json() if inspection else None

    @property
    def evidence(self) -> list[Evidence]:
        return []

    @property
    def findings(self) -> list[Finding]:
        return findings(self.criteria, self.inspection, self.evidence)


class Goal(Judged, Metered):
    """A request to deliver something. Only `advance` writes its status, and only from the judge's ruling."""

    PATH_TO_TEAM = "topic__team__"

    class Status(models.TextChoices):
        RUNNING = judge.Status.RUNNING.value, _("Running")
        REVIEWING = judge.Status.REVIEWING.value, _("Reviewing")
        WAITING_APPROVAL = judge.Status.WAITING_APPROVAL.value, _("Needs approval")
        WAITING = judge.Status.WAITING.value, _("Needs you")
        CANCELLING = judge.Status.CANCELLING.value, _("Stopping")
        CANCELLED = judge.Status.CANCELLED.value, _("Stopped")
        COMPLETED = judge.Status.COMPLETED.value, _("Completed")
        COMPLETED_WITHOUT_DELIVERABLE = judge.Status.COMPLETED_WITHOUT_DELIVERABLE.value, _("Not delivered")
        NEEDS_CODEGEN = judge.Status.NEEDS_CODEGEN.value, _("No code delivered")
        BLOCKED = judge.Status.BLOCKED.value, _("Blocked")
        FAILED = judge.Status.FAILED.value, _("Failed")

    class Mode(models.TextChoices):
        TEAM = "team", _("Team")
        SUB_AGILE = "sub_agile", _("Sub Agile")
        SWARM = "swarm", _("Swarm")

    MODE_ALIASES = {"sub": Mode.SUB_AGILE, "agile": Mode.SUB_AGILE}

    class Expects(models.TextChoices):
        ANY = "any"
        CODE = "code"

    OPEN = (Status.RUNNING, Status.REVIEWING, Status.WAITING_APPROVAL, Status.WAITING)

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", verbose_name=_("workspace"))
    topic = models.OneToOneField(Topic, models.CASCADE, related_name="goal", verbose_name=_("topic"))
    request = models.TextField(_("request"))
    mode = models.CharField(_("mode"), max_length=12, choices=Mode, default=Mode.TEAM)
    is_hosted = models.BooleanField(default=False)
    """It is a bundled runtime's own copy of a deployment, in a hidden workspace."""
    expects = models.CharField(max_length=8, choices=Expects, default=Expects.ANY)
    revision = models.PositiveIntegerField(_("revision"), default=1)
    generation = models.PositiveIntegerField(_("generation"), default=1)
    pinned_authority = models.CharField(max_length=80, editable=False)
    origin = models.ForeignKey(Topic, models.SET_NULL, null=True, blank=True, related_name="+")
    """The other chat that asked for it, to which its result returns."""
    returned_generation = models.PositiveIntegerField(default=0)
    budget_tokens = models.PositiveBigIntegerField(_("budget in tokens"), null=True, blank=True)
    budget_cost_usd = models.DecimalField(
        _("budget in US dollars"), max_digits=12, decimal_places=4, null=True, blank=True
    )
    tokens_before_generation = models.PositiveBigIntegerField(default=0)
    cost_before_generation = models.DecimalField(max_digits=15, decimal_places=8, default=Decimal(0))
    reaches_the_web = models.BooleanField(default=False)

    # The facts
    stored_evidence = models.JSONField(_("evidence"), default=list, blank=True)
    result = models.TextField(_("result"), blank=True)
    named_deliverables = models.JSONField(default=list, blank=True)
    refused_files = models.JSONField(default=list, blank=True)
    """Why each deliverable that a runtime announced could not be archived."""
    code_was_promised = models.BooleanField(default=False)
    """A runtime reported a code patch that was only a summary."""
    halt = models.CharField(max_length=20, blank=True)
    halt_reason = models.TextField(blank=True)
    has_news = models.BooleanField(default=False)
    """A person changed something that the lead has yet to see."""
    unread_message = models.PositiveIntegerField(default=0)
    """The number of a person's latest message, until the lead has read it."""
    idle_wakes = models.PositiveSmallIntegerField(default=0)
    generation_began_at = models.DateTimeField(default=timezone.now)
    execution_ended_at = models.DateTimeField(_("ended"), null=True, blank=True)
    inspection_due = models.BooleanField(default=False, db_index=True)
    inspection_lease = models.DateTimeField(null=True, blank=True)
    """Until then a worker is running its checks, which a command can make slow."""

    # The ruling
    status = models.CharField(_("status"), max_length=32, choices=Status, default=Status.RUNNING)
    reason_code = models.CharField(_("reason code"), max_length=20, blank=True)
    reason = models.TextField(_("reason"), blank=True)
    verdict = models.OneToOneField("Verdict", models.SET_NULL, null=True, blank=True, related_name="+")
    """The latest verdict that had files."""

    objects = InChatQuerySet.as_manager()

    class Meta:
        verbose_name = _("goal")
        verbose_name_plural = _("goals")

    def __str__(self) -> str:
        return self.request[:60]

    @property
    def evidence(self) -> list[Evidence]:
        return [Evidence.model_validate(item) for item in self.stored_evidence]

    @evidence.setter
    def evidence(self, evidence: list[Evidence]) -> None:
        self.stored_evidence = [item.as_json() for item in evidence]

    @property
    def is_deployed(self) -> bool:
        """Whether a runtime does the work, and this goal only takes in the results and judges them."""
        return self.mode != self.Mode.TEAM and not self.is_hosted

    @property
    def is_open(self) -> bool:
        return self.status in self.OPEN

    @property
    def is_executing(self) -> bool:
        """Whether a message reaches the lead as part of the goal. One that waits on a question still executes."""
        return self.is_open and self.execution_ended_at is None

    @property
    def budget(self) -> Budget:
        """For each generation."""
        return Budget(self.budget_tokens or limits.max_goal_tokens, self.budget_cost_usd)

    @property
    def generation_usage(self) -> Usage:
        tokens = self.usage.total_tokens - self.tokens_before_generation
        return Usage(input_tokens=tokens, known_cost_usd=self.known_cost_usd - self.cost_before_generation)

    @property
    def notes(self) -> list[str]:
        """What a person should know before relying on the result."""
        found = (self.stored_inspection or {}).get("notes", [])
        return [*found, *([] if self.reaches_the_web else [str(FROM_MEMORY)])]

    @property
    def deliverables(self) -> list[Artifact]:
        return list(self.verdict.artifacts.all()) if self.verdict else []

    def spending(self) -> Spending:
        return Spending(self.usage, self.budget, usage_by_agent(self.turns.all()))

    def live_turns(self) -> TurnQuerySet:
        return self.turns.live().filter(concluded=False)

    def under_way(self) -> list[tuple[str, str, UUID | None]]:
        """The kind, state and assignment of each of its live turns."""
        return _under_way(self.id)

    def outline(self) -> list["Assignment"]:
        """Its assignments, with little more than their titles and statuses read."""
        return _outline(self.id)

    def files(self) -> ArtifactQuerySet:
        """The newest version of each path that the lead or accepted work wrote, and the server's patch."""
        by_the_server = models.Q(turn=None, author_id="")
        return self.counted_versions().filter(models.Q(turn__goal=self) | by_the_server).newest()

    def counted_versions(self, also: models.Q | None = None) -> ArtifactQuerySet:
        """The topic's versions, less summaries and those of work that is not accepted."""
        owner = models.F("turn__assignment__agent")
        accepted = models.Q(turn__assignment__status=Assignment.Status.ACCEPTED, turn__agent=owner)
        counts = models.Q(turn__assignment=None) | accepted | (also or models.Q())
        return Artifact.objects.filter(counts, tree=self.topic_id, is_summary=False)

    def tree(self) -> ArtifactQuerySet:
        """The topic's files as they would be delivered."""
        return self.counted_versions().working_copy()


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

    goal = models.ForeignKey(Goal, models.CASCADE, related_name="assignments", verbose_name=_("goal"))
    agent = models.ForeignKey(Agent, models.RESTRICT, related_name="+", verbose_name=_("agent"))
    title = models.CharField(_("title"), max_length=120)
    brief = models.TextField(_("brief"))
    phase = models.CharField(_("phase"), max_length=12, choices=Phase, blank=True)
    """A phase works on the goal's files as a whole, and its conductor decides on it instead of a lead."""
    depends_on = models.ManyToManyField(
        "self", symmetrical=False, related_name="dependants", blank=True, verbose_name=_("depends on")
    )
    given_at = models.DateTimeField(default=timezone.now)
    """When it was last given or changed."""
    restarted_at = models.DateTimeField(null=True, blank=True)
    """When a person last had it done again."""

    status = models.CharField(_("status"), max_length=12, choices=Status, default=Status.PENDING)
    reason = models.TextField(_("reason"), blank=True)
    history = models.JSONField(_("history"), default=list, blank=True)
    attempts = models.PositiveSmallIntegerField(_("attempts"), default=0)
    summary = models.TextField(_("summary"), blank=True)
    """The member's last words on it."""
    notes = models.TextField(_("notes"), blank=True)
    """What the next attempt must mend."""
    stored_opinion = models.JSONField(null=True, blank=True)
    accepted_by = models.CharField(max_length=8, blank=True)
    is_news = models.BooleanField(default=False)
    """The lead has yet to see its latest outcome."""
    interrupted = models.BooleanField(default=False)
    """It was cancelled along with its goal, and starts again with it."""

    objects = InChatQuerySet.as_manager()

    class Meta:
        verbose_name = _("assignment")
        verbose_name_plural = _("assignments")
        ordering = ["created_at"]

    def __str__(self) -> str:
        return self.title

    def files(self) -> ArtifactQuerySet:
        """The newest version of each path that its present owner wrote for it; for a phase, with the goal's."""
        return (self._if_accepted().filter(turn__goal=self.goal_id) if self.phase else self._versions()).newest()

    def tree(self) -> ArtifactQuerySet:
        """The topic's files as they would be delivered if this were accepted."""
        return self._if_accepted().working_copy()

    @property
    def gives_opinion(self) -> bool:
        return self.phase in {self.Phase.TESTING, self.Phase.REVIEW}

    @property
    def opinion(self) -> Opinion | None:
        return Opinion.model_validate(self.stored_opinion) if self.stored_opinion else None

    def has_new_work(self) -> bool:
        """Whether its owner has written anything for it, since any restart."""
        return self._versions().filter(created_at__gte=self.restarted_at or self.created_at).exists()

    def _if_accepted(self) -> ArtifactQuerySet:
        return self.goal.counted_versions(models.Q(turn__assignment=self, turn__agent=self.agent_id))

    def _versions(self) -> ArtifactQuerySet:
        return Artifact.objects.filter(turn__assignment=self.id, turn__agent=self.agent_id)

    def own_files(self) -> list[Artifact]:
        """As `files`, in a list."""
        return list(self.files()) if self.phase else _own_files(self.id, self.agent_id)

    def dependencies(self) -> list["Assignment"]:
        return _dependencies(self.id)

    def dependency_ids(self) -> list[UUID]:
        is_prefetched = "depends_on" in getattr(self, "_prefetched_objects_cache", ())
        return [one.id for one in self.depends_on.all()] if is_prefetched else _dependency_ids(self.id)

    def brief_facts(self) -> dict[str, Any]:
        return {"id": str(self.id), "title": self.title, "status": self.status}


class Verdict(Record):
    """A ruling on finished work. It pins the revision and the file versions, which its downloads use."""

    goal = models.ForeignKey(Goal, models.CASCADE, related_name="verdicts", verbose_name=_("goal"))
    generation = models.PositiveIntegerField(_("generation"))
    revision = models.PositiveIntegerField(_("revision"))
    status = models.CharField(_("status"), max_length=32, choices=Goal.Status)
    reason = models.TextField(_("reason"))
    result = models.TextField(_("result"), blank=True)
    criteria = models.JSONField(_("criteria"))
    notes = models.JSONField(_("notes"), default=list, blank=True)
    artifacts = models.ManyToManyField(Artifact, related_name="+", verbose_name=_("files"))

    class Meta:
        verbose_name = _("verdict")
        verbose_name_plural = _("verdicts")
        ordering = ["created_at"]

    def __str__(self) -> str:
        return f"{self.status}, generation {self.generation}"


class CommandResult(models.Model):
    """How a check's command ended on certain file versions, so that it runs once however often it is asked about."""

    goal = models.ForeignKey(Goal, models.CASCADE, related_name="command_results", db_index=False)
    key = models.CharField(max_length=64)
    passed = models.BooleanField()
    detail = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["goal", "key"], name="one_result_per_run")]

    def __str__(self) -> str:
        return self.key


class VerdictCount(Record):
    """For the metrics, whose counts must not fall when a topic is deleted."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", db_index=False)
    status = models.CharField(max_length=40)
    count = models.PositiveBigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "status"], name="one_count_per_status")]

    def __str__(self) -> str:
        return f"{self.count} {self.status}"


@prepared
def _under_way(goal_id: UUID) -> models.QuerySet[Turn, tuple[str, str, UUID | None]]:
    return Goal(id=goal_id).live_turns().values_list("kind", "state", "assignment")


@prepared
def _outline(goal_id: UUID) -> models.QuerySet[Assignment]:
    return Assignment.objects.filter(goal=goal_id).only("goal", "title", "status", "is_news")


@prepared
def _own_files(assignment_id: UUID, agent_id: UUID) -> ArtifactQuerySet:
    return Assignment(id=assignment_id, agent_id=agent_id).files()


@prepared
def _dependencies(assignment_id: UUID) -> models.QuerySet[Assignment]:
    return Assignment.objects.filter(dependants=assignment_id)


@prepared
def _dependency_ids(assignment_id: UUID) -> models.QuerySet[Assignment, UUID]:
    return Assignment.objects.filter(dependants=assignment_id).values_list("id", flat=True)
