"""Runs concurrent tasks, at most one for each key."""

import asyncio
from collections.abc import Callable, Coroutine, Hashable
from typing import Any


class KeyedTasks:
    def __init__(self) -> None:
        self._tasks: dict[Hashable, asyncio.Task[None]] = {}

    def __contains__(self, key: Hashable) -> bool:
        return key in self._tasks

    def start(self, key: Hashable, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        if key not in self._tasks:
            self._tasks[key] = asyncio.create_task(work())

    def reap(self) -> None:
        """Remove the finished tasks, and raise the first exception among them."""
        ended = [self._tasks.pop(key) for key, task in list(self._tasks.items()) if task.done()]
        for error in [task.exception() for task in ended if not task.cancelled()]:
            if error:
                raise error

    async def wait(self) -> None:
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)
        self.reap()

    async def close(self) -> None:
        tasks, self._tasks = self._tasks.values(), {}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
