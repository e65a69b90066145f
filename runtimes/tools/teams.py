"""The tools with which an agent forms teams and starts their goals."""

import re
from typing import Annotated, Any, Literal
from uuid import UUID, uuid5

from django.utils.translation import gettext as _
from pydantic import Field, StringConstraints

from artifacts import paths
from artifacts.actions import current_version
from artifacts.storage import open_blob
from runtimes.tools.base import Call, Text, Title, pick
from runtimes.tools.goals import Criteria, criteria_of, standing
from runtimes.tools.workspace import WorkspaceTool
from teams.chat.actions import messages, teams
from teams.chat.actions.teams import update_team
from teams.goals.actions import authority, delegate
from teams.goals.actions.forwarding import forward_zip_contents
from teams.goals.models import Goal
from teams.models import Team, Turn
from teams.staffing import actions as staffing
from teams.staffing import requirements
from teams.staffing.proposals import Seat, propose
from yaoyao.agents.actions import agents
from yaoyao.agents.actions.agents import update_agent
from yaoyao.agents.models import Agent, Profile
from yaoyao.core.errors import Conflict, NotFound
from yaoyao.core.strict_models import ListOf
from yaoyao.core.text import one_line, same_words
from yaoyao.events.receipts import Result

MAX_TASKS_LISTED = 20
_A_PATH = re.compile(r"\S{1,250}\.(?:md|markdown|txt|docx|pdf)", re.IGNORECASE)

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60)]
Members = Annotated[ListOf[Text], Field(max_length=100, description="Names of existing agents")]


class AlreadyExists(Conflict):
    code = "already_exists"


class ListSources(WorkspaceTool):
    """List the profiles that a new agent may run on."""

    tool_name = "workspace_list_sources"
    changes_data = False

    def run(self, call: Call) -> Result:
        granted = Profile.objects.granted_to(call.turn.workspace_id).order_by("name")
        return {"sources": [{"id": str(one.id), "name": one.name, "model": one.summary} for one in granted]}


class ListAgents(WorkspaceTool):
    """List the existing agents. Look here first, and reuse them before you create any."""

    tool_name = "workspace_list_agents"
    changes_data = False

    def run(self, call: Call) -> Result:
        return {"agents": [{**_named(one), "role": one_line(one.instructions, 120)} for one in _agents(call.turn)]}


class ListTeams(WorkspaceTool):
    """List the teams that you lead, and their latest tasks."""

    tool_name = "workspace_list_teams"
    changes_data = False

    def run(self, call: Call) -> Result:
        led = _teams(call.turn)
        goals = Goal.objects.filter(topic__team__in=led).select_related("topic__team").order_by("-created_at")
        return {
            "teams": [_team(one) for one in led],
            "tasks": [
                {"goalId": str(one.id), "title": one.topic.title, "team": one.topic.team.name, "status": one.status}
                for one in goals[:MAX_TASKS_LISTED]
            ],
        }


class SuggestTeam(WorkspaceTool):
    """Get the roles that a project needs, matched to existing agents. It creates nothing."""

    tool_name = "workspace_suggest_team"

    text: Annotated[Text, Field(description="The requirements, or the path of a file that holds them")]
    kind: Literal["software", "research", "analysis", "writing"] | None = None

    def run(self, call: Call) -> Result:
        text = self.text
        if _A_PATH.fullmatch(text) or call.turn.topic.tree.artifacts.filter(path=text).exists():
            artifact = current_version(call.turn.topic.tree, paths.normalise(text))
            with open_blob(artifact.sha256) as file:
                text = requirements.read(artifact.path, file)
        proposal = propose(call.turn.actor, text, kind=self.kind)
        score = proposal.suggestion.classification

        def effect(turn: Turn) -> Result:
            staffing.note_suggestion(turn, proposal)
            return {
                "kind": proposal.suggestion.kind,
                **{key: score[key] for key in ("tier", "confidence", "override")},
                # The caller leads, so it takes the planner's place.
                "members": [_seat(seat, proposal.suggestion.language) for seat in proposal.members[1:]],
                "leftOut": [seat.name for seat in proposal.left_out],
                "next": "You lead. If a team is wanted, create each member that has no agentId, then the team.",
            }

        return call.commit(effect)


class CreateAgent(WorkspaceTool):
    """Create a lasting member, only if the person wants a team and no existing agent fits."""

    tool_name = "workspace_create_agent"

    name: Name
    instructions: Text
    profile: Annotated[Text | None, Field(description="Default: yours")] = None

    def run(self, call: Call) -> Result:
        def effect(turn: Turn) -> Result:
            if twin := next((one for one in _agents(turn) if same_words(one.name, self.name)), None):
                raise AlreadyExists(f"{twin.name} already exists as agent {twin.id}. Use that one.")
            profile = _profile(turn, self.profile or str(turn.agent.profile_id))
            return _named(
                agents.create_agent(turn.actor, name=self.name, instructions=self.instructions, profile=profile.id)
            )

        return call.commit(effect)


class UpdateCreatedAgent(WorkspaceTool):
    """Change an idle agent that you created."""

    tool_name = "workspace_update_created_agent"

    agent_id: Text
    name: Name | None = None
    instructions: Text | None = None
    profile: Text | None = None

    def run(self, call: Call) -> Result:
        def effect(turn: Turn) -> Result:
            agent = pick(_agents(turn), self.agent_id, "agent")
            changes: dict[str, Any] = {"name": self.name, "instructions": self.instructions}
            profile = _profile(turn, self.profile).id if self.profile else None
            authority.expect_own_idle_creation(turn.actor, agent.id, archiving=False)
            return _named(update_agent(turn.actor, agent.id, profile=profile, **changes))

        return call.commit(effect)


