"""Agents and tools that are not ours: a scripted ACP program, real Hermes, and servers on the official libraries."""

import asyncio
import re
import shlex
import socket
import sys
import threading
from collections import deque
from contextlib import contextmanager
from pathlib import Path

import psutil
import uvicorn
from a2a import helpers, types
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from yaoyao.demo.endpoint import Call

HERE = Path(__file__).parent
HERMES = HERE.parent.parent / ".tools/hermes/bin/hermes"
TINY = shlex.join([sys.executable, "-S", str(HERE / "acp_agent.py")])
SHOP = shlex.join([sys.executable, str(HERE / "tool_server.py")])


def hire(office, name, *, can_manage_team=False, **settings):
    """An admin's office gets an agent on a new profile, as a member of its team."""
    profile = office.post("profiles", name=name, **settings)
    agent = office.post("agents", name=name, profile=profile["id"], can_manage_team=can_manage_team)
    office.agents[name] = agent["id"]
    office.patch(f"teams/{office.team['id']}", members=list(office.agents.values()))
    return profile


def ours(call):
    """The call, under the name that Hermes gives our tool."""
    return Call(f"mcp__yaoyao__{call.name}", call.arguments)


def alive(mark):
    def has_mark(process):
        return process.info["status"] != psutil.STATUS_ZOMBIE and re.search(
            mark, " ".join(process.info["cmdline"] or [])
        )

    return list(filter(has_mark, psutil.process_iter(["cmdline", "status"])))


@contextmanager
def serving(make_app, key=""):
    """An ASGI app on a loopback port of the test's own."""
    with socket.create_server(("127.0.0.1", 0)) as port:
        url = f"http://127.0.0.1:{port.getsockname()[1]}"
        app = make_app(url)

        async def guarded(scope, receive, send):
            is_let_in = (
                not key or scope["type"] != "http" or (b"authorization", f"Bearer {key}".encode()) in scope["headers"]
            )
            await (app if is_let_in else Response(status_code=401))(scope, receive, send)

        server = uvicorn.Server(uvicorn.Config(guarded, log_config=None, timeout_graceful_shutdown=0, ws="none"))
        thread = threading.Thread(target=server.run, args=[[port]], daemon=True)
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join(10)


class RemoteAgent(AgentExecutor):
    """Each message gets the next list of steps: words, (name, *parts) for an artifact, or a function of the updater."""

    def __init__(self):
        self.scripts, self.received, self.cancelled = deque(), [], []
        self.release = threading.Event()
        self.downloads, self.outages = {}, []
        self.card = types.AgentCard(name="Far", description="Knows far things", version="1")
        self.card.capabilities.streaming = True

    def will(self, *steps):
        self.scripts.append(steps)

    def app(self, url):
        self.url = url
        self.card.supported_interfaces.add(url=f"{url}/rpc", protocol_binding="JSONRPC", protocol_version="1.0")
        handler = DefaultRequestHandler(self, InMemoryTaskStore(), self.card)
        files = Route("/files/{name}", lambda request: self.downloads[request.path_params["name"]])
        (rpc,) = create_jsonrpc_routes(handler, "/rpc")

        async def unreliable(request):
            if self.outages and b"Send" in await request.body():
                return Response(status_code=self.outages.pop())
            return await rpc.endpoint(request)

        return Starlette(
            routes=[*create_agent_card_routes(self.card), Route("/rpc", unreliable, methods=["POST"]), files]
        )

    async def hold(self, updater):
        while not self.release.is_set():
            await asyncio.sleep(0.02)

    async def execute(self, context, queue):
        self.received.append(context.message)
        if not context.current_task:
            await queue.enqueue_event(helpers.new_task_from_user_message(context.message))
        updater = TaskUpdater(queue, context.task_id, context.context_id)
        await updater.start_work()
        for step in self.scripts.popleft() if self.scripts else ["Done"]:
            if isinstance(step, str):
                await updater.start_work(updater.new_agent_message([types.Part(text=step)]))
            elif isinstance(step, tuple):
                parts = [types.Part(text=part) if isinstance(part, str) else part for part in step[1:]]
                for place, part in enumerate(parts):
                    await updater.add_artifact([part], artifact_id=step[0], name=step[0], append=place > 0)
            elif await step(updater):
                return
        await updater.complete()

    async def cancel(self, context, queue):
        self.cancelled.append(context.task_id)
        await TaskUpdater(queue, context.task_id, context.context_id).cancel()


def ends(how, text):
    async def step(updater):
        await getattr(updater, how)(updater.new_agent_message([types.Part(text=text)]))
        return True

    return step
