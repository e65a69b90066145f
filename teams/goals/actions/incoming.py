"""What a person's message means for the topic's goal. Callers hold the workspace's lock."""

from teams.goals.actions import state
from teams.goals.actions.advance import advance
from teams.goals.models import Goal
from teams.models import Message
from teams.turns.actions import routing
from yaoyao.core.actors import Actor


def message_posted(actor: Actor, message: Message) -> None:
    route_during(actor, message, state.goal_of(message.topic))


def route_during(actor: Actor, message: Message, goal: Goal | None) -> None:
    # A runtime does not read the chat, so while a deployment runs, the agents' turns are not part of the goal.
    led = goal if goal and goal.is_open and goal.strategy.works_in_its_chat else None
    if routing.route(actor, message, goal_id=led.id if led and led.is_executing else None) and led:
        led.change(unread_message=message.number)
    if goal and goal.is_executing:
        advance(goal)
