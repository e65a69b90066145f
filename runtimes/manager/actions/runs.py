"""A run's life at the Manager: opening it, what is known of the calls to its runtime, and closing it."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from runtimes.manager.board import Board
from runtimes.manager.models import Deployment, Run
from runtimes.manager.serializers import DeploymentEventSerializer
from runtimes.protocol import pairing
from runtimes.protocol.plans import Create
from teams.chat.actions import messages
from teams.goals.actions import state
from teams.goals.actions.advance import advance
from teams.goals.judge import Halt
from teams.goals.models import Goal
from teams.models import Turn
from teams.turns.actions import turns
from teams.usage import spending
from yaoyao.accounts.access import lock
from yaoyao.accounts.models import Workspace
from yaoyao.core.actors import Actor
from yaoyao.core.db import represent, reread
from yaoyao.core.limits import limits
from yaoyao.events import log
from yaoyao.jobs.jobs import backoff

logger = logging.getLogger(__name__)

SPENT: set[str] = {Halt.BUDGET, Halt.MONTH}


@dataclass
class Held:
    """A run and its related objects, loaded under the workspace's lock."""

    run: Run
    goal: Goal
    board: Board

    @property
    def server(self) -> Actor:
        return Actor.server(self.goal.workspace_id)

    @property
    def label(self) -> str:
        return self.run.deployment.get_runtime_kind_display()

    def speaking_as(self, agent: str) -> Actor:
        """An actor for one of the runtime's agents, which has no row of its own here."""
        name = redacted(self.run, agent)[:150] or self.label
        return Actor(self.goal.workspace_id, "agent", name, agent_id=self.run.deployment_id, turn_id=self.run.turn_id)

    def halt(self, why: Halt, reason: str) -> None:
        """Halt the goal, unless it is halted already: the first cause is kept."""
        if not self.goal.halt:
            state.halt(self.server, self.goal, why, reason)
            self.run.turn.refresh_from_db(fields=["state"])

    def keep_to_budget(self) -> None:
        turn = self.run.turn
        turn.goal, turn.workspace = self.goal, reread(Workspace, turn.workspace_id)
        if obstacle := spending.obstacle(turn, lambda: not turn.unpriced_calls, self.label):
            self.halt(Halt(obstacle[0]), obstacle[1])

    def close(self, how: Turn.State) -> None:
        self.board.close()
        self.run.change(failures=0, retry_at=None)
        turns.withdraw_requests(self.server, self.run.turn)
        turns.close(self.run.turn, how)


@contextmanager
def holding(run: Run) -> Iterator[Held]:
    """One transaction on the run, which is read afresh. It ends by saving the board and advancing the goal."""
    with transaction.atomic():
        lock(Actor.server(run.deployment.workspace_id))
        run.refresh_from_db(from_queryset=Run.objects.select_related("deployment", "turn__topic__team", "turn__agent"))
        deployment, was_live = run.deployment, run.is_live
        held = Held(run, state.load_goal(deployment.goal_id), deployment.board)
        before = _standing(held)
        yield held
        if was_live:
            _show(deployment, held.board, held.goal)
            if _standing(held) != before:
                advance(held.goal)


def open_run(goal: Goal) -> None:
    """The caller holds the lock."""
    sub_mode = "agile" if goal.mode == Goal.Mode.SUB_AGILE else ""
    terms = {"workspace_id": goal.workspace_id, "runtime_kind": goal.mode, "sub_mode": sub_mode}
    deployment, is_new = Deployment.objects.get_or_create(goal=goal, defaults=terms)
    if deployment.runs.filter(generation=goal.generation).exists():
        return
    turn = goal.topic.turns.create(
        workspace_id=goal.workspace_id,
        agent=goal.topic.team.lead,
        kind=Turn.Kind.DEPLOYMENT,
        state=Turn.State.RUNNING,
        goal=goal,
        pinned_authority=goal.pinned_authority,
    )
    turns.announce(turn)
    deployment.runs.create(generation=goal.generation, turn=turn)
    if not pairing.in_use(goal.mode).is_embedded:
        # The server cannot know what an outside runtime can reach, so it does not claim that the work had no web
        # access.
        goal.change(reaches_the_web=True)
        state.announce(Actor.server(goal.workspace_id), goal)
    if is_new:
        announce(Actor.server(goal.workspace_id), deployment, "deployment.created")
    _show(deployment, Board(), goal)


