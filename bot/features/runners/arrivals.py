"""Describe the jobs that arrive at a runner pool, and count how many overlap."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Sequence

LONG_WAIT_SECONDS = 60
"""A hosted runner normally starts in less than this time."""

Arrival = tuple[int, int | None, int | None]
"""A job's arrival time, wait and duration. A plain tuple unpacks faster than a named one.

The wait is None if unknown, as after an approval, and the job then arrives when it starts. The
duration is None if the job never got a runner.
"""


class Concurrency:
    """Counts how many time spans overlap at a given moment, and at the peak."""

    def __init__(self, spans: Sequence[tuple[int, int]]) -> None:
        self._starts = sorted(start for start, _ in spans)
        self._ends = sorted(end for _, end in spans)
        overlaps = [
            started_count - bisect_right(self._ends, start)
            for started_count, start in enumerate(self._starts, start=1)
        ]
        # A span of no length ends as it starts, but still counts as one.
        self.peak = max(1, max(overlaps)) if spans else 0

    def at(self, moment: int) -> int:
        return bisect_right(self._starts, moment) - bisect_right(self._ends, moment)


def running_concurrency(arrivals: Iterable[Arrival]) -> Concurrency:
    """Count the jobs that run at once, leaving out those that never got a runner."""
    starts = ((at + (wait or 0), seconds) for at, wait, seconds in arrivals)
    return Concurrency(
        [(start, start + seconds) for start, seconds in starts if seconds is not None]
    )


def percentile(waits: Sequence[int], percent: int) -> int:
    """Return a percentile by the nearest-rank method."""
    return sorted(waits)[math.ceil(percent * len(waits) / 100) - 1]


def p90(waits: Sequence[int]) -> int:
    return percentile(waits, 90)
