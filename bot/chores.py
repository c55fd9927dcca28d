"""Work that `serve` does again and again, and whether it is still being done."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable

from bot.model.errors import LaptimeError

_STUCK_AFTER = 900
_AFTER_A_FAULT = 5


class Chore:
    def __init__(
        self, step: Callable[[], Awaitable[None]], every: float, *, first_after: float = 0
    ) -> None:
        self._step = step
        self._every = every
        self._done_at = time.monotonic() + first_after
        self._faulty = False
        self._task = asyncio.create_task(self._repeat(first_after))

    async def alive(self) -> bool:
        stuck = time.monotonic() > self._done_at + self._every + _STUCK_AFTER
        return not (self._faulty or stuck or self._task.done())

    async def close(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])

    async def _repeat(self, wait: float) -> None:
        while True:
            await asyncio.sleep(wait)
            try:
                await self._step()
            except Exception as error:
                known = isinstance(error, LaptimeError)
                logging.getLogger(__name__).error("%s", error, exc_info=not known)
                self._faulty, wait = True, _AFTER_A_FAULT
            else:
                self._faulty, self._done_at, wait = False, time.monotonic(), self._every
