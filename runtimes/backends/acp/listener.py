"""The turn's loopback port, which serves our tools over MCP and the lent model. It accepts only the turn's grant."""

import asyncio
import json
import secrets
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

import uvicorn
from mcp import types
from mcp.server.lowlevel import Server
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from runtimes.tools.base import Definition
from runtimes.tools.offering import TOOLS
from runtimes.tools.workspace import WorkspaceTool
from yaoyao.core.limits import limits
from yaoyao.events.receipts import Result
from yaoyao.process.event_loop import shielded

NAME = "yaoyao"
PATH = "/mcp"
_REQUEST_ID = {"type": "string", "format": "uuid", "description": "Send the same one again when you retry this call"}


class Listener:
    def __init__(
        self,
        grant: str,
        tools: Sequence[Definition],
        call: Callable[[str, dict[str, Any]], Awaitable[Result]],
        routes: list[Route],
    ) -> None:
        self.grant, self.tools, self.call = grant, tools, call
        self.was_listed = False
        self.requests: set[asyncio.Task[None]] = set()
        self.mcp: Server[Any] = Server(NAME, on_list_tools=self._list, on_call_tool=self._call)
        self.app = self.mcp.streamable_http_app(
            streamable_http_path=PATH,
            json_response=True,
            stateless_http=True,
            max_request_body_size=limits.max_program_output_bytes,
            custom_starlette_routes=routes,
        )

    @asynccontextmanager
    async def serving(self, port: socket.socket) -> AsyncIterator[None]:
        config = uvicorn.Config(self._admit, interface="asgi3", lifespan="off", ws="none", log_config=None)
        server = uvicorn.Server(config)

        async def serve() -> None:
            async with self.mcp.session_manager.run():
                await server.serve([port])

        task = asyncio.create_task(serve())
        try:
            yield
        finally:
            self.grant = ""
            for request in self.requests:
                request.cancel()
            for connection in list(server.server_state.connections):
                connection.transport.abort()
            server.should_exit = server.force_exit = True
            await shielded(task)

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        shown = Headers(scope=scope).get("Authorization", "").encode("latin-1")
        if not (self.grant and secrets.compare_digest(shown, f"Bearer {self.grant}".encode())):
            return await JSONResponse({"error": {"message": "This is not the grant of this turn."}}, 401)(
                scope, receive, send
            )
        request = asyncio.ensure_future(self.app(scope, receive, send))
        self.requests.add(request)
        request.add_done_callback(self.requests.discard)
        with suppress(asyncio.CancelledError):
            return await request

    async def _list(self, context: Any, parameters: Any) -> types.ListToolsResult:
        self.was_listed = True
        tools = [
            types.Tool(name=one.name, description=one.description, input_schema=_schema(one)) for one in self.tools
        ]
        return types.ListToolsResult(tools=tools)

    async def _call(self, context: Any, parameters: types.CallToolRequestParams) -> types.CallToolResult:
        result = await self.call(parameters.name, parameters.arguments or {})
        # A refusal is an ordinary result. After three errors in a row, Hermes stops using all our tools for a minute.
        return types.CallToolResult(content=[types.TextContent(text=json.dumps(result, ensure_ascii=False))])


def _schema(tool: Definition) -> dict[str, Any]:
    ours = TOOLS.get(tool.name)
    if not (ours and issubclass(ours, WorkspaceTool) and ours.changes_data):
        return tool.schema
    return {**tool.schema, "properties": {**tool.schema["properties"], "requestId": _REQUEST_ID}}
