from functools import cached_property
from typing import Any

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from artifacts.checks import Check
from artifacts.models import Artifact
from teams.models import Turn
from teams.models.chats import InChatQuerySet
from yaoyao.accounts.models import Workspace
from yaoyao.agents.models import Profile
from yaoyao.core.db import Record
from yaoyao.core.text import one_line


class Criterion(Record):
    """One thing that the work of a goal, or of an assignment, must meet."""

    class Author(models.TextChoices):
        PERSON = "person", _("A person")
        LEAD = "lead", _("The lead")
        REQUEST = "request", _("Drawn from the request")
        STANDARD = "standard", _("A standard")

    class Kind(models.TextChoices):
        SENTENCE = "sentence", _("A sentence, with or without a check")
        REQUEST = "request", _("A request, in its own words")
        CHECK = "check", _("Only a check")
        SIGN_OFF = "sign_off", _("A sign-off")

    goal = models.ForeignKey("goals.Goal", models.CASCADE, null=True, related_name="criterion_set")
    assignment = models.ForeignKey("goals.Assignment", models.CASCADE, null=True, related_name="criterion_set")
    position = models.PositiveSmallIntegerField(default=0)
    kind = models.CharField(_("kind"), max_length=10, choices=Kind, default=Kind.SENTENCE)
    author = models.CharField(_("author"), max_length=10, choices=Author)
    text = models.TextField(_("text"))
    stored_check = models.JSONField(_("check"), null=True, blank=True)
    source = models.TextField(_("words of the request"), blank=True)
    standard_id = models.UUIDField(null=True, blank=True, editable=False)
    """The standard that it is a copy of. The copy stays in a finished goal when the standard is deleted."""
    written_at = models.DateTimeField(default=timezone.now)
    """When it was made, or last changed."""

    class Meta:
        verbose_name = _("criterion")
        verbose_name_plural = _("criteria")
        ordering = ["position"]
        constraints = [
            models.CheckConstraint(
                condition=models.Q(goal=None) ^ models.Q(assignment=None), name="criterion_of_goal_or_assignment"
            )
        ]

    def __str__(self) -> str:
        return one_line(self.text, 120)

    # Django's own `check` is the class method that runs a model's system checks.
    @cached_property
    def rule(self) -> Check | None:
        """The criterion's check, if it has one."""
        return None if self.stored_check is None else Check.model_validate(self.stored_check)

    @property
    def label(self) -> str:
        return f"“{self}”"

    @property
    def is_sign_off(self) -> bool:
        return self.kind == self.Kind.SIGN_OFF

    @property
    def needs_reading(self) -> bool:
        """Whether the criterion says more than a check can prove, so that the reviewer must judge it."""
        return self.kind in {self.Kind.SENTENCE, self.Kind.REQUEST}

    @property
    def summary(self) -> str:
        """The criterion's sentence and check, in one line."""
        line = f"{self.text} [{self.rule.describe()}]" if self.rule and not self.restates_rule else self.text
        return " ".join(line.split())

    @property
    def restates_rule(self) -> bool:
        return self.rule is not None and self.text == self.rule.describe()

    def says_the_same_as(self, other: "Criterion") -> bool:
        # The text of a bare check is only its description, in whichever language was active.
        is_same_text = self.text == other.text or self.kind == self.Kind.CHECK
        return is_same_text and (self.kind, self.rule) == (other.kind, other.rule)

    def copy(self, **changes: Any) -> "Criterion":
        """An unsaved copy of this criterion, with the given changes."""
        fields = {name: getattr(self, name) for name in ("kind", "author", "text", "stored_check", "source")}
        return Criterion(**{**fields, **changes})


class Tracing(Record):
    """What the tracer found in a goal's files, given the sources that existed at the time."""

    goal = models.ForeignKey("goals.Goal", models.CASCADE, related_name="tracings", db_index=False)
    key = models.CharField(max_length=64)
    """A digest of the files and sources, so that the same combination is traced only once."""
    documents = models.JSONField(default=dict)
    """By path, the hash of the file and its claims."""
    notes = models.JSONField(default=list)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["goal", "key"], name="one_tracing_per_state")]

    def __str__(self) -> str:
        return self.key


