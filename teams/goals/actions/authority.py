"""Changes to agents, teams and grants, with what they mean for work that is under way."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import translation
from django.utils.translation import gettext as _

from teams.chat.actions import messages, teams
from teams.goals.actions import state
from teams.goals.actions.advance import advance
from teams.goals.actions.chat import stop_topic
from teams.goals.judge import Halt
from teams.goals.models import Assignment, Goal
from teams.models import Team, Turn
from teams.turns.actions import turns
from yaoyao.accounts.access import admin, lock, lock_all, person
from yaoyao.accounts.actions import colleagues
from yaoyao.accounts.actions import users as accounts
from yaoyao.accounts.models import User
from yaoyao.agents.actions import agents, profiles
from yaoyao.agents.authority import stamp
from yaoyao.agents.models import NO_PROFILE, Agent, Profile
from yaoyao.core.actors import Actor
from yaoyao.core.db import find
from yaoyao.core.errors import Conflict, Forbidden, Invalid


class Busy(Conflict):
    code = "busy"


class StillAMember(Conflict):
    code = "still_a_member"


class NotYourCreation(Forbidden):
    code = "not_your_creation"


@transaction.atomic
def change_agent(actor: Actor, agent_id: UUID, **changes: Any) -> Agent:
    if not actor.is_human:
        _expect_own_idle_creation(actor, agent_id, archiving=bool(changes.get("archived")))
    agent = agents.update_agent(actor, agent_id, **changes)
    if agent.archived:
        for team in agent.teams.exclude(lead=agent):
            _release_former_members(actor, team)
    void_outdated_work(actor.workspace_id)
    return agent


@transaction.atomic
def give_missing_models(actor: Actor, profile_id: UUID) -> None:
    """To each agent whose own was removed."""
    lock(actor)
    for agent in Agent.objects.visible_to(actor).filter(profile=NO_PROFILE):
        change_agent(actor, agent.id, profile=profile_id)


@transaction.atomic
def change_team(actor: Actor, team_id: UUID, **changes: Any) -> Team:
    if not actor.is_human:
        _expect_own_idle_team(actor, team_id)
    team = teams.update_team(actor, team_id, **changes)
    if team.archived:
        busy = Turn.objects.live().filter(topic__team=team).exclude(id__in=filter(None, [actor.turn_id]))
        for topic_id in {
            *busy.values_list("topic", flat=True),
            *_executing(topic__team=team).values_list("topic", flat=True),
        }:
            stop_topic(actor, topic_id)
    void_outdated_work(actor.workspace_id)
    _release_former_members(actor, team)
    return team


@transaction.atomic
def change_profile(actor: Actor, profile_id: UUID | None, **settings: Any) -> Profile:
    profile = profiles.save_profile(actor, profile_id, **settings)
    _void_outdated_work_everywhere()
    return profile


@transaction.atomic
def remove_profile(actor: Actor, profile_id: UUID) -> None:
    """With its keys and its tool servers. Its agents stop, and have no model until someone chooses one."""
    lock_all()
    Turn.objects.filter(reviewer_model=profile_id).update(reviewer_model=Profile.none())
    profiles.delete_profile(actor, profile_id)
    _void_outdated_work_everywhere()


def _void_outdated_work_everywhere() -> None:
    at_work = {
        *Turn.objects.live().values_list("workspace", flat=True),
        *_executing().values_list("workspace", flat=True),
    }
    for workspace_id in sorted(at_work):
        # Those of the bundled runtimes are not held yet.
        lock(Actor.server(workspace_id))
        void_outdated_work(workspace_id)


@transaction.atomic
def change_user(
    by: User,
    user: User,
    *,
    is_active: bool | None = None,
    is_admin: bool | None = None,
    gets_shared_profiles: bool | None = None,
    granted: Iterable[Profile] | None = None,
) -> None:
    """`granted` lists the profiles that their workspace has by name. What is None stays as it is."""
    workspace_id = person(user).workspace_id
    had = set(Profile.objects.filter(workspaces=workspace_id))
    for profile in had.symmetric_difference(had if granted is None else granted):
        others = list(profile.workspaces.exclude(id=workspace_id))
        profiles.save_profile(person(by), profile.id, workspaces=[*others, *([] if profile in had else [workspace_id])])
    if gets_shared_profiles is not None:
        profiles.share_profiles(admin(by, workspace_id), user, gets_shared_profiles)
    accounts.update_user(by, user, is_active=is_active, is_admin=is_admin)
    void_outdated_work(workspace_id, unbegun_too=is_active is False)
    if is_active is False:
        for visited in user.workspaces.exclude(id=workspace_id).values_list("id", flat=True):
            lock(Actor.server(visited))
            _stop_direct_chats(admin(by, visited), user.pk)


@transaction.atomic
def part_with(actor: Actor, user_id: int) -> None:
    """Their direct chats stay private, and are there again if they come back. Work in them stops."""
    colleagues.remove_person(actor, user_id)
    _stop_direct_chats(replace(Actor.server(actor.workspace_id), name=actor.name), user_id)


def _stop_direct_chats(actor: Actor, user_id: int) -> None:
    theirs = Turn.objects.live().filter(workspace=actor.workspace_id, topic__team__private_to=user_id)
    for topic_id in set(theirs.values_list("topic", flat=True)):
        stop_topic(actor, topic_id)


def void_outdated_work(workspace_id: UUID, *, unbegun_too: bool = False) -> None:
    """End the turns and goals whose pinned authority is no longer current. The caller holds the workspace's lock."""
    server = Actor.server(workspace_id)
    begun = Turn.objects.live().filter(workspace=workspace_id, concluded=False).exclude(pinned_authority="")
    outdated = [
        turn for turn in begun.exclude(state=Turn.State.CANCELLING) if turn.pinned_authority != stamp(turn.agent_id)
    ]
    # A turn that has not begun has pinned nothing, but must not begin for an archived agent.
    unbegun = Turn.objects.live().filter(workspace=workspace_id, pinned_authority="")
    outdated += unbegun if unbegun_too else unbegun.filter(agent__archived=True)
    for goal in _executing(workspace=workspace_id):
        if goal.pinned_authority != stamp(goal.topic.team.lead_id) or any(turn.goal_id == goal.id for turn in outdated):
            with translation.override(goal.topic.language):
                state.halt(server, goal, Halt.AUTHORITY_CHANGED, _what_changed(goal))
            advance(goal)
    for turn in outdated:
        if turn.goal_id is None:
            turns.cancel(server, [turn])
            with translation.override(turn.topic.language):
                notice = _("{name} was stopped, because its permission, its account or its profile changed.")
            messages.notify(turn.topic, notice.format(name=turn.agent.name))
    for hidden in _executing(workspace__sponsor=workspace_id).values_list("workspace", flat=True):
        lock(Actor.server(hidden))
        void_outdated_work(hidden)


