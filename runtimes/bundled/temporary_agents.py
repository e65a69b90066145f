"""A run's temporary agents."""

from django.conf import settings
from django.utils.translation import gettext as _

from runtimes.bundled.models import Job
from runtimes.protocol.plans import PlannedAgent
from teams.chat.actions.teams import open_chat, unused_name
from teams.composition.roles import ROLES
from teams.composition.suggestion import suggest
from teams.goals.models import Goal
from teams.models import Team
from yaoyao.agents.actions.agents import NoProfile
from yaoyao.agents.models import Agent, Profile
from yaoyao.core.actors import Actor
from yaoyao.core.text import one_line


def form(job: Job) -> Team:
    """One agent for each role of the plan. The first leads. The caller holds the lock."""
    plan, profile = job.plan, _profile(job)
    planned = plan.agents or [PlannedAgent(type=need["type"]) for need in suggest(plan.objective).agents]
    agents: list[Agent] = []
    for one in planned:
        role, language = ROLES.get(one.type), "zh" if plan.user_context.language.startswith("zh") else "en"
        name = one_line(one.name, 50) or (role.names[language] if role else one.type[:50])
        instructions = one.instructions or (role.instructions[language] if role else "")
        may_plan = not agents and job.kind == Goal.Mode.SWARM
        agents.append(_hire(job, one.type, name, instructions=instructions, profile=profile, can_manage_team=may_plan))
    team = Team(workspace_id=job.workspace_id, name=str(Goal.Mode(job.kind).label), lead=agents[0])
    return open_chat(Actor.server(job.workspace_id), team, agents)


def hire_peer(job: Job, team: Team, like: Agent) -> Agent:
    peer = _hire(job, job.roles[str(like.id)], like.name, instructions=like.instructions, profile=like.profile)
    team.members.add(peer)
    return peer


def in_role(job: Job, team: Team, type: str) -> list[Agent]:
    return [agent for agent in team.roster() if job.roles.get(str(agent.id)) == type]


def _hire(job: Job, type: str, name: str, **fields: object) -> Agent:
    taken = Agent.objects.filter(workspace=job.workspace_id).values_list("name", flat=True)
    agent = Agent.objects.create(workspace_id=job.workspace_id, name=unused_name(name, taken), **fields)
    job.change(roles={**job.roles, str(agent.id): type})
    return agent


def _profile(job: Job) -> Profile:
    """On another machine the plan's name may mean nothing, and the runtime has a model of its own."""
    granted, name = Profile.objects.granted_to(job.workspace_id).local(), job.plan.agent_runtime.profile
    if profile := granted.filter(name=name).first() or (granted.default() if settings.SERVED_RUNTIME else None):
        return profile
    raise NoProfile(_("The profile “{name}” is not granted to the workspace that asked.").format(name=name))
