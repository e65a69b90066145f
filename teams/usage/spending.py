"""Charging model calls to their turn, goal and month, and keeping within the budgets."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from django.utils.translation import gettext as _

from teams import hooks
from teams.chat import notifying
from teams.chat.actions import messages
from teams.models import MonthlyUsage, Turn
from teams.models.usage import Usage
from teams.usage.budgets import Allowance, Budget
from teams.usage.serializers import UsageSerializer
from yaoyao.core.actors import Actor
from yaoyao.core.db import represent
from yaoyao.core.limits import limits
from yaoyao.events import log
from yaoyao.notifications.models import Notification

if TYPE_CHECKING:
    from teams.goals.models import Goal


def obstacle(turn: Turn, has_price: Callable[[], bool], model: str = "") -> tuple[Allowance, str] | None:
    """Why the turn may not make another model call. Calls in flight are not counted yet.

    The caller has just read the turn, with its goal and its workspace.
    """
    payer, goal = turn.workspace.sponsor_or_self, turn.goal
    monthly = Budget.monthly(payer)
    if monthly and (spent := monthly.reached(MonthlyUsage.current(payer.id).usage)):
        message = _("This workspace has used {spent} for the month. An admin can raise that under Usage.")
        return Allowance.MONTH, message.format(spent=spent[0])
    if goal and goal.budget_tokens is None and goal.generation_usage.budget_tokens >= limits.max_goal_tokens:
        what = _("The goal has used its tokens; Continue gives it as many again")
        return Allowance.BUDGET, str(limits.exceeded("max_goal_tokens", what))
    if goal is None and turn.usage.budget_tokens >= limits.max_goal_tokens:
        return Allowance.BUDGET, str(limits.exceeded("max_goal_tokens", _("This reply has used too many tokens")))
    if goal and (spent := goal.budget.reached(goal.generation_usage)):
        return Allowance.BUDGET, _("The goal has used {spent}. Continue gives it a new budget.").format(spent=spent[0])
    if (monthly.cost_usd is not None or (goal and goal.budget_cost_usd is not None)) and not has_price():
        message = _(
            "A budget in money applies, but the price of “{model}” is unknown. "
            "An admin can enter it under Models, or you can use a budget in tokens."
        )
        allowance = Allowance.BUDGET if monthly.cost_usd is None else Allowance.MONTH
        return allowance, message.format(model=model or turn.profile.summary)
    return None


def charge(turn: Turn, usage: Usage) -> None:
    """Charge usage to the turn, its goal and the month. The caller holds the turn, and read its goal under the lock."""
    turn.charge(usage)
    month = MonthlyUsage.current(turn.workspace_id)
    if month._state.adding:
        month.save()
    before = month.usage
    month.charge(usage)
    if spent := Budget.monthly(turn.workspace).alert(before, month.usage):
        _alert(turn, "month", _("This workspace has used {spent} for the month.").format(spent=spent))
    if turn.goal:
        charge_goal(turn, turn.goal, usage)


def charge_goal(turn: Turn, goal: "Goal", usage: Usage) -> None:
    before = goal.generation_usage
    goal.charge(usage)
    if spent := goal.budget.alert(before, goal.generation_usage):
        _alert(turn, "goal", _("This goal has used {spent}.").format(spent=spent))
    data = {"id": goal.id, "topic": turn.topic_id, "usage": represent(UsageSerializer, goal.usage)}
    log.record(Actor.server(turn.workspace_id), "goal.usage", data, turn.topic.audience)
    hooks.goal_changed(goal)


def _alert(turn: Turn, of: str, text: str) -> None:
    notice, is_goal = messages.notify(turn.topic, text, outcome="waiting"), of == "goal"
    people = notifying.writers_in(turn.topic, turn.goal.origin if turn.goal else None)
    notifying.tell(notice, Notification.Kind.BUDGET, people if is_goal else {*people, turn.workspace.owner_id or 0})
    data = {"id": turn.goal_id if is_goal else turn.workspace_id, "of": of, "text": text}
    log.record(Actor.server(turn.workspace_id), "budget.alert", data, turn.topic.audience if is_goal else log.WORKSPACE)
