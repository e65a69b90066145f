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
from teams.chat.actions import messages
from teams.chat.actions.teams import expect_open, lock_topic
from teams.goals import strategies
from teams.goals.actions import incoming, state
from teams.goals.actions.advance import advance
from teams.goals.actions.revise import replace_criteria
from teams.goals.actions.state import goal_of
from teams.goals.check_context import expect_runnable, runs_commands_unasked
from teams.goals.models import Assignment, Goal
from teams.models import Message, Topic, Turn
from teams.reviews import criteria as rules
from teams.reviews import drawing
from teams.reviews.criteria import Draft
from teams.reviews.models import Criterion
from teams.turns.actions import turns
from teams.turns.actions.questions import answer_with, questions_answered_by
from teams.usage import spending
from yaoyao.agents.authority import stamp
from yaoyao.core.actors import Actor
from yaoyao.core.errors import Conflict, Forbidden, Invalid
from yaoyao.core.limits import limits


class Budgeted(TypedDict, total=False):
    """Changes to a goal's budget. An omitted key keeps its value, and None removes that limit."""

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
    review: bool | None = None,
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
    given = _given(goal.criteria if goal else [], criteria, command, sign_off)
    if review is False:
        _expect_checks_alone([*(goal.criteria if goal else []), *given])

    if goal is None:
        wanted = with_request(topic, given, request, as_a_sentence=review is not False)
        if not criteria:
            wanted.sort(key=lambda one: one.kind != Criterion.Kind.REQUEST)
        terms = {"mode": mode, "expects": expects or Goal.Expects.ANY, "review": review is not False}
        goal = open_goal(actor, topic, request, rules.within_limits(wanted), **terms, **_fields_of(budget))
    else:
        is_reviewed = goal.review if review is None else review
        goal.change(
            expects=expects or goal.expects, review=is_reviewed or _has_a_standard_to_read(goal), **_fields_of(budget)
        )
        is_an_answer = goal.is_executing and _answers_a_question(actor, goal, message)
        if not goal.is_executing:
            new_generation(actor, goal)
        _add_request(actor, goal, request, given, as_a_sentence=not is_an_answer and review is not False)
        if not (goal.strategy.works_in_its_chat or is_an_answer) and goal.under_way():
            notice = _("{mode} keeps to the plan that it was given. The result is still judged on this request too.")
            messages.notify(goal.topic, notice.format(mode=goal.get_mode_display()))
        state.announce(actor, goal)
    _set_going(actor, message, goal)
    return goal


@transaction.atomic
def resume_goal(actor: Actor, goal_id: UUID, *, instruction: str = "", budget: Budgeted | None = None) -> Goal:
    """Resume a goal when a person chooses Continue."""
    goal = state.lock_goal(actor, goal_id)
    _expect_ready(goal.topic, goal, goal.mode)
    goal.change(**_fields_of(budget))
    message = messages.post(actor, goal.topic, instruction) if instruction.strip() else None
    if message is None and _lacks_only_its_review(goal):
        _review_again(actor, goal)
    else:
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
    goal.pinned_authority = stamp(topic.team.lead_id)
    goal.reaches_the_web = topic.team.reaches_the_web()
    criteria = goal.with_standards(criteria)
    goal.review |= rules.need_a_reviewer([one for one in criteria if one.standard_id])
    goal.save()
    goal.save_criteria(criteria)
    expect_runnable(goal, criteria)
    state.announce(actor, goal, "goal.created")
    state.announce_criteria(goal)
    return goal


def with_request(
    topic: Topic, criteria: Sequence[Criterion], request: str, *, as_a_sentence: bool = True, is_typed: bool = True
) -> list[Criterion]:
    """The criteria, then the request and the checks drawn from it. `is_typed` says that a person wrote the words."""
    uploads = list(topic.tree.artifacts.uploads().values_list("path", flat=True))
    has_command = any(one.rule and one.rule.command and one.author == Criterion.Author.PERSON for one in criteria)
    command = drawing.draw_command(request) if is_typed and uploads and not has_command else None
    command = command if command and runs_commands_unasked(topic.team) else None
    add = rules.with_request if as_a_sentence else rules.with_drawn
    return add(criteria, request, uploads, command=command)


