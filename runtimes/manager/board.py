"""A run as people see it: its events, folded into phases, agents, tasks, handoffs and a timeline."""

from datetime import datetime
from typing import Literal

from django.utils.translation import gettext as _
from pydantic import BaseModel

from runtimes.protocol.events import (
    AboutAgent,
    AboutTask,
    Handoff,
    Note,
    Payload,
    PhaseChanged,
    StatusChanged,
    ToolCall,
)
from teams.goals.models import Assignment
from yaoyao.core.text import one_line

MAX_ITEMS = 100
"""The most items in each list. The timeline and the handoffs keep the newest items, and other lists keep the first."""
MAX_CALLS_PER_AGENT = 20
MAX_NAME_CHARS = 120
MAX_TEXT_CHARS = 400

TaskState = Literal["pending", "claimed", "running", "blocked", "completed", "failed", "cancelled"]
_TASK_STATES: dict[str, TaskState] = {
    "claimed": "claimed",
    "running": "running",
    "heartbeat": "running",
    "retried": "pending",
    "released": "pending",
    "blocked": "blocked",
    "completed": "completed",
    "failed": "failed",
}


class Worker(BaseModel):
    name: str
    role: str = ""
    state: Literal["idle", "working", "failed"] = "idle"
    task: int | None = None
    calls: list[ToolCall] = []
    """The agent's latest tool calls, oldest first."""


class Task(BaseModel):
    id: int
    title: str = ""
    state: TaskState = "pending"
    agent: str = ""
    depends_on: list[int] = []
    retries: int = 0
    reason: str = ""
    """The reason for the task's last setback."""
    heartbeat_at: datetime | None = None


class Handover(BaseModel):
    task: int | None
    from_task: int | None
    from_agent: str
    to_agent: str
    reason: str = ""
    is_completed: bool = False


class Entry(BaseModel):
    at: datetime
    type: str
    text: str


