"""A run's temporary agents."""

from django.conf import settings
from django.utils.translation import gettext as _

from runtimes.bundled.models import HostedRun
from runtimes.protocol.plans import PlannedAgent
from teams.chat.actions.teams import open_chat, unused_name
from teams.composition.roles import ROLES
from teams.composition.suggestion import suggest
from teams.goals.models import Goal
from teams.models import Team, Topic
from yaoyao.agents.actions.agents import NoProfile
from yaoyao.agents.models import Agent, Profile
from yaoyao.core.actors import Actor
from yaoyao.core.db import as_id
from yaoyao.core.text import one_line


def form(run: HostedRun) -> Team:
    """One agent for each role of the plan. The first leads. The caller holds the lock."""
    plan, profile = run.plan, _profile(run)
    planned = plan.agents or [PlannedAgent(type=need["type"]) for need in suggest(plan.objective).agents]
    # On the Manager's own server, the agents share the knowledge of the topic that asked, and its team's skills.
    sponsor, topic_id = run.workspace.sponsor_id, as_id(plan.user_context.topic_id)
    asking = Topic.objects.filter(team__workspace=sponsor, id=topic_id).first() if sponsor and topic_id else None
    skills = sorted({name for member in asking.team.roster() for name in member.skills}) if asking else []
    agents: list[Agent] = []
    for one in planned:
        role, language = ROLES.get(one.type), "zh" if plan.user_context.language.startswith("zh") else "en"
        name = one_line(one.name, 50) or (role.names[language] if role else one.type[:50])
        instructions = one.instructions or (role.instructions[language] if role else "")
        may_plan = not agents and run.kind == Goal.Mode.SWARM
        fields = {"instructions": instructions, "profile": profile, "skills": skills, "can_manage_team": may_plan}
        agents.append(_hire(run, one.type, name, **fields))
    team = Team(workspace_id=run.workspace_id, name=str(Goal.Mode(run.kind).label), lead=agents[0])
    team = open_chat(Actor.server(run.workspace_id), team, agents)
    assert team.default_topic
    team.default_topic.change(works_for=asking)
    return team


def hire_peer(run: HostedRun, team: Team, like: Agent) -> Agent:
    peer = _hire(
        run,
        run.roles[str(like.id)],
        like.name,
        instructions=like.instructions,
        profile=like.profile,
        skills=like.skills,
    )
    team.members.add(peer)
    return peer


def in_role(run: HostedRun, team: Team, type: str) -> list[Agent]:
    return [agent for agent in team.roster() if run.roles.get(str(agent.id)) == type]


def _hire(run: HostedRun, type: str, name: str, **fields: object) -> Agent:
    taken = Agent.objects.filter(workspace=run.workspace_id).values_list("name", flat=True)
    agent = Agent.objects.create(workspace_id=run.workspace_id, name=unused_name(name, taken), **fields)
    run.change(roles={**run.roles, str(agent.id): type})
    return agent


def _profile(run: HostedRun) -> Profile:
    """The profile for the run's agents. On another machine the plan's profile may not exist, so the default is used."""
    granted, name = Profile.objects.granted_to(run.workspace_id).local(), run.plan.agent_runtime.profile
    if profile := granted.filter(name=name).first() or (granted.default() if settings.SERVED_RUNTIME else None):
        return profile
    raise NoProfile(_("The model “{name}” is not granted to the workspace that asked.").format(name=name))
