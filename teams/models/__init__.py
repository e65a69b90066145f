from teams.models.chats import Message, Team, Topic
from teams.models.turns import Approval, Fetch, Turn
from teams.models.usage import MonthlyUsage

__all__ = ["Approval", "Fetch", "Message", "MonthlyUsage", "Team", "Topic", "Turn"]
