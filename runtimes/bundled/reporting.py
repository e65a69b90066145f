"""Turning the hidden workspace's event log, which is stored with each change, into the protocol's events."""

from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from runtimes.bundled import activity, results
from runtimes.bundled.models import HostedRun
from runtimes.bundled.progress import Claim, Progress, emit
from runtimes.bundled.strategy import FOR_THE_TIMELINE
from runtimes.protocol import events
from teams.goals.actions import state
from teams.goals.models import Assignment, Goal
from teams.models import Turn
from yaoyao.accounts.access import lock
from yaoyao.agents.models import Agent
from yaoyao.core.actors import Actor
from yaoyao.core.limits import limits
from yaoyao.events import log
from yaoyao.events.models import Event

Status = Assignment.Status
Data = dict[str, Any]

SWARM_PHASES = ["planning", "execution", "review"]


@transaction.atomic
def report(run_id: UUID, workspace_id: UUID) -> None:
    lock(Actor.server(workspace_id))
    run = HostedRun.objects.get(id=run_id)
    if run.goal_id and not run.has_ended:
        Reporter(run, state.load_goal(run.goal_id)).report()


class Reporter:
    def __init__(self, run: HostedRun, goal: Goal) -> None:
        self.run = run
        self.goal = goal
        self.progress = Progress.model_validate(run.stored_progress)
        self.names = {
            str(pk): name for pk, name in Agent.objects.filter(workspace=run.workspace_id).values_list("id", "name")
        }
        self.has_new_files = False

    def report(self) -> None:
        run, goal, progress = self.run, self.goal, self.progress
        readers = {
            "assignment.updated": self._task_moved,
            "turn.updated": self._turn_moved,
            "approval.created": self._asked,
            "approval.updated": self._asked,
            "message.created": self._said,
            "budget.alert": lambda data: self._emit("budget.alert", events.Note(message=data["text"])),
        }
        unread = Event.objects.filter(workspace=run.workspace_id, seq__gt=progress.read_to, type__in=readers)
        for type, data in unread.order_by("seq").values_list("type", "data"):
            readers[type](data)
        progress.read_to = log.last_seq(run.workspace_id)
        if calls := activity.new_tool_calls(run, progress):
            self._emit("timeline.updated", events.Note(tool_calls=calls))

        has_ended = goal.execution_ended_at is not None
        if self.has_new_files or has_ended:
            for artifact in results.news(run, goal, progress):
                self._emit("artifact.created", artifact)
        if has_ended:
            self._emit("deployment.status_changed", results.ending(run, goal, progress))
        else:
            self._still_going()
        if (stored := progress.model_dump(mode="json")) != run.stored_progress:
            run.change(stored_progress=stored)

    def _emit(self, type: str, payload: events.Payload) -> None:
        usage = self.goal.usage
        if type in events.TYPES[self.run.kind] and (
            usage.model_calls > self.progress.model_calls or events.is_final(payload)
        ):
            self.progress.model_calls = usage.model_calls
            payload.usage = events.Usage(
                model_tokens=usage.total_tokens,
                model_cost_usd=None if usage.cost_usd is None else float(usage.cost_usd),
                output_tokens=usage.output_tokens,
                model_calls=usage.model_calls,
                cached_tokens=usage.cached_tokens,
                cached_cost_usd=float(usage.cached_cost_usd),
                aborted_tokens=usage.aborted_tokens,
                aborted_cost_usd=float(usage.aborted_cost_usd),
            )
        emit(self.run, type, payload)

    def _still_going(self) -> None:
        goal, now = self.goal, timezone.now()
        waits = goal.status in {Goal.Status.WAITING, Goal.Status.WAITING_APPROVAL}
        if waits != (self.run.runtime_status == "waiting"):
            status = events.StatusChanged(runtime_status="waiting" if waits else "running", reason=goal.reason)
            self._emit("deployment.status_changed", status)
        # Only a worker that is alive keeps its lease.
        leased = goal.turns.filter(state=Turn.State.RUNNING, lease_until__gt=now).exclude(assignment=None)
        for task_id in map(str, leased.values_list("assignment", flat=True)):
            claim = self.progress.tasks[task_id]
            if claim.beat_at is None or now - claim.beat_at >= timedelta(seconds=limits.heartbeat_seconds):
                claim.beat_at = now
                self._about(task_id, "heartbeat")
        if goal.model_calls > self.progress.model_calls:
            self._emit("timeline.updated", events.Note())

    def _task_moved(self, task: Data) -> None:
        task_id, status, reason = task["id"], task["status"], task["reason"]
        was = task["history"][-2]["status"] if len(task["history"]) > 1 else None
        claim = self.progress.tasks.setdefault(task_id, Claim(title=task["title"]))
        claim.title = task["title"]
        if was is None or was == status == Status.PENDING:
            role = self.run.roles.get(task["agent"], "")
            self._about(task_id, "created", role=role, agent=self.names[task["agent"]], depends_on=task["depends_on"])
        elif was == status:
            return
        elif status == Status.RUNNING:
            self._claimed(task, claim)
        elif status == Status.PENDING and was == Status.RUNNING and task["attempts"] < claim.attempt:
            self._about(task_id, "released", reason=reason)
        elif status == Status.PENDING:
            if was in {Status.RUNNING, Status.REVIEW}:
                self._about(task_id, "failed", reason=reason)
            self._about(task_id, "retried", depends_on=task["depends_on"])
        elif status == Status.ACCEPTED:
            self.has_new_files = True
            self._about(task_id, "completed")
            if task["summary"]:
                self._emit("timeline.updated", events.Note(message=f"{claim.agent}: {task['summary'][:1000]}"))
        elif status in {Status.FAILED, Status.BLOCKED}:
            self._about(task_id, status, reason=reason)
        elif status == Status.CANCELLED:
            # Stopping a run cancels its phases too, but only a phase that has used up its attempts counts as skipped.
            phase = self.goal.assignments.get(id=task_id).phase if was == Status.FAILED else ""
            self._about(task_id, "failed", reason=reason, cancelled=True, **({"skipped_phase": phase} if phase else {}))

    def _claimed(self, task: Data, claim: Claim) -> None:
        agent = self.names[task["agent"]]
        if claim.agent:
            givers = {None: claim.agent}
        else:
            givers = {other: self.progress.tasks[other].agent for other in task["depends_on"]}
        claim.agent, claim.attempt, claim.beat_at = agent, task["attempts"], None
        claim.handoffs = [
            events.Handoff(task_id=task["id"], from_task_id=source, from_agent=giver, to_agent=agent)
            for source, giver in givers.items()
            if giver != agent
        ]
        if self.run.kind == Goal.Mode.SWARM:
            self._enter("execution", SWARM_PHASES)
        else:
            phases = {str(pk): phase for pk, phase in self.goal.assignments.values_list("id", "phase")}
            self._enter(phases[task["id"]], list(phases.values()), agent)
        for handoff in claim.handoffs:
            self._emit("handoff.requested", handoff.model_copy())
        self._about(task["id"], "claimed", depends_on=task["depends_on"])

    def _turn_moved(self, turn: Data) -> None:
        was, lost = self.progress.turns.pop(turn["id"], (None, 0))
        now, task_id, name = turn["state"], turn["assignment"], self.names[turn["agent"]]
        if now in Turn.LIVE:
            # A turn that has yet to begin is not remembered, so `was` tells whether it has ever run.
            self.progress.turns.update({turn["id"]: (now, turn["lost_leases"])} if was or now == "running" else {})
        about = events.AboutAgent(agent=name, role=self.run.roles.get(turn["agent"], ""), task_id=task_id)
        if now == Turn.State.RUNNING and not was:
            if not (task_id or any(other != turn["id"] for other in self.progress.turns)):
                self._enter("review" if self.progress.tasks else "planning", SWARM_PHASES, name)
            self._emit("agent.started", about)
        elif now == Turn.State.FAILED and was:
            self._emit("agent.failed", about.model_copy(update={"reason": turn["error"]}))
        elif now not in Turn.LIVE and was:
            self.has_new_files |= not task_id
            self._emit("agent.completed", about)
        if task_id and now != was:
            self._worker_moved(task_id, now, lost_its_lease=turn["lost_leases"] > lost)

    def _worker_moved(self, task_id: str, now: str, *, lost_its_lease: bool) -> None:
        claim = self.progress.tasks[task_id]
        if now == Turn.State.QUEUED and lost_its_lease:
            claim.beat_at, claim.is_released = None, True
            self._about(task_id, "released", reason=_("Its worker lost the lease. The steps so far are kept."))
        elif now == Turn.State.PARKED:
            self._about(task_id, "blocked", reason=_("It waits for a person's answer."))
        elif now == Turn.State.RUNNING:
            if claim.is_released:
                self._about(task_id, "claimed")
            for handoff in claim.handoffs:
                self._emit("handoff.completed", handoff)
            claim.handoffs, claim.is_released = [], False
            self._about(task_id, "running")

    def _asked(self, approval: Data) -> None:
        if approval["status"] != "answered":
            fields = {name: approval[name] for name in ("kind", "question", "options", "tool", "arguments")}
            more = {"agent": approval["asked_by"], "withdrawn": approval["status"] == "cancelled"}
            self._emit("approval.requested", events.ApprovalRequested(approval_id=approval["id"], **fields, **more))

    def _said(self, message: Data) -> None:
        if message["outcome"] in {FOR_THE_TIMELINE, "uncertain"}:
            self._emit("timeline.updated", events.Note(message=message["text"]))

    def _enter(self, phase: str, phases: list[str], agent: str = "") -> None:
        if phase != self.progress.phase:
            self.progress.phase = phase
            self._emit("phase.changed", events.PhaseChanged(phase=phase, phases=phases, agent=agent))

    def _about(self, task_id: str, change: str, **more: Any) -> None:
        claim = self.progress.tasks[task_id]
        fields = {"task_id": task_id, "title": claim.title, "agent": claim.agent, **more}
        self._emit(f"task.{change}", events.AboutTask(**fields))
