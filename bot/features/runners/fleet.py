"""Infer from runner names how many runners a pool has, and whether they are reused."""

from collections import Counter
from collections.abc import Mapping, Sequence

from more_itertools import map_reduce
from msgspec import Struct

from bot.features.runners.arrivals import Concurrency
from bot.features.runners.labels import Labels, is_per_run
from bot.model.job import Job

_MIN_SINGLE_USE_SHARE = 0.9


class Fleet(Struct, frozen=True):
    """The runners that took a pool's jobs."""

    single_use: bool
    """Whether each runner takes one job and is then discarded."""
    size: int | None
    """The most runners in service at once, if they are reused and serve only this pool."""


def find_fleets(jobs_by_pool: Mapping[Labels, Sequence[Job]]) -> dict[Labels, Fleet]:
    times = {
        labels: _start_times_by_runner(job_count) for labels, job_count in jobs_by_pool.items()
    }
    pools_served = Counter(name for by_runner in times.values() for name in by_runner)
    fleets = {}
    for labels, by_runner in times.items():
        job_count = sum(map(len, by_runner.values()))
        single_use = is_per_run(labels) or len(by_runner) > max(
            1, _MIN_SINGLE_USE_SHARE * job_count
        )
        lasting = not single_use and 0 < 2 * len(by_runner) <= job_count
        size = None
        if lasting and all(pools_served[name] == 1 for name in by_runner):
            # A runner that replaced another one is not an additional runner.
            size = Concurrency(
                [(min(starts), max(starts) + 1) for starts in by_runner.values()]
            ).peak
        fleets[labels] = Fleet(single_use, size)
    return fleets


def _start_times_by_runner(jobs: Sequence[Job]) -> dict[str, list[int]]:
    started = (job for job in jobs if job.runner_name and job.started_at is not None)
    return map_reduce(started, lambda job: job.runner_name or "", lambda job: job.started_at or 0)
