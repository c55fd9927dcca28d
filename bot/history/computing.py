"""Runs heavy computations and large cache reads without blocking the event loop."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import ParamSpec, TypeVar

from bot.history.garbage import CollectionPostponer

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T")

_LARGEST_DIRECT_READ = 40
_BATCH_SIZE = 10


class ComputeQueue:
    """Runs one piece of heavy work at a time, in the order of arrival.

    Python runs one thread at a time. More threads would finish no sooner, and the event loop would
    have to compete with all of them after every system call.
    """

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="compute")
        self._work_lock = asyncio.Lock()
        self._large_read = asyncio.Lock()
        self._collections = CollectionPostponer()

    async def compute(self, work: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        """Call a pure function on the compute thread."""
        async with self._work_lock:
            return await asyncio.wrap_future(self._thread.submit(partial(work, *args, **kwargs)))

    async def read_in_batches(
        self, read: Callable[[Sequence[T]], Awaitable[list[R]]], items: Sequence[T]
    ) -> list[R]:
        """Split a large read of the cache, so that a small one never waits behind all of it.

        Batches never overlap other work. SQLite releases the GIL at every row, so a batch that ran
        beside a computation would occupy the cache's thread until that had ended.
        """
        if len(items) <= _LARGEST_DIRECT_READ:
            return await read(items)
        results: list[R] = []
        # Large reads follow one another, so that the first report is finished and freed while the
        # next is read, instead of all of them being in memory at once.
        async with self._large_read:
            for start in range(0, len(items), _BATCH_SIZE):
                async with self._work_lock:
                    self._collections.postpone()
                    results += await read(items[start : start + _BATCH_SIZE])
        return results

    def close(self) -> None:
        self._collections.resume()
        self._thread.shutdown(wait=False, cancel_futures=True)
