"""Who decides what runs next in a goal that no lead runs alone. The setting GOAL_STRATEGIES names them."""

from functools import cache

from django.conf import settings
from django.utils.module_loading import import_string

from teams.goals.models import Goal
from teams.models import Topic


class Strategy:
    """Each method is called with the workspace's lock held."""

    def expect_ready(self, topic: Topic, mode: str) -> None:
        """Refuse a start or a resume that cannot work."""

    def steer(self, goal: Goal) -> None:
        """Start whatever should run now."""
        raise NotImplementedError

    def notice(self, goal: Goal) -> None:
        """Something about the goal has changed."""

    def forget(self, goal: Goal) -> None:
        """The goal is about to be deleted."""


@cache
def named(name: str) -> Strategy:
    strategy: Strategy = import_string(settings.GOAL_STRATEGIES[name])()
    return strategy


def manager() -> Strategy:
    return named("manager")


def strategy_of(goal: Goal) -> Strategy | None:
    if goal.is_deployed:
        return manager()
    return named(goal.mode) if goal.is_hosted else None
