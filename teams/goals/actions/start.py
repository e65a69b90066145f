"""Starting a goal, and starting it again."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any, TypedDict
from uuid import UUID

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from artifacts.checks import Check
from teams.actions import messages, turns
from teams.actions.teams import expect_active, lock_topic
from teams.goals import criteria as rules
from teams.goals.actions import spending, state
from teams.goals.actions.advance import advance
from teams.goals.actions.chat import goal_of, route
from teams.goals.actions.revise import replace_criteria
from teams.goals.criteria import Criterion, Draft
from teams.goals.models import Assignment, Goal
from teams.goals.reach import expect_runnable
from teams.models import Message, Topic, Turn
from yaoyao.agents.authority import expect_tools, stamp
from yaoyao.core.actors import Actor
from yaoyao.core.errors import Conflict, Forbidden, Invalid
from yaoyao.core.limits import limits


class Budgeted(TypedDict, total=False):
    """A part that is left out stays as it was, and None takes it away."""

    tokens: int | None
    cost_usd: Decimal | None


class LeadMayNotManage(Forbidden):
    code = "lead_may_not_manage"
    message = gettext_lazy("{name} may not lead goals. Allow it on its page under Agents, then try again.")


class LeadBusy(Conflict):
    code = "lead_busy"
    message = gettext_lazy("{name} is still replying here. Wait for the reply, or stop it, then send again.")


class StillExecuting(Conflict):
    code = "still_executing"
    message = gettext_lazy("This goal is {status}, and its work has not ended. Try again when it has.")


@transaction.atomic
def deliver(
    actor: Actor,
    topic_id: UUID,
    *,
    request: str,
    criteria: Sequence[Draft] = (),
    attachments: Sequence[UUID] = (),
    mode: str = Goal.Mode.TEAM,
    expects: str | None = None,
    sign_off: bool = False,
    command: str = "",
    budget: Budgeted | None = None,
) -> Goal:
    """Start the topic's goal. If it has one, the request amends it, or resumes it if its execution has ended."""
    topic = lock_topic(actor, topic_id)
    if not request.strip():
        raise Invalid(_("Say what should be delivered."), field="request")
    goal = goal_of(topic)
    if goal is None or not goal.is_executing:
        _expect_lead_ready(topic, goal)
    message = messages.post(actor, topic, request, attachments)
    added = rules.written(criteria, "person")
    if command and not (goal and any(one.check == Check(command=command) for one in goal.criteria)):
        added.append(Criterion(text=_("The command succeeds"), check=Check(command=command), author="person"))
    if sign_off and not (goal and any(criterion.sign_off for criterion in goal.criteria)):
        added.append(Criterion(text=_("A person signs off"), author="person", sign_off=True))

    if goal is None:
        first = [] if criteria else rules.written([Draft(text=request)], "person")
        terms = {"mode": mode, "expects": expects or Goal.Expects.ANY, **_fields_of(budget)}
        goal = open_goal(actor, topic, request, [*first, *added], **terms)
    else:
        goal.change(expects=expects or goal.expects, **_fields_of(budget))
        if not goal.is_executing:
            new_generation(actor, goal, message)
        if added:
            replace_criteria(actor, goal, rules.within_limits([*goal.criteria, *added]))
        state.announce(actor, goal)
    route(actor, message, goal)
    return goal


@transaction.atomic
def resume_goal(actor: Actor, goal_id: UUID, *, instruction: str = "", budget: Budgeted | None = None) -> Goal:
    """A person's Continue."""
    goal = state.lock_goal(actor, goal_id)
    _expect_lead_ready(goal.topic, goal)
    goal.change(**_fields_of(budget))
    message = messages.post(actor, goal.topic, instruction) if instruction.strip() else None
    new_generation(actor, goal, message)
    if message:
        route(actor, message, goal)
    else:
        messages.notify(goal.topic, _("{name} continued the goal.").format(name=actor.name))
        advance(goal)
    return goal


