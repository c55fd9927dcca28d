"""Repeating background tasks that report their own health."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable

from bot.model.backoff import backoff
from bot.model.errors import LaptimeError

_STUCK_SECONDS = 900
_CANCEL_AGAIN_SECONDS = 0.5


class PeriodicTask:
    """Calls `step` at an interval.

    After an error it waits one second, then twice as long each time, up to `max_backoff`.
    """

    def __init__(
        self,
        step: Callable[[], Awaitable[None]],
        interval: float,
        *,
        initial_delay: float = 0,
        max_backoff: float = 5,
    ) -> None:
        self._step = step
        self._interval = interval
        self._max_backoff = max_backoff
        self._done_at = time.monotonic() + initial_delay
        self._failures = 0
        self._task = asyncio.create_task(self._repeat(initial_delay))

    async def is_alive(self) -> bool:
        stuck = time.monotonic() > self._done_at + self._interval + _STUCK_SECONDS
        return not (self._failures or stuck or self._task.done())

    async def close(self) -> None:
        # A library can swallow a cancellation that arrives just as its own wait ends.
        while not self._task.done():
            self._task.cancel()
            await asyncio.wait([self._task], timeout=_CANCEL_AGAIN_SECONDS)

    async def _repeat(self, wait: float) -> None:
        while True:
            await asyncio.sleep(wait)
            try:
                await self._step()
            except Exception as error:
                log_error(error)
                wait = backoff(self._failures, self._max_backoff)
                self._failures += 1
            else:
                self._failures = 0
                self._done_at = time.monotonic()
                wait = self._interval


def log_error(error: Exception) -> None:
    trace = None if isinstance(error, LaptimeError) else error
    logging.getLogger(__name__).error("%s", error, exc_info=trace)
