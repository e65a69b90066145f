from collections.abc import Iterable
from decimal import Decimal
from functools import cached_property
from typing import Any
from uuid import UUID

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from artifacts.models import Artifact, ArtifactQuerySet
from teams.budgets import Budget, Spending
from teams.goals import judge
from teams.models import Topic, Turn
from teams.models.chats import InChatQuerySet
from teams.models.turns import TurnQuerySet
from teams.models.usage import Metered, Usage, usage_by_agent
from teams.reviews.findings import Finding, findings
from teams.reviews.inspections import Inspection, digest_of
from teams.reviews.models import Criterion
from yaoyao.accounts.models import Workspace
from yaoyao.agents.models import Agent
from yaoyao.core.db import Record
from yaoyao.core.limits import limits
from yaoyao.core.prepared import insert, prepared, update
from yaoyao.core.shapes import Shape

FROM_MEMORY = _("This team cannot reach the web, so its work comes from the model's memory and the topic's files.")


class Judged(models.Model):
    """Work that has criteria. Their last inspection is JSON, read here as a typed value."""

    stored_inspection = models.JSONField(_("last inspection"), null=True, blank=True)

    class Meta:
        abstract = True

    def refresh_from_db(self, *arguments: Any, **options: Any) -> None:
        vars(self).pop("criteria", None)
        super().refresh_from_db(*arguments, **options)

    @cached_property
    def criteria(self) -> list[Criterion]:
        prefetched = getattr(self, "_prefetched_objects_cache", {}).get("criterion_set")
        return _criteria_of(type(self), self.pk) if prefetched is None else list(prefetched)

    def save_criteria(self, criteria: list[Criterion]) -> None:
        """Make these its rows. One that was changed keeps its id, and loses its evidence."""
        stored = {one.id: one.written_at for one in self.criteria}
        if gone := stored.keys() - {one.id for one in criteria if stored.get(one.id) == one.written_at}:
            Criterion.objects.filter(id__in=gone).delete()
        for position, criterion in enumerate(criteria):
            if criterion.id in gone or criterion.id not in stored:
                criterion.position = position
                setattr(criterion, str(self._meta.model_name), self)
                insert(criterion)
            elif criterion.position != position:
                criterion.change(position=position)
        self.criteria = criteria
        if self.stored_inspection:
            self.stored_inspection = None
            update(self, ["stored_inspection"])

    @property
    def inspection(self) -> Inspection | None:
        return Inspection.model_validate(self.stored_inspection) if self.stored_inspection else None

    @inspection.setter
    def inspection(self, inspection: Inspection | None) -> None:
        self.stored_inspection = inspection.as_json() if inspection else None

    @property
    def findings(self) -> list[Finding]:
        return self.findings_in(self.inspection)

    def findings_in(self, inspection: Inspection | None) -> list[Finding]:
        return findings(self.criteria, inspection)


class Opinion(Shape):
    """What Sub Agile's tester or reviewer makes of the work."""

    passed: bool
    findings: str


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
    review = models.BooleanField(_("reviewed"), default=True)
    """False if the person chose to rely on their checks alone."""

    # The facts
    result = models.TextField(_("result"), blank=True)
    named_deliverables = models.JSONField(default=list, blank=True)
    adopted_files = models.JSONField(default=list, blank=True)
    """The ids of versions from outside the goal's work, which a person chose to deliver."""
    unfinished_tasks = models.JSONField(default=list, blank=True)
    """The titles of those that a runtime left failed or undone."""
    run_notes = models.JSONField(default=list, blank=True)
    """What a reader should know about a runtime's run."""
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
    is_only_judged = models.BooleanField(default=False)
    """Its work had ended, and the same files are being judged again. No work starts."""
    review_returns = models.PositiveSmallIntegerField(default=0)
    """How often the reviewer has sent the work back since a person last set it going."""
    review_problem = models.TextField(blank=True)
    """Why the review could not be done."""
    idle_wakes = models.PositiveSmallIntegerField(default=0)
    generation_began_at = models.DateTimeField(default=timezone.now)
    execution_ended_at = models.DateTimeField(_("ended"), null=True, blank=True)
    inspection_due = models.BooleanField(default=False, db_index=True)
    inspection_tries = models.PositiveSmallIntegerField(default=0)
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

    def findings_in(self, inspection: Inspection | None) -> list[Finding]:
        if inspection is None or not inspection.files:
            return findings(self.criteria, inspection)
        digest = digest_of(inspection.deliverables(self.named_deliverables))
        return findings(self.criteria, inspection, [one for one in self.evidence_set.all() if one.digest == digest])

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
        return [*self.run_notes, *found, *([] if self.reaches_the_web else [str(FROM_MEMORY)])]

    @property
    def deliverables(self) -> list[Artifact]:
        return list(self.verdict.artifacts.all()) if self.verdict else []

    def paths_handed_in(self) -> list[str]:
        """Those of the last delivery, and of the last review."""
        review = self.reviews.last()
        return [file.path for file in [*self.deliverables, *(review.files.all() if review else [])]]

    def forget_last_run(self) -> None:
        """Clear what its lead or runtime said of the last result. The caller saves."""
        self.inspection, self.result, self.code_was_promised = None, "", False
        self.named_deliverables, self.refused_files, self.unfinished_tasks, self.run_notes = [], [], [], []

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
        adopted = models.Q(id__in=self.adopted_files)
        return self.counted_versions().filter(models.Q(turn__goal=self) | by_the_server | adopted).newest()

    def files_of_earlier_runs(self) -> ArtifactQuerySet:
        """Those that no one has changed since. A runtime's own goal is given them before its first turn."""
        if self.is_hosted:
            return self.files().filter(turn__goal=self, turn__window_end=None)
        return self.files().filter(created_at__lt=self.generation_began_at)

    def uploads(self) -> ArtifactQuerySet:
        """The person's files, as the work found them."""
        return Artifact.objects.filter(tree=self.topic_id).uploads().working_copy()

    def newer_versions(self, files: Iterable[Artifact]) -> list[Artifact]:
        """Of these delivered files, with other content, from outside the goal's work: an upload, or a chat."""
        own = {file.path: file for file in files}
        last = self.counted_versions().filter(path__in=own).newest()
        return [one for one in last if one.version > own[one.path].version and one.sha256 != own[one.path].sha256]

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
    def only_reads(self) -> bool:
        return self.phase == self.Phase.REVIEW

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
    """How a check's command ran on certain file versions, so that it runs once however often it is asked about."""

    goal = models.ForeignKey(Goal, models.CASCADE, related_name="command_results", db_index=False)
    key = models.CharField(max_length=64)
    run = models.JSONField(default=dict)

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
def _criteria_of(kind: type[Judged], work_id: UUID) -> models.QuerySet[Criterion]:
    return Criterion.objects.filter(**{str(kind._meta.model_name): work_id})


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
