"""Talking to one MCP server, through the official library."""

import asyncio
import base64
import json
from collections.abc import AsyncIterator, Awaitable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import anyio
import httpx2
from django.utils.translation import gettext as _
from mcp import Client, MCPError, types
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage

from artifacts.formats import CANNOT_READ, images
from runtimes.programs import launch
from runtimes.programs.process import Program, running
from runtimes.programs.workcopy import disk_use
from runtimes.tools.server_errors import CallBroke, NotSent, ServerDown
from runtimes.web.fenced import client_for
from yaoyao.agents.models import ToolServer
from yaoyao.core.errors import Invalid, Refusal
from yaoyao.core.limits import limits
from yaoyao.core.strict_models import decoded, without_nuls
from yaoyao.core.text import one_line, without_secrets
from yaoyao.process import heartbeat
from yaoyao.process.event_loop import BackgroundTask

T = TypeVar("T")

MAX_DESCRIPTION_CHARS = 2000
_NOT_RUN = {types.INVALID_PARAMS, types.METHOD_NOT_FOUND}


class ServerUnusable(Invalid):
    code = "tool_server_unusable"


@dataclass(frozen=True)
class Answer:
    text: str
    pictures: list[bytes]
    is_error: bool


def discover(server: ToolServer) -> dict[str, dict[str, Any]]:
    """List the server's tools, for `ToolServer.tools`.

    If the server does not answer, raises an error with the cause.
    """
    try:
        connection = Connection(server)
        try:
            return connection.tools()
        finally:
            connection.close()
    except (ServerDown, CallBroke) as error:
        raise ServerUnusable(str(error), field="url" if server.url else "command") from None


