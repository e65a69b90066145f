"""How a call to a tool server can fail."""

from yaoyao.core.errors import Conflict


class ServerDown(Conflict):
    code = "tool_server_down"


class CallBroke(Exception):
    """The call was sent, and no answer came."""


class NotSent(CallBroke):
    """No connection could be made for it."""