def open_goal(actor: Actor, topic: Topic, request: str, criteria: list[Criterion], **fields: Any) -> Goal:
    """The caller holds the lock, and advances the goal."""
    goal = Goal(workspace_id=actor.workspace_id, topic=topic, request=request, **fields)
    goal.criteria = rules.within_limits(criteria)
    expect_runnable(goal, criteria)
    goal.pinned_authority = stamp(topic.team.lead_id)
    goal.reaches_the_web = topic.team.reaches_the_web()
    goal.save()
    state.announce(actor, goal, "goal.created")
    state.announce_criteria(actor, goal)
    return goal


def adopt_turn(turn: Turn, goal: Goal) -> None:
    """The lead's running turn becomes the goal's, and so do the messages that have come in behind it."""
    goal.assignments.update(is_news=False)
    goal.change(has_news=False, unread_message=0)
    turn.change(goal=goal, seen_revision=goal.revision)
    turns.announce(turn)
    spending.charge_goal(turn, goal, turn.usage)
    for later in goal.topic.turns.live().filter(agent=turn.agent, window_end=None, goal=None):
        later.change(goal=goal)
        turns.announce(later)
        goal.change(unread_message=max(later.triggers))


def new_generation(actor: Actor, goal: Goal, *instructions: Message | None) -> None:
    """Fresh allowances, with history and earlier deliveries kept. The caller advances the goal."""
    asked = [message for message in instructions if message and message.text.strip()]
    follows_completion = goal.verdicts.filter(status=Goal.Status.COMPLETED).exists()
    goal.generation += 1
    goal.pinned_authority = stamp(goal.topic.team.lead_id)
    goal.tokens_before_generation, goal.cost_before_generation = goal.usage.total_tokens, goal.known_cost_usd
    goal.reaches_the_web |= goal.topic.team.reaches_the_web()
    goal.generation_began_at = timezone.now()
    goal.execution_ended_at = goal.inspection = None
    goal.halt = goal.halt_reason = goal.result = goal.reason = goal.reason_code = ""
    goal.status = Goal.Status.RUNNING
    goal.idle_wakes, goal.has_news, goal.inspection_due = 0, True, False
    goal.evidence, goal.named_deliverables = [], []
    goal.save()
    state.announce(actor, goal, "goal.resumed")

    for assignment in goal.assignments.all():
        if assignment.interrupted or assignment.status == Assignment.Status.FAILED:
            state.move(actor, assignment, Assignment.Status.PENDING, _("The goal was continued."), attempts=0)
        elif assignment.attempts and assignment.status not in Assignment.SETTLED:
            assignment.change(attempts=0)
            state.announce_assignment(actor, assignment)
    if follows_completion and asked:
        _add_instruction(actor, goal, "\n".join(message.text for message in asked))


def _fields_of(budget: Budgeted | None) -> dict[str, Any]:
    budget = budget or {}
    limits.enforce("max_goal_tokens", budget.get("tokens") or 0, _("Too many tokens in the budget"))
    return {f"budget_{part}": amount for part, amount in budget.items()}


def _add_instruction(actor: Actor, goal: Goal, instruction: str) -> None:
    criteria = goal.criteria
    last = criteria[-1]
    # A goal may be followed up more often than it can have criteria, so the last instructions then share one.
    if len(criteria) >= limits.max_criteria and last.author == "person" and not (last.check or last.sign_off):
        instruction = f"{criteria.pop().text}\n{instruction}"
    criteria += rules.written([Draft(text=instruction)], "person")
    replace_criteria(actor, goal, rules.within_limits(criteria))


def _expect_lead_ready(topic: Topic, goal: Goal | None) -> None:
    lead = topic.team.lead
    if goal and goal.execution_ended_at is None:
        raise StillExecuting(status=goal.status)
    if not lead.can_manage_team:
        raise LeadMayNotManage(name=lead.name, agent=str(lead.id))
    expect_active(topic.team)
    expect_tools(lead.profile, lead.workspace_id)
    if topic.turns.live().filter(agent=lead, concluded=False).exists():
        raise LeadBusy(name=lead.name)
