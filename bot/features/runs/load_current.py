"""Load runs as they stand on GitHub now, when a cached list may be out of date."""

import asyncio
import logging
from collections.abc import Iterable

from bot.history.history import History
from bot.model.errors import NotFound
from bot.model.query import RunQuery
from bot.model.run import Repo, Run

logger = logging.getLogger(__name__)

RUNS_PER_PAGE = 100


async def load_newest_runs(history: History, repo: Repo, also: Iterable[int] = ()) -> list[Run]:
    """List the newest runs and the runs whose ids are in `also`, without their jobs."""
    began = history.now()
    page: list[Run] = await anext(history.pages(repo, RunQuery(), RUNS_PER_PAGE), [])
    # The repository's name may now belong to another repository.
    runs = [run for run in page if run.repo_id == repo.id]
    for run_id in set(also) - {run.id for run in runs}:
        unknown = Run(id=run_id, status="queued")
        runs += await history.cached_runs(repo, RunQuery(run_id=run_id), 1) or [unknown]
    return await refresh_unfinished(history, repo, runs, began)


async def refresh_unfinished(
    history: History, repo: Repo, runs: Iterable[Run], since: int
) -> list[Run]:
    """Fetch the unfinished runs last seen before `since` again, and drop deleted runs."""

    async def current(run: Run) -> Run | None:
        if run.is_final or run.seen_at >= since:
            return run
        try:
            return await history.fetch_run(repo, run.id)
        except NotFound:
            logger.debug("Run %s of %s has been deleted", run.id, repo.name)
            return None

    return [run for run in await asyncio.gather(*map(current, runs)) if run]


def latest_per_workflow(runs: Iterable[Run]) -> list[Run]:
    """Keep the latest of one commit's runs for each workflow and event, oldest first."""
    ordered = sorted(runs, key=lambda run: run.sort_key)
    return list({(run.workflow_id, run.event): run for run in ordered}.values())