def note_stop(goal: Goal) -> None:
    """Record a stop, and clear the retry delay so that the stop is sent at once. The caller holds the lock."""
    unnoticed = Run.objects.filter(deployment__goal=goal, turn__state=Turn.State.CANCELLING, stop_asked_at=None)
    unnoticed.update(stop_asked_at=timezone.now(), retry_at=None, failures=0)


def fix_plan(run: Run, plan: Create, revision: int) -> None:
    with holding(run) as held:
        if held.goal.revision == revision:
            run.change(plan=plan.model_dump(mode="json"))
            held.goal.change(has_news=False)
            held.keep_to_budget()


def note_answered(run: Run, **learnt: Any) -> None:
    """Record that a call to the runtime succeeded."""
    with holding(run) as held:
        run.change(failures=0, retry_at=None, heard_at=timezone.now(), **learnt)
        held.board.trouble = ""


def note_failure(run: Run, why: str, *, counts: bool = True) -> None:
    """Record that a call to the runtime failed. After too many counted failures in a row, the run fails."""
    with holding(run) as held:
        if run.retry_at and run.retry_at > timezone.now():
            return
        run.change(failures=run.failures + counts, retry_at=backoff(run.failures + 1))
        names = {"runtime": held.label, "why": redacted(run, why), "tries": run.failures}
        held.board.trouble = _("The {runtime} runtime does not answer: {why}. Trying again.").format(**names)
        if run.failures > limits.max_runtime_retries and run.is_live and not run.is_stopping:
            _fail(held, _("The {runtime} runtime did not answer in {tries} tries: {why}.").format(**names))


def note_no_callbacks(run: Run) -> None:
    text = _(
        "The runtime's callbacks do not arrive, so news comes late. "
        "An admin can check that both sides have the same signing secret, and that it can reach YAOYAO_PUBLIC_URL."
    )
    logger.warning("Deployment %s: %s", run.deployment_id, text)
    with holding(run) as held:
        messages.notify(held.goal.topic, held.board.note("callbacks.missing", text, timezone.now()), outcome="waiting")


def fail(run: Run, reason: str) -> None:
    with holding(run) as held:
        if run.is_live:
            _fail(held, redacted(run, reason))


def end_stop(run: Run, *, is_confirmed: bool) -> None:
    with holding(run) as held:
        if run.is_stopping:
            if not is_confirmed:
                unconfirmed = _("Unconfirmed: the runtime did not say that it has stopped.")
                held.goal.change(halt_reason=f"{held.goal.halt_reason} {unconfirmed}")
            held.close(Turn.State.CANCELLED)


def redacted(run: Run, text: str) -> str:
    """Hide the runtime's id, which only staff may see. A very short id is left alone, since it could be any word."""
    as_a_word = rf"(?<![A-Za-z0-9]){re.escape(run.runtime_deployment_id)}(?![A-Za-z0-9])"
    return re.sub(as_a_word, "…", text) if len(run.runtime_deployment_id) > 3 else text


def announce(actor: Actor, deployment: Deployment, type: str, before: dict[str, Any] | None = None) -> None:
    data = represent(DeploymentEventSerializer, deployment)
    if changed := {name: value for name, value in data.items() if not before or before[name] != value}:
        topic = deployment.goal.topic
        log.record(actor, type, {**changed, "id": deployment.id, "topic": topic.id}, topic.audience)


def _show(deployment: Deployment, board: Board, goal: Goal) -> None:
    if (stored := board.model_dump(mode="json")) != deployment.stored_board:
        deployment.goal = goal
        before = represent(DeploymentEventSerializer, deployment)
        deployment.change(stored_board=stored)
        announce(Actor.server(goal.workspace_id), deployment, "deployment.updated", before)


def _fail(held: Held, reason: str) -> None:
    if held.run.is_stopping:
        end = _("Unconfirmed: {why}").format(why=reason)
        held.goal.change(halt_reason=f"{held.goal.halt_reason} {end}")
    else:
        held.goal.change(halt=Halt.FAILED, halt_reason=reason)
    held.close(Turn.State.CANCELLED if held.run.is_stopping else Turn.State.FAILED)


def _standing(held: Held) -> tuple[object, ...]:
    """The parts of a run's state that affect its goal's status."""
    return held.run.turn.state, held.goal.halt, list(held.run.turn.approvals.filter(status="open").values_list("id"))
