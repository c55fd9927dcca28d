"""Bring the cached runs of many repositories up to date, reusing what polling has just listed."""

from bot.features.runs.load_current import RUNS_PER_PAGE, refresh_unfinished
from bot.history.history import History
from bot.model.durations import DAY
from bot.model.query import RunQuery
from bot.model.run import Repo, Run

_RUNS_CHECKED_FOR_AGE = 3
"""A webhook or a command can refresh one run, but only a list refreshes the newest few together."""
_UNFINISHED = RunQuery(statuses=("in_progress", "queued", "waiting", "pending", "requested"))
_MAX_RUN_SECONDS = 35 * DAY


async def refresh_recent_runs(history: History, repo: Repo, max_age_seconds: float) -> None:
    """Cache a repository's newest runs, unless they were listed within `max_age_seconds`."""
    newest = await history.cached_runs(repo, RunQuery(), _RUNS_CHECKED_FOR_AGE)
    if newest and all(history.now() - run.seen_at < max_age_seconds for run in newest):
        return
    await history.search(repo, RunQuery(), 1, page_size=RUNS_PER_PAGE)
    await list_runs_beyond_first_page(history, repo)


async def list_runs_beyond_first_page(history: History, repo: Repo) -> None:
    """Cache the default branch's runs and the waiting runs, which others can push off the page."""
    if await _has_older_runs(history, repo):
        for query in RunQuery(branch=repo.default_branch), RunQuery(statuses=("waiting",)):
            await anext(history.pages(repo, query, RUNS_PER_PAGE, has_fallback=True), None)


async def may_have_schedules(history: History, repo: Repo) -> bool:
    """Return False if all of a repository's runs are cached and none of them was scheduled."""
    scheduled = await history.cached_runs(repo, RunQuery(event="schedule"), 1)
    return bool(scheduled) or await _has_older_runs(history, repo)


async def _has_older_runs(history: History, repo: Repo) -> bool:
    """Tell whether a repository may have runs beyond the first page of its list."""
    return len(await history.cached_runs(repo, RunQuery(), RUNS_PER_PAGE)) == RUNS_PER_PAGE


async def load_unfinished(history: History, repo: Repo, seen_since: int) -> list[Run]:
    """List the cached unfinished runs, after fetching those last seen before `seen_since`."""
    cached = await history.cached_runs(repo, _UNFINISHED, RUNS_PER_PAGE)
    runs = [run for run in cached if run.updated_at > history.now() - _MAX_RUN_SECONDS]
    with history.tolerate_unavailable():
        runs = await refresh_unfinished(history, repo, runs, seen_since)
    return [run for run in runs if not run.finished]
