from collections.abc import Sequence
from uuid import UUID

from django.db import transaction
from django.utils.translation import gettext as _

from artifacts.skills.bundles import Bundle
from artifacts.skills.models import Skill, SkillFile, built_in
from artifacts.skills.serializers import SkillSerializer
from yaoyao.accounts.access import lock
from yaoyao.accounts.models import Workspace
from yaoyao.agents.actions.agents import update_agent
from yaoyao.agents.models import Agent
from yaoyao.core.actors import Actor
from yaoyao.core.db import represent
from yaoyao.core.errors import Conflict, Invalid, NotFound
from yaoyao.core.limits import limits
from yaoyao.core.text import one_line
from yaoyao.events import log


def find_skill(actor: Actor, skill_id: UUID) -> Skill:
    for skill in [*Skill.objects.visible_to(actor).filter(id=skill_id), *built_in()]:
        if skill.id == skill_id:
            return skill
    raise NotFound


def names_of(actor: Actor, references: Sequence[str]) -> list[str]:
    skills = Skill.objects.defer("text").available_in(actor.workspace_id)
    known = {reference: skill.name for skill in skills for reference in (skill.name, str(skill.id))}
    if unknown := [reference for reference in references if reference not in known]:
        raise Invalid(_("There is no skill “{name}”.").format(name=one_line(unknown[0], 80)), field="skills")
    return sorted({known[reference] for reference in references})


@transaction.atomic
def add_skills(actor: Actor, bundles: Sequence[Bundle], *, may_replace: bool = False) -> list[Skill]:
    lock(actor)
    own, skills = Skill.objects.visible_to(actor), []
    for bundle in bundles:
        if (skill := own.filter(name=bundle.manifest.name).first()) and not may_replace:
            raise _taken(skill.name)
        skills.append(_save(actor, skill or Skill(workspace_id=actor.workspace_id), bundle))
    limits.enforce("max_skills", own.count(), _("Too many skills"))
    return skills


@transaction.atomic
def edit_skill(actor: Actor, skill_id: UUID, bundle: Bundle) -> Skill:
    """Editing a built-in skill saves the workspace's own version. A new name follows the skill to its agents."""
    lock(actor)
    skill, name = find_skill(actor, skill_id), bundle.manifest.name
    if skill.is_built_in:
        return add_skills(actor, [bundle])[0]
    if Skill.objects.visible_to(actor).filter(name=name).exclude(id=skill.id).exists():
        raise _taken(name)
    old_name = skill.name
    _save(actor, skill, bundle)
    for agent in _users_of(actor, old_name) if name != old_name else []:
        update_agent(actor, agent.id, skills=[name if one == old_name else one for one in agent.skills])
    return skill


@transaction.atomic
def give_skill(actor: Actor, name: str, agents: Sequence[UUID]) -> None:
    """Lets exactly these of the active agents use the skill."""
    lock(actor)
    for agent in Agent.objects.visible_to(actor).filter(archived=False):
        if (agent.id in agents) != (name in agent.skills):
            update_agent(actor, agent.id, skills=list({*agent.skills} ^ {name}))


@transaction.atomic
def remove_skill(actor: Actor, skill_id: UUID) -> None:
    """If the skill had replaced a built-in one, its agents get that one again."""
    lock(actor)
    skill = find_skill(actor, skill_id)
    if skill.is_built_in:
        raise Conflict(_("A built-in skill cannot be deleted. Take it from the agents that should not use it."))
    for agent in _users_of(actor, skill.name) if all(one.name != skill.name for one in built_in()) else []:
        update_agent(actor, agent.id, skills=[name for name in agent.skills if name != skill.name])
    log.record(actor, "skill.removed", {"id": skill.id, "name": skill.name})
    skill.delete()
    Workspace.objects.note_changed_knowledge(actor.workspace_id)


def _save(actor: Actor, skill: Skill, bundle: Bundle) -> Skill:
    if skill.text:
        Workspace.objects.note_changed_knowledge(actor.workspace_id)
    found = bundle.manifest
    skill.name, skill.description, skill.text, skill.author_name = found.name, found.description, found.text, actor.name
    skill.save()
    if bundle.files is not None:
        skill.files.all().delete()
        SkillFile.objects.bulk_create(
            SkillFile(skill=skill, path=path, sha256=blob.sha256, size_bytes=blob.size_bytes)
            for path, blob in bundle.files.items()
        )
    log.record(actor, "skill.saved", represent(SkillSerializer, skill))
    return skill


def _users_of(actor: Actor, name: str) -> list[Agent]:
    return [agent for agent in Agent.objects.visible_to(actor) if name in agent.skills]


def _taken(name: str) -> Conflict:
    message = _("There is a skill called “{name}” already. Edit that one, or choose another name.")
    return Conflict(message.format(name=name), field="text")
