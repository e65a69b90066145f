from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from yaoyao.accounts.models import Workspace
from yaoyao.agents.providers import CACHE_READ_SHARE
from yaoyao.core.db import Record
from yaoyao.core.prepared import first, prepared


@dataclass(frozen=True)
class Usage:
    """Counts of model usage. The first five fields are totals.

    The cached and the aborted tokens are included in those totals, and do not overlap.
    """

    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    known_cost_usd: Decimal = Decimal(0)
    unpriced_calls: int = 0
    cached_tokens: int = 0
    """Input that the provider read from its prompt cache."""
    cached_cost_usd: Decimal = Decimal(0)
    aborted_tokens: int = 0
    """An estimate, for calls that were stopped, timed out or broke off."""
    aborted_cost_usd: Decimal = Decimal(0)

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(**{name: amount + getattr(other, name) for name, amount in vars(self).items()})

    def __sub__(self, other: "Usage") -> "Usage":
        return Usage(**{name: amount - getattr(other, name) for name, amount in vars(self).items()})

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def uncached_tokens(self) -> int:
        return self.total_tokens - self.cached_tokens - self.aborted_tokens

    @property
    def uncached_cost_usd(self) -> Decimal:
        return self.known_cost_usd - self.cached_cost_usd - self.aborted_cost_usd

    @property
    def budget_tokens(self) -> int:
        """The tokens that count towards a budget. A cached token is discounted in line with its usual price."""
        return self.total_tokens - self.cached_tokens + int(self.cached_tokens * CACHE_READ_SHARE)

    @property
    def cost_usd(self) -> Decimal | None:
        """None if the price of any call is unknown."""
        return None if self.unpriced_calls else self.known_cost_usd


COUNTERS = tuple(vars(Usage()))


def _dollars(label: Any) -> models.DecimalField:
    return models.DecimalField(label, max_digits=15, decimal_places=8, default=Decimal(0))


class Metered(Record):
    """Something that model calls are charged to."""

    model_calls = models.PositiveIntegerField(_("model calls"), default=0)
    input_tokens = models.PositiveBigIntegerField(_("input tokens"), default=0)
    output_tokens = models.PositiveBigIntegerField(_("output tokens"), default=0)
    known_cost_usd = _dollars(_("known cost in US dollars"))
    unpriced_calls = models.PositiveIntegerField(_("calls with no price"), default=0)
    cached_tokens = models.PositiveBigIntegerField(_("cached tokens"), default=0)
    cached_cost_usd = _dollars(_("cost of cached tokens in US dollars"))
    aborted_tokens = models.PositiveBigIntegerField(_("aborted tokens"), default=0)
    aborted_cost_usd = _dollars(_("cost of aborted tokens in US dollars"))

    class Meta:
        abstract = True

    @property
    def usage(self) -> Usage:
        return Usage(*(getattr(self, name) for name in COUNTERS))

    def charge(self, usage: Usage) -> None:
        self.change(**{name: getattr(self, name) + amount for name, amount in vars(usage).items() if amount})


def usage_by_agent(turns: models.QuerySet) -> list[dict[str, Any]]:
    sums = {f"all_{name}": models.Sum(name) for name in COUNTERS}
    who = models.Case(
        models.When(kind="deployment", then=models.Value(gettext("Runtimes"))),
        models.When(kind="review", then=models.Value(gettext("The reviewer"))),
        default="agent__name",
    )
    used = turns.exclude(model_calls=0, input_tokens=0).annotate(who=who)
    rows = used.values_list("agent", "who").annotate(**sums).order_by("who")
    return [{"agent": agent, "name": name, "usage": Usage(*counts)} for agent, name, *counts in rows]


def this_month() -> date:
    return timezone.now().date().replace(day=1)


class MonthlyUsage(Metered):
    workspace = models.ForeignKey(
        Workspace, models.CASCADE, related_name="+", db_index=False, verbose_name=_("workspace")
    )
    month = models.DateField(_("month"), default=this_month)
    """The first day of the month, in UTC."""

    class Meta:
        verbose_name = _("monthly usage")
        verbose_name_plural = _("monthly usage")
        constraints = [models.UniqueConstraint(fields=["workspace", "month"], name="one_usage_per_month")]

    def __str__(self) -> str:
        return f"{self.month:%Y-%m}"

    @classmethod
    def current(cls, workspace_id: Any) -> "MonthlyUsage":
        """The workspace's usage this month. Before the month's first call, this is an unsaved row."""
        return first(_months(UUID(str(workspace_id)), this_month())) or cls(workspace_id=workspace_id)


@prepared
def _months(workspace_id: UUID, month: date) -> models.QuerySet[MonthlyUsage]:
    return MonthlyUsage.objects.filter(workspace=workspace_id, month=month)
