"""What the delivery panel shows of a deployment."""

from typing import Any

from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from runtimes.manager.board import Board, phase_name
from runtimes.manager.models import Deployment
from teams.goals import graph
from teams.goals.models import Goal
from teams.models import Approval, Turn

TASK_LABELS = {
    "pending": _("Pending"),
    "claimed": _("Claimed"),
    "running": _("Running"),
    "blocked": _("Blocked"),
    "completed": _("Done"),
    "failed": _("Failed"),
    "cancelled": _("Cancelled"),
}


def deployment_context(goal: Goal) -> dict[str, Any]:
    deployment = Deployment.objects.get(goal=goal)
    board = deployment.board
    is_swarm = goal.mode == Goal.Mode.SWARM
    counted = [task for task in board.tasks if task.state != "cancelled" or not goal.is_open]
    return {
        "deployment": deployment,
        "board": board,
        "phases": _phases(board, goal),
        "crew": [
            (agent, board.tasks[agent.task - 1] if agent.task else None, _titles(board, agent.name))
            for agent in board.agents
        ],
        "graph": _picture(board) if is_swarm else None,
        "handoffs": [(one, board.title_of(one.from_task or one.task)) for one in board.handoffs],
        "setbacks": [
            (task, TASK_LABELS[task.state])
            for task in board.tasks
            if is_swarm and (task.retries or task.state in {"blocked", "failed"})
        ],
        "approvals": list(Approval.objects.filter(turn__goal=goal).select_related("message").order_by("created_at")),
        "planned": len(counted) if is_swarm else 0,
        "accepted": sum(task.state == "completed" for task in counted),
    }


def _titles(board: Board, agent: str) -> list[str]:
    return [task.title for task in board.tasks if task.agent == agent]


def _phases(board: Board, goal: Goal) -> list[tuple[str, str]]:
    """Each of the run's phases, with its state."""
    now = board.phases.index(board.phase) if board.phase in board.phases else -1
    is_under_way = goal.live_turns().filter(kind=Turn.Kind.DEPLOYMENT).exists()
    is_through = not is_under_way and not goal.halt and goal.status != Goal.Status.COMPLETED_WITHOUT_DELIVERABLE
    current = "running" if is_under_way else "completed" if is_through else "blocked"

    def state_of(place: int, phase: str) -> str:
        if phase in board.skipped_phases:
            return "skipped"
        return "completed" if place < now else current if place == now else "pending"

    return [(capfirst(phase_name(phase)) or "", state_of(place, phase)) for place, phase in enumerate(board.phases)]


def _picture(board: Board) -> graph.Picture | None:
    given = {(one.task, one.from_task): one.from_agent for one in board.handoffs}
    return graph.draw(
        [
            graph.Task(
                key=task.id,
                title=task.title,
                agent=task.agent,
                state=task.state,
                label=str(TASK_LABELS[task.state]) + (f" · ↻ {task.retries}" if task.retries else ""),
                depends_on=task.depends_on,
                handed_from=[other for other in task.depends_on if (task.id, other) in given],
                former_agent=given.get((task.id, None), ""),
            )
            for task in board.tasks
        ]
    )
