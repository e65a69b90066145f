from teams.models.chats import Message, Team, Topic
from teams.models.turns import Approval, Turn

__all__ = ["Approval", "Message", "Team", "Topic", "Turn"]
