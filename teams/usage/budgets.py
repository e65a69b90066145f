"""Budgets, and what they say of an amount spent."""

from dataclasses import dataclass
from datetime import UTC, datetime, time
from decimal import Decimal
from enum import StrEnum
from functools import reduce
from operator import sub
from typing import Any
from uuid import UUID

from django.utils.translation import gettext as _

from teams.models import MonthlyUsage, Turn
from teams.models.usage import Usage, usage_by_agent
from yaoyao.accounts.models import Workspace
from yaoyao.core.db import reread
from yaoyao.core.punctuation import listed
from yaoyao.core.text import dollars

ALERT_AT = Decimal("0.8")


class Allowance(StrEnum):
    """What a turn can run out of."""

    BUDGET = "budget_spent"
    MONTH = "month_spent"
    QUOTA = "quota_spent"
    """The model provider's own quota."""


@dataclass(frozen=True)
class Budget:
    """Limits on tokens and cost. None means no limit."""

    tokens: int | None = None
    cost_usd: Decimal | None = None

    @classmethod
    def monthly(cls, workspace: Workspace) -> "Budget":
        return cls(workspace.monthly_tokens, workspace.monthly_cost_usd)

    def __bool__(self) -> bool:
        return self.tokens is not None or self.cost_usd is not None

    def reached(self, spent: Usage, share: Decimal = Decimal(1)) -> list[str]:
        """A description of each limit of which at least `share` has been spent."""
        parts = []
        if self.tokens is not None and spent.budget_tokens >= self.tokens * share:
            parts.append(_("{used:,} of its {limit:,} tokens").format(used=spent.budget_tokens, limit=self.tokens))
        if self.cost_usd is not None and spent.known_cost_usd >= self.cost_usd * share:
            parts.append(
                _("{used} of its {limit}").format(used=dollars(spent.known_cost_usd), limit=dollars(self.cost_usd))
            )
        return parts

    def alert(self, before: Usage, after: Usage) -> str:
        """The alert's text if this spending crosses the alert threshold, or else ""."""
        reached = self.reached(after, ALERT_AT)
        return listed(reached) if len(reached) > len(self.reached(before, ALERT_AT)) else ""


@dataclass(frozen=True)
class Spending:
    usage: Usage
    budget: Budget
    agents: list[dict[str, Any]]

    @classmethod
    def this_month(cls, workspace_id: UUID) -> "Spending":
        month = MonthlyUsage.current(workspace_id)
        turns = Turn.objects.filter(workspace=workspace_id, created_at__gte=datetime.combine(month.month, time(), UTC))
        agents = usage_by_agent(turns)
        rest = reduce(sub, (row["usage"] for row in agents), month.usage)
        if rest.model_calls > 0:
            agents.append({"agent": None, "name": _("Other, such as deleted topics"), "usage": rest})
        return cls(month.usage, Budget.monthly(reread(Workspace, workspace_id)), agents)
