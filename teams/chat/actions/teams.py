import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, count
from uuid import UUID, uuid4

from django.db import transaction
from django.db.models import Q
from django.utils.translation import get_language
from django.utils.translation import gettext as _

from artifacts.models import Tree
from teams import hooks
from teams.chat import presets
from teams.chat.serializers import TeamSerializer, TopicSerializer
from teams.models import Team, Topic
from teams.models.chats import find_visible
from yaoyao.accounts.access import lock
from yaoyao.agents.actions.agents import create_agent, update_agent
from yaoyao.agents.models import Agent
from yaoyao.core.actors import Actor
from yaoyao.core.db import find, represent
from yaoyao.core.errors import Conflict, Invalid, NotFound
from yaoyao.core.limits import LimitExceeded, limits
from yaoyao.core.text import fold, one_line
from yaoyao.events import log

TITLE_CHARS = 60


class Archived(Conflict):
    code = "archived"


@transaction.atomic
def create_team(actor: Actor, *, name: str, members: Sequence[UUID], lead: UUID, rules: str = "") -> Team:
    lock(actor)
    roster = _checked_roster(actor, members, lead)
    _check_room_to_lead(lead)
    team = Team(workspace_id=actor.workspace_id, name=_title(name, "name", 100), rules=_rules(rules), lead_id=lead)
    return open_chat(actor, team, roster)


@transaction.atomic
def create_starter_team(actor: Actor) -> Team:
    """Make the starter team, or return it if the workspace has one."""
    lock(actor)
    if team := Team.objects.visible_to(actor).filter(is_starter=True, archived=False, lead__archived=False).first():
        return team
    team = _create_from(actor, presets.STARTER, lead_may_manage=True)
    team.change(is_starter=True)
    return team


@transaction.atomic
def create_team_from_template(actor: Actor, template: str) -> Team:
    lock(actor)
    if template not in presets.TEMPLATES:
        raise NotFound(_("The templates are {names}.").format(names=", ".join(presets.TEMPLATES)))
    return _create_from(actor, presets.TEMPLATES[template], lead_may_manage=False)


@transaction.atomic
def open_direct_chat(actor: Actor, agent_id: UUID) -> Team:
    lock(actor)
    agent = find(Agent.objects.visible_to(actor).filter(archived=False), agent_id)
    if chat := Team.objects.filter(private_to=actor.user_id, lead=agent).first():
        return chat
    chat = Team(workspace_id=actor.workspace_id, name=agent.name, lead=agent, private_to_id=actor.user_id)
    return open_chat(actor, chat, [agent])


@transaction.atomic
def update_team(
    actor: Actor,
    team_id: UUID,
    *,
    name: str | None = None,
    rules: str | None = None,
    members: Sequence[UUID] | None = None,
    lead: UUID | None = None,
    archived: bool | None = None,
) -> Team:
    lock(actor)
    team = find(Team.objects.visible_to(actor), team_id)
    before = represent(TeamSerializer, team)
    if name is not None:
        team.name = _title(name, "name", 100)
    if rules is not None:
        team.rules = _rules(rules)
    current = set(team.members.values_list("id", flat=True))
    wanted, lead = current if members is None else set(members), lead or team.lead_id
    if wanted != current or lead != team.lead_id:
        if team.is_direct:
            raise Invalid(_("A direct chat has one agent. Make a team to add more."), field="members")
        team.members.set(_checked_roster(actor, wanted, lead, team))
    stays_archived = team.archived if archived is None else archived
    if not (stays_archived or team.is_direct) and (team.archived or lead != team.lead_id):
        _check_room_to_lead(lead)
    team.lead_id, team.archived = lead, stays_archived
    team.save()
    log.record(actor, "team.updated", log.with_changes(before, represent(TeamSerializer, team)), team.audience)
    hooks.team_changed(actor, team)
    return team


@transaction.atomic
def create_topic(
    actor: Actor, team_id: UUID, *, title: str | None = None, group: str = "", id: UUID | None = None
) -> Topic:
    """Without a title, the topic takes one from its first message."""
    lock(actor)
    team = find(Team.objects.visible_to(actor), team_id)
    expect_active(team)
    topic = _add_topic(team, _("New topic") if title is None else _title(title, "title", 120), group, id)
    if title is None:
        topic.change(is_untitled=True)
    log.record(actor, "topic.created", represent(TopicSerializer, topic), topic.audience)
    return topic


@transaction.atomic
def open_blank_topic(actor: Actor, team_id: UUID) -> Topic:
    """A topic to start typing in. If the person has left one empty, they get that one again."""
    lock(actor)
    blank = Topic.objects.visible_to(actor).filter(
        team=team_id, is_untitled=True, archived=False, marks__user=actor.user_id, messages=None
    )
    if topic := blank.first():
        return topic
    topic = create_topic(actor, team_id)
    topic.marks.create(user_id=int(actor.id), number=0)
    return topic


def title_from(first_words: str) -> str:
    return one_line(re.split(r"(?<=[.?!]) |(?<=[。？！])|\n", first_words.strip())[0].rstrip(".。"), TITLE_CHARS)


def name_topic(actor: Actor, topic: Topic, first_words: str) -> None:
    """The caller holds the lock."""
    before = represent(TopicSerializer, topic)
    topic.change(title=title_from(first_words) or _("New topic"), is_untitled=not first_words.strip())
    log.record(actor, "topic.updated", log.with_changes(before, represent(TopicSerializer, topic)), topic.audience)


def ensure_topic(actor: Actor, team_id: UUID, topic_id: UUID, title: str) -> Topic:
    """The topic with this id, which is created if it is not there yet."""
    existing = Topic.objects.filter(team=team_id, id=topic_id).first()
    return existing or create_topic(actor, team_id, title=title, id=topic_id)


