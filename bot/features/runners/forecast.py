"""Replay a pool's jobs with more or fewer runners."""

import heapq
from bisect import bisect_left
from collections.abc import Sequence
from itertools import cycle

from msgspec import Struct

from bot.features.runners.arrivals import LONG_WAIT_SECONDS, Arrival, Concurrency, p90, percentile

_MIN_STARTUP_SECONDS = 15
"""A runner that is already online takes a job in less than this time."""
_MIN_STARTUP_SAMPLES = 8


class WaitForecast(Struct, frozen=True):
    runners: int
    p90_wait_seconds: int


def find_startup_waits(arrivals: Sequence[Arrival], peak: int) -> list[int]:
    """List the waits of the jobs that found room in the pool, if hardly any of them is short.

    These jobs queued behind no other, so they waited for a runner to start. The result is empty
    for a pool whose runners are ready. `peak` is the most jobs that ran at once.
    """
    waits = _waits_with_room(arrivals, peak)
    if len(waits) < _MIN_STARTUP_SAMPLES or percentile(waits, 10) < _MIN_STARTUP_SECONDS:
        return []
    # A runner takes up room while it starts, so the pool can be larger than `peak`.
    # The margin allows for a start-up that was quicker than any in the sample.
    shortest = min(wait for wait in waits if wait >= _MIN_STARTUP_SECONDS) * 3 // 4
    started = ((at, wait or 0, seconds) for at, wait, seconds in arrivals if seconds is not None)
    spans = [(at + max(0, wait - shortest), at + wait + seconds) for at, wait, seconds in started]
    return _waits_with_room(arrivals, Concurrency(spans).peak)


def _waits_with_room(arrivals: Sequence[Arrival], size: int) -> list[int]:
    """List the waits of the jobs that arrived while fewer than `size` were queued or running."""
    ends: list[int] = []
    waits = []
    for at, wait, seconds in arrivals:
        if seconds is None:
            continue
        while ends and ends[0] <= at:
            heapq.heappop(ends)
        if wait is not None and len(ends) < size:
            waits.append(wait)
        heapq.heappush(ends, at + (wait or 0) + seconds)
    return waits


def forecast_waits(
    arrivals: Sequence[Arrival], peak: int, replays: int, startup_waits: Sequence[int]
) -> tuple[WaitForecast, ...]:
    """Simulate the queue with more and more runners, from `peak` until no job is behind another."""
    startups = _startup_of_each_job(arrivals, startup_waits)
    spans = [
        (at, at + startup + (seconds or 1))
        for (at, _, seconds), startup in zip(arrivals, startups, strict=True)
    ]
    real_p90 = p90([wait for _, wait, _ in arrivals if wait is not None])
    unavoidable = sum(startups)
    forecasts = []
    for runners in _runner_counts_to_try(peak, max(peak, Concurrency(spans).peak), replays):
        waits = _simulate_waits(arrivals, runners, startups)
        # Runners that were starting are not in `peak`, so the first counts can be too low.
        forecasts.append(WaitForecast(runners, min(p90(waits), real_p90)))
        if sum(waits) <= unavoidable:
            break
    return tuple(forecasts)


def fewest_runners(arrivals: Sequence[Arrival], peak: int) -> int:
    """Find the fewest ready runners with which 95% of the jobs would have no long wait."""
    startups = [0] * len(arrivals)

    def is_enough(runners: int) -> bool:
        return percentile(_simulate_waits(arrivals, runners, startups), 95) < LONG_WAIT_SECONDS

    return 1 + bisect_left(range(1, peak + 1), True, key=is_enough)


def _startup_of_each_job(arrivals: Sequence[Arrival], startup_waits: Sequence[int]) -> list[int]:
    """Estimate the part of each job's wait in which its runner was starting."""
    if not startup_waits:
        return [0] * len(arrivals)
    longest, samples = percentile(startup_waits, 99), cycle(startup_waits)
    waits = (wait or 0 for _, wait, _ in arrivals)
    return [wait if wait <= longest else min(wait, next(samples)) for wait in waits]


def _runner_counts_to_try(fewest: int, most: int, limit: int) -> list[int]:
    """Choose up to `limit` runner counts: consecutive at first, then geometrically spaced."""
    if most - fewest < limit:
        return list(range(fewest, most + 1))
    consecutive = limit // 2
    spaced = limit - consecutive - 1
    steps = (
        consecutive * ((most - fewest) / consecutive) ** (step / spaced)
        for step in range(spaced + 1)
    )
    return sorted({fewest + extra for extra in (*range(consecutive), *map(round, steps))})


def _simulate_waits(
    arrivals: Sequence[Arrival], runners: int, startups: Sequence[int]
) -> list[int]:
    """Simulate a first-come, first-served queue and return the jobs' waits."""
    free_at = [0] * runners
    waits = []
    for (at, real_wait, seconds), startup in zip(arrivals, startups, strict=True):
        wait = startup + (free_at[0] - at if free_at[0] > at else 0)
        if seconds is None:
            # This job never ran, so it takes no runner and its real wait is the upper limit.
            wait = min(wait, real_wait or 0)
        else:
            heapq.heapreplace(free_at, at + wait + seconds)
        if real_wait is not None:
            waits.append(wait)
    return waits
