"""The tools of a profile's MCP servers. A turn connects to a server when it first calls one of them."""

import json
from dataclasses import replace
from itertools import accumulate
from typing import TYPE_CHECKING, Any, ClassVar
from uuid import UUID

from django.db.models import QuerySet
from django.utils.translation import gettext as _
from pydantic import ConfigDict, model_validator

from runtimes.tools import outputs
from runtimes.tools.base import Call, Definition, Tool, Uncertain, refused
from runtimes.tools.schema import as_one_object
from runtimes.tools.server_errors import CallBroke, NotSent, ServerDown
from teams.models import Turn
from yaoyao.agents.models import ToolServer
from yaoyao.agents.tools import Permission
from yaoyao.agents.windows import Window
from yaoyao.core.prepared import prepared
from yaoyao.core.text import clipped, fold
from yaoyao.events.receipts import Result

if TYPE_CHECKING:
    from runtimes.tools.connections import Answer, Connection

SEPARATOR = "__"
FIND_ANY, CALL_ANY = "more_tools__find", "more_tools__call"
"""These stand for the tools that a request has no room for. No server's name has an underscore."""
MAX_FOUND = 10
MAX_PICTURES = 4
_CALL_ANY = Definition(
    CALL_ANY,
    f"Call a tool that {FIND_ANY} has listed.",
    {
        "type": "object",
        "properties": {"name": {"type": "string"}, "arguments": {"type": "string", "description": "A JSON object"}},
        "required": ["name", "arguments"],
    },
)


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
            # Connect before marking the call as begun: if the server is down, the call certainly had no effect.
            self._toolbox.connect(self._server, call)
        if (first := call.begin()) is not None:
            return first
        try:
            answer = self._toolbox.connections[self._server.name].call(self._name, self.model_extra or {})
            result = _as_result(answer, call)
        except NotSent as error:
            self._toolbox.disconnect(self._server.name)
            result = refused(self._toolbox.give_up(self._server, call, str(error)))
        except CallBroke as error:
            self._toolbox.disconnect(self._server.name)
            notice = _("{name}'s call of {tool} got no answer. {why} It is uncertain whether it ran.")
            call.notify(notice.format(name=call.turn.agent.name, tool=self.tool_name, why=error), "uncertain")
            result = refused(Uncertain(f"{error} The call may or may not have run, and was not sent again."))
        return call.commit(lambda turn: result)


class FindTools(Tool):
    """Find more tools by words of their names or descriptions."""

    tool_name = FIND_ANY
    changes_data = False
    _toolbox: ClassVar["Toolbox"]

    text: str

    def run(self, call: Call) -> Result:
        def score(tool: Definition) -> int:
            return sum(
                2 * (word in fold(tool.name)) + (word in fold(tool.description)) for word in fold(self.text).split()
            )

        tools = self._toolbox.all_definitions(call.turn)
        if found := sorted(filter(score, tools), key=score, reverse=True)[:MAX_FOUND]:
            return {"tools": [vars(tool) for tool in found], "next": f"Call one through {CALL_ANY}."}
        return {"tools": [], "allNames": clipped(" ".join(tool.name for tool in tools), call.window.read_bytes)}


def _as_result(answer: "Answer", call: Call) -> Result:
    if answer.is_error:
        return {
            "ok": False,
            "code": "tool_error",
            **outputs.shown(call, "message", answer.text, call.window.read_bytes),
        }
    result = outputs.shown(call, "content", answer.text, call.window.read_bytes)
    shown = answer.pictures[:MAX_PICTURES] if call.profile.takes_images else []
    if hashes := [outputs.keep(call, picture) for picture in shown]:
        result["images"] = hashes
    if left_out := len(answer.pictures) - len(shown):
        why = f"only {MAX_PICTURES} can be shown" if shown else "your model is not set to take images"
        result["notShown"] = f"The answer has {left_out} more pictures, but {why}. Tell the person."
    return result


@prepared
def _servers(profile_id: UUID, workspace_id: UUID) -> QuerySet[ToolServer]:
    return ToolServer.objects.granted_to(workspace_id).filter(profile=profile_id)


class Toolbox:
    def __init__(self) -> None:
        self.connections: dict[str, Connection] = {}
        self.down: dict[str, str] = {}
        self.listed: list[Definition] | None = None

    def all_definitions(self, turn: Turn) -> list[Definition]:
        return [
            Definition(tool["called_as"], tool["description"], as_one_object(server.tools[tool["name"]]["schema"]))
            for server in _servers(turn.agent.profile_id, turn.workspace_id)
            for tool in server.listing
            if tool["permission"] != Permission.DENY
        ]

    def definitions(self, turn: Turn, most: int, window: Window) -> list[Definition]:
        """As many tool definitions as the request and the window allow. Two extra tools find and call the rest."""
        if self.listed is None:
            # The list stays the same from one request to the next, for the sake of the provider's cache.
            self.listed = self.all_definitions(turn)
        tools = self.listed
        sizes = accumulate(len(json.dumps(vars(tool))) for tool in tools)
        fitting = min(most, sum(size <= window.history_bytes for size in sizes))
        if fitting == len(tools):
            return tools
        shown = tools[: max(0, fitting - 2)]
        servers = ", ".join(dict.fromkeys(tool.name.partition(SEPARATOR)[0] for tool in tools[len(shown) :]))
        finder = FindTools.definition()
        return [*shown, replace(finder, description=f"{finder.description} They belong to: {servers}."), _CALL_ANY]

    def named(self, turn: Turn, alias: str) -> type[Tool] | None:
        """The tool with this alias, using its server's current settings."""
        if alias == FIND_ANY:
            finder: Any = type(alias, (FindTools,), {"__module__": __name__})
            finder._toolbox = self
            return finder  # type: ignore[no-any-return]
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
        """Mark the server as down for this turn, and tell the chat once that the turn goes on without it."""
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
