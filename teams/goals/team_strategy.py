"""The mode `team`: the chat's own lead plans the work and assigns it."""

from teams.goals.actions.advance import start_ready_work, wake_lead_if_due
from teams.goals.actions.start import LeadBusy, LeadMayNotManage
from teams.goals.models.goals import Goal, LiveTurn
from teams.goals.strategies import Strategy
from teams.models import Topic, Turn
from yaoyao.agents.authority import expect_tools


class TeamStrategy(Strategy):
    needs_a_managing_lead = True

    def expect_ready(self, topic: Topic, mode: str) -> None:
        lead = topic.team.lead
        if not lead.can_manage_team:
            raise LeadMayNotManage(name=lead.name, agent=str(lead.id))
        expect_tools(lead.profile, lead.workspace_id)
        if topic.turns.live().filter(agent=lead, concluded=False).exclude(kind=Turn.Kind.REVIEW).exists():
            raise LeadBusy(name=lead.name)

    def steer(self, goal: Goal) -> list[LiveTurn]:
        start_ready_work(goal)
        return wake_lead_if_due(goal)