def adopt_turn(turn: Turn, goal: Goal) -> None:
    """Attach the lead's running turn to the goal, along with the lead's turns that are queued for later messages."""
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
    """Renew the goal's allowances, keeping its history and earlier deliveries. The caller advances the goal."""
    _renew_allowances(goal)
    goal.forget_last_run()
    goal.generation += 1
    goal.reaches_the_web |= goal.topic.team.reaches_the_web()
    goal.generation_began_at = timezone.now()
    goal.status, goal.reason, goal.reason_code, goal.review_problem = Goal.Status.RUNNING, "", "", ""
    goal.idle_wakes, goal.has_news, goal.inspection_due, goal.is_only_judged = 0, True, False, False
    goal.review_returns, goal.returned_claims, goal.execution_ended_at = 0, "", None
    goal.save()
    state.announce(actor, goal, "goal.resumed")

    for assignment in goal.assignments.all():
        if assignment.interrupted or assignment.status == Assignment.Status.FAILED:
            state.move(actor, assignment, Assignment.Status.PENDING, _("The goal was continued."), attempts=0)
        elif assignment.attempts and assignment.status not in Assignment.SETTLED:
            assignment.change(attempts=0)
            state.announce_assignment(actor, assignment)
    if asked := "\n".join(message.text for message in instructions if message).strip():
        _add_request(actor, goal, asked)
    elif rules.differ(criteria := goal.with_standards(goal.criteria), goal.criteria):
        replace_criteria(actor, goal, criteria)


def _renew_allowances(goal: Goal) -> None:
    goal.pinned_authority = stamp(goal.topic.team.lead_id)
    goal.tokens_before_generation, goal.cost_before_generation = goal.usage.budget_tokens, goal.known_cost_usd
    goal.halt = goal.halt_reason = ""


def _lacks_only_its_review(goal: Goal) -> bool:
    last = goal.turns.order_by("created_at").last()
    was_cut_short = last is not None and last.is_review and last.state != Turn.State.DONE
    return was_cut_short or (bool(goal.review_problem) and goal.reason_code == "unverified")


def _review_again(actor: Actor, goal: Goal) -> None:
    """Review the finished work again, without asking anyone to redo it."""
    _renew_allowances(goal)
    state.judge_again(goal)
    goal.review_returns = 0
    goal.save()
    state.announce(actor, goal, "goal.resumed")


def _given(current: list[Criterion], drafts: Sequence[Draft], command: str, sign_off: bool) -> list[Criterion]:
    """The criteria that the person adds with this Deliver, apart from the request itself."""
    given = rules.written(drafts, Criterion.Author.PERSON)
    if command and all(one.rule != Check(command=command) for one in current):
        given.append(rules.only_a_check(Check(command=command), Criterion.Author.PERSON, _("The command succeeds")))
    if sign_off and not any(one.is_sign_off for one in [*current, *given]):
        given.append(
            Criterion(kind=Criterion.Kind.SIGN_OFF, author=Criterion.Author.PERSON, text=_("A person signs off"))
        )
    return given


def _has_a_standard_to_read(goal: Goal) -> bool:
    return rules.need_a_reviewer([one for one in goal.criteria if one.standard_id])


def _expect_checks_alone(criteria: list[Criterion]) -> None:
    judged = [one for one in criteria if not (one.is_sign_off or one.standard_id)]
    if not any(one.author == Criterion.Author.PERSON for one in judged) or not all(one.rule for one in judged):
        message = _("The review can be skipped only if you give criteria, and each of them has a check.")
        raise Invalid(message, field="review")


def _add_request(
    actor: Actor, goal: Goal, request: str, given: Sequence[Criterion] = (), *, as_a_sentence: bool = True
) -> None:
    as_a_sentence = as_a_sentence and not drawing.only_says_go_on(request)
    criteria = with_request(goal.topic, [*goal.criteria, *given], request, as_a_sentence=as_a_sentence)
    criteria = goal.with_standards(criteria)
    if rules.differ(criteria, goal.criteria):
        goal.has_news |= not goal.strategy.works_in_its_chat
        replace_criteria(actor, goal, rules.within_limits(criteria))


def _set_going(actor: Actor, message: Message, goal: Goal) -> None:
    if goal.strategy.works_in_its_chat:
        incoming.route_during(actor, message, goal)
    else:
        advance(goal)


def _answers_a_question(actor: Actor, goal: Goal, message: Message) -> bool:
    """Whether the message answers one of the goal's open questions.

    A runtime is given the answer here. An agent gets it when the message is routed.
    """
    question = next((one for one in questions_answered_by(message) if one.turn.goal_id == goal.id), None)
    if question and not goal.strategy.works_in_its_chat:
        answer_with(actor, question, message)
    return question is not None


def _fields_of(budget: Budgeted | None) -> dict[str, Any]:
    budget = budget or {}
    limits.enforce("max_goal_tokens", budget.get("tokens") or 0, _("Too many tokens in the budget"))
    return {f"budget_{part}": amount for part, amount in budget.items()}


def _expect_ready(topic: Topic, goal: Goal | None, mode: str) -> None:
    if goal and goal.execution_ended_at is None:
        raise StillExecuting(status=goal.status)
    expect_open(topic)
    strategies.for_mode(mode).expect_ready(topic, mode)