class Connection:
    def __init__(self, server: ToolServer) -> None:
        self.server, self.secrets = server, dict[str, str]()
        self.folders_shown: list[str] = server.profile.sandbox_environment
        self.program: Program | None = None
        self.status = 200
        opened = asyncio.Event()
        self.client: Client
        self.job = BackgroundTask(self._hold(opened))
        try:
            heartbeat.wait_for(self._within(limits.connect_seconds, opened.wait()))
        except BaseException as error:
            self.close()
            raise ServerDown(str(error)) if isinstance(error, CallBroke) else error from None

    def tools(self) -> dict[str, dict[str, Any]]:
        found: list[types.Tool] = []
        cursor = None
        for _page in range(limits.max_server_tools):
            page = heartbeat.wait_for(self._within(limits.connect_seconds, self.client.list_tools(cursor=cursor)))
            found += page.tools
            limits.enforce("max_server_tools", len(found), _("The server has too many tools"))
            if not (cursor := page.next_cursor):
                break
        if not found:
            raise CallBroke(_("It answers, but has no tools."))
        described = {
            one.name: {
                "description": one_line(one.description or "", MAX_DESCRIPTION_CHARS),
                "schema": one.input_schema,
            }
            for one in found
        }
        return dict(without_nuls(described))

    def call(self, name: str, arguments: dict[str, Any]) -> Answer:
        answer = heartbeat.wait_for(self._within(limits.tool_call_seconds, self._call(name, arguments)))
        pictures = [_picture_in(block) for block in answer.content]
        texts = [_text_of(block) for block, picture in zip(answer.content, pictures, strict=True) if not picture]
        structured = answer.structured_content
        # Most servers send the same content as text and as structured data, and wrap a single value as `result`.
        repeats = [one for text in texts for one in (decoded(text), {"result": decoded(text)}, {"result": text})]
        if structured is not None and structured not in [*repeats, {"result": texts}]:
            texts.append(json.dumps(structured, ensure_ascii=False))
        text = without_secrets(without_nuls("\n".join(texts)), self.secrets.values())
        return Answer(text, list(filter(None, pictures)), answer.is_error)

    @property
    def has_ended(self) -> bool:
        return self.job.ended.is_set() or bool(self.program and self.program.failure)

    def close(self) -> None:
        self.job.stop()

    async def _call(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        try:
            return await self.client.call_tool(name, arguments)
        except MCPError as error:
            if error.code == types.CONNECTION_CLOSED and self.server.url:
                # The task that holds the client has the cause of the failure.
                await asyncio.wait([self.job.task], timeout=1)
                if self.job.task.done():
                    self.job.task.result()
            if error.code not in _NOT_RUN or self.status >= 400:
                raise
            return types.CallToolResult(content=[types.TextContent(text=error.message)], is_error=True)

    async def _hold(self, opened: asyncio.Event) -> None:
        """Keep the client open in a task of its own. The library requires the same task to open and close a client."""
        self.secrets = self.server.secrets
        async with AsyncExitStack() as stack:
            if self.server.url:
                http = client_for(self.server.url, self.secrets, "max_program_output_bytes")
                http.event_hooks["response"].append(self._note_status)
                await stack.enter_async_context(http)
                transport = streamable_http_client(self.server.url, http_client=http, max_sse_event_size=None)
            else:
                folder = Path(stack.enter_context(TemporaryDirectory(ignore_cleanup_errors=True)))
                how, limit_disk = await asyncio.to_thread(self._launch, folder), partial(_limit_disk, folder)
                self.program = await stack.enter_async_context(
                    running(how, secrets=self.secrets.values(), also=limit_disk)
                )
                # Many servers print a banner.
                self.program.tolerates_noise = True
                transport = _over(self.program)
            self.client = await stack.enter_async_context(Client(transport, validate_tool_results=False))
            if self.server.url:
                # Closing the session with a server that hangs must not delay a stop.
                stack.callback(setattr, http, "timeout", httpx2.Timeout(2))
            opened.set()
            await asyncio.Future()

    def _launch(self, folder: Path) -> launch.Launch:
        server, work, home = self.server, folder / "work", folder / "home"
        work.mkdir()
        home.mkdir()
        if server.is_trusted:
            return launch.unconfined(server.command, self.secrets, work=work, home=home, extra=self.folders_shown)
        return launch.confined(
            server.command, self.secrets, work=work, home=home, extra=self.folders_shown, network=server.reaches_network
        )

    async def _note_status(self, response: httpx2.Response) -> None:
        if response.request.method == "POST":
            self.status = response.status_code

    async def _within(self, seconds: int, work: Awaitable[T]) -> T:
        task = asyncio.ensure_future(work)
        try:
            with self._explained():
                done, _rest = await asyncio.wait([task, self.job.task], timeout=seconds, return_when="FIRST_COMPLETED")
                if done and task not in done:
                    self.job.task.result()
                if done:
                    return task.result()
        finally:
            task.cancel()
        raise CallBroke(_("It did not answer in {seconds} seconds.").format(seconds=seconds))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            raise (NotSent if isinstance(error, httpx2.ConnectError) else CallBroke)(self._why(error)) from None

    def _why(self, error: Exception) -> str:
        said = one_line(without_secrets(without_nuls(str(error) or type(error).__name__), self.secrets.values()), 300)
        if self.program and self.program.failure:
            advice = _("If that is because it is confined, give it the network, or add a folder in its settings.")
            return self.program.failure if self.server.is_trusted else f"{self.program.failure} {advice}"
        if self.status in {401, 403}:
            return _("It refused the credentials (HTTP {status}). Check the headers.").format(status=self.status)
        if self.status in {404, 405}:
            return _("There is no MCP server at that URL (HTTP {n}). It usually ends in /mcp.").format(n=self.status)
        if isinstance(error, httpx2.TransportError):
            return _("It cannot be reached ({why}).").format(why=said)
        return said if isinstance(error, Refusal) else _("It gave no proper answer ({why}).").format(why=said)


@asynccontextmanager
async def _over(program: Program) -> AsyncIterator[Any]:
    """An MCP transport over a program.

    The library's own neither limits output nor ends the program if we are killed.
    """
    heard, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outgoing, to_say = anyio.create_memory_object_stream[SessionMessage]()

    async def listen() -> None:
        with heard:
            while message := await program.receive():
                with suppress(ValueError, anyio.BrokenResourceError):
                    await heard.send(SessionMessage(types.jsonrpc_message_adapter.validate_python(message)))

    async def speak() -> None:
        async for one in to_say:
            await program.send(one.message.model_dump(mode="json", by_alias=True, exclude_unset=True))

    tasks = [asyncio.create_task(listen()), asyncio.create_task(speak())]
    try:
        with incoming, outgoing, to_say:
            yield incoming, outgoing
    finally:
        for task in tasks:
            task.cancel()


def _limit_disk(folder: Path) -> None:
    limits.enforce("max_command_disk_bytes", disk_use(folder), _("It wrote too many bytes"))


def _picture_in(block: types.ContentBlock) -> bytes:
    """The block's picture, scaled. Empty unless the block is a picture that can be opened."""
    with suppress(ValueError, *CANNOT_READ):
        if isinstance(block, types.ImageContent):
            return images.scaled("The picture", BytesIO(base64.b64decode(block.data)))[0]
    return b""


def _text_of(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent(text=text) | types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ResourceLink():
            return f"[{block.name}: {block.uri}]"
    return f"[{block.type} left out: only text and pictures that open are passed on]"
