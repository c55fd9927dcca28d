"""Load the runs needed to find a repository's hung jobs and stalled runner pools."""

from collections.abc import Callable, Collection, Mapping

from msgspec import Struct, field
from msgspec.structs import replace

from bot.features.runners.labels import Labels
from bot.features.runners.load_shared_runners import runs_on_shared_runners
from bot.features.runners.load_waits import mark_blocked_jobs
from bot.features.runners.stalls import (
    HungJob,
    StalledPool,
    find_hung_jobs,
    find_stalled_pools,
    may_be_stuck,
)
from bot.features.runs.load_baseline import load_usual_runs
from bot.features.runs.load_current import load_newest_runs
from bot.history.history import History
from bot.model.run import Repo, Run

_MAX_FINISHED_RUNS = 20
"""This many recently finished runs are read to see whether a pool is still taking jobs."""


class Stuck(Struct, frozen=True):
    """The hung jobs and stalled pools that one check of a repository found."""

    hung: list[HungJob] = field(default_factory=list)
    pools: list[StalledPool] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    """The runs that were examined, with their jobs."""


class PreviouslyStuck(Struct, frozen=True):
    """The ids of the runs that were stuck at the previous check, and the stalled pools."""

    run_ids: Collection[int]
    pools: Mapping[Labels, int]
    """For each stalled pool, a time at which it was known to be stalled."""


async def find_stuck(
    history: History,
    repo: Repo,
    unfinished: Collection[int],
    wanted: Callable[[Run], bool],
    known: PreviouslyStuck,
    now: int,
) -> Stuck:
    """Find a repository's hung jobs and stalled pools.

    To save requests, jobs are read only when a run is old enough to be stuck, and earlier runs only
    when a job of a `wanted` run is.
    """
    listed = await load_newest_runs(history, repo, {*unfinished, *known.run_ids})
    active = [run for run in listed if not run.finished]
    old = [run for run in active if may_be_stuck(run, now)]
    if old:
        # The subscription filters need workflow names, which a run list does not always include.
        await history.workflows(repo)
    runs = await _with_current_jobs(history, repo, old, now)
    suspects = [run for run in runs if may_be_stuck(run, now) and wanted(run)]
    if not (suspects or known.run_ids):
        return Stuck()
    ended = sorted((run for run in listed if run.finished), key=lambda run: -run.updated_at)
    others = [
        *(run for run in active if run not in old),
        *(
            run
            for index, run in enumerate(ended)
            if index < _MAX_FINISHED_RUNS or run.id in known.run_ids
        ),
    ]
    runs += await _with_current_jobs(history, repo, others, now)
    earlier = {run.id: run for run in runs if run.finished}
    for run in {run.workflow_id: run for run in suspects}.values():
        usual, _ = await load_usual_runs(history, repo, run, fetch=True)
        earlier |= {run.id: run for run in usual}
    active = await mark_blocked_jobs(history, repo, [run for run in runs if not run.finished])
    past = await mark_blocked_jobs(history, repo, list(earlier.values()))
    pools = find_stalled_pools(active, past, now, known.pools)
    if waits := [(now - pool.longest_wait_seconds, now) for pool in pools if pool.labels]:
        elsewhere = await runs_on_shared_runners(history, [repo], waits)
        elsewhere = [_without_stale_jobs(run, now) for run in elsewhere]
        pools = find_stalled_pools(active, past, now, known.pools, elsewhere)
    return Stuck(find_hung_jobs(active, past, now), pools, runs)


async def _with_current_jobs(history: History, repo: Repo, runs: list[Run], now: int) -> list[Run]:
    loaded = await history.with_jobs(repo, runs)
    return [_without_stale_jobs(run, now) for run in loaded if run.has_jobs]


def _without_stale_jobs(run: Run, now: int) -> Run:
    """Drop unfinished jobs that GitHub no longer lists, which would seem to wait for ever."""
    return replace(run, jobs=tuple(job for job in run.jobs if job.finished or job.seen_at >= now))
