"""Who answers a message. Callers hold the workspace's lock."""

from django.utils.translation import gettext as _

from teams.chat.actions import messages
from teams.chat.mentions import mentioned
from teams.models import Message, Topic, Turn
from teams.turns.actions import turns
from yaoyao.accounts.models import User
from yaoyao.agents.models import Agent
from yaoyao.core.limits import limits
from yaoyao.core.text import fold


def mentioned_agents(topic: Topic, text: str) -> list[Agent]:
    return mentioned(text, {agent: agent.name for agent in topic.team.active_members()})


def address(message: Message) -> list[Agent]:
    """The agents that a person's message is for. The colleagues that it mentions find it in their inbox."""
    topic, agents = message.topic, message.topic.team.active_members()
    names: dict[Agent | User, str] = {agent: agent.name for agent in agents}
    if "@" in fold(message.text):
        names |= {person: person.username for person in topic.team.colleagues_of(int(message.author_id))}
    named = mentioned(message.text, names, everyone=agents)
    for person in named:
        if isinstance(person, User):
            mention = {"last_mention": message.number}
            topic.marks.update_or_create(user=person, defaults=mention, create_defaults={**mention, "number": 0})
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
