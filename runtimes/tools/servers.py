"""The tools of a profile's MCP servers. A turn connects to a server when it first calls one of them."""

from typing import TYPE_CHECKING, Any, ClassVar
from uuid import UUID

from django.db.models import QuerySet
from django.utils.translation import gettext as _
from pydantic import ConfigDict, model_validator

from runtimes.tools.base import Call, Definition, Tool, Uncertain, refused
from teams.models import Turn
from yaoyao.agents.models import ToolServer
from yaoyao.agents.tools import Permission
from yaoyao.core.errors import Conflict
from yaoyao.core.prepared import prepared
from yaoyao.events.receipts import Result

if TYPE_CHECKING:
    from runtimes.tools.connections import Connection

SEPARATOR = "__"


class ServerDown(Conflict):
    code = "tool_server_down"


class CallBroke(Exception):
    """The call was sent, and no answer came."""


class NotSent(CallBroke):
    """No connection could be made for it."""


class ServerTool(Tool):
    """Its arguments are passed on as they came, for the server to check."""

    model_config = ConfigDict(extra="allow")

    _toolbox: ClassVar["Toolbox"]
    _server: ClassVar[ToolServer]
    _name: ClassVar[str]

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, data: Any) -> Any:
        return data

    @classmethod
    def permission(cls, call: Call) -> Permission:
        return cls._server.permission(cls._name)

    def run(self, call: Call) -> Result:
        if not call.has_begun:
            # First, since nothing is uncertain about a call to a server that is down.
            self._toolbox.connect(self._server, call)
        if (first := call.begin()) is not None:
            return first
        try:
            result = self._toolbox.connections[self._server.name].call(self._name, self.model_extra or {})
        except NotSent as error:
            self._toolbox.disconnect(self._server.name)
            result = refused(self._toolbox.give_up(self._server, call, str(error)))
        except CallBroke as error:
            self._toolbox.disconnect(self._server.name)
            notice = _("{name}'s call of {tool} got no answer. {why} It is uncertain whether it ran.")
            call.notify(notice.format(name=call.turn.agent.name, tool=self.tool_name, why=error), "uncertain")
            result = refused(Uncertain(f"{error} The call may or may not have run, and was not sent again."))
        return call.commit(lambda turn: result)


@prepared
def _servers(profile_id: UUID, workspace_id: UUID) -> QuerySet[ToolServer]:
    return ToolServer.objects.granted_to(workspace_id).filter(profile=profile_id)


class Toolbox:
    def __init__(self) -> None:
        self.connections: dict[str, Connection] = {}
        self.down: dict[str, str] = {}

    def definitions(self, turn: Turn) -> list[Definition]:
        return [
            Definition(tool["called_as"], tool["description"], server.tools[tool["name"]]["schema"])
            for server in _servers(turn.agent.profile_id, turn.workspace_id)
            for tool in server.listing
            if tool["permission"] != Permission.DENY and server.name not in self.down
        ]

    def named(self, turn: Turn, alias: str) -> type[Tool] | None:
        """With its server's settings as they are now."""
        for server in _servers(turn.agent.profile_id, turn.workspace_id):
            for name in server.tools:
                if server.alias(name) == alias:
                    tool: Any = type(alias, (ServerTool,), {"__module__": __name__, "tool_name": alias})
                    tool._toolbox, tool._server, tool._name = self, server, name
                    return tool  # type: ignore[no-any-return]
        return None

    def connect(self, server: ToolServer, call: Call) -> None:
        # Imported on first use, like the model libraries.
        from runtimes.tools.connections import Connection

        if why := self.down.get(server.name):
            raise self.give_up(server, call, why)
        if server.name in self.connections and self.connections[server.name].has_ended:
            self.disconnect(server.name)
        try:
            self.connections[server.name] = self.connections.get(server.name) or Connection(server)
        except ServerDown as refusal:
            raise self.give_up(server, call, str(refusal)) from None

    def give_up(self, server: ToolServer, call: Call, why: str) -> ServerDown:
        """The chat is told once, before the turn goes on without it."""
        if server.name not in self.down:
            notice = _("The tool server “{server}” is down, so {name} goes on without it. {why}")
            call.notify(notice.format(server=server.name, name=call.turn.agent.name, why=why), "waiting")
            self.down[server.name] = why
        return ServerDown(f"The tool server is down, so the call did not run. Do without it, and say so. {why}")

    def disconnect(self, name: str) -> None:
        self.connections.pop(name).close()

    def close(self) -> None:
        for name in list(self.connections):
            self.disconnect(name)
