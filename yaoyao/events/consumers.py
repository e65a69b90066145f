"""The WebSocket consumer, which replays the event log from a given sequence number and then sends live events."""

import asyncio
import json
import logging
import random
import time
from typing import Any
from urllib.parse import parse_qsl

from channels.consumer import get_handler_name
from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncWebsocketConsumer

from yaoyao.accounts.retention import cursor_in
from yaoyao.core.actors import Actor
from yaoyao.events import log
from yaoyao.events.fanout import Inbox, fanout
from yaoyao.web.authentication import socket_reader

logger = logging.getLogger(__name__)

ACCESS_ENDED = 4401
BAD_CURSOR = 4400
RESYNC = 4410
TRY_LATER = 4503
PAGE = 500
RECHECK_SECONDS = 60


class CloseSocket(Exception):
    def __init__(self, code: int) -> None:
        self.code = code


class EventConsumer(AsyncWebsocketConsumer):
    channel_layer_alias = "the fanout stands in for it"

    reader: Actor
    sent: int
    """The sequence number of the last event sent to the reader."""
    passed: int
    """The sequence number of the last event handled, whether it was sent or hidden."""
    recheck_at = 0.0
    is_accepted = False
    task: asyncio.Task[None] | None = None

    async def dispatch(self, message: dict[str, Any]) -> None:
        # Channels hops to a thread on each frame to close database connections; ours close where they are used.
        await getattr(self, get_handler_name(message))(message)

    async def connect(self) -> None:
        self.task = asyncio.create_task(self._serve())

    async def disconnect(self, code: int) -> None:
        if self.task:
            self.task.cancel()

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
        elif time.monotonic() > self.recheck_at:
            await self.recheck({})

    async def recheck(self, message: dict[str, Any]) -> None:
        # The interval is random, so that sockets which connected together are not all checked together.
        self.recheck_at = time.monotonic() + RECHECK_SECONDS * random.uniform(0.5, 1)
        if await database_sync_to_async(socket_reader)(self.scope) != self.reader:
            raise CloseSocket(ACCESS_ENDED)

    async def server_stopping(self, message: dict[str, Any]) -> None:
        raise CloseSocket(TRY_LATER)

    async def _serve(self) -> None:
        try:
            await self._follow(await self._admit())
        except CloseSocket as closing:
            code = closing.code
        except Exception:
            logger.exception("A socket has to come back later")
            code = TRY_LATER
        # A browser learns a close code only from a socket that was accepted.
        if code != BAD_CURSOR:
            await self._accept()
        await self.close(code)

    async def _admit(self) -> int | None:
        after = dict(parse_qsl(self.scope["query_string"].decode())).get("after")
        reader = await database_sync_to_async(socket_reader)(self.scope)
        if reader is None:
            raise CloseSocket(ACCESS_ENDED)
        if after is not None and not (after.isdecimal() and len(after) < 19):
            raise CloseSocket(BAD_CURSOR)
        self.reader, self.audiences, cursor = reader, log.audiences_of(reader), int(after) if after else None
        try:
            await database_sync_to_async(cursor_in)(reader.workspace_id, cursor)
        except log.Resync as refusal:
            await self._accept()
            await self.send(json.dumps({"type": "resync", "data": refusal.as_json()}))
            raise CloseSocket(RESYNC) from None
        return cursor

    async def _follow(self, after: int | None) -> None:
        inbox = Inbox()
        # Join before reading the log, so that no event falls between the two.
        async with fanout.subscribed(inbox, self.reader):
            self.sent = self.passed = await self._last_seq() if after is None else after
            await self._accept()
            await self._catch_up()
            while True:
                await self.dispatch(await inbox.get())

    async def _accept(self) -> None:
        if not self.is_accepted:
            self.is_accepted = True
            await self.accept()

    async def _catch_up(self) -> None:
        last = await self._last_seq()
        # A lost push may have been the one that revoked the reader's access.
        await self.recheck({})
        while self.passed < last:
            frames = await database_sync_to_async(log.frames)(self.reader, self.passed, PAGE, last)
            for frame in frames:
                await self._send_event(frame["seq"], frame["type"], json.dumps(frame["data"], ensure_ascii=False))
            self.passed = self.sent if len(frames) == PAGE else last

    async def _send_event(self, seq: int, type: str, data: str) -> None:
        await self.send(f'{{"seq": {seq}, "prev": {self.sent}, "type": "{type}", "data": {data}}}')
        self.sent = seq

    async def _last_seq(self) -> int:
        return int(await database_sync_to_async(log.last_seq)(self.reader.workspace_id))
