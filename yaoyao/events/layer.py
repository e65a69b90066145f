import asyncio
from typing import Any

from channels.layers import InMemoryChannelLayer


class ThreadSafeLayer(InMemoryChannelLayer):
    """The in-memory layer, made safe to send to from worker threads."""

    _home: asyncio.AbstractEventLoop | None = None

    async def group_add(self, group: str, channel: str) -> None:
        self._home = asyncio.get_running_loop()
        await super().group_add(group, channel)

    async def group_send(self, group: str, message: dict[str, Any]) -> None:
        # An asyncio queue wakes its reader only when it is filled on the reader's own loop.
        if self._home and self._home.is_running() and group in self.groups:
            asyncio.run_coroutine_threadsafe(super().group_send(group, message), self._home)

    def _clean_expired(self) -> None:
        """Skip the scan of all channels on each message: consumers leave their groups when they close."""
