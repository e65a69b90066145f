"""What chats, usage, turns and knowledge tell goals, and goals tell routines. Each `apps.py` connects its receivers."""

from typing import TYPE_CHECKING
from uuid import UUID

from teams.models import Message, Team, Topic, Turn
from yaoyao.core.actors import Actor
from yaoyao.core.hooks import Hook

if TYPE_CHECKING:
    from teams.goals.models import Goal
    from teams.turns.actions.endings import Ending


@Hook
def message_posted(actor: Actor, message: Message) -> None:
    """Called when a person has posted a message, which an agent must now answer."""
    raise NotImplementedError


@Hook
def team_changed(actor: Actor, team: Team) -> None:
    raise NotImplementedError


@Hook
def topic_archived(actor: Actor, topic: Topic) -> None:
    raise NotImplementedError


@Hook
def standard_changed(actor: Actor, standard_id: UUID) -> None:
    """Called when a standard was edited or deleted."""
    raise NotImplementedError


@Hook
def goal_changed(goal: "Goal") -> None:
    """Called when the goal was charged for usage, or one of its turns was claimed."""
    raise NotImplementedError


@Hook
def lead_begins(turn: Turn) -> None:
    raise NotImplementedError


@Hook
def question_changed(turn: Turn) -> None:
    """Called when a goal's turn has begun to wait for a person, or has received the answer."""
    raise NotImplementedError


@Hook
def turn_ended(turn: Turn, ending: "Ending | None") -> bool:
    """Called when a turn has ended. `ending` is None if the turn was cancelled.

    Returns whether the topic has an open goal, which then decides who speaks next.
    """
    raise NotImplementedError


@Hook
def result_posted(goal: "Goal") -> None:
    """Called when a goal's work has ended, and again whenever its verdict changes after that."""
    raise NotImplementedError
