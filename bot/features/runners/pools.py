"""Measure the queue times of each runner pool, and forecast them with more runners."""

import heapq
import math
import statistics
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime
from functools import partial
from itertools import count
from operator import itemgetter, sub
from zoneinfo import ZoneInfo

from msgspec import Struct
from msgspec.structs import replace

from bot.features.cost.prices import runner_for
from bot.features.runners.labels import Labels, pool_labels
from bot.model.job import Job
from bot.model.run import Run
from bot.model.schedule import DAY_NAMES

_PLAN_LIMITS = (20, 40, 60, 500)
_MACOS_LIMITS = (5, 50)
LONG_WAIT_SECONDS = 60
"""A hosted runner normally starts in less than this time."""
_MIN_LONG_WAITS = 3

_REPLAY_JOB_BUDGET = 160_000
"""The approximate number of jobs that all the queue simulations together may process."""
_MIN_REPLAYS, _MAX_REPLAYS = 8, 64
_QUARTER_HOUR = 900


class HourlyWaits(Struct, frozen=True):
    """The waits of the jobs that were created in one hour of local time."""

    date: date
    hour: int
    jobs: int
    p90_wait_seconds: int


class WaitForecast(Struct, frozen=True):
    runners: int
    p90_wait_seconds: int


class PlanLimit(Struct, frozen=True):
    """A GitHub plan's limit on concurrent jobs that explains most of a pool's long waits."""

    jobs: int
    macos: bool
    share: float
    """The fraction of long waits at whose midpoint the limit was reached."""


class Pool(Struct, frozen=True):
    """Queue statistics for the jobs that ask for the same runner labels."""

    labels: Labels
    jobs: int
    median_wait_seconds: int | None
    p90_wait_seconds: int | None
    """The 90th percentile wait. Like the median, it is None if no job's wait is known."""
    peak_running: int
    worst_weekday: str | None
    """The weekday with the highest 90th percentile wait, or None if that is 0 on every day."""
    hours: tuple[HourlyWaits, ...]
    forecasts: tuple[WaitForecast, ...]
    hosted: bool
    plan_limit: PlanLimit | None
    long_waits: tuple[tuple[int, int], ...] = ()
    """The start and end of each wait of a minute or more."""
    busy_elsewhere: bool = False
    """Whether the runners ran other repositories' jobs during most of the long waits."""
    maybe_blocked: bool = False
    """Whether any wait at or above the 90th percentile may have been for an approval."""


_Arrival = tuple[int, int | None, int | None]
"""A job's arrival time, wait and duration. A plain tuple unpacks faster than a named one.

The wait is None if unknown, as after an approval, and the job then arrives when it starts. The
duration is None if the job never got a runner.
"""


class Concurrency:
    """Counts how many time spans overlap at a given moment, and at the peak."""

    def __init__(self, spans: Sequence[tuple[int, int]]) -> None:
        self._starts = sorted(start for start, _ in spans)
        self._ends = sorted(end for _, end in spans)
        ended = map(partial(bisect_right, self._ends), self._starts)
        self.peak = max(1, *map(sub, count(1), ended)) if spans else 0

    def at(self, moment: int) -> int:
        return bisect_right(self._starts, moment) - bisect_right(self._ends, moment)


class _HostedConcurrency(Struct, frozen=True):
    """The running jobs that count towards a plan's limits, across all of an account's pools."""

    standard: Concurrency
    macos: Concurrency


def find_pools(
    runs: Sequence[Run], zone: ZoneInfo, since: float = -math.inf, until: float = math.inf
) -> list[Pool]:
    """Compute statistics for each pool that an account used in a period, longest waits first."""
    arrivals = _arrivals_by_pool(runs, since, until)
    hosted = _hosted_concurrency(arrivals)
    replays = _REPLAY_JOB_BUDGET // max(1, sum(map(len, arrivals.values())))
    replays = min(_MAX_REPLAYS, max(_MIN_REPLAYS, replays))
    pools = (
        _build_pool(labels, pool_arrivals, zone, hosted, replays)
        for labels, pool_arrivals in arrivals.items()
    )
    uncertain = _longest_uncertain_waits(runs, since, until)
    pools = (
        replace(pool, maybe_blocked=True)
        if uncertain.get(pool.labels, -1) >= (pool.p90_wait_seconds or 0)
        else pool
        for pool in pools
    )
    return sorted(pools, key=lambda pool: (-(pool.p90_wait_seconds or 0), -pool.jobs, pool.labels))


