"""Infer from runner names how many runners a pool has, and whether they are reused."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from msgspec import Struct

from bot.features.runners.arrivals import Concurrency
from bot.features.runners.labels import Labels, is_per_run
from bot.model.job import Job

_MIN_SINGLE_USE_SHARE = 0.9


class Fleet(Struct, frozen=True):
    """The runners that took a pool's jobs."""

    single_use: bool
    size: int | None
    """The most runners in service at once. None unless they last and serve this pool alone."""


def find_fleets(jobs_by_pool: Mapping[Labels, Sequence[Job]]) -> dict[Labels, Fleet]:
    times = {labels: _start_times_by_runner(jobs) for labels, jobs in jobs_by_pool.items()}
    pools_served = Counter(name for by_runner in times.values() for name in by_runner)
    fleets = {}
    for labels, by_runner in times.items():
        jobs = sum(map(len, by_runner.values()))
        single_use = is_per_run(labels) or len(by_runner) > max(1, _MIN_SINGLE_USE_SHARE * jobs)
        lasting = not single_use and 0 < 2 * len(by_runner) <= jobs
        size = None
        if lasting and all(pools_served[name] == 1 for name in by_runner):
            # A runner that replaced another one is not an additional runner.
            size = Concurrency([(min(at), max(at) + 1) for at in by_runner.values()]).peak
        fleets[labels] = Fleet(single_use, size)
    return fleets


def _start_times_by_runner(jobs: Sequence[Job]) -> dict[str, list[int]]:
    times = defaultdict(list)
    for job in jobs:
        if job.runner_name and job.started_at is not None:
            times[job.runner_name].append(job.started_at)
    return times
