"""One subscription to the channel layer for a whole process, whose messages are passed on to its sockets.

With a channel for each socket, the layer's own work would cost several times that of sending a frame.
"""

import asyncio
import logging
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import cached_property
from typing import Any

from channels.db import database_sync_to_async
from channels.layers import get_channel_layer

from yaoyao.core.actors import Actor
from yaoyao.events import log

logger = logging.getLogger(__name__)

LOOK_SECONDS = 3

Inbox = asyncio.Queue[dict[str, Any]]


class Fanout:
    def __init__(self) -> None:
        self.readers: dict[Inbox, Actor] = {}
        self.groups: defaultdict[str, set[Inbox]] = defaultdict(set)
        self.channel = ""
        self.tasks: list[asyncio.Task[None]] = []
        self.changing = asyncio.Lock()

    @cached_property
    def layer(self) -> Any:
        return get_channel_layer()

    @asynccontextmanager
    async def subscribed(self, inbox: Inbox, reader: Actor) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            self.readers[inbox] = reader
            stack.callback(self.readers.pop, inbox)
            for group in (log.workspace_group(reader.workspace_id), log.person_group(reader.user_id)):
                stack.push_async_callback(self._leave, group, inbox)
                await self._join(group, inbox)
            yield

    def send_to_all(self, message: dict[str, Any]) -> None:
        for inbox in self.readers:
            inbox.put_nowait(message)

    async def _join(self, group: str, inbox: Inbox) -> None:
        async with self.changing:
            if not self.channel:
                self.channel = await self.layer.new_channel()
                self.tasks = [asyncio.create_task(self._pass_on()), asyncio.create_task(self._look_regularly())]
            await self.layer.group_add(group, self.channel)
            self.groups[group].add(inbox)

    async def _leave(self, group: str, inbox: Inbox) -> None:
        async with self.changing:
            self.groups[group].discard(inbox)
            if not self.groups[group]:
                del self.groups[group]
                # If Redis is unavailable, the only harm is that the group's pushes keep arriving with no reader.
                with suppress(Exception):
                    await self.layer.group_discard(group, self.channel)

    async def _pass_on(self) -> None:
        while True:
            message = await self.layer.receive(self.channel)
            for inbox in self.groups.get(message["group"], ()):
                inbox.put_nowait(message)

    async def _look_regularly(self) -> None:
        """Polls the log to detect a lost push that no other follows, as when a process dies just after a commit."""
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            if not (readers := dict(self.readers)):
                continue
            try:
                last = await database_sync_to_async(log.last_seqs)({one.workspace_id for one in readers.values()})
            except Exception:
                logger.exception("The sockets could not be compared with the log")
                continue
            # Give the pushes that are in flight time to arrive.
            await asyncio.sleep(0.2)
            for inbox, reader in readers.items():
                inbox.put_nowait({"type": "log.reached", "seq": last[reader.workspace_id]})


fanout = Fanout()