def _longest_uncertain_waits(runs: Iterable[Run], since: float, until: float) -> dict[Labels, int]:
    """Find each pool's longest wait that may have been for an approval."""
    longest: dict[Labels, int] = {}
    for run in runs:
        for job in run.jobs:
            if job.maybe_blocked and since <= (job.created_at or 0) < until:
                labels = pool_labels(job.labels)
                longest[labels] = max(longest.get(labels, 0), job.runner_wait or 0)
    return longest


def _build_pool(
    labels: Labels,
    arrivals: list[_Arrival],
    zone: ZoneInfo,
    hosted: _HostedConcurrency,
    replays: int,
) -> Pool:
    waits = [wait for _, wait, _ in arrivals if wait is not None]
    by_hour = _waits_by_hour(arrivals, zone)
    peak = _running_concurrency(arrivals).peak
    return Pool(
        labels=labels,
        jobs=len(arrivals),
        median_wait_seconds=round(statistics.median(waits)) if waits else None,
        p90_wait_seconds=_p90(waits) if waits else None,
        peak_running=peak,
        worst_weekday=_worst_weekday(by_hour),
        hours=tuple(
            HourlyWaits(*when, len(hour_waits), _p90(hour_waits))
            for when, hour_waits in sorted(by_hour.items())
        ),
        forecasts=_forecast_waits(arrivals, peak, replays) if waits and peak else (),
        hosted=is_hosted(labels),
        plan_limit=_find_plan_limit(labels, arrivals, hosted),
        long_waits=tuple(
            (at, at + wait) for at, wait, _ in arrivals if wait and wait >= LONG_WAIT_SECONDS
        ),
    )


