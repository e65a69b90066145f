"""The socket: the event log from a given number on, then live."""

import asyncio
import json
import logging
import time
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl

from channels.consumer import get_handler_name
from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncWebsocketConsumer

from yaoyao.accounts.retention import cursor_in
from yaoyao.core.actors import Actor
from yaoyao.core.outages import is_outage
from yaoyao.events import log
from yaoyao.web.authentication import socket_reader

logger = logging.getLogger(__name__)

ACCESS_ENDED = 4401
BAD_CURSOR = 4400
RESYNC = 4410
TRY_LATER = 4503
PAGE = 500
LOOK_SECONDS = 3
RECHECK_SECONDS = 60


class EventConsumer(AsyncWebsocketConsumer):
    reader: Actor
    sent: int
    """The last number that the reader got."""
    passed: int
    """The last number dealt with, whether it was sent or hidden."""
    checked_at: float
    is_accepted = False

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        self.in_turn = asyncio.Lock()
        try:
            await super().__call__(scope, receive, send)
        except Exception as error:
            if not is_outage(error):
                raise
            logger.warning("A socket has to come back later", exc_info=error)
            self.base_send = send
            await self._turn_away(TRY_LATER)
        finally:
            _lookout.sockets.discard(self)
            for group in self.groups:
                # Channels does this only after a goodbye. Redis may be away, but the layer forgets the socket first.
                with suppress(Exception):
                    await self.channel_layer.group_discard(group, self.channel_name)

    async def dispatch(self, message: dict[str, Any]) -> None:
        # Channels hops to a thread on each frame to close database connections; ours close where they are used.
        async with self.in_turn:
            await getattr(self, get_handler_name(message))(message)

    async def connect(self) -> None:
        after = dict(parse_qsl(self.scope["query_string"].decode())).get("after")
        reader = await database_sync_to_async(socket_reader)(self.scope)
        if reader is None:
            await self._turn_away(ACCESS_ENDED)
            return
        if after is not None and not (after.isdecimal() and len(after) < 19):
            await self.close(BAD_CURSOR)
            return
        try:
            await database_sync_to_async(cursor_in)(reader.workspace_id, int(after) if after else None)
        except log.Resync as refusal:
            await self._accept()
            await self.send(json.dumps({"type": "resync", "data": refusal.as_json()}))
            await self.close(RESYNC)
            return
        self.reader, self.checked_at = reader, time.monotonic()
        self.audiences = log.audiences_of(reader)
        # Join before reading the log, so that no event falls between the two.
        self.groups = [log.workspace_group(reader.workspace_id), log.person_group(reader.user_id)]
        for group in self.groups:
            await self.channel_layer.group_add(group, self.channel_name)
        self.sent = self.passed = int(after) if after else await self._last_seq()
        await self._accept()
        await self._catch_up()
        _lookout.watch(self)

    async def log_event(self, message: dict[str, Any]) -> None:
        seq = message["seq"]
        if seq > self.passed + 1:
            await self._catch_up()
        elif seq > self.passed:
            self.passed = seq
            if message["audience"] in self.audiences:
                await self._send_event(seq, message["name"], message["data"])

    async def log_stream(self, message: dict[str, Any]) -> None:
        if message["audience"] in self.audiences:
            await self.send(message["frame"])

    async def log_reached(self, message: dict[str, Any]) -> None:
        if message["seq"] > self.passed:
            await self._catch_up()

    async def recheck(self, message: dict[str, Any]) -> None:
        self.checked_at = time.monotonic()
        if await database_sync_to_async(socket_reader)(self.scope) != self.reader:
            self.audiences = []
            _lookout.sockets.discard(self)
            await self.close(ACCESS_ENDED)

    async def _accept(self) -> None:
        if not self.is_accepted:
            self.is_accepted = True
            await self.accept()

    async def _turn_away(self, code: int) -> None:
        # A browser learns a close code only from a socket that was accepted.
        await self._accept()
        await self.close(code)

    async def _catch_up(self) -> None:
        # What was lost on the way may have been the end of the reader's access.
        if self.passed < (last := await self._last_seq()):
            await self.recheck({})
        while self.audiences and self.passed < last:
            frames = await database_sync_to_async(log.frames)(self.reader, self.passed, PAGE, last)
            for frame in frames:
                await self._send_event(frame["seq"], frame["type"], json.dumps(frame["data"], ensure_ascii=False))
            self.passed = self.sent if len(frames) == PAGE else last

    async def _send_event(self, seq: int, type: str, data: str) -> None:
        await self.send(f'{{"seq": {seq}, "prev": {self.sent}, "type": "{type}", "data": {data}}}')
        self.sent = seq

    async def _last_seq(self) -> int:
        return int(await database_sync_to_async(log.last_seq)(self.reader.workspace_id))


class Lookout:
    """Finds, for all of a process's sockets, a push that was lost with none after it, and a session that expired."""

    def __init__(self) -> None:
        self.sockets: set[EventConsumer] = set()
        self.task: asyncio.Task[None] | None = None

    def watch(self, socket: EventConsumer) -> None:
        self.sockets.add(socket)
        if self.task is None or self.task.done():
            self.task = asyncio.create_task(self._keep_looking())

    async def _keep_looking(self) -> None:
        while self.sockets:
            await asyncio.sleep(LOOK_SECONDS)
            try:
                await self._look()
            except Exception:
                logger.exception("The sockets could not be compared with the log")

    async def _look(self) -> None:
        sockets = list(self.sockets)
        last = await database_sync_to_async(log.last_seqs)({socket.reader.workspace_id for socket in sockets})
        # Time for the pushes that are on their way.
        await asyncio.sleep(0.2)
        for socket in filter(self.sockets.__contains__, sockets):
            await socket.dispatch({"type": "log.reached", "seq": last[socket.reader.workspace_id]})
            if time.monotonic() - socket.checked_at > RECHECK_SECONDS:
                await socket.dispatch({"type": "recheck"})


_lookout = Lookout()


async def send_all_away() -> None:
    for socket in list(_lookout.sockets):
        await socket.close(TRY_LATER)
