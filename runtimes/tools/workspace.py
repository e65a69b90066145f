"""What the workspace tools share: who may call them, and how they find a goal."""

from typing import Annotated
from uuid import UUID

from django.db.models import Q, QuerySet
from pydantic.json_schema import SkipJsonSchema

from runtimes.tools.base import Ambiguous, Text, Tool, pick
from teams.goals.models import Assignment, Goal
from teams.models import Turn
from yaoyao.agents.authority import expect_tools
from yaoyao.agents.models import Agent
from yaoyao.core.db import as_id, reread
from yaoyao.core.errors import Forbidden, NotFound
from yaoyao.core.limits import limits
from yaoyao.core.prepared import prepared

MAX_GOALS_SEARCHED = 200

Implied = Annotated[Text | None, SkipJsonSchema()]
"""An argument that defaults to the current topic's, and that a model is therefore not troubled with."""


class MayNotManage(Forbidden):
    code = "may_not_manage"


class WorkspaceTool(Tool):
    @classmethod
    def authorise(cls, turn: Turn) -> None:
        agent = reread(Agent, turn.agent_id, "profile")
        if agent.archived or not agent.can_manage_team:
            raise MayNotManage("You may not manage teams or goals. A person can allow it on your page.")
        if turn.assignment_id or turn.is_review:
            raise MayNotManage("In an assignment you have only the file tools. Do the work, then say what you did.")
        expect_tools(agent.profile, turn.workspace_id)

    @classmethod
    def count_call(cls, turn: Turn) -> None:
        limits.enforce("max_workspace_calls_per_turn", turn.workspace_calls + 1, "Too many workspace calls in one turn")
        turn.change(workspace_calls=turn.workspace_calls + 1)


def goals_led_by(turn: Turn) -> QuerySet[Goal]:
    return _led(turn.agent_id, turn.topic.team_id)


def _led(agent_id: UUID, team_id: UUID) -> QuerySet[Goal]:
    # A person's direct chat stays out of reach from any other chat, even for its own agent.
    in_reach = Q(topic__team__private_to=None) | Q(topic__team=team_id)
    return Goal.objects.filter(in_reach, topic__team__lead=agent_id).select_related("topic__team")


@prepared
def _led_from(agent_id: UUID, team_id: UUID, topic_id: UUID) -> QuerySet[Goal]:
    return _led(agent_id, team_id).filter(Q(topic=topic_id) | Q(origin=topic_id)).order_by("-created_at")


def goal_led_by(turn: Turn, reference: str | None) -> Goal:
    """Find a goal by id or title. With neither, use this topic's goal or one started here, preferring one under way."""
    if reference is None:
        goals = sorted(
            _led_from(turn.agent_id, turn.topic.team_id, turn.topic_id),
            key=lambda goal: goal.topic_id != turn.topic_id,
        )
        under_way = [goal for goal in goals if goal.is_executing]
        if len(under_way) > 1 and under_way[0].topic_id != turn.topic_id:
            titles = ", ".join(f"“{goal.topic.title}”" for goal in under_way)
            raise Ambiguous(f"Several goals are under way. Add the argument goalId, with one of: {titles}.")
        if goals:
            return (under_way or goals)[0]
        raise NotFound("This topic has no goal that you lead. Give a goalId from workspace_list_teams.")
    led = goals_led_by(turn).order_by("-created_at")
    if (goal_id := as_id(reference)) and (goal := led.filter(id=goal_id).first()):
        return goal
    return pick([goal.topic for goal in led[:MAX_GOALS_SEARCHED]], reference, "goal").goal


def assignment_led_by(turn: Turn, reference: str) -> Assignment:
    """Find an assignment by id in any goal that the caller leads, or by title in this topic's goal."""
    if assignment_id := as_id(reference):
        if found := Assignment.objects.filter(id=assignment_id, goal__in=goals_led_by(turn)).first():
            return found
        raise NotFound(f"There is no assignment {reference} in a goal that you lead.")
    return reread(Assignment, assignment_id_in(goal_led_by(turn, None), reference))


def assignment_id_in(goal: Goal, reference: str) -> UUID:
    # A cancelled assignment's title may have been used again.
    known = [one for one in goal.outline() if one.status != Assignment.Status.CANCELLED or str(one.pk) == reference]
    return pick(known, reference, "assignment").pk
