"""Load a run's baseline: its previous run, and the earlier runs that define the usual range."""

import contextlib
from collections.abc import Awaitable, Callable, Iterator

from msgspec.structs import replace

from bot.features.runs.comparison import has_too_few_common_jobs
from bot.features.runs.usual_range import HISTORY_RUNS, MIN_SAMPLES
from bot.history.history import History
from bot.model.baseline import BaseKind, Baseline, BaselineSource
from bot.model.events import preferred_events
from bot.model.query import RunQuery
from bot.model.run import PASS_OR_FAIL, Repo, Run


async def find_baseline(
    history: History, repo: Repo, run: Run, *, base: Run | None = None, thorough: bool = False
) -> Baseline:
    """Find the previous run, unless given a `base`. Only a `thorough` search fetches history."""
    kind: BaseKind = "chosen"
    if base is None:
        base, kind = await _find_previous_run(history, repo, run, recheck=thorough)
    fetch = thorough and not history.anonymous
    earlier, pool = await load_usual_runs(history, repo, run, fetch=fetch)
    return Baseline(base, kind, tuple(earlier), pool)


async def _find_previous_run(
    history: History, repo: Repo, run: Run, *, recheck: bool
) -> tuple[Run | None, BaseKind]:
    known = not recheck and await history.is_previous_known(run)

    async def search(query: RunQuery) -> list[Run]:
        # A comparison needs its base run, but a summary can do without it.
        with contextlib.nullcontext() if recheck else history.tolerate_unavailable():
            return await (history.cached_runs if known else history.search)(repo, query, 1)
        return []

    async def latest(query: RunQuery) -> Run | None:
        listed = await _search_preferring_events(search, query, run)
        loaded = await history.with_jobs(repo, listed, steps=True)
        return next((run for run in loaded if run.has_jobs), None)

    series = RunQuery.series_of(run, before=run.sort_key)
    on_default = replace(_default_branch_query(run, repo), conclusions=("success",))
    kind: BaseKind = "previous"
    previous = await latest(replace(series, conclusions=PASS_OR_FAIL))
    if previous is None:
        previous, kind = await latest(on_default), "default_branch"
    elif has_too_few_common_jobs(run, previous):
        if success := await latest(replace(series, conclusions=("success",))):
            previous, kind = success, "last_success"
        elif success := await latest(on_default):
            previous, kind = success, "default_branch"
    if not known:
        # A run that is still going may yet become the previous one.
        floor = previous.sort_key if previous and kind == "previous" else (0, 0)
        if all(
            run.is_final or run.sort_key < floor
            for run in await history.cached_runs(repo, series, 20)
        ):
            await history.mark_previous_known(run)
    return previous, kind


async def load_usual_runs(
    history: History, repo: Repo, run: Run, *, fetch: bool
) -> tuple[list[Run], BaselineSource]:
    """Load the runs that define the usual range, and say which branches they come from."""

    async def search(query: RunQuery) -> list[Run]:
        if fetch:
            with history.tolerate_unavailable():
                await history.cache_jobs(repo, await history.search(repo, query, HISTORY_RUNS))
        return await history.cached_runs(repo, query, HISTORY_RUNS)

    for source, query in _history_queries(repo, run):
        listed = await _search_preferring_events(search, query, run)
        if len(cached := [run for run in listed if run.jobs_cached]) >= MIN_SAMPLES:
            return await history.with_jobs(repo, cached), source
        if len(listed) >= MIN_SAMPLES:
            break
    return [], "branch"


async def _search_preferring_events(
    search: Callable[[RunQuery], Awaitable[list[Run]]], query: RunQuery, run: Run
) -> list[Run]:
    """Search for runs of the events that suit `run` best, or of any event if there are none."""
    events = preferred_events(run.event)
    # The wider search comes first because it is usually the only one needed.
    runs = await search(query)
    if all(earlier.event in events for earlier in runs):
        return runs
    return await search(replace(query, events=events)) or runs


def _history_queries(repo: Repo, run: Run) -> Iterator[tuple[BaselineSource, RunQuery]]:
    series = RunQuery.series_of(run, before=run.sort_key)
    yield "branch", replace(series, conclusions=PASS_OR_FAIL).comparable_with(run)
    if (run.branch, run.head_repo_id) != (repo.default_branch, repo.id):
        yield "default_branch", _default_branch_query(run, repo)
    yield "any", on_any_branch(run)


def on_any_branch(run: Run) -> RunQuery:
    """Search for the earlier runs of a run's workflow that it can be compared with."""
    return RunQuery(run.workflow_id, conclusions=PASS_OR_FAIL, before=run.sort_key).comparable_with(
        run
    )


def _default_branch_query(run: Run, repo: Repo) -> RunQuery:
    # A pull request from the default branch into another one tests the merge, not that branch.
    return replace(
        on_any_branch(run),
        branch=repo.default_branch,
        head_repo_id=repo.id,
        excluded_events=("pull_request*",),
    )
