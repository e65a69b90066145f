"""A running program: its messages, its limits, and its end."""

import asyncio
import inspect
import json
import os
import socket
import time
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from subprocess import PIPE
from typing import Any

import psutil
from django.utils.translation import gettext as _
from pydantic_core import from_json

from runtimes.programs import launcher
from runtimes.programs.launch import PYTHON, Launch
from yaoyao.core.limits import LimitExceeded, limits
from yaoyao.core.strict_models import without_nuls
from yaoyao.core.text import one_line, storable, without_secrets
from yaoyao.process.children import enforce_size, family_of
from yaoyao.process.event_loop import shielded

WATCH_SECONDS = 1.0
KILL_SECONDS = 5
KEPT_LOG_BYTES = 4000


class ProgramFailed(Exception):
    """A program failed. The message is a sentence that says what the program did."""


class Program:
    """A running program. This is also the transport that the ACP library reads and writes."""

    def __init__(self, child: asyncio.subprocess.Process, control: socket.socket, secrets: Iterable[str]) -> None:
        self.child, self.control, self.secrets = child, control, list(secrets)
        self.failure = ""
        """The program's first fault. Its later messages are ignored."""
        self.heard_at = time.monotonic()
        self.tolerates_noise = False
        self._inbox: asyncio.Queue[dict[str, Any] | None] = asyncio.Queue()
        self._printed, self._log = 0, b""

    async def port(self) -> socket.socket:
        """The listening socket that the launcher opened for the program."""
        sent = await asyncio.to_thread(socket.recv_fds, self.control, 1, 1)
        if not sent[1]:
            await self.receive()
            raise ProgramFailed(self.failure)
        os.set_inheritable(sent[1][0], False)
        return socket.socket(fileno=sent[1][0])

    async def send(self, message: dict[str, Any]) -> None:
        assert self.child.stdin
        # If the program has exited, the next read reports why.
        if not self.child.stdin.is_closing():
            self.child.stdin.write(json.dumps(message).encode() + b"\n")

    async def receive(self) -> dict[str, Any] | None:
        return await self._inbox.get()

    async def close(self) -> None:
        assert self.child.stdin
        self.child.stdin.close()

    def fail(self, why: object) -> None:
        self.failure = self.failure or without_secrets(str(why), self.secrets)
        self._inbox.put_nowait(None)

    async def _read(self, log: asyncio.Task[None]) -> None:
        assert self.child.stdout
        try:
            while not self.failure and (line := await self.child.stdout.readline()):
                self._count(line)
                self._take(line)
                # Yield to the event loop, which serves every other turn too: reading from a full pipe never waits.
                await asyncio.sleep(0)
        except ValueError:
            self.fail(self._flood())
        if not self.failure:
            await asyncio.wait([log], timeout=WATCH_SECONDS)
            with suppress(TimeoutError):
                await asyncio.wait_for(self.child.wait(), WATCH_SECONDS)
            self.fail(self._ending())

    def _take(self, line: bytes) -> None:
        try:
            message = from_json(line)
        except ValueError:
            message = None
        if isinstance(message, dict) and "jsonrpc" in message:
            self.heard_at = time.monotonic()
            self._inbox.put_nowait(without_nuls(message))
        elif line.strip() and not self.tolerates_noise:
            what = one_line(self._shown(line[:KEPT_LOG_BYTES]), 120)
            self.fail(_("It wrote something that is no message of its protocol: “{what}”.").format(what=what))

    async def _read_log(self) -> None:
        assert self.child.stderr
        while not self.failure and (piece := await self.child.stderr.read(1 << 16)):
            self._count(piece)
            self._log = (self._log + piece)[-KEPT_LOG_BYTES:]

    async def _watch(self, also: Callable[[], None]) -> None:
        def measure() -> None:
            family = family_of(self.child.pid)
            enforce_size(family)
            limits.enforce("max_command_processes", len(family), _("It started too many processes"))
            also()

        try:
            while self.child.returncode is None:
                await asyncio.sleep(WATCH_SECONDS)
                await asyncio.to_thread(measure)
        except Exception as excess:
            # A program whose resource use cannot be measured, for whatever reason, may not keep running.
            self.fail(excess)

    async def _kill(self) -> None:
        # This tells the launcher to end the program and every process that it started.
        with suppress(OSError):
            self.control.shutdown(socket.SHUT_RDWR)
        # asyncio reports the end only once the pipes are closed, and has no public way to close them unread.
        pipes = self.child._transport  # type: ignore[attr-defined]
        for number in range(3):
            pipes.get_pipe_transport(number).close()
        try:
            await asyncio.wait_for(self.child.wait(), KILL_SECONDS)
        except TimeoutError:
            for process in family_of(self.child.pid):
                with suppress(psutil.Error):
                    process.kill()
        pipes.close()

    def _count(self, output: bytes) -> None:
        self._printed += len(output)
        if self._printed > limits.max_program_output_bytes:
            self.fail(self._flood())

    def _flood(self) -> LimitExceeded:
        return limits.exceeded("max_program_output_bytes", _("It printed too many bytes"))

    def _ending(self) -> str:
        code, lines = self.child.returncode, self._shown(self._log).strip().splitlines()
        last_lines = [one_line(line, 160) for line in lines[-3:]]
        how = _("It closed its output.") if code is None else _("It exited with code {n}.").format(n=code)
        return f"{how} ({' '.join(last_lines)})" if last_lines else how

    def _shown(self, output: bytes) -> str:
        return without_secrets(storable(output.decode(errors="replace")), self.secrets)


@asynccontextmanager
async def running(
    launch: Launch,
    *,
    secrets: Iterable[str] = (),
    port: int = launcher.NO_PORT,
    also: Callable[[], None] = lambda: None,
) -> AsyncIterator[Program]:
    """Run a program, and afterwards end it and all its children.

    `also` checks one more limit, and raises if exceeded.
    """
    control, theirs = socket.socketpair()
    with control:
        with theirs:
            start = [PYTHON, "-I", "-S", "-c", inspect.getsource(launcher), str(theirs.fileno()), str(port)]
            child = await asyncio.create_subprocess_exec(
                *(*launch.wrapper, *start, *launch.command),
                stdin=PIPE,
                stdout=PIPE,
                stderr=PIPE,
                env=launch.variables,
                cwd=launch.folder,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
                limit=limits.max_program_output_bytes,
            )
        program = Program(child, control, secrets)
        log = asyncio.create_task(program._read_log())
        tasks = [log, asyncio.create_task(program._read(log)), asyncio.create_task(program._watch(also))]
        try:
            yield program
        finally:
            for task in tasks:
                task.cancel()
            await shielded(program._kill())
