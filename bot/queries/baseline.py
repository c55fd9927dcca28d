"""What a run is measured against: its previous run, and the runs that show what is usual."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

from bot.analysis.comparison import shares_too_little
from bot.analysis.usual import FEWEST_TIMES, HISTORY_RUNS
from bot.history.history import History
from bot.model.baseline import BaseKind, Baseline, Pool
from bot.model.query import RunQuery
from bot.model.run import DECISIVE, Repo, Run
from bot.queries.held import with_holds


async def find_baseline(
    history: History, repo: Repo, run: Run, *, base: Run | None = None, thorough: bool = False
) -> Baseline:
    """Find the previous run, unless given a `base`. Only a `thorough` search fetches history."""
    kind: BaseKind = "chosen"
    if base is None:
        base, kind = await _previous(history, repo, run, recheck=thorough)
        # Only a thorough comparison shows the previous run's waits.
        if base and thorough:
            (base,) = await with_holds(history, repo, [base])
    fetch = thorough and not history.anonymous
    earlier, pool = await usual_runs(history, repo, run, fetch=fetch)
    return Baseline(base, kind, tuple(earlier), pool)


async def _previous(
    history: History, repo: Repo, run: Run, *, recheck: bool
) -> tuple[Run | None, BaseKind]:
    known = not recheck and await history.previous_known(run)

    async def latest(query: RunQuery) -> Run | None:
        found: list[Run] = []
        # A comparison is nothing without its base, which a summary can spare.
        with contextlib.nullcontext() if recheck else history.optional():
            found = await (history.cached if known else history.search)(repo, query, 1)
        loaded = await history.with_jobs(repo, found, steps=True)
        return next((each for each in loaded if each.has_rows), None)

    series = RunQuery.series_of(run, before=run.order)
    on_default = replace(_on_default(run, repo), conclusions=("success",))
    kind: BaseKind = "previous"
    previous = await latest(replace(series, conclusions=DECISIVE))
    if previous is None:
        previous, kind = await latest(on_default), "default_branch"
    elif shares_too_little(run, previous):
        if success := await latest(replace(series, conclusions=("success",))):
            previous, kind = success, "last_success"
        elif success := await latest(on_default):
            previous, kind = success, "default_branch"
    if not known:
        # A run that is still going may yet become the previous one.
        floor = previous.order if previous and kind == "previous" else (0, 0)
        if all(each.over or each.order < floor for each in await history.cached(repo, series, 20)):
            await history.mark_previous_known(run)
    return previous, kind


async def usual_runs(
    history: History, repo: Repo, run: Run, *, fetch: bool
) -> tuple[list[Run], Pool]:
    for pool, query in _pools(repo, run):
        if fetch:
            with history.optional():
                await history.fill(repo, await history.search(repo, query, HISTORY_RUNS))
        listed = await history.cached(repo, query, HISTORY_RUNS)
        if len(cached := [each for each in listed if each.settled]) >= FEWEST_TIMES:
            return await history.with_jobs(repo, cached), pool
        if len(listed) >= FEWEST_TIMES:
            break
    return [], "branch"


def _pools(repo: Repo, run: Run) -> Iterator[tuple[Pool, RunQuery]]:
    series = RunQuery.series_of(run, before=run.order)
    yield "branch", replace(series, conclusions=DECISIVE).comparable_with(run)
    if (run.branch, run.head_repo_id) != (repo.default_branch, repo.id):
        yield "default_branch", _on_default(run, repo)
    yield "any", on_any_branch(run)


def on_any_branch(run: Run) -> RunQuery:
    """Search for the earlier runs of a run's workflow that it can be compared with."""
    return RunQuery(run.workflow_id, conclusions=DECISIVE, before=run.order).comparable_with(run)


def _on_default(run: Run, repo: Repo) -> RunQuery:
    # A pull request from the default branch into another one tests the merge, not that branch.
    return replace(
        on_any_branch(run),
        branch=repo.default_branch,
        head_repo_id=repo.id,
        not_events=("pull_request*",),
    )
