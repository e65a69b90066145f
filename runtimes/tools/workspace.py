"""What the workspace tools share: who may call them, and how they find a goal."""

from typing import Annotated

from pydantic.json_schema import SkipJsonSchema

from runtimes.tools.base import Text, Tool, pick
from teams.goals.models import Assignment, Goal
from teams.models import Turn
from yaoyao.agents.models import Agent
from yaoyao.core.errors import Forbidden, NotFound

Implied = Annotated[Text | None, SkipJsonSchema()]
"""An argument that defaults to the current topic's, and that a model is therefore not troubled with."""


class MayNotManage(Forbidden):
    code = "may_not_manage"


class WorkspaceTool(Tool):
    @classmethod
    def authorise(cls, turn: Turn) -> None:
        if not Agent.objects.filter(id=turn.agent_id, can_manage_team=True).exists():
            raise MayNotManage("You may not manage teams or goals. A person can allow it on your page.")
        if turn.assignment_id:
            raise MayNotManage("In an assignment you have only the file tools. Do the work, then say what you did.")


def goal_led_by(turn: Turn, reference: str | None) -> Goal:
    led = Goal.objects.filter(workspace=turn.workspace_id, topic__team__lead=turn.agent_id).select_related(
        "topic__team"
    )
    here = led.filter(topic=turn.topic_id).first()
    if here and reference in {None, str(here.id)}:
        return here
    if reference is None:
        raise NotFound("This topic has no goal that you lead.")
    # Another person's direct chat stays out of reach, even of its own agent.
    topics = [one.topic for one in led if not one.topic.team.is_direct or one.topic.team_id == turn.topic.team_id]
    by_id = [topic.goal for topic in topics if str(topic.goal.id) == reference]
    return by_id[0] if by_id else pick(topics, reference, "goal").goal


def assignment_in(goal: Goal, reference: str) -> Assignment:
    everything = list(goal.assignments.only("goal", "title", "status"))
    # A cancelled assignment's title may have been used again.
    return pick(
        [one for one in everything if one.status != Assignment.Status.CANCELLED or str(one.id) == reference],
        reference,
        "assignment",
    )
