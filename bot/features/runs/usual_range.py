"""The range that a job's time usually falls in."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct

from bot.model.run import Run

HISTORY_RUNS = 20
MIN_SAMPLES = 5

_MARGIN_RATIO = 1.12
_ROUNDING_SECONDS = 2

JobKey = tuple[str, int]
"""A job's name, and its position among the run's jobs of that name."""


class UsualRange(Struct, frozen=True):
    low: int
    median: int
    high: int

    def verdict(self, seconds: int) -> Literal["slower", "faster", "usual"]:
        return "slower" if seconds > self.high else "faster" if seconds < self.low else "usual"


def usual_range(times: Sequence[int]) -> UsualRange | None:
    """Return the middle 80% of the times plus a margin, or None if there are too few."""
    if len(times) < MIN_SAMPLES:
        return None
    low, *_, high = statistics.quantiles(times, n=10, method="inclusive")
    return UsualRange(
        max(0, round(min(low / _MARGIN_RATIO, low - _ROUNDING_SECONDS))),
        round(statistics.median(times)),
        round(max(high * _MARGIN_RATIO, high + _ROUNDING_SECONDS)),
    )


def usual_ranges(history: Iterable[Run]) -> dict[JobKey, UsualRange]:
    times: defaultdict[JobKey, list[int]] = defaultdict(list)
    for run in history:
        for key, seconds in run.passed_job_seconds.items():
            times[key].append(seconds)
    return {key: usual for key, samples in times.items() if (usual := usual_range(samples))}


def usual_range_of_sum(
    keys: Sequence[JobKey], ranges: dict[JobKey, UsualRange], history: Iterable[Run]
) -> UsualRange | None:
    """Find the range of several jobs' sum. A job's median stands in where a run lacks it."""
    if not keys or any(key not in ranges for key in keys):
        return None
    runs = (run.passed_job_seconds for run in history if run.passed_job_seconds)
    return usual_range([sum(run.get(key, ranges[key].median) for key in keys) for run in runs])
