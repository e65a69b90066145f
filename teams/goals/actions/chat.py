"""What a person does in a topic, with its effect on the topic's goal."""

from collections.abc import Sequence
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import translation
from django.utils.translation import gettext as _

from teams.chat.actions import messages
from teams.chat.actions.teams import expect_open, lock_topic
from teams.goals.actions import state
from teams.goals.actions.advance import advance
from teams.goals.judge import Halt
from teams.goals.models import Goal
from teams.models import Approval, Message, Topic, Turn
from teams.turns.actions import questions, routing, turns
from yaoyao.accounts.access import lock
from yaoyao.core.actors import Actor
from yaoyao.core.db import find
from yaoyao.core.errors import Conflict
from yaoyao.core.prepared import first, prepared


class CannotRetry(Conflict):
    code = "cannot_retry"


@transaction.atomic
def send_message(
    actor: Actor, topic_id: UUID, *, text: str = "", attachments: Sequence[UUID] = (), quote: UUID | None = None
) -> Message:
    topic = lock_topic(actor, topic_id)
    message = messages.post(actor, topic, text, attachments, quote)
    route(actor, message, goal_of(topic))
    return message


def route(actor: Actor, message: Message, goal: Goal | None) -> None:
    """To those that it mentions, else the lead. During a goal the lead always reads it."""
    topic = message.topic
    lead = topic.team.lead
    executing = goal if goal and goal.is_executing else None
    # A runtime reads no chat, so beside a deployment the agents only talk.
    led = goal if goal and not goal.is_deployed else None
    readers = routing.address(message)
    # A word to a colleague alone is no answer to an agent.
    asked = {approval.turn.agent_id: approval for approval in questions_answered_by(message) if readers}
    if executing and led and lead not in readers:
        readers.append(lead)

    for agent in readers:
        if agent.id in asked:
            answer_with(actor, asked[agent.id], message)
        elif led and led.is_open and agent == lead:
            turns.queue_answer(message, agent, origin=message, hop=0, goal=executing)
            led.change(unread_message=message.number)
        else:
            turns.queue_answer(message, agent, origin=message, hop=0)
    if executing:
        advance(executing)


@transaction.atomic
def retry_reply(actor: Actor, message_id: UUID) -> Turn:
    """Have the agent answer the same messages again, after a reply that failed or was stopped."""
    lock(actor)
    reply = find(Message.objects.visible_to(actor), message_id)
    topic, failed = lock_topic(actor, reply.topic_id), reply.turn
    expect_open(topic)
    if not (failed and reply.status in {Message.Status.FAILED, Message.Status.CANCELLED}):
        raise CannotRetry(_("Only a reply that failed or was stopped can be tried again."))
    if failed.goal_id or ((goal := goal_of(topic)) and goal.is_executing):
        raise CannotRetry(_("A goal has this topic. Use Continue, or retry the assignment, under Delivery."))
    if not topic.team.roster().filter(id=failed.agent_id).exists():
        raise CannotRetry(_("{name} is no longer in this chat.").format(name=failed.agent.name))
    later = topic.turns.filter(agent=failed.agent_id, created_at__gt=failed.created_at).order_by("created_at")
    later = later.exclude(state__in=[Turn.State.FAILED, Turn.State.CANCELLED])
    if again := next((turn for turn in later if turn.triggers == failed.triggers), None):
        return again
    reply.change(outcome="retried")
    messages.announce(actor, reply)
    cause = {name: getattr(failed, name) for name in ("triggers", "origin", "hop", "asked_at")}
    return turns.queue(topic, failed.agent, Turn.Kind(failed.kind), **cause)


def questions_answered_by(message: Message) -> list[Approval]:
    """The open ones that were put to its author, or that it quotes. Anyone else answers on the card."""
    topic = message.topic

    def is_put_to_author(question: Approval) -> bool:
        before = topic.messages.filter(author_kind="person", number__lt=question.message.number)
        cause = question.turn.origin or before.order_by("-number").first()
        return cause is None or cause.author_id == message.author_id

    return [
        question
        for question in _open_questions(topic.id)
        if question.message_id == message.quote_id or is_put_to_author(question)
    ]


def answer_with(actor: Actor, question: Approval, message: Message) -> None:
    files = [_("[attached: {path}]").format(path=file.path) for file in message.attachments.all()]
    questions.record_answer(actor, question, " ".join([message.text, *files]).strip())


@transaction.atomic
def answer(actor: Actor, approval_id: UUID, *, text: str = "", decision: str = "") -> Approval:
    lock(actor)
    approval = find(Approval.objects.visible_to(actor), approval_id)
    questions.record_answer(actor, approval, text, decision)
    if approval.turn.goal_id:
        advance(state.load_goal(approval.turn.goal_id))
    return approval


@transaction.atomic
def stop_topic(actor: Actor, topic_id: UUID) -> Topic:
    """Stop every turn in the topic, its goal, and any goal that one of those turns has started elsewhere."""
    topic = lock_topic(actor, topic_id)
    if (goal := goal_of(topic)) and goal.is_executing:
        stop_goal(actor, goal.id)
    live = list(topic.turns.live().order_by("created_at"))
    if live:
        descendants = Goal.objects.filter(
            origin=topic, generation_began_at__gte=live[0].created_at, status__in=Goal.OPEN
        )
        for descendant in descendants:
            stop_goal(actor, descendant.id)
    turns.cancel(actor, live)
    return topic


@transaction.atomic
def stop_goal(actor: Actor, goal_id: UUID) -> Goal:
    goal = state.lock_goal(actor, goal_id)
    if goal.halt != Halt.STOPPED:
        state.expect_open(goal)
        # A waiting goal's execution had ended. It ends anew as stopped, with a result card that says so.
        goal.change(execution_ended_at=None)
        with translation.override(goal.topic.language):
            state.halt(actor, goal, Halt.STOPPED, _("{name} stopped it.").format(name=actor.name))
        advance(goal)
    return goal


def goal_of(topic: Topic) -> Goal | None:
    goal = first(_goals(topic.id))
    if goal:
        goal.topic = topic
    return goal


@prepared
def _goals(topic_id: UUID) -> QuerySet[Goal]:
    return Goal.objects.filter(topic=topic_id)


@prepared
def _open_questions(topic_id: UUID) -> QuerySet[Approval]:
    asked = Approval.objects.filter(status=Approval.Status.OPEN, kind=Approval.Kind.QUESTION, turn__topic=topic_id)
    return asked.filter(turn__state__in=Turn.LIVE).select_related("turn__origin", "message")
