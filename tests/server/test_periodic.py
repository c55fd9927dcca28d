"""Tests of the server's repeating background tasks."""

import asyncio
import contextlib

from bot.server.periodic import PeriodicTask


async def test_a_task_closes_even_if_its_step_swallows_a_cancellation():
    started = asyncio.Event()

    async def step():
        started.set()
        with contextlib.suppress(asyncio.CancelledError):
            await asyncio.Event().wait()

    task = PeriodicTask(step, interval=3600)
    await started.wait()

    await asyncio.wait_for(task.close(), 30)

    assert not await task.is_alive()
