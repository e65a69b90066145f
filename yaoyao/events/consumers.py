"""The socket: the event log from a given number on, then live."""

import asyncio
import json
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl

from channels.consumer import get_handler_name
from channels.db import database_sync_to_async
from channels.exceptions import ChannelFull
from channels.generic.websocket import AsyncWebsocketConsumer

from yaoyao.accounts.retention import cursor_in
from yaoyao.core.actors import Actor
from yaoyao.events import log
from yaoyao.web.authentication import socket_reader

ACCESS_ENDED = 4401
BAD_CURSOR = 4400
RESYNC = 4410
PAGE = 500
RECHECK_SECONDS = 60


class EventConsumer(AsyncWebsocketConsumer):
    reader: Actor
    sent: int
    """The last number that the reader got."""
    passed: int
    """The last number dealt with, whether it was sent or hidden."""
    timer: asyncio.Task[None] | None = None

    async def dispatch(self, message: dict[str, Any]) -> None:
        # Channels hops to a thread on each frame to close database connections; ours close where they are used.
        await getattr(self, get_handler_name(message))(message)

    async def connect(self) -> None:
        after = dict(parse_qsl(self.scope["query_string"].decode())).get("after")
        reader = await database_sync_to_async(socket_reader)(self.scope)
        if reader is None:
            # A browser learns a close code only from a socket that was accepted.
            await self.accept()
            await self.close(ACCESS_ENDED)
            return
        if after is not None and not (after.isdecimal() and len(after) < 19):
            await self.close(BAD_CURSOR)
            return
        try:
            await database_sync_to_async(cursor_in)(reader.workspace_id, int(after) if after else None)
        except log.Resync as refusal:
            await self.accept()
            await self.send(json.dumps({"type": "resync", "data": refusal.as_json()}))
            await self.close(RESYNC)
            return
        self.reader = reader
        self.audiences = log.audiences_of(reader)
        # Join before reading the log, so that no event falls between the two.
        self.groups = [log.workspace_group(reader.workspace_id), log.person_group(reader.user_id)]
        for group in self.groups:
            await self.channel_layer.group_add(group, self.channel_name)
        self.sent = self.passed = int(after) if after else await self._last_seq()
        await self.accept()
        await self._catch_up()
        self.timer = asyncio.create_task(self._recheck_regularly())

    async def disconnect(self, code: int) -> None:
        if self.timer:
            self.timer.cancel()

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

    async def recheck(self, message: dict[str, Any]) -> None:
        if await database_sync_to_async(socket_reader)(self.scope) == self.reader:
            await self._catch_up()
        else:
            self.audiences = []
            await self.close(ACCESS_ENDED)

    async def _catch_up(self) -> None:
        last = await self._last_seq()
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

    async def _recheck_regularly(self) -> None:
        # This finds a push that the layer dropped with none after it, and a session that expired.
        while True:
            await asyncio.sleep(RECHECK_SECONDS)
            with suppress(ChannelFull):
                await self.channel_layer.send(self.channel_name, {"type": "recheck"})