class ArchiveCreatedAgent(WorkspaceTool):
    """Archive an idle agent that you created and that is in no active team."""

    tool_name = "workspace_archive_created_agent"

    agent_id: Text

    def run(self, call: Call) -> Result:
        def effect(turn: Turn) -> Result:
            agent = pick(_agents(turn), self.agent_id, "agent")
            authority.expect_own_idle_creation(turn.actor, agent.id, archiving=True)
            return _named(update_agent(turn.actor, agent.id, archived=True))

        return call.commit(effect)


class CreateTeam(WorkspaceTool):
    """Create a team (a group chat) that you lead. It starts no work. Not for a question that you can answer."""

    tool_name = "workspace_create_team"

    name: Title
    member_ids: Members
    rules: str = ""

    def run(self, call: Call) -> Result:
        def effect(turn: Turn) -> Result:
            if twin := next(
                (one for one in _teams(turn) if not one.archived and same_words(one.name, self.name)), None
            ):
                raise AlreadyExists(f"“{twin.name}” already exists as team {twin.id}. Use that one.")
            members = _members(turn, self.member_ids)
            team = teams.create_team(turn.actor, name=self.name, members=members, lead=turn.agent_id, rules=self.rules)
            staffing.credit_suggestion(turn, team)
            notice = _("{lead} formed the team “{team}”: {members}.")
            names = ", ".join(member.name for member in team.roster())
            messages.notify(turn.topic, notice.format(lead=turn.agent.name, team=team.name, members=names))
            return {**_team(team), "next": "No work has started. Start a task only if the person asked for a delivery."}

        return call.commit(effect)


class UpdateTeam(WorkspaceTool):
    """Change, archive or restore an idle team that you lead. memberIds replaces the members."""

    tool_name = "workspace_update_team"

    team_id: Text | None = None
    name: Title | None = None
    rules: str | None = None
    member_ids: Members | None = None
    archived: bool | None = None

    def run(self, call: Call) -> Result:
        def effect(turn: Turn) -> Result:
            team = _chosen_team(turn, self.team_id)
            members = None if self.member_ids is None else _members(turn, self.member_ids)
            changes: dict[str, Any] = {
                "name": self.name,
                "rules": self.rules,
                "members": members,
                "archived": self.archived,
            }
            authority.expect_own_idle_team(turn.actor, team.id)
            return _team(update_team(turn.actor, team.id, **changes))

        return call.commit(effect)


class StartTeamTask(WorkspaceTool):
    """Start a goal, only if the person asks for files to be delivered. Never for a question or a discussion, nor
    when they want just a team, or say not to start yet."""

    tool_name = "workspace_start_team_task"
    may_end_turn = True

    team_id: Annotated[Text | None, Field(description="The team's name. Leave out to work in this chat")] = None
    title: Title
    content: Annotated[Text, Field(description="All that the person asked for")]
    acceptance_criteria: Criteria = []
    expects: Literal["any", "code"] = "any"

    def run(self, call: Call) -> Result:
        def start() -> Goal:
            return delegate.start_task(
                call.turn.actor,
                _chosen_team(call.turn, self.team_id).id,
                topic_id=uuid5(call.turn.id, call.request.key),
                title=self.title,
                content=self.content,
                criteria=self.acceptance_criteria,
                expects=self.expects,
            )

        def effect(turn: Turn) -> Result:
            goal = start()
            if goal.topic_id == turn.topic_id:
                step = "Started, not finished. Write the files or assign the work, then finish."
            else:
                team = goal.topic.team.name
                step = f"Started, not finished. Tell the person to watch it in “{team}”, and end your turn."
            return {**standing(goal), **criteria_of(goal), "next": step}

        forward_zip_contents(call.turn, start)
        return call.commit(effect)


def _agents(turn: Turn) -> list[Agent]:
    return list(Agent.objects.visible_to(turn.actor).filter(archived=False))


def _teams(turn: Turn) -> list[Team]:
    return list(Team.objects.filter(lead=turn.agent_id, private_to=None).order_by("archived", "created_at"))


def _chosen_team(turn: Turn, reference: str | None) -> Team:
    here = turn.topic.team
    if reference in {None, str(here.id)}:
        return here
    led = _teams(turn)
    # An archived team's name may have been used again.
    active_names = {team.name for team in led if not team.archived}
    candidates = [
        team for team in led if not team.archived or team.name not in active_names or str(team.id) == reference
    ]
    return pick(candidates, reference or "", "team")


def _members(turn: Turn, references: list[str]) -> list[UUID]:
    everyone = _agents(turn)
    try:
        return [turn.agent_id, *(pick(everyone, reference, "agent").id for reference in references)]
    except NotFound as refusal:
        raise NotFound(f"{refusal} Call again with those, or create the agent first.") from None


def _profile(turn: Turn, reference: str) -> Profile:
    return pick(Profile.objects.granted_to(turn.workspace_id), reference, "profile")


def _seat(seat: Seat, language: str) -> Result:
    who = {"name": seat.name, "instructions": seat.role.instructions[language]}
    if seat.agent:
        who = {"name": seat.agent.name, "agentId": str(seat.agent.id)}
    return {"type": seat.role.type, **who, "for": seat.evidence[:5]}


def _named(agent: Agent) -> Result:
    return {"id": str(agent.id), "name": agent.name}


def _team(team: Team) -> Result:
    return {
        "id": str(team.id),
        "name": team.name,
        "members": [one.name for one in team.roster()],
        "archived": team.archived,
    }
