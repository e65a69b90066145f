from teams.models.chats import ChatSummary, Message, ReadMark, Team, Topic
from teams.models.turns import Approval, Derivation, Fetch, ToolOutput, Turn
from teams.models.usage import MonthlyUsage

__all__ = [
    "Approval",
    "ChatSummary",
    "Derivation",
    "Fetch",
    "Message",
    "MonthlyUsage",
    "ReadMark",
    "Team",
    "ToolOutput",
    "Topic",
    "Turn",
]