@transaction.atomic
def update_topic(actor: Actor, topic_id: UUID, *, title: str | None = None, archived: bool | None = None) -> Topic:
    topic = lock_topic(actor, topic_id)
    before = represent(TopicSerializer, topic)
    topic.change(
        title=topic.title if title is None else _title(title, "title", 120),
        archived=topic.archived if archived is None else archived,
        is_untitled=topic.is_untitled and title is None,
    )
    log.record(actor, "topic.updated", log.with_changes(before, represent(TopicSerializer, topic)), topic.audience)
    if archived:
        hooks.topic_archived(actor, topic)
    return topic


def lock_topic(actor: Actor, topic_id: UUID) -> Topic:
    lock(actor)
    return find_visible(Topic, actor, topic_id, "team__lead", "tree")


def expect_open(topic: Topic) -> None:
    expect_active(topic.team)
    if topic.archived:
        raise Archived(_("The topic “{name}” is archived. Restore it first.").format(name=topic.title))


def expect_active(team: Team) -> None:
    if team.archived:
        raise Archived(_("“{name}” is archived. Restore it in its settings first.").format(name=team.name))
    if team.lead.archived:
        raise Archived(_("{name} is archived. Restore it, or choose another lead.").format(name=team.lead.name))


def _create_from(actor: Actor, preset: presets.Preset, *, lead_may_manage: bool) -> Team:
    """Create a team from a preset. An existing agent that has a member's name is reused unchanged."""
    existing = {fold(agent.name): agent for agent in Agent.objects.visible_to(actor).filter(archived=False)}
    members: list[UUID] = []
    for name, instructions in preset.members:
        agent, may_manage = existing.get(fold(str(name))), lead_may_manage and not members
        members.append(find_or_create_agent(actor, agent, str(name), str(instructions), may_manage=may_manage).id)
    name = unused_name(str(preset.name), Team.objects.visible_to(actor).values_list("name", flat=True))
    return create_team(actor, name=name, members=members, lead=members[0], rules=str(preset.rules))


def find_or_create_agent(actor: Actor, agent: Agent | None, name: str, instructions: str, *, may_manage: bool) -> Agent:
    """The given agent, or else a new one."""
    if agent is None:
        return create_agent(
            actor,
            name=name,
            instructions=instructions,
            can_manage_team=may_manage,
            parallel_topics=presets.PARALLEL_TOPICS,
        )
    return update_agent(actor, agent.id, can_manage_team=True) if may_manage > agent.can_manage_team else agent


def unused_name(wish: str, taken: Iterable[str]) -> str:
    taken = set(map(fold, taken))
    return next(name for name in chain([wish], (f"{wish} {n}" for n in count(2))) if fold(name) not in taken)


def open_chat(actor: Actor, team: Team, roster: list[Agent]) -> Team:
    """The caller holds the lock, and has checked the roster."""
    team.save()
    team.members.set(roster)
    add_default_topic(actor, team, "team.created")
    return team


def add_default_topic(actor: Actor, team: Team, event: str) -> None:
    team.change(default_topic=_add_topic(team, _("General")))
    log.record(actor, event, represent(TeamSerializer, team), team.audience)
    log.record(actor, "topic.created", represent(TopicSerializer, team.default_topic), team.audience)


def _add_topic(team: Team, title: str, group: str = "", id: UUID | None = None) -> Topic:
    tree = Tree.objects.create(id=id or uuid4(), workspace_id=team.workspace_id, private_to_id=team.private_to_id)
    return team.topics.create(id=tree.id, tree=tree, title=title, group=group, language=get_language())


def expect_enough_members(count: int) -> None:
    if count < limits.min_team_agents:
        message = _("A team needs at least {n} agents. Add another one.").format(n=limits.min_team_agents)
        raise LimitExceeded(message, **limits.exceeded("min_team_agents", _("Too few members")).details)


def _checked_roster(actor: Actor, members: Iterable[UUID], lead: UUID, team: Team | None = None) -> list[Agent]:
    """An archived agent can keep its place in the team, but cannot take a new one."""
    wanted = set(members)
    if lead not in wanted:
        raise Invalid(_("The lead must be one of the members."), field="lead")
    expect_enough_members(len(wanted))
    limits.enforce("max_team_agents", len(wanted), _("Too many members"))
    kept = {*team.members.values_list("id", flat=True)} - ({lead} - {team.lead_id}) if team else set()
    roster = list(Agent.objects.visible_to(actor).filter(Q(archived=False) | Q(id__in=kept), id__in=wanted))
    if len(roster) < len(wanted):
        raise Invalid(_("Every member must be an active agent of this workspace."), field="members")
    name, times = Counter(fold(agent.name) for agent in roster).most_common(1)[0]
    if times > 1:
        message = _("Two members, counting the lead, have the same name, “{name}”. Rename one, so that mentions work.")
        raise Invalid(message.format(name=name), field="members")
    return roster


def _check_room_to_lead(lead: UUID) -> None:
    led = Team.objects.filter(lead=lead, private_to=None, archived=False).count()
    limits.enforce("max_teams_per_lead", led + 1, _("Too many active teams for one lead"))


def _title(text: str, field: str, length: int) -> str:
    title = " ".join(text.split())
    if not 0 < len(title) <= length:
        raise Invalid(_("Use 1 to {n} characters.").format(n=length), field=field)
    return title


def _rules(rules: str) -> str:
    limits.enforce("max_message_chars", len(rules), _("Too many characters in the rules"))
    return rules.strip()
