"""Detect hung jobs, and runner pools that have stopped taking jobs."""

import statistics
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType

from more_itertools import map_reduce
from msgspec import Struct
from msgspec.structs import replace

from bot.features.runners.hosted import is_hosted
from bot.features.runners.labels import Labels, can_serve, is_per_run, pool_labels
from bot.model.job import BLOCKED_STATUSES, Job
from bot.model.run import Run

_MIN_SAMPLES = 3
_STUCK_RATIO = 2
_MIN_EXCESS_SECONDS = 15 * 60
_DEFAULT_WAIT_LIMIT_SECONDS = 30 * 60
ABANDONED_AFTER_SECONDS = 25 * 3600
"""GitHub cancels a job after a day in the queue. One still listed after that will never start."""


class HungJob(Struct, frozen=True):
    """A running job that has taken far longer than any of its earlier passes."""

    run: Run
    job: Job
    seconds: int
    usual_seconds: int
    """The median duration of the job's earlier passes."""

    @property
    def key(self) -> str:
        return f"job:{self.job.id}"


class WaitingJob(Struct, frozen=True):
    run: Run
    job: Job | None
    """The queued job, or None for a queued run that has no jobs yet."""
    seconds: int


class StalledPool(Struct, frozen=True):
    """A runner pool that has queued jobs, and has started none for an unusually long time."""

    labels: Labels
    """The pool's labels. They are empty for the queue of runs that have no jobs yet."""
    waiting: tuple[WaitingJob, ...]
    """Every job in the pool's queue, longest wait first."""
    usual_wait_seconds: int | None
    """The median wait of the pool's earlier jobs."""

    @property
    def key(self) -> str:
        return "pool:" + ",".join(self.labels)

    @property
    def longest_wait_seconds(self) -> int:
        return self.waiting[0].seconds


def find_hung_jobs(unfinished: Sequence[Run], earlier: Sequence[Run], now: int) -> list[HungJob]:
    """Find the jobs that have run far longer than they ever took to pass, the longest first."""
    running = [
        (run, job)
        for run, job in _unfinished_jobs(unfinished, now)
        if job.status == "in_progress" and job.ran and job.listed_seconds > _MIN_EXCESS_SECONDS
    ]
    passes = _passing_times(earlier, {job.name for _, job in running}) if running else {}
    hung = []
    for run, job in running:
        times = passes.get((run.repo_id, run.workflow_id, job.name), [])
        if len(times) >= _MIN_SAMPLES and job.listed_seconds > _stuck_threshold(times):
            hung.append(HungJob(run, job, job.listed_seconds, round(statistics.median(times))))
    return sorted(hung, key=lambda job: (-job.seconds, job.job.id))


def may_be_stuck(run: Run, now: int) -> bool:
    """Tell whether a run or one of its jobs is old enough to be stuck. Jobs need not be loaded."""
    jobs = [job for _, job in _unfinished_jobs([run], now)]
    times = [job.listed_seconds or job.current_runner_wait or 0 for job in jobs]
    return max(times, default=_age_seconds(run, now)) >= _MIN_EXCESS_SECONDS


def find_stalled_pools(
    unfinished: Sequence[Run],
    earlier: Sequence[Run],
    now: int,
    known: Mapping[Labels, int] = MappingProxyType({}),
    elsewhere: Sequence[Run] = (),
) -> list[StalledPool]:
    """Find the pools that have been idle for far longer than they ever kept a job waiting.

    A pool in `known` stays stalled until it is active after the time given there. `elsewhere` holds
    other repositories' runs, whose jobs can keep the same runners busy.
    """
    queues = _waiting_jobs_by_pool(unfinished, now)
    if not queues:
        return []
    served = _started_jobs_by_pool(earlier)
    served_anywhere = _started_jobs_by_pool([*earlier, *unfinished, *elsewhere])
    stalled = []
    for labels, waiting in queues.items():
        waits = [wait for job in served.get(labels, ()) if (wait := job.runner_wait) is not None]
        active_at = _last_active(labels, served_anywhere, now)
        idle_seconds = min(waiting[0].seconds, now - active_at)
        if idle_seconds >= _wait_limit(waits) or active_at < known.get(labels, 0):
            usual = round(statistics.median(waits)) if waits else None
            stalled.append(StalledPool(labels, tuple(waiting), usual))
    return sorted(stalled, key=lambda pool: (-pool.longest_wait_seconds, pool.labels))


def _last_active(labels: Labels, served: Mapping[Labels, list[Job]], now: int) -> int:
    """Find the last time at which a runner with all these labels was active."""
    times = [0]
    for job_labels, jobs in served.items():
        if not can_serve(job_labels, labels):
            continue
        for job in jobs:
            if job.finished:
                times.append(job.completed_at or 0)
            elif is_hosted(labels) or is_per_run(labels):
                # Each job gets a new machine, so a running one explains no wait.
                times.append(job.started_at or 0)
            else:
                times.append(now)
    return max(times)


def _age_seconds(run: Run, now: int) -> int:
    return now - (run.started_at or run.created_at)


def _stuck_threshold(times: Sequence[int]) -> int:
    return max(_STUCK_RATIO * max(times), max(times) + _MIN_EXCESS_SECONDS)


def _wait_limit(waits: Sequence[int]) -> int:
    if len(waits) >= _MIN_SAMPLES:
        return _stuck_threshold(waits)
    return max(_DEFAULT_WAIT_LIMIT_SECONDS, _stuck_threshold([0, *waits]))


def _unfinished_jobs(runs: Sequence[Run], now: int) -> Iterator[tuple[Run, Job]]:
    """Yield the unfinished jobs, with their times extended to `now`."""
    for run in runs:
        if run.finished:
            continue
        for job in run.latest_jobs:
            if not job.finished:
                yield run, replace(job, seen_at=now)


def _passing_times(runs: Sequence[Run], names: set[str]) -> dict[tuple[int, int, str], list[int]]:
    """Collect the durations of passes only, so that one timed-out hang cannot hide the next."""
    times = defaultdict(list)
    for run in runs:
        for job in run.executed_jobs:
            if job.name in names and job.succeeded:
                times[run.repo_id, run.workflow_id, job.name].append(job.listed_seconds)
    return times


def _waiting_jobs_by_pool(runs: Sequence[Run], now: int) -> dict[Labels, list[WaitingJob]]:
    waiting = [
        WaitingJob(run, job, wait)
        for run, job in _unfinished_jobs(runs, now)
        # A job with no labels is a test report, which waits for no runner.
        if job.labels and (wait := job.current_runner_wait) is not None
        if run.status not in (*BLOCKED_STATUSES, "action_required")
    ]
    jobless = (run for run in runs if run.status == "queued" and not run.latest_jobs)
    waiting += (WaitingJob(run, None, _age_seconds(run, now)) for run in jobless)
    waiting = [job for job in waiting if job.seconds <= ABANDONED_AFTER_SECONDS]
    waiting.sort(key=lambda item: (-item.seconds, (item.job or item.run).id))
    return map_reduce(waiting, lambda item: pool_labels(item.job.labels if item.job else ()))


def _started_jobs_by_pool(runs: Sequence[Run]) -> dict[Labels, list[Job]]:
    """Group the jobs that got a runner by pool. Only their waits show what is usual."""
    jobs = (job for run in runs for job in run.executed_jobs if job.labels)
    return map_reduce(jobs, lambda job: pool_labels(job.labels))