def _what_changed(goal: Goal) -> str:
    lead = goal.topic.team.lead
    if lead.archived:
        return _("{name} was archived. Restore it or choose another lead, then Continue.").format(name=lead.name)
    if not lead.can_manage_team and goal.mode == Goal.Mode.TEAM:
        return _("{name} may not lead goals. Allow it on its page, then Continue.").format(name=lead.name)
    if lead.profile_id == NO_PROFILE:
        return _("An admin removed the model of {name}. Choose another under Agents, then Continue.").format(
            name=lead.name
        )
    if not lead.profile.is_granted_to(lead.workspace_id):
        return _("An admin revoked the profile “{name}”. Ask for it, or choose another.").format(name=lead.profile.name)
    return _("The lead, an agent's profile or this workspace's grants changed. Continue starts the work afresh.")


def _release_former_members(actor: Actor, team: Team) -> None:
    """Their turns are skipped, and their unfinished assignments go back to the lead."""
    roster = team.roster()
    turns.cancel(actor, Turn.objects.live().filter(topic__team=team).exclude(agent__in=roster))
    for goal in _executing(topic__team=team):
        unfinished = goal.assignments.filter(status__in=[Assignment.Status.PENDING, Assignment.Status.RUNNING])
        for assignment in unfinished.exclude(agent__in=roster):
            state.hand_back(actor, assignment)
        advance(goal)


def _executing(**where: Any) -> QuerySet[Goal]:
    return Goal.objects.filter(status__in=Goal.OPEN, execution_ended_at=None, **where).select_related("topic__team")


def _expect_own_idle_creation(actor: Actor, agent_id: UUID, *, archiving: bool) -> None:
    agent = find(Agent.objects.visible_to(actor), agent_id)
    if agent.created_by_id != actor.agent_id:
        raise NotYourCreation(_("You did not create {name}, so only a person can change it.").format(name=agent.name))
    has_work = _executing(assignments__agent=agent, assignments__status=Assignment.Status.PENDING).exists()
    if has_work or _executing(topic__team__lead=agent).exists() or agent.turns.live().exists():
        raise Busy(_("{name} is at work. Try again when it is idle.").format(name=agent.name))
    if archiving and (team := agent.teams.filter(archived=False, private_to=None).first()):
        message = _("{name} is in the team “{team}”. Take it out of that team first.")
        raise StillAMember(message.format(name=agent.name, team=team.name))


def _expect_own_idle_team(actor: Actor, team_id: UUID) -> None:
    team = find(Team.objects.visible_to(actor), team_id)
    if team.is_direct:
        raise Invalid(_("This is a direct chat. Give the teamId of a team that you lead."))
    if team.lead_id != actor.agent_id:
        raise state.NotTheLead
    others_at_work = Turn.objects.live().filter(topic__team=team).exclude(id__in=[actor.turn_id]).exists()
    if others_at_work or _executing(topic__team=team).exists():
        raise Busy(_("“{team}” is at work. Try again when it is idle.").format(team=team.name))
