"""What a change to an agent, a team, a person or a grant means for the work that is under way."""

from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import translation
from django.utils.translation import gettext as _

from teams.chat.actions import messages
from teams.goals.actions import state
from teams.goals.actions.advance import advance
from teams.goals.actions.stopping import stop_topic
from teams.goals.judge import Halt
from teams.goals.models import Assignment, Goal
from teams.models import Team, Turn
from teams.turns.actions import turns
from yaoyao.accounts.access import lock
from yaoyao.agents.authority import stamp
from yaoyao.agents.models import NO_PROFILE, Agent
from yaoyao.core.actors import Actor
from yaoyao.core.db import find
from yaoyao.core.errors import Conflict, Forbidden, Invalid


class Busy(Conflict):
    code = "busy"


class StillAMember(Conflict):
    code = "still_a_member"


class NotYourCreation(Forbidden):
    code = "not_your_creation"


def release_agent(actor: Actor, agent_id: UUID) -> None:
    for team in Team.objects.filter(members=agent_id).exclude(lead=agent_id):
        _release_former_members(actor, team)


def follow_team(actor: Actor, team: Team) -> None:
    if team.archived:
        busy = Turn.objects.live().filter(topic__team=team).exclude(id__in=filter(None, [actor.turn_id]))
        for topic_id in {
            *busy.values_list("topic", flat=True),
            *_executing(topic__team=team).values_list("topic", flat=True),
        }:
            stop_topic(actor, topic_id)
    _stop_outdated_work_in(actor.workspace_id)
    _release_former_members(actor, team)


def stop_outdated_work(workspace_id: UUID | None) -> None:
    """End the turns and goals whose pinned authority is no longer current."""
    if workspace_id:
        _stop_outdated_work_in(workspace_id)
        return
    at_work = {
        *Turn.objects.live().values_list("workspace", flat=True),
        *_executing().values_list("workspace", flat=True),
    }
    for one in sorted(at_work):
        # The caller has locked people's workspaces, but not those of the bundled runtimes.
        lock(Actor.server(one))
        _stop_outdated_work_in(one)


def stop_direct_chats(actor: Actor, user_id: int) -> None:
    """Stop the turns in a person's direct chats. The chats stay private, and reappear if the person returns."""
    theirs = Turn.objects.live().filter(workspace=actor.workspace_id, topic__team__private_to=user_id)
    for topic_id in set(theirs.values_list("topic", flat=True)):
        stop_topic(actor, topic_id)


def _stop_outdated_work_in(workspace_id: UUID) -> None:
    """The caller holds the workspace's lock."""
    server = Actor.server(workspace_id)
    begun = Turn.objects.live().filter(workspace=workspace_id, concluded=False).exclude(pinned_authority="")
    outdated = [
        turn for turn in begun.exclude(state=Turn.State.CANCELLING) if turn.pinned_authority != stamp(turn.agent_id)
    ]
    # A turn that has not begun has pinned nothing, but must not begin for an archived agent or a disabled owner.
    unbegun = Turn.objects.live().filter(workspace=workspace_id, pinned_authority="")
    outdated += unbegun.filter(Q(agent__archived=True) | Q(workspace__owner__is_active=False))
    for goal in _executing(workspace=workspace_id):
        if goal.pinned_authority != stamp(goal.topic.team.lead_id) or any(turn.goal_id == goal.id for turn in outdated):
            with translation.override(goal.topic.language):
                state.halt(server, goal, Halt.AUTHORITY_CHANGED, _what_changed(goal))
            advance(goal)
    for turn in outdated:
        if turn.goal_id is None:
            turns.cancel(server, [turn])
            with translation.override(turn.topic.language):
                notice = _("{name} was stopped, because its permission, its account or its model changed.")
            messages.notify(turn.topic, notice.format(name=turn.agent.name))
    for hidden in _executing(workspace__sponsor=workspace_id).values_list("workspace", flat=True):
        lock(Actor.server(hidden))
        _stop_outdated_work_in(hidden)


def _what_changed(goal: Goal) -> str:
    lead = goal.topic.team.lead
    if lead.archived:
        return _("{name} was archived. Restore it or choose another lead, then Continue.").format(name=lead.name)
    if not lead.can_manage_team and goal.strategy.needs_a_managing_lead:
        return _("{name} may not lead goals. Allow it on its page, then Continue.").format(name=lead.name)
    if lead.profile_id == NO_PROFILE:
        return _("An admin removed the model of {name}. Choose another under Agents, then Continue.").format(
            name=lead.name
        )
    if not lead.profile.is_granted_to(lead.workspace_id):
        return _("An admin revoked the model “{name}”. Ask for it, or choose another.").format(name=lead.profile.name)
    return _("The lead, an agent's model or this workspace's grants changed. Continue starts the work afresh.")


def _release_former_members(actor: Actor, team: Team) -> None:
    """Cancel the turns of agents that have left the team, and return their unfinished assignments to the lead."""
    roster = team.roster()
    turns.cancel(actor, Turn.objects.live().filter(topic__team=team).exclude(agent__in=roster))
    for goal in _executing(topic__team=team):
        unfinished = goal.assignments.filter(status__in=[Assignment.Status.PENDING, Assignment.Status.RUNNING])
        for assignment in unfinished.exclude(agent__in=roster):
            state.hand_back(actor, assignment)
        advance(goal)


def _executing(**where: Any) -> QuerySet[Goal]:
    return Goal.objects.filter(status__in=Goal.OPEN, execution_ended_at=None, **where).select_related("topic__team")


def expect_own_idle_creation(actor: Actor, agent_id: UUID, *, archiving: bool) -> None:
    agent = find(Agent.objects.visible_to(actor), agent_id)
    if agent.created_by_id != actor.agent_id:
        raise NotYourCreation(_("You did not create {name}, so only a person can change it.").format(name=agent.name))
    has_work = _executing(assignments__agent=agent, assignments__status=Assignment.Status.PENDING).exists()
    if has_work or _executing(topic__team__lead=agent).exists() or agent.turns.live().exists():
        raise Busy(_("{name} is at work. Try again when it is idle.").format(name=agent.name))
    if archiving and (team := agent.teams.filter(archived=False, private_to=None).first()):
        message = _("{name} is in the team “{team}”. Take it out of that team first.")
        raise StillAMember(message.format(name=agent.name, team=team.name))


def expect_own_idle_team(actor: Actor, team_id: UUID) -> None:
    team = find(Team.objects.visible_to(actor), team_id)
    if team.is_direct:
        raise Invalid(_("This is a direct chat. Give the teamId of a team that you lead."))
    if team.lead_id != actor.agent_id:
        raise state.NotTheLead
    others_at_work = Turn.objects.live().filter(topic__team=team).exclude(id__in=[actor.turn_id]).exists()
    if others_at_work or _executing(topic__team=team).exists():
        raise Busy(_("“{team}” is at work. Try again when it is idle.").format(team=team.name))
