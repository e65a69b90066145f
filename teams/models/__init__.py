from teams.models.chats import Message, ReadMark, Team, Topic
from teams.models.turns import Approval, Fetch, Turn
from teams.models.usage import MonthlyUsage

__all__ = ["Approval", "Fetch", "Message", "MonthlyUsage", "ReadMark", "Team", "Topic", "Turn"]
