from datetime import datetime
from itertools import islice
from typing import Any, Self
from zoneinfo import ZoneInfo

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from teams.goals.models import Goal
from teams.models import Team, Topic
from teams.routines import schedules
from yaoyao.accounts.models import User, Workspace
from yaoyao.core.actors import Actor
from yaoyao.core.db import Record

SKIPPED, NOT_STARTED = "skipped", "not_started"
RUN_STATUSES = [*Goal.Status.choices, (SKIPPED, _("Skipped")), (NOT_STARTED, _("Could not start"))]


class RoutineQuerySet(models.QuerySet["Routine"]):
    def visible_to(self, actor: Actor) -> Self:
        return self.filter(team__in=Team.objects.visible_to(actor))


class Routine(Record):
    """A saved request. Each run is an ordinary goal in a new topic, begun with its owner's rights at that time."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", verbose_name=_("workspace"))
    team = models.ForeignKey(Team, models.CASCADE, related_name="+", verbose_name=_("team"))
    owner = models.ForeignKey(User, models.CASCADE, related_name="+", verbose_name=_("owner"))
    name = models.CharField(_("name"), max_length=100)
    request = models.TextField(_("request"))
    criteria = models.JSONField(_("criteria"), default=list, blank=True)
    mode = models.CharField(_("mode"), max_length=12, choices=Goal.Mode, default=Goal.Mode.TEAM)
    budget_tokens = models.PositiveBigIntegerField(_("budget in tokens"), null=True, blank=True)
    budget_cost_usd = models.DecimalField(
        _("budget in US dollars"), max_digits=12, decimal_places=4, null=True, blank=True
    )
    cron = models.CharField(_("cron expression"), max_length=200, blank=True)
    time_zone = models.CharField(_("time zone"), max_length=64)
    language = models.CharField(max_length=10, default="en", editable=False)
    next_run_at = models.DateTimeField(_("next run"), null=True, db_index=True, editable=False)
    """None while it is paused, and if it has no schedule."""
    is_paused = models.BooleanField(_("paused"), default=False)
    pause_reason = models.TextField(_("reason"), blank=True)
    resumed_at = models.DateTimeField(default=timezone.now, editable=False)
    """Bad runs are counted from this time on."""
    last_delivery = models.ForeignKey(Topic, models.SET_NULL, null=True, editable=False, related_name="+")
    """The topic of its last completed run or, before the first, of the goal that it repeats."""

    objects = RoutineQuerySet.as_manager()

    class Meta:
        verbose_name = _("routine")
        verbose_name_plural = _("routines")

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return f"/routines/{self.id}"

    @property
    def schedule(self) -> schedules.Schedule:
        return schedules.Schedule.of(self.cron)

    @property
    def budget(self) -> dict[str, Any]:
        return {"tokens": self.budget_tokens, "cost_usd": self.budget_cost_usd}

    def times_after(self, moment: datetime, count: int) -> list[datetime]:
        found = [] if self.is_paused else islice(schedules.times_after(self.cron, self.time_zone, moment), count)
        return [one.astimezone(ZoneInfo(self.time_zone)) for one in found]

    def next_times(self) -> list[datetime]:
        return self.times_after(timezone.now(), 3)


class Run(Record):
    """One firing of a routine."""

    routine = models.ForeignKey(Routine, models.CASCADE, related_name="runs", verbose_name=_("routine"))
    scheduled_for = models.DateTimeField(_("scheduled for"), null=True)
    """None if a person or a program started it."""
    goal = models.OneToOneField(Goal, models.SET_NULL, null=True, related_name="+", verbose_name=_("goal"))
    outcome = models.CharField(_("status"), max_length=32, choices=RUN_STATUSES, blank=True)
    """Blank until its work has ended. It outlasts the goal's topic."""
    reason = models.TextField(_("reason"), blank=True)
    """Why it has no goal."""
    is_bad = models.BooleanField(null=True)
    """None if it says nothing about the routine: it has not ended, was stopped, or gave way to a run at work."""

    class Meta:
        verbose_name = _("routine run")
        verbose_name_plural = _("routine runs")
        constraints = [models.UniqueConstraint(fields=["routine", "scheduled_for"], name="one_run_per_time")]

    def __str__(self) -> str:
        return f"{self.created_at:%Y-%m-%d %H:%M}"

    @property
    def status(self) -> str:
        return self.goal.status if self.goal else self.outcome

    @property
    def explanation(self) -> str:
        return self.goal.reason if self.goal else self.reason

    @property
    def label(self) -> str:
        return str(dict(RUN_STATUSES)[self.status])
