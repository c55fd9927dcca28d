"""Measure the queue times of each runner pool, and forecast them with more runners."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime
from operator import itemgetter
from zoneinfo import ZoneInfo

from msgspec import Struct
from msgspec.structs import replace

from bot.features.runners.arrivals import (
    LONG_WAIT_SECONDS,
    Arrival,
    Concurrency,
    p90,
    percentile,
    running_concurrency,
)
from bot.features.runners.fleet import Fleet, find_fleets
from bot.features.runners.forecast import (
    WaitForecast,
    fewest_runners,
    find_startup_waits,
    forecast_waits,
)
from bot.features.runners.hosted import (
    HostedConcurrency,
    PlanLimit,
    find_plan_limit,
    hosted_concurrency,
    is_hosted,
)
from bot.features.runners.labels import Labels, can_serve, pool_labels
from bot.model.job import Job
from bot.model.run import Run
from bot.model.schedule import DAY_NAMES

_MAX_STARTUP_SPREAD = 3
"""A wait of more than this many times a quick start-up may have another cause."""
_MIN_JOBS_TO_SHRINK = 50
_MAX_NEEDED_SHARE = 0.75

_REPLAY_JOB_BUDGET = 160_000
"""The approximate number of jobs that all the queue simulations together may process."""
_MIN_REPLAYS = 8
_MAX_REPLAYS = 64
_QUARTER_HOUR = 900


class HourlyWaits(Struct, frozen=True):
    """The waits of the jobs that were created in one hour of local time."""

    date: date
    hour: int
    jobs: int
    p90_wait_seconds: int


class Startup(Struct, frozen=True):
    """The waits for a runner to start, which more runners cannot remove."""

    p10_seconds: int
    median_seconds: int
    p90_seconds: int


class Surplus(Struct, frozen=True):
    """A pool's size, and the smaller number of runners that its jobs need."""

    runners: int
    needed: int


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
    """The simulated waits for growing numbers of runners, starting at `peak_running`."""
    hosted: bool
    """Whether GitHub hosts the runners."""
    plan_limit: PlanLimit | None
    long_waits: tuple[tuple[int, int], ...] = ()
    """The start and end of each wait of a minute or more."""
    busy_elsewhere: bool = False
    """Whether the runners ran other repositories' jobs during most of the long waits."""
    maybe_blocked: bool = False
    """Whether any wait at or above the 90th percentile may have been for an approval."""
    single_use: bool = False
    """Whether each runner takes one job and is then discarded."""
    startup: Startup | None = None
    surplus: Surplus | None = None


def find_pools(
    runs: Sequence[Run], zone: ZoneInfo, since: float = -math.inf, until: float = math.inf
) -> list[Pool]:
    """Compute statistics for each pool that an account used in a period, longest waits first."""
    jobs = _jobs_by_pool(runs, since, until)
    arrivals = {labels: _sorted_arrivals(pool_jobs) for labels, pool_jobs in jobs.items()}
    fleets = find_fleets(jobs)
    hosted = hosted_concurrency(arrivals)
    replays = _REPLAY_JOB_BUDGET // max(1, sum(map(len, arrivals.values())))
    replays = min(_MAX_REPLAYS, max(_MIN_REPLAYS, replays))
    pools = (
        _build_pool(labels, pool_arrivals, fleets[labels], zone, hosted, replays)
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
    arrivals: list[Arrival],
    fleet: Fleet,
    zone: ZoneInfo,
    hosted: HostedConcurrency,
    replays: int,
) -> Pool:
    waits = [wait for _, wait, _ in arrivals if wait is not None]
    by_hour = _waits_by_hour(arrivals, zone)
    peak = running_concurrency(arrivals).peak
    startup_waits = [] if is_hosted(labels) else find_startup_waits(arrivals, peak)
    startup = None
    if startup_waits:
        startup = Startup(*(percentile(startup_waits, percent) for percent in (10, 50, 90)))
    return Pool(
        labels=labels,
        jobs=len(arrivals),
        median_wait_seconds=round(statistics.median(waits)) if waits else None,
        p90_wait_seconds=p90(waits) if waits else None,
        peak_running=peak,
        worst_weekday=_worst_weekday(by_hour),
        hours=tuple(
            HourlyWaits(*when, len(hour_waits), p90(hour_waits))
            for when, hour_waits in sorted(by_hour.items())
        ),
        forecasts=forecast_waits(arrivals, peak, replays, startup_waits) if waits and peak else (),
        hosted=is_hosted(labels),
        plan_limit=find_plan_limit(labels, arrivals, hosted),
        long_waits=tuple(
            (at, at + wait) for at, wait, _ in arrivals if wait and wait >= LONG_WAIT_SECONDS
        ),
        single_use=fleet.single_use,
        startup=startup,
        surplus=None if is_hosted(labels) or startup else _find_surplus(arrivals, fleet, peak),
    )


def _find_surplus(arrivals: list[Arrival], fleet: Fleet, peak: int) -> Surplus | None:
    """Find whether a pool with short waits would keep them with far fewer runners."""
    waits = [wait for _, wait, _ in arrivals if wait is not None]
    if not fleet.size or len(waits) < _MIN_JOBS_TO_SHRINK:
        return None
    if percentile(waits, 95) >= LONG_WAIT_SECONDS:
        return None
    size = max(fleet.size, peak)
    needed = fewest_runners(arrivals, peak)
    return Surplus(size, needed) if needed <= _MAX_NEEDED_SHARE * size else None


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
    # A single-use runner takes as long to start whether or not others are running.
    max_startup_seconds = 0
    if pool.startup and pool.single_use:
        max_startup_seconds = _MAX_STARTUP_SPREAD * pool.startup.p10_seconds
    waits_while_busy = sum(
        end - start > max_startup_seconds and load.at((start + end) // 2) > 0
        for start, end in pool.long_waits
    )
    if 2 * waits_while_busy > len(pool.long_waits):
        return replace(pool, busy_elsewhere=True, forecasts=(), startup=None, surplus=None)
    return pool


def _jobs_by_pool(runs: Iterable[Run], since: float, until: float) -> dict[Labels, list[Job]]:
    """Group the jobs that asked for a runner in a period by pool."""
    by_raw_labels = defaultdict(list)
    for run in runs:
        for job in run.jobs:
            if (arrival := _arrival(job)) and since <= arrival[0] < until:
                by_raw_labels[job.labels].append(job)
    pools: defaultdict[Labels, list[Job]] = defaultdict(list)
    for labels, jobs in by_raw_labels.items():
        pools[pool_labels(labels)] += jobs
    return pools


def _sorted_arrivals(jobs: Iterable[Job]) -> list[Arrival]:
    # Jobs that were created in the same second are ordered by when they started.
    def order(arrival: Arrival) -> tuple[int, int, int]:
        at, wait, seconds = arrival
        return at, wait or 0, seconds or 0

    return sorted(filter(None, map(_arrival, jobs)), key=order)


def _arrival(job: Job) -> Arrival | None:
    wait = job.runner_wait
    if job.executed and job.started_at is not None:
        return job.started_at - (wait or 0), wait, job.seconds
    # Skipped and carried-over jobs did not wait, and a test report has no labels.
    if wait and job.labels and job.created_at is not None:
        return job.created_at, wait, None
    return None


def _waits_by_hour(
    arrivals: Iterable[Arrival], zone: ZoneInfo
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
    figures = [(DAY_NAMES[day], p90(waits)) for day, waits in sorted(days.items())]
    worst, wait = max(figures, key=itemgetter(1), default=(None, 0))
    return worst if wait else None
