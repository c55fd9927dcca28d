"""Keeping a node connected to a chat, which may be down at any time."""

import asyncio
import logging
from collections.abc import Callable

from bot.chat.platforms import Listener, Platform
from bot.model.errors import LaptimeError, Unavailable
from bot.server.cluster import Node
from bot.server.periodic import PeriodicTask

logger = logging.getLogger(__name__)

_CLOSE_TIMEOUT_SECONDS = 2
"""A WebSocket waits ten seconds for its peer to close, which is longer than a shutdown may take."""


class ChatConnection:
    """Connects to a chat platform, and reconnects after errors.

    `on_refused` is called if the platform rejects the settings before any successful connection.
    """

    def __init__(
        self,
        platform: Platform,
        listener: Listener | None,
        node: Node,
        on_refused: Callable[[LaptimeError], None],
    ) -> None:
        self.first_attempt_done = asyncio.Event()
        self._platform = platform
        self._listener = listener
        self._node = node
        self._on_refused = on_refused
        self._has_connected = False
        self._task = PeriodicTask(self._step, 0.5, max_backoff=15)

    async def is_alive(self) -> bool:
        listener = self._active_listener
        return await listener.is_alive() if listener else self._has_connected

    async def close(self) -> None:
        await self._task.close()
        if not self._listener:
            return
        try:
            async with asyncio.timeout(_CLOSE_TIMEOUT_SECONDS):
                await self._listener.close()
        except TimeoutError:
            logger.debug("A chat did not confirm that its connection was closed")

    @property
    def _active_listener(self) -> Listener | None:
        listener = self._listener
        stands_by = (
            listener
            and listener.leader_only
            and not (self._node.is_leader or self._node.is_retired)
        )
        return None if stands_by else listener

    async def _step(self) -> None:
        try:
            if listener := self._active_listener:
                if not self._node.is_retired:
                    await listener.start()
            else:
                if self._listener:
                    await self._listener.close()
                await self._platform.chat.sign_in()
            self._has_connected = True
        except LaptimeError as error:
            if self._has_connected or isinstance(error, Unavailable):
                raise
            self._on_refused(error)
        finally:
            self.first_attempt_done.set()
