"""Who answers a message. Callers hold the workspace's lock."""

from uuid import UUID

from django.db import transaction
from django.utils.translation import gettext as _

from teams.chat.actions import messages
from teams.chat.actions.teams import expect_open, lock_topic
from teams.chat.mentions import mentioned
from teams.models import Message, Topic, Turn
from teams.turns.actions import turns
from teams.turns.actions.questions import answer_with, questions_answered_by
from yaoyao.accounts.access import lock
from yaoyao.accounts.models import User
from yaoyao.agents.models import Agent
from yaoyao.core.actors import Actor
from yaoyao.core.db import find
from yaoyao.core.errors import Conflict
from yaoyao.core.limits import limits
from yaoyao.core.text import fold
from yaoyao.notifications.actions import notify
from yaoyao.notifications.models import Notification


def mentioned_agents(topic: Topic, text: str) -> list[Agent]:
    """Those to whom an agent hands over. A name in a list or a table only says who does what."""
    return mentioned(text, {agent: agent.name for agent in topic.team.active_members()}, in_lists=False)


def address(message: Message) -> list[Agent]:
    """The agents that a person's message is for. The colleagues that it mentions or quotes are notified."""
    topic, agents = message.topic, message.topic.team.active_members()
    names: dict[Agent | User, str] = {agent: agent.name for agent in agents}
    if "@" in fold(message.text):
        names |= {person: person.username for person in topic.team.colleagues_of(int(message.author_id))}
    named = mentioned(message.text, names, everyone=agents)
    if not named and (quoted := message.quote):
        # A reply to someone's message is for them.
        named = [agent for agent in agents if str(agent.id) == quoted.author_id]
        if quoted.author_kind == Message.AuthorKind.PERSON:
            named += topic.team.colleagues_of(int(message.author_id)).filter(pk=quoted.author_id)
    if people := [one.pk for one in named if isinstance(one, User)]:
        notify(people, Notification.Kind.MENTION, message.id)
    return [one for one in named if isinstance(one, Agent)] if named else [topic.team.lead]


def hand_over(turn: Turn) -> None:
    """Pass a finished reply to the agents that it mentions, as far as the limits allow."""
    origin = turn.origin
    if origin is None:
        return
    for reply in turn.messages.filter(kind=Message.Kind.TEXT).order_by("number"):
        for agent in mentioned_agents(turn.topic, reply.text):
            if agent.id == turn.agent_id:
                continue
            if turn.hop < limits.max_hops and origin.descendants.count() < limits.max_turns_per_message:
                turns.queue_answer(reply, agent, origin=origin, hop=turn.hop + 1)
            elif not origin.hit_hop_limit:
                origin.change(hit_hop_limit=True)
                notice = _(
                    "The agents stopped handing over: one message starts at most {hops} hops and {turns} turns. "
                    "Send a message to go on."
                )
                messages.notify(turn.topic, notice.format(hops=limits.max_hops, turns=limits.max_turns_per_message))


class CannotRetry(Conflict):
    code = "cannot_retry"


def route(actor: Actor, message: Message, *, goal_id: UUID | None = None) -> bool:
    """Route a message to the agents that it mentions, or else to the lead. Returns whether the lead got a turn.

    While the lead runs the goal `goal_id`, it reads every message as part of that goal.
    """
    lead, readers = message.topic.team.lead, address(message)
    # A message to a colleague alone does not answer an agent's question.
    asked = {approval.turn.agent_id: approval for approval in questions_answered_by(message) if readers}
    if goal_id and lead not in readers:
        readers.append(lead)
    for agent in readers:
        if agent.id in asked:
            answer_with(actor, asked[agent.id], message)
        else:
            fields = {"goal_id": goal_id} if goal_id and agent == lead else {}
            turns.queue_answer(message, agent, origin=message, hop=0, **fields)
    return lead in readers and lead.id not in asked


@transaction.atomic
def retry_reply(actor: Actor, message_id: UUID) -> Turn:
    """Have the agent answer the same messages again, after a reply that failed or was stopped."""
    lock(actor)
    reply = find(Message.objects.visible_to(actor), message_id)
    topic, failed = lock_topic(actor, reply.topic_id), reply.turn
    expect_open(topic)
    if not (failed and reply.status in {Message.Status.FAILED, Message.Status.CANCELLED}):
        raise CannotRetry(_("Only a reply that failed or was stopped can be tried again."))
    if failed.goal_id or ((goal := getattr(topic, "goal", None)) and goal.is_executing):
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
