"""Load runs as they stand on GitHub now, when a cached list may be out of date."""

import asyncio
import contextlib
from collections.abc import Iterable

from bot.history.history import History
from bot.model.errors import NotFound
from bot.model.query import RunQuery
from bot.model.run import Repo, Run

RUNS_PER_PAGE = 100


async def load_newest_runs(history: History, repo: Repo, also: Iterable[int] = ()) -> list[Run]:
    """List the newest runs and those with some ids, without their rows."""
    began = history.now()
    page: list[Run] = await anext(history.pages(repo, RunQuery(), RUNS_PER_PAGE), [])
    # Its name may have passed to another repository.
    runs = [run for run in page if run.repo_id == repo.id]
    for run_id in set(also) - {run.id for run in runs}:
        unknown = Run(id=run_id, status="queued")
        runs += await history.cached_runs(repo, RunQuery(run_id=run_id), 1) or [unknown]
    return await refresh_unfinished(history, repo, runs, began)


async def refresh_unfinished(
    history: History, repo: Repo, runs: Iterable[Run], since: int
) -> list[Run]:
    """Ask again about the unfinished runs that no list has shown lately. Some may be deleted."""

    async def current(run: Run) -> Run | None:
        with contextlib.suppress(NotFound):
            return (
                run
                if run.is_final or run.seen_at >= since
                else await history.fetch_run(repo, run.id)
            )
        return None

    return [run for run in await asyncio.gather(*map(current, runs)) if run]


def latest_per_workflow(runs: Iterable[Run]) -> list[Run]:
    """Keep the latest of one commit's runs for each workflow and event, oldest first."""
    ordered = sorted(runs, key=lambda run: run.sort_key)
    return list({(run.workflow_id, run.event): run for run in ordered}.values())
