"""Stopping a goal, or all that is under way in a topic."""

from uuid import UUID

from django.db import transaction
from django.utils import translation
from django.utils.translation import gettext as _

from teams.chat.actions.teams import lock_topic
from teams.goals.actions import state
from teams.goals.actions.advance import advance
from teams.goals.actions.state import goal_of
from teams.goals.judge import Halt
from teams.goals.models import Goal
from teams.models import Topic
from teams.turns.actions import turns
from yaoyao.core.actors import Actor


@transaction.atomic
def stop_topic(actor: Actor, topic_id: UUID) -> Topic:
    """Stop every turn in the topic, its goal, and any goal that one of those turns has started elsewhere."""
    topic = lock_topic(actor, topic_id)
    if (goal := goal_of(topic)) and goal.is_executing:
        stop_goal(actor, goal.id)
    live = list(topic.turns.live().order_by("created_at"))
    if live:
        descendants = Goal.objects.filter(
            origin=topic, generation_began_at__gte=live[0].created_at, status__in=Goal.OPEN
        )
        for descendant in descendants:
            stop_goal(actor, descendant.id)
    turns.cancel(actor, live)
    return topic


@transaction.atomic
def stop_goal(actor: Actor, goal_id: UUID) -> Goal:
    goal = state.lock_goal(actor, goal_id)
    if goal.halt != Halt.STOPPED:
        state.expect_open(goal)
        # A waiting goal's execution has already ended. End it again, so that a result card says that it was stopped.
        goal.change(execution_ended_at=None)
        with translation.override(goal.topic.language):
            state.halt(actor, goal, Halt.STOPPED, _("{name} stopped it.").format(name=actor.name))
        advance(goal)
    return goal


def stop_archived_topic(actor: Actor, topic: Topic) -> None:
    stop_topic(actor, topic.id)
