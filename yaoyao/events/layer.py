import asyncio
from contextlib import suppress
from typing import Any

from channels.layers import InMemoryChannelLayer


class ThreadSafeLayer(InMemoryChannelLayer):
    """The in-memory layer, made safe to send to from worker threads."""

    _home: asyncio.AbstractEventLoop

    async def group_add(self, group: str, channel: str) -> None:
        self._home = asyncio.get_running_loop()
        await super().group_add(group, channel)

    async def group_send(self, group: str, message: dict[str, Any]) -> None:
        self.send_soon(group, message)

    def send_soon(self, group: str, message: dict[str, Any]) -> None:
        # An asyncio queue wakes its reader only when it is filled on the reader's own loop.
        if group in self.groups and self._home.is_running():
            self._home.call_soon_threadsafe(self._deliver, group, message)

    def _deliver(self, group: str, message: dict[str, Any]) -> None:
        for channel in self.groups.get(group, ()):
            with suppress(asyncio.QueueFull):
                self.channels.setdefault(channel, asyncio.Queue(self.capacity)).put_nowait((0, message))

    def _clean_expired(self) -> None:
        """Skip the scan of all channels on each message. Nothing expires: the fanout leaves its groups."""
