"""Swarm: a planner makes a graph of tasks, and free agents with the right role claim them."""

from functools import partial

from django.utils.translation import gettext as _

from runtimes.bundled import temporary_agents
from runtimes.bundled.models import HostedRun
from runtimes.bundled.strategy import Hosted
from teams.goals.actions.advance import start_ready_work, wake_lead_if_due
from teams.goals.models import Assignment, Goal
from yaoyao.agents.models import Agent
from yaoyao.core.limits import limits


class Swarm(Hosted):
    def steer(self, goal: Goal) -> None:
        start_ready_work(goal, partial(_claimant, goal))
        wake_lead_if_due(goal)


def _claimant(goal: Goal, task: Assignment) -> Agent | None:
    """The agent that takes a task. The member whom the planner named only indicates the role.

    A retry stays with the task's owner, but the last attempt is handed to another agent.
    """
    run, team = HostedRun.objects.get(goal=goal), goal.topic.team
    busy = set(goal.turns.live().values_list("agent", flat=True))
    tried = set(task.turns.values_list("agent", flat=True))
    hands_off = tried == {task.agent_id} and task.attempts == limits.max_attempts - 1 and limits.max_agents_per_role > 1
    if task.agent_id not in busy and not hands_off:
        return task.agent
    if task.agent_id in tried and not hands_off:
        return None

    peers = temporary_agents.in_role(run, team, run.roles[str(task.agent_id)])
    agent = next((peer for peer in peers if peer.id not in {*busy, task.agent_id}), None)
    if agent is None and len(peers) < limits.max_agents_per_role:
        agent = temporary_agents.hire_peer(run, team, peers[0])
    if agent and hands_off:
        advice = _("You take this over from {name}, whose files no longer count. Read them, and write each again.")
        task.change(notes=f"{task.notes} {advice.format(name=task.agent.name)}".strip())
    return agent
