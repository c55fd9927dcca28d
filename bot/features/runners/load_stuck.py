"""What is stuck in one repository."""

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
"""How many of the runs that ended last are read, for a sign that a pool is moving."""


class Stuck(Struct, frozen=True):
    hung: list[HungJob] = field(default_factory=list)
    pools: list[StalledPool] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    """Those that were read, with their rows."""


class PreviouslyStuck(Struct, frozen=True):
    """What was stuck at the last look."""

    run_ids: Collection[int]
    pools: Mapping[Labels, int]
    """With a time at which each was stalled."""


async def find_stuck(
    history: History,
    repo: Repo,
    unfinished: Collection[int],
    wanted: Callable[[Run], bool],
    known: PreviouslyStuck,
    now: int,
) -> Stuck:
    """Read no jobs until a wanted run is old enough to be stuck, and no history until a job is."""
    listed = await load_newest_runs(history, repo, {*unfinished, *known.run_ids})
    going = [run for run in listed if not run.finished]
    old = [run for run in going if may_be_stuck(run, now)]
    if old:
        # A list does not always give a workflow's name, which the filters need.
        await history.workflows(repo)
    runs = await _with_current_jobs(history, repo, old, now)
    suspects = [run for run in runs if may_be_stuck(run, now) and wanted(run)]
    if not (suspects or known.run_ids):
        return Stuck()
    ended = sorted((run for run in listed if run.finished), key=lambda run: -run.updated_at)
    others = [
        *(run for run in going if run not in old),
        *(run for n, run in enumerate(ended) if n < _MAX_FINISHED_RUNS or run.id in known.run_ids),
    ]
    runs += await _with_current_jobs(history, repo, others, now)
    earlier = {run.id: run for run in runs if run.finished}
    for run in {run.workflow_id: run for run in suspects}.values():
        usual, _ = await load_usual_runs(history, repo, run, fetch=True)
        earlier |= {run.id: run for run in usual}
    going = await mark_blocked_jobs(history, repo, [run for run in runs if not run.finished])
    past = await mark_blocked_jobs(history, repo, list(earlier.values()))
    pools = find_stalled_pools(going, past, now, known.pools)
    if waits := [(now - pool.longest_wait_seconds, now) for pool in pools if pool.labels]:
        elsewhere = await runs_on_shared_runners(history, [repo], waits)
        elsewhere = [_without_stale_jobs(run, now) for run in elsewhere]
        pools = find_stalled_pools(going, past, now, known.pools, elsewhere)
    return Stuck(find_hung_jobs(going, past, now), pools, runs)


async def _with_current_jobs(history: History, repo: Repo, runs: list[Run], now: int) -> list[Run]:
    loaded = await history.with_jobs(repo, runs)
    return [_without_stale_jobs(run, now) for run in loaded if run.has_jobs]


def _without_stale_jobs(run: Run, now: int) -> Run:
    """Leave out the rows that GitHub no longer lists: a placeholder would wait for ever."""
    return replace(run, jobs=tuple(job for job in run.jobs if job.finished or job.seen_at >= now))