class Review(Record):
    """One reading of a delivery, by a model that wrote none of it."""

    PATH_TO_TEAM = "goal__topic__team__"

    goal = models.ForeignKey("goals.Goal", models.CASCADE, related_name="reviews", verbose_name=_("goal"))
    turn = models.OneToOneField(Turn, models.CASCADE, related_name="review", verbose_name=_("turn"))
    model = models.CharField(_("model"), max_length=200)
    files = models.ManyToManyField(Artifact, related_name="+", verbose_name=_("files"))
    digest = models.CharField(max_length=64)
    """A digest of the paths and contents of the reviewed files."""
    tracing = models.ForeignKey(Tracing, models.SET_NULL, null=True, editable=False, related_name="+")
    criterion_ids = models.JSONField()
    """The goal's criteria when it began, in the order to which the reviewer's indexes refer."""

    objects = InChatQuerySet.as_manager()

    class Meta:
        verbose_name = _("review")
        verbose_name_plural = _("reviews")
        ordering = ["created_at"]

    def __str__(self) -> str:
        return f"{self._meta.verbose_name} {str(self.id)[:8]}"


class Evidence(Record):
    """What the reviewer or a person says of one criterion. It holds only for the files that they saw."""

    class By(models.TextChoices):
        REVIEWER = "reviewer", _("The reviewer")
        PERSON = "person", _("A person")
        # Only goals that were judged before there was a reviewer have these. They are shown, and complete nothing.
        LEAD = "lead", _("The lead")
        RUNTIME = "runtime", _("The runtime")

    class Verdict(models.TextChoices):
        MET = "met", _("Met")
        NOT_MET = "not_met", _("Not met")
        CANNOT_TELL = "cannot_tell", _("Cannot tell")

    goal = models.ForeignKey("goals.Goal", models.CASCADE, related_name="evidence_set", verbose_name=_("goal"))
    criterion = models.ForeignKey(Criterion, models.CASCADE, related_name="evidence", verbose_name=_("criterion"))
    review = models.ForeignKey(Review, models.CASCADE, null=True, blank=True, related_name="evidence")
    by = models.CharField(_("given by"), max_length=10, choices=By)
    name = models.CharField(_("name"), max_length=200)
    """The name of the person, or of the reviewer's model."""
    digest = models.CharField(max_length=64)
    """A digest of the paths and contents of the delivered files."""
    verdict = models.CharField(_("verdict"), max_length=12, choices=Verdict, default=Verdict.MET)
    reason = models.TextField(_("reason"), blank=True)
    path = models.CharField(_("path"), max_length=255, blank=True)
    quote = models.TextField(_("quote"), blank=True)

    class Meta:
        verbose_name = _("evidence")
        verbose_name_plural = _("evidence")
        ordering = ["created_at"]

    def __str__(self) -> str:
        return f"{self.get_verdict_display()} ({self.name})"


class ClaimRuling(Record):
    """The reviewer's ruling on claims that the tracer left untraced. It holds only for the reviewed file version."""

    review = models.ForeignKey(Review, models.CASCADE, related_name="rulings")
    sha256 = models.CharField(max_length=64)
    spans = models.JSONField()
    """The start and end of each claim."""
    reason = models.TextField()
    excerpt = models.JSONField(null=True, blank=True)
    """The source passage that supports the claims. If it is null, the claims are the author's own."""

    def __str__(self) -> str:
        return one_line(self.reason, 80)


class ReviewerChoice(Record):
    """The model that an admin chose for a workspace's reviews."""

    workspace = models.OneToOneField(Workspace, models.CASCADE, related_name="+", verbose_name=_("workspace"))
    profile = models.ForeignKey(Profile, models.CASCADE, related_name="+", verbose_name=_("model"))

    class Meta:
        verbose_name = _("reviewer model")
        verbose_name_plural = _("reviewer models")

    def __str__(self) -> str:
        return f"{self.workspace}: {self.profile}"