class Board(BaseModel):
    phase: str = ""
    phases: list[str] = []
    skipped_phases: list[str] = []
    agents: list[Worker] = []
    tasks: list[Task] = []
    handoffs: list[Handover] = []
    timeline: list[Entry] = []
    trouble: str = ""
    """Why the Manager cannot reach the runtime just now."""
    task_ids: list[str] = []
    """The runtime's names for `tasks`, which no one is shown."""

    def take(self, event_type: str, payload: Payload, at: datetime) -> str:
        """Apply an event to the board. Returns the text that it added to the timeline."""
        change = event_type.partition(".")[2]
        match payload:
            case PhaseChanged():
                text = self._phase_changed(payload)
            case AboutTask():
                text = self._task_changed(change, payload, at)
                self._note_skipping(payload)
            case AboutAgent():
                text = self._agent_changed(change, payload)
            case Handoff():
                text = self._handed_off(change, payload)
            case Note(message=message):
                self._note_calls(payload.tool_calls)
                text = message or (_("The runtime is near its budget.") if change == "alert" else "")
            case StatusChanged(runtime_status="waiting", reason=reason):
                text = reason
            case _:
                text = ""
        return self.note(event_type, text, at)

    def note(self, event_type: str, text: str, at: datetime) -> str:
        if text := one_line(text, MAX_TEXT_CHARS):
            self.timeline = [*self.timeline, Entry(at=at, type=event_type, text=text)][-MAX_ITEMS:]
        return text

    def close(self) -> None:
        self.trouble = ""
        for agent in self.agents:
            agent.state, agent.task = "failed" if agent.state == "failed" else "idle", None
        for task in self.tasks:
            task.state = "cancelled" if task.state in {"claimed", "running"} else task.state

    def title_of(self, task: int | None) -> str:
        return self.tasks[task - 1].title if task else ""

    def _phase_changed(self, event: PhaseChanged) -> str:
        phase, is_new = _name(event.phase), _name(event.phase) != self.phase
        planned = [_name(one) for one in event.phases] or self.phases
        self.phase, self.phases = phase, list(dict.fromkeys(filter(None, [*planned, phase])))[:MAX_ITEMS]
        if not (phase and is_new):
            return ""
        text = _("The {phase} phase has begun, with {agent}.") if event.agent else _("The {phase} phase has begun.")
        return text.format(phase=phase_name(phase), agent=_name(event.agent))

    def _note_calls(self, calls: list[ToolCall]) -> None:
        for call in calls:
            if call.tool and (agent := self._agent(AboutAgent(agent=call.agent))):
                shown = ToolCall(tool=_name(call.tool), target=_name(call.target), ok=call.ok)
                agent.calls = [*agent.calls, shown][-MAX_CALLS_PER_AGENT:]

    def _note_skipping(self, event: AboutTask) -> None:
        if event.skipped_phase:
            self.skipped_phases = list(dict.fromkeys([*self.skipped_phases, _name(event.skipped_phase)]))[:MAX_ITEMS]

    def _agent_changed(self, change: str, event: AboutAgent) -> str:
        agent = self._agent(event)
        if agent is None:
            return ""
        task = self._task(event.task_id) if change == "started" else None
        agent.state = "working" if change == "started" else "failed" if change == "failed" else "idle"
        agent.task = task.id if task else None
        return _("{agent} failed. {why}").format(agent=agent.name, why=event.reason) if change == "failed" else ""

    def _task_changed(self, change: str, event: AboutTask, at: datetime) -> str:
        task = self._task(event.task_id or event.title)
        if task is None:
            return ""
        task.title, task.agent = _name(event.title) or task.title, _name(event.agent) or task.agent
        task.state = "cancelled" if event.cancelled else _TASK_STATES.get(change, task.state)
        if event.depends_on is not None:
            task.depends_on = sorted({other.id for other in map(self._task, event.depends_on) if other} - {task.id})
        if event.reason:
            task.reason = one_line(event.reason, MAX_TEXT_CHARS)
        task.retries += change == "retried"
        if change == "heartbeat":
            task.heartbeat_at = at
        texts = {
            "claimed": _("{agent} claimed “{title}”."),
            "completed": _("“{title}” is done."),
            "failed": _("“{title}” was called off. {why}") if event.cancelled else _("“{title}” failed. {why}"),
            "blocked": _("“{title}” is blocked. {why}"),
            "retried": _("“{title}” will be tried again."),
            "released": _("“{title}” was released. {why}"),
        }
        return texts.get(change, "").format(title=task.title, agent=task.agent or _("An agent"), why=event.reason)

    def _handed_off(self, change: str, event: Handoff) -> str:
        task, source = (found.id if (found := self._task(one)) else None for one in (event.task_id, event.from_task_id))
        new = Handover(task=task, from_task=source, from_agent=_name(event.from_agent), to_agent=_name(event.to_agent))
        known = next((one for one in self.handoffs if (one.task, one.from_task) == (task, source)), new)
        self.handoffs = [*(one for one in self.handoffs if one is not known), known][-MAX_ITEMS:]
        known.from_agent, known.to_agent = new.from_agent or known.from_agent, new.to_agent or known.to_agent
        known.reason, known.is_completed = one_line(event.reason, MAX_TEXT_CHARS) or known.reason, change == "completed"
        if not (known.is_completed and known.from_agent and known.to_agent):
            return ""
        text = _("{giver} handed the results of “{title}” to {taker}.") if source else _("{taker} took “{title}” over.")
        return text.format(giver=known.from_agent, taker=known.to_agent, title=self.title_of(source or task))

    def _agent(self, event: AboutAgent) -> Worker | None:
        name = _name(event.agent or event.role)
        if name and len(self.agents) < MAX_ITEMS and all(agent.name != name for agent in self.agents):
            self.agents.append(Worker(name=name, role=_name(event.role)))
        return next((agent for agent in self.agents if agent.name == name), None)

    def _task(self, task_id: str | None) -> Task | None:
        if task_id and task_id not in self.task_ids and len(self.tasks) < MAX_ITEMS:
            self.task_ids.append(task_id)
            self.tasks.append(Task(id=len(self.task_ids), title=_("Task {n}").format(n=len(self.task_ids))))
        return self.tasks[self.task_ids.index(task_id)] if task_id in self.task_ids else None


def phase_name(phase: str) -> str:
    """A phase's display name. A runtime names its own phases, so only those that match ours are translated."""
    return str(Assignment.Phase(phase).label).lower() if phase in Assignment.Phase.values else phase


def _name(text: str) -> str:
    return one_line(text, MAX_NAME_CHARS)
