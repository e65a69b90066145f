from django.db import models
from django.utils.translation import gettext_lazy as _

from artifacts.models import Artifact
from teams.goals.models.goals import Goal
from yaoyao.accounts.models import Workspace
from yaoyao.core.db import Record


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
    tracing = models.ForeignKey("reviews.Tracing", models.SET_NULL, null=True, editable=False, related_name="+")
    artifacts = models.ManyToManyField(Artifact, related_name="+", verbose_name=_("files"))

    class Meta:
        verbose_name = _("verdict")
        verbose_name_plural = _("verdicts")
        ordering = ["created_at"]

    def __str__(self) -> str:
        return f"{self.status}, generation {self.generation}"


class CommandResult(models.Model):
    """The cached result of a check's command on certain file versions, so that the command runs only once."""

    goal = models.ForeignKey(Goal, models.CASCADE, related_name="command_results", db_index=False)
    key = models.CharField(max_length=64)
    run = models.JSONField(default=dict)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["goal", "key"], name="one_result_per_run")]

    def __str__(self) -> str:
        return self.key


class VerdictCount(Record):
    """A count of verdicts for the metrics. It is stored separately so that it does not fall when a topic is deleted."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", db_index=False)
    status = models.CharField(max_length=40)
    count = models.PositiveBigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "status"], name="one_count_per_status")]

    def __str__(self) -> str:
        return f"{self.count} {self.status}"
