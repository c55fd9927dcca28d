"""Test the queue that keeps heavy computation off the event loop."""

import asyncio
import gc
import threading
from contextlib import closing

from bot.history import garbage
from bot.history.computing import ComputeQueue


def with_queue(scenario):
    async def run():
        with closing(ComputeQueue()) as queue:
            return await scenario(queue)

    return asyncio.run(run())


async def read(items):
    await asyncio.sleep(0)
    return list(items)


def test_computations_share_one_thread_that_is_not_the_event_loops():
    async def scenario(queue):
        return await asyncio.gather(*(queue.compute(threading.get_ident) for _ in range(8)))

    (thread,) = set(with_queue(scenario))

    assert thread != threading.get_ident()


def test_a_small_read_does_not_wait_for_a_computation_and_a_large_one_does():
    async def scenario(queue):
        release = threading.Event()
        computation = asyncio.create_task(queue.compute(release.wait, 30))
        large = asyncio.create_task(queue.read_in_batches(read, range(95)))
        for _ in range(50):
            assert await queue.read_in_batches(read, [1, 2]) == [1, 2]
        assert not large.done()
        release.set()
        assert await computation
        return await large

    assert with_queue(scenario) == list(range(95))


def test_full_collections_are_postponed_by_a_large_read_and_then_resume(monkeypatch):
    monkeypatch.setattr(garbage, "_POSTPONE_SECONDS", 0)
    usual = gc.get_threshold()

    async def thresholds(items):
        return [gc.get_threshold()]

    async def scenario(queue):
        during = await queue.read_in_batches(thresholds, range(95))
        await asyncio.sleep(0.01)
        return during[0], gc.get_threshold()

    during, after = with_queue(scenario)

    assert (during[:2], after) == (usual[:2], usual)
    assert during[2] > usual[2]