def with_other_repos(pool: Pool, elsewhere: Iterable[Run]) -> Pool:
    """Note whether other repositories' jobs kept a self-hosted pool busy while its own waited.

    Such a pool gets no forecast, because a replay of its own jobs would leave out that load.
    """
    if pool.hosted:
        return pool
    load = Concurrency(
        [
            (job.started_at, job.started_at + job.listed_seconds)
            for run in elsewhere
            for job in run.executed_jobs
            if job.started_at and can_serve(pool_labels(job.labels), pool.labels)
        ]
    )
    busy = sum(load.at((start + end) // 2) > 0 for start, end in pool.long_waits)
    if 2 * busy > len(pool.long_waits):
        return replace(pool, busy_elsewhere=True, forecasts=())
    return pool


def _arrivals_by_pool(
    runs: Iterable[Run], since: float, until: float
) -> dict[Labels, list[_Arrival]]:
    """Group the jobs by pool, in order of arrival."""
    by_raw_labels = defaultdict(list)
    for run in runs:
        for job in run.jobs:
            if (arrival := _arrival(job)) and since <= arrival[0] < until:
                by_raw_labels[job.labels].append(arrival)
    pools: defaultdict[Labels, list[_Arrival]] = defaultdict(list)
    for labels, arrivals in by_raw_labels.items():
        pools[pool_labels(labels)] += arrivals
    # Jobs that were created in the same second are ordered by when they started.
    return {
        labels: sorted(arrivals, key=lambda item: (item[0], item[1] or 0, item[2] or 0))
        for labels, arrivals in pools.items()
    }


def _arrival(job: Job) -> _Arrival | None:
    wait = job.runner_wait
    if job.executed and job.started_at is not None:
        return job.started_at - (wait or 0), wait, job.seconds
    # Skipped and carried-over jobs did not wait, and a test report has no labels.
    if wait and job.labels and job.created_at is not None:
        return job.created_at, wait, None
    return None


def _running_concurrency(arrivals: Iterable[_Arrival]) -> Concurrency:
    starts = ((at + (wait or 0), seconds) for at, wait, seconds in arrivals)
    return Concurrency(
        [(start, start + seconds) for start, seconds in starts if seconds is not None]
    )


def _p90(waits: Sequence[int]) -> int:
    """Return the 90th percentile by the nearest-rank method."""
    return sorted(waits)[math.ceil(9 * len(waits) / 10) - 1]


def _waits_by_hour(
    arrivals: Iterable[_Arrival], zone: ZoneInfo
) -> dict[tuple[date, int], list[int]]:
    # Every zone is a whole number of quarter hours from UTC, so each is converted only once.
    quarters = defaultdict(list)
    for at, wait, _ in arrivals:
        if wait is not None:
            quarters[at - at % _QUARTER_HOUR].append(wait)
    hours: defaultdict[tuple[date, int], list[int]] = defaultdict(list)
    for quarter, waits in quarters.items():
        local = datetime.fromtimestamp(quarter, zone)
        hours[local.date(), local.hour] += waits
    return hours


def _worst_weekday(by_hour: Mapping[tuple[date, int], list[int]]) -> str | None:
    days: defaultdict[int, list[int]] = defaultdict(list)
    for (day, _), waits in by_hour.items():
        days[day.weekday()] += waits
    figures = [(DAY_NAMES[day], _p90(waits)) for day, waits in sorted(days.items())]
    worst, wait = max(figures, key=itemgetter(1), default=(None, 0))
    return worst if wait else None


def _forecast_waits(arrivals: list[_Arrival], peak: int, replays: int) -> tuple[WaitForecast, ...]:
    """Simulate the queue with more and more runners, from `peak` until no job waits."""
    enough = Concurrency([(at, at + (seconds or 1)) for at, _, seconds in arrivals]).peak
    forecasts = []
    for runners in _runner_counts_to_try(peak, max(peak, enough), replays):
        waits = _simulate_waits(arrivals, runners)
        forecasts.append(WaitForecast(runners, _p90(waits)))
        if not any(waits):
            break
    return tuple(forecasts)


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


def _simulate_waits(arrivals: list[_Arrival], runners: int) -> list[int]:
    """Simulate a first-come, first-served queue and return the jobs' waits."""
    free_at = [0] * runners
    waits = []
    for at, real_wait, seconds in arrivals:
        wait = free_at[0] - at if free_at[0] > at else 0
        if seconds is None:
            # This job never ran, so it takes no runner and its real wait is the upper limit.
            wait = min(wait, real_wait or 0)
        else:
            heapq.heapreplace(free_at, at + wait + seconds)
        if real_wait is not None:
            waits.append(wait)
    return waits


def is_hosted(labels: Labels) -> bool:
    """Tell whether the labels name a GitHub-hosted runner with a known price."""
    return runner_for(labels, {}).price is not None


def can_serve(job_labels: Labels, pool: Labels) -> bool:
    """Tell whether the runner that took a job with `job_labels` could also serve `pool`."""
    return bool(pool) and set(pool) <= set(job_labels)


def _is_standard(labels: Labels) -> bool:
    return runner_for(labels, {}).standard


def _is_macos(labels: Labels) -> bool:
    """Tell whether the labels name a hosted macOS runner. All sizes share one limit."""
    return is_hosted(labels) and runner_for(labels, {}).label.startswith(("macos", "xcode"))


def _hosted_concurrency(pools: Mapping[Labels, list[_Arrival]]) -> _HostedConcurrency:
    return _HostedConcurrency(
        _running_concurrency(
            arrival for labels in filter(_is_standard, pools) for arrival in pools[labels]
        ),
        _running_concurrency(
            arrival for labels in filter(_is_macos, pools) for arrival in pools[labels]
        ),
    )


def plan_limits(labels: Labels) -> list[tuple[int, bool]]:
    """List the plans' concurrency limits that apply to a pool, as (jobs, is for macOS) pairs."""
    limits = []
    if _is_macos(labels):
        limits += [(limit, True) for limit in _MACOS_LIMITS]
    if _is_standard(labels):
        limits += [(limit, False) for limit in _PLAN_LIMITS]
    return limits


def _find_plan_limit(
    labels: Labels, arrivals: list[_Arrival], hosted: _HostedConcurrency
) -> PlanLimit | None:
    """Find a plan limit that matches the peak load and was reached during most long waits."""
    midpoints = [at + wait // 2 for at, wait, _ in arrivals if wait and wait >= LONG_WAIT_SECONDS]
    if len(midpoints) < _MIN_LONG_WAITS:
        return None
    for limit, macos in plan_limits(labels):
        load = hosted.macos if macos else hosted.standard
        # A job's end and the next one's start can overlap, or leave a gap, by a few seconds.
        slack = limit // 10
        if limit - slack <= load.peak <= limit + max(1, slack):
            share = sum(load.at(moment) >= limit - slack for moment in midpoints) / len(midpoints)
            if share > 0.5:
                return PlanLimit(limit, macos, share)
    return None
