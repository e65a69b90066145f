"""One run of a program: start it, open its session, send one prompt, and end it."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack, suppress

import acp
from acp import schema
from acp.core import ClientSideConnection
from django.utils.translation import gettext as _
from pydantic import ValidationError

from runtimes.backends.acp import hermes, listener, relay
from runtimes.backends.acp.client import Client
from runtimes.backends.acp.home import Home, Session
from runtimes.backends.acp.usage import Meter
from runtimes.backends.base import BackendError, Host, Misconfigured, NoTools, Prompt, Sent, Watch
from runtimes.backends.model import ModelBackend
from runtimes.programs import launch
from runtimes.programs.launcher import PORT_MARK
from runtimes.programs.process import Program, ProgramFailed, running
from runtimes.programs.workcopy import WorkCopy, disk_use
from runtimes.tools.base import Definition
from yaoyao.agents.models import Profile
from yaoyao.core.errors import Refusal, describe
from yaoyao.core.limits import limits
from yaoyao.core.text import one_line, without_secrets
from yaoyao.process.thread_bridge import ThreadBridge

CANCEL_SECONDS = 5
STOP_SECONDS = 1

Wording = Callable[[int | None], str]
"""The prompt, given the last message that the session was shown, or None for a new session."""


class Run:
    def __init__(
        self, profile: Profile, host: Host, home: Home, model: ModelBackend | None, tools: Sequence[Definition]
    ) -> None:
        self.profile, self.host, self.home = profile, host, home
        self.bridge = ThreadBridge()
        self.cwd = str(home.work) if profile.is_trusted else launch.WORK
        self.client = Client(host, self.bridge, WorkCopy(home.work), self.cwd, is_confined=not profile.is_trusted)
        self.relay = model and relay.Relay(model, host, self.bridge, self._note_life)
        self.listener = listener.Listener(host.grant, tools, self.client.call, self.relay.routes if self.relay else [])
        self.program: Program | None = None
        self.is_hermes = False
        self.meter = Meter()

    def prompt(self, wording: Wording, watch: Watch) -> schema.PromptResponse | None:
        """Send the prompt and return the response, or None if the prompt was interrupted for a held call."""
        how = self._launch()
        self.client.copy.lay_out(self.host.show())

        def tick() -> None:
            watch(self.client.speech.text)
            self._expect_life()

        return self.bridge.run(self._run(how, self.home.take_session(), wording), tick)

    def _launch(self) -> launch.Launch:
        profile, variables = self.profile, {}
        if self.relay:
            url, model = f"http://127.0.0.1:{PORT_MARK}{relay.PATH}", self.relay.profile.model
            variables = {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": self.host.grant, "OPENAI_MODEL": model}
            if profile.preset:
                hermes.prepare(self.home.own, model)
                # A shared home would carry one conversation into another, through its search and its memory.
                variables["HERMES_HOME"] = str(self.home.own) if profile.is_trusted else launch.HOME
        try:
            variables = {**profile.environment, **variables}
            folders = {"work": self.home.work, "home": self.home.own}
            extra, network = profile.sandbox_environment, profile.reaches_network
            if profile.is_trusted:
                return launch.unconfined(profile.command, variables, **folders, extra=extra)
            return launch.confined(profile.command, variables, **folders, extra=extra, network=network)
        except launch.NotInstalled as refusal:
            raise Misconfigured(
                f"{refusal} {hermes.how_to_install() if profile.preset else ''}".strip(), "command"
            ) from None
        except Refusal as refusal:
            message = _("The program “{profile}” cannot be started. {why}")
            raise Misconfigured(message.format(profile=profile.name, why=refusal), "is_trusted") from None

    async def _run(self, how: launch.Launch, last: Session, wording: Wording) -> schema.PromptResponse | None:
        secrets = [self.host.grant, *self.profile.environment.values()]
        before = await asyncio.to_thread(disk_use, self.home.folder)

        def limit_disk() -> None:
            limits.enforce("max_command_disk_bytes", disk_use(self.home.folder) - before, _("It wrote too many bytes"))

        async with AsyncExitStack() as stack:
            if self.relay:
                await stack.enter_async_context(self.relay.client)
            program = await stack.enter_async_context(running(how, secrets=secrets, port=last.port, also=limit_disk))
            self.program = program
            port = stack.enter_context(await program.port())
            await stack.enter_async_context(self.listener.serving(port))
            connection = acp.connect_to_agent(self.client, program, observers=[self.meter.observe])  # type: ignore[arg-type]
            agent = await stack.enter_async_context(connection)
            try:
                session = await self._open(agent, last, port.getsockname()[1])
                text, opening = wording(last.told if session is last else None), self.host.steps[:1]
                session.told = max([session.told, *(one.window_end for one in opening if isinstance(one, Prompt))])
                return await self._send(agent, session, text)
            except ConnectionError:
                raise ProgramFailed(program.failure) from None
            except ValidationError as error:
                raise ProgramFailed(_("Its answer breaks the protocol ({why}).").format(why=describe(error))) from None
            except acp.RequestError as error:
                said = one_line(without_secrets(f"{error} {error.data or ''}", secrets), 300)
                raise ProgramFailed(_("It answered with an error ({why}).").format(why=said)) from None

    async def _open(self, agent: ClientSideConnection, last: Session, port: int) -> Session:
        hello = await agent.initialize(
            acp.PROTOCOL_VERSION, client_info=schema.Implementation(name="yaoyao", version="1")
        )
        if self.profile.preset:
            hermes.expect_recent(hello.agent_info)
        if hello.protocol_version != acp.PROTOCOL_VERSION:
            message = _("It speaks version {theirs} of ACP, and Yaoyao version {ours}.")
            raise ProgramFailed(message.format(theirs=hello.protocol_version, ours=acp.PROTOCOL_VERSION))
        self.is_hermes = bool(hello.agent_info and hello.agent_info.name == hermes.NAME)
        can = hello.agent_capabilities or schema.AgentCapabilities()
        ours = schema.HttpMcpServer(
            type="http",
            name=listener.NAME,
            url=f"http://127.0.0.1:{port}{listener.PATH}",
            headers=[schema.HttpHeader(name="Authorization", value=f"Bearer {self.host.grant}")],
        )
        # Hermes takes an HTTP server, though it does not say so.
        takes_ours = self.is_hermes or bool(can.mcp_capabilities and can.mcp_capabilities.http)
        servers = [ours] * takes_ours

        setting = [self.profile.command, self.cwd, *([self.relay.profile.model, str(port)] if self.relay else [])]
        # A session holds its earlier prompts, and so whatever knowledge has been deleted since.
        setting += [str(step.knowledge.version) for step in self.host.steps[:1] if isinstance(step, Prompt)]
        session = Session(port=port, setting=setting)
        if last.id and last.setting == setting and can.load_session:
            with suppress(acp.RequestError):
                await agent.load_session(self.cwd, last.id, mcp_servers=[*servers])
                session = last
        if not session.id:
            session.id = (await agent.new_session(self.cwd, mcp_servers=[*servers])).session_id
        # Hermes connects as it opens a session, and would run on without our tools.
        if self.host.needs_tools and not (self.listener.was_listed if self.is_hermes else takes_ours):
            raise self.without_tools()
        return session

    async def _send(self, agent: ClientSideConnection, session: Session, text: str) -> schema.PromptResponse | None:
        await self.bridge.call(self.host.record, Sent())
        self.client.is_prompted, self.meter.cost_before = True, session.cost_usd
        answer = asyncio.create_task(
            agent.prompt(session_id=session.id, prompt=[schema.TextContentBlock(type="text", text=text)])
        )
        # If the job is stopped below, no one else reads its failure, and asyncio would log it.
        answer.add_done_callback(lambda task: task.cancelled() or task.exception())
        holding = asyncio.create_task(self.client.must_end.wait())
        patience = STOP_SECONDS
        try:
            await asyncio.wait([answer, holding], return_when=asyncio.FIRST_COMPLETED)
            patience = CANCEL_SECONDS
        finally:
            holding.cancel()
            if not answer.done():
                with suppress(ConnectionError):
                    await agent.cancel(session.id)
                await asyncio.wait([answer], timeout=patience)
            is_sound = answer.done() and not answer.exception()
            answer.cancel()
        # Hermes loads a session that it has lost, and then refuses the prompt.
        if is_sound and answer.result().stop_reason != "refusal" and not (self.relay and self.relay.failure):
            session.cost_usd = self.meter.session_cost or session.cost_usd
            self.bridge.submit(self.home.keep_session, session)
        return answer.result() if is_sound or not self.client.held else None

    def without_tools(self) -> BackendError:
        message = _("The program “{profile}” cannot carry tools: it does not connect to an MCP server over HTTP.")
        advice = hermes.how_to_install() if self.is_hermes else _("Its agents can be members, but cannot manage.")
        return NoTools(f"{message.format(profile=self.profile.name)} {advice}", "command")

    def _note_life(self) -> None:
        self.client.active_at = time.monotonic()

    def _expect_life(self) -> None:
        patience = self.profile.first_token_seconds or limits.first_token_seconds
        patience = patience if self.client.is_prompted else min(patience, limits.connect_seconds)
        if time.monotonic() - max(self.client.active_at, self.program.heard_at if self.program else 0) > patience:
            raise ProgramFailed(_("It was silent for {seconds} seconds.").format(seconds=patience))
