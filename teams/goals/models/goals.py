from collections.abc import Iterable, Sequence
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple
from uuid import UUID

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from artifacts.models import Artifact, ArtifactQuerySet
from artifacts.paths import PATCH_PATH
from teams.goals import judge, strategies
from teams.goals.models.assignments import Assignment, OutlineItem
from teams.goals.models.judged import Judged
from teams.knowledge.models import Standard
from teams.models import Topic, Turn
from teams.models.chats import InChatQuerySet
from teams.models.turns import TurnQuerySet
from teams.models.usage import Metered, Usage, usage_by_agent
from teams.reviews.findings import Finding, findings
from teams.reviews.inspections import Inspection, digest_of
from teams.reviews.models import Criterion
from teams.usage.budgets import Budget, Spending
from yaoyao.accounts.models import Workspace
from yaoyao.core.limits import limits
from yaoyao.core.prepared import prepared
from yaoyao.core.text import one_line

FROM_MEMORY = _("This team cannot reach the web, so its work comes from the model's memory and the topic's files.")
WAIVED = _("{name} waived the standard “{text}”.")


class LiveTurn(NamedTuple):
    kind: str
    state: str
    assignment_id: UUID | None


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

    waivers = models.JSONField(default=list, blank=True)
    """The standards that do not hold for this goal: the `standard`'s id, its `text`, and `by` whom it was waived."""

    # The facts
    result = models.TextField(_("result"), blank=True)
    named_deliverables = models.JSONField(default=list, blank=True)
    adopted_files = models.JSONField(default=list, blank=True)
    """The ids of versions from outside the goal's work, which a person chose to deliver."""
    unfinished_tasks = models.JSONField(default=list, blank=True)
    """The titles of the tasks that a runtime left failed or undone."""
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
    """How often the reviewer has sent the work back since a person last started or resumed the goal."""
    returned_claims = models.TextField(blank=True)
    """The untraced claims for which the work was sent back. That happens once per start or resume by a person."""
    review_problem = models.TextField(blank=True)
    """Why the review could not be done."""
    idle_wakes = models.PositiveSmallIntegerField(default=0)
    generation_began_at = models.DateTimeField(default=timezone.now)
    execution_ended_at = models.DateTimeField(_("ended"), null=True, blank=True)
    inspection_due = models.BooleanField(default=False)
    """Its files wait for the job that inspects them."""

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
    def strategy(self) -> strategies.Strategy:
        return strategies.for_mode(self.mode, is_hosted=self.is_hosted)

    @property
    def is_open(self) -> bool:
        return self.status in self.OPEN

    @property
    def is_executing(self) -> bool:
        """Whether a message reaches the lead as part of the goal.

        A goal that waits on a question is still executing.
        """
        return self.is_open and self.execution_ended_at is None

    @property
    def budget(self) -> Budget:
        """The budget for each generation of the goal."""
        return Budget(self.budget_tokens or limits.max_goal_tokens, self.budget_cost_usd)

    @property
    def generation_usage(self) -> Usage:
        tokens = self.usage.budget_tokens - self.tokens_before_generation
        return Usage(input_tokens=tokens, known_cost_usd=self.known_cost_usd - self.cost_before_generation)

    @property
    def notes(self) -> list[str]:
        """What a person should know before relying on the result."""
        inspection = self.stored_inspection or {}
        # Where a document has figures, the tracer says more exactly where they are from.
        # A change to code has no need of the web.
        has_patch = any(one["path"] == PATCH_PATH for one in inspection.get("files", []))
        is_code = self.expects == self.Expects.CODE or (has_patch and self.topic.tree.artifacts.uploads().exists())
        is_from_memory = not (self.reaches_the_web or inspection.get("has_claims") or is_code)
        waived = [str(WAIVED).format(name=one["by"], text=one_line(one["text"], 200)) for one in self.waivers]
        return [*waived, *self.run_notes, *inspection.get("notes", []), *[str(FROM_MEMORY)] * is_from_memory]

    @property
    def deliverables(self) -> list[Artifact]:
        return list(self.verdict.artifacts.all()) if self.verdict else []

    def request_before(self, moment: datetime) -> str:
        """The last thing that a person had asked for by then."""
        asked = [one for one in self.criteria if one.kind == Criterion.Kind.REQUEST and one.created_at <= moment]
        return max(asked, key=lambda one: one.created_at).text if asked else self.request

    def paths_handed_in(self) -> list[str]:
        """The paths of the files in the last delivery and in the last review."""
        review = self.reviews.last()
        return [file.path for file in [*self.deliverables, *(review.files.all() if review else [])]]

    def with_standards(self, criteria: Sequence[Criterion]) -> list[Criterion]:
        """The criteria with the standards as they are now. A runtime's own copy of a goal got them in its plan."""
        standards = [] if self.is_hosted else Standard.objects.of_team(self.topic.team)
        waived = {one["standard"] for one in self.waivers}
        due = {one.id: one.as_criterion() for one in standards if str(one.id) not in waived}
        kept = [
            one
            for one in criteria
            if not one.standard_id or (one.standard_id in due and one.says_the_same_as(due[one.standard_id]))
        ]
        present = {one.standard_id for one in kept}
        return [*kept, *(one for one in due.values() if one.standard_id not in present)]

    def forget_last_run(self) -> None:
        """Clear what the goal's lead or runtime said about the last result. The caller saves."""
        self.inspection, self.result, self.code_was_promised = None, "", False
        self.named_deliverables, self.refused_files, self.unfinished_tasks, self.run_notes = [], [], [], []

    def return_to_its_authors(self) -> None:
        """Send the work back for changes, and save the goal."""
        self.has_news, self.is_only_judged = True, False
        self.strategy.prepare_rework(self)
        self.save()

    def spending(self) -> Spending:
        return Spending(self.usage, self.budget, usage_by_agent(self.turns.all()))

    def live_turns(self) -> TurnQuerySet:
        return self.turns.live().filter(concluded=False)

    def under_way(self) -> list[LiveTurn]:
        return [LiveTurn(*row) for row in _under_way(self.id)]

    def outline(self) -> list[OutlineItem]:
        """The goal's assignments, in a form that is cheap to read."""
        return [OutlineItem(*row) for row in _outline(self.id)]

    def files(self) -> ArtifactQuerySet:
        """The newest version of each path that the lead or accepted work wrote, and the server's patch."""
        by_the_server = models.Q(turn=None, author_id="")
        adopted = models.Q(id__in=self.adopted_files)
        return self.counted_versions().filter(models.Q(turn__goal=self) | by_the_server | adopted).newest()

    def uploads(self) -> ArtifactQuerySet:
        """The person's uploaded files, without the changes that the work made to them."""
        return Artifact.objects.filter(tree=self.topic_id).uploads().working_copy()

    def newer_versions(self, files: Iterable[Artifact]) -> list[Artifact]:
        """Newer, different versions of these delivered files from outside the goal's work: an upload or a chat."""
        own = {file.path: file for file in files}
        last = self.counted_versions().filter(path__in=own).newest()
        return [one for one in last if one.version > own[one.path].version and one.sha256 != own[one.path].sha256]

    def counted_versions(self, also: models.Q | None = None) -> ArtifactQuerySet:
        """The topic's file versions, except summaries and the versions written by work that is not accepted."""
        owner = models.F("turn__assignment__agent")
        accepted = models.Q(turn__assignment__status=Assignment.Status.ACCEPTED, turn__agent=owner)
        counts = models.Q(turn__assignment=None) | accepted | (also or models.Q())
        return Artifact.objects.filter(counts, tree=self.topic_id, is_summary=False)

    def tree(self) -> ArtifactQuerySet:
        """The topic's files as they would be delivered."""
        return self.counted_versions().working_copy()


@prepared
def _under_way(goal_id: UUID) -> models.QuerySet[Turn, tuple[str, str, UUID | None]]:
    return Goal(id=goal_id).live_turns().values_list("kind", "state", "assignment")


@prepared
def _outline(goal_id: UUID) -> models.QuerySet[Assignment, tuple[UUID, str, str]]:
    return Assignment.objects.filter(goal=goal_id).values_list("id", "title", "status")
