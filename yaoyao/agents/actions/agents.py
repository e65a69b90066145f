from collections.abc import Sequence
from uuid import UUID

from django.db import transaction
from django.utils.translation import gettext as _

from yaoyao.accounts import hooks
from yaoyao.accounts.access import lock
from yaoyao.agents.authority import expect_tools
from yaoyao.agents.models import MAX_PARALLEL_TOPICS, NO_PROFILE, Agent, Profile
from yaoyao.agents.serializers import AgentSerializer
from yaoyao.core.actors import Actor
from yaoyao.core.db import find, represent
from yaoyao.core.errors import Conflict, Forbidden, Invalid
from yaoyao.core.limits import limits
from yaoyao.core.text import fold
from yaoyao.events import log

EVERYONE = ("all", "所有人")


class NoProfile(Conflict):
    code = "no_profile"


@transaction.atomic
def create_agent(
    actor: Actor,
    *,
    name: str,
    instructions: str = "",
    profile: UUID | None = None,
    can_manage_team: bool = False,
    parallel_topics: int = 1,
    skills: Sequence[str] = (),
) -> Agent:
    lock(actor)
    _expect_room(actor)
    agent = Agent(
        workspace_id=actor.workspace_id,
        name=_checked_name(name),
        instructions=_checked_instructions(instructions),
        profile=_granted_profile(actor, profile),
        created_by_id=actor.agent_id,
        parallel_topics=_checked_parallel_topics(parallel_topics),
        skills=hooks.skills_chosen(actor, skills) if skills else [],
    )
    _set_permission(actor, agent, can_manage_team)
    agent.save()
    log.record(actor, "agent.created", represent(AgentSerializer, agent))
    return agent


def create_lead(actor: Actor, name: str, instructions: str) -> Agent:
    """Creates a lead agent for a chat, even in a workspace that has no model. The caller must hold the lock."""
    profile = Profile.objects.granted_to(actor.workspace_id).default() or Profile.none()
    agent = Agent.objects.create(workspace_id=actor.workspace_id, name=name, instructions=instructions, profile=profile)
    log.record(actor, "agent.created", represent(AgentSerializer, agent))
    return agent


@transaction.atomic
def update_agent(
    actor: Actor,
    agent_id: UUID,
    *,
    name: str | None = None,
    instructions: str | None = None,
    profile: UUID | None = None,
    can_manage_team: bool | None = None,
    parallel_topics: int | None = None,
    skills: Sequence[str] | None = None,
    archived: bool | None = None,
) -> Agent:
    lock(actor)
    agent = find(Agent.objects.visible_to(actor), agent_id)
    before = represent(AgentSerializer, agent)
    old_profile, could_manage, was_archived = agent.profile_id, agent.can_manage_team, agent.archived
    if name is not None:
        agent.name = _checked_name(name)
        teammates = Agent.objects.filter(teams__members=agent).exclude(id=agent.id)
        if any(fold(other.name) == fold(agent.name) for other in teammates):
            raise Invalid(_("A teammate has this name, so a mention could not tell them apart."), field="name")
    if instructions is not None:
        agent.instructions = _checked_instructions(instructions)
    if parallel_topics is not None:
        agent.parallel_topics = _checked_parallel_topics(parallel_topics)
    if skills is not None:
        agent.skills = hooks.skills_chosen(actor, skills)
    if profile is not None and profile != agent.profile_id:
        agent.profile = _granted_profile(actor, profile)
    may_manage = could_manage if can_manage_team is None else can_manage_team
    if may_manage != could_manage or agent.profile_id != old_profile:
        _set_permission(actor, agent, may_manage)
    if archived is not None:
        if was_archived and not archived:
            _expect_room(actor)
        agent.archived = archived
    if agent.profile_id != old_profile or could_manage > agent.can_manage_team or agent.archived > was_archived:
        agent.config_version += 1
    agent.save()
    log.record(actor, "agent.updated", log.with_changes(before, represent(AgentSerializer, agent)))
    if agent.archived:
        hooks.agent_archived(actor, agent.id)
    hooks.authority_changed(actor.workspace_id)
    return agent


@transaction.atomic
def give_missing_models(actor: Actor, profile_id: UUID) -> None:
    """Assigns the profile to each agent whose own profile was removed."""
    lock(actor)
    for agent in Agent.objects.visible_to(actor).filter(profile=NO_PROFILE):
        update_agent(actor, agent.id, profile=profile_id)


def _expect_room(actor: Actor) -> None:
    active = Agent.objects.visible_to(actor).filter(archived=False).count()
    limits.enforce("max_workspace_agents", active + 1, _("Too many active agents"))


def _set_permission(actor: Actor, agent: Agent, may_manage: bool) -> None:
    if may_manage:
        if not actor.is_human:
            raise Forbidden(_("Only a person can let an agent form teams."))
        expect_tools(agent.profile, actor.workspace_id)
    agent.can_manage_team = may_manage


def _granted_profile(actor: Actor, profile_id: UUID | None) -> Profile:
    granted = Profile.objects.granted_to(actor.workspace_id)
    if profile := granted.filter(id=profile_id).first() if profile_id else granted.default():
        return profile
    if profile_id:
        raise Invalid(_("That model is not granted to this workspace."), field="profile")
    raise NoProfile(_("This workspace has no model yet. An admin can connect one under Models."))


def _checked_name(name: str) -> str:
    name = " ".join(name.split())
    if not 0 < len(name) <= 60 or "@" in fold(name):
        raise Invalid(_("A name has 1 to 60 characters, and no @."), field="name")
    if fold(name) in EVERYONE:
        raise Invalid(_("@{name} mentions everyone, so no agent can have that name.").format(name=name), field="name")
    return name


def _checked_instructions(instructions: str) -> str:
    limits.enforce("max_message_chars", len(instructions), _("Too many characters in the instructions"))
    return instructions.strip()


def _checked_parallel_topics(count: int) -> int:
    if not 1 <= count <= MAX_PARALLEL_TOPICS:
        message = _("An agent can work in 1 to {most} topics at once.").format(most=MAX_PARALLEL_TOPICS)
        raise Invalid(message, field="parallel_topics")
    return count
