"""Starting a goal, and starting it again."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any, TypedDict
from uuid import UUID

from django.db import transaction
from django.utils import timezone, translation
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from artifacts.checks import Check
from teams.actions import messages, turns
from teams.actions.teams import expect_open, lock_topic
from teams.goals import conductors
from teams.goals import criteria as rules
from teams.goals.actions import spending, state
from teams.goals.actions.advance import advance
from teams.goals.actions.chat import answer_with, goal_of, questions_answered_by, route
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


class OtherMode(Conflict):
    code = "other_mode"
    message = gettext_lazy("This topic's goal runs in {mode} mode. Start a new topic to use another.")


@transaction.atomic
def deliver(
    actor: Actor,
    topic_id: UUID,
    *,
    request: str,
    criteria: Sequence[Draft] = (),
    attachments: Sequence[UUID] = (),
    quote: UUID | None = None,
    mode: str | None = None,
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
    mode = mode or (goal.mode if goal else Goal.Mode.TEAM)
    if goal and goal.mode != mode:
        raise OtherMode(mode=goal.get_mode_display(), field="mode")
    if goal is None or not goal.is_executing:
        _expect_ready(topic, goal, mode)
    message = messages.post(actor, topic, request, attachments, quote)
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
        elif goal.is_deployed:
            _amend_deployment(actor, goal, message)
        if added:
            goal.has_news |= goal.is_deployed
            replace_criteria(actor, goal, rules.within_limits([*goal.criteria, *added]))
        state.announce(actor, goal)
    _set_going(actor, message, goal)
    return goal


@transaction.atomic
def resume_goal(actor: Actor, goal_id: UUID, *, instruction: str = "", budget: Budgeted | None = None) -> Goal:
    """A person's Continue."""
    goal = state.lock_goal(actor, goal_id)
    _expect_ready(goal.topic, goal, goal.mode)
    goal.change(**_fields_of(budget))
    message = messages.post(actor, goal.topic, instruction) if instruction.strip() else None
    new_generation(actor, goal, message)
    if message:
        _set_going(actor, message, goal)
    else:
        with translation.override(goal.topic.language):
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
    goal.evidence, goal.named_deliverables, goal.refused_files, goal.code_was_promised = [], [], [], False
    goal.save()
    state.announce(actor, goal, "goal.resumed")

    for assignment in goal.assignments.all():
        if assignment.interrupted or assignment.status == Assignment.Status.FAILED:
            state.move(actor, assignment, Assignment.Status.PENDING, _("The goal was continued."), attempts=0)
        elif assignment.attempts and assignment.status not in Assignment.SETTLED:
            assignment.change(attempts=0)
            state.announce_assignment(actor, assignment)
    if asked and (follows_completion or goal.is_deployed):
        _add_instruction(actor, goal, "\n".join(message.text for message in asked))


def _set_going(actor: Actor, message: Message, goal: Goal) -> None:
    if goal.is_deployed:
        advance(goal)
    else:
        route(actor, message, goal)


def _amend_deployment(actor: Actor, goal: Goal, message: Message) -> None:
    """The protocol cannot change a run's plan, but the verdict is on the criteria as they stand at its end."""
    if question := next((one for one in questions_answered_by(message) if one.turn.goal_id == goal.id), None):
        answer_with(actor, question, message)
        return
    goal.has_news = True
    _add_instruction(actor, goal, message.text)
    notice = _("{mode} keeps to the plan that it was given. If the result misses this, Continue sends it along.")
    messages.notify(goal.topic, notice.format(mode=goal.get_mode_display()))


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


def _expect_ready(topic: Topic, goal: Goal | None, mode: str) -> None:
    lead = topic.team.lead
    if goal and goal.execution_ended_at is None:
        raise StillExecuting(status=goal.status)
    if mode != Goal.Mode.TEAM:
        expect_open(topic)
        conductors.manager().expect_ready(topic, mode)
        return
    if not lead.can_manage_team:
        raise LeadMayNotManage(name=lead.name, agent=str(lead.id))
    expect_open(topic)
    expect_tools(lead.profile, lead.workspace_id)
    if topic.turns.live().filter(agent=lead, concluded=False).exists():
        raise LeadBusy(name=lead.name)
