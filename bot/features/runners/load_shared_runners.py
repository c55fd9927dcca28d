"""Find the runs of other repositories that may have occupied the same runners.

Callers pass the operator's unrestricted history, because a private job occupies a runner too. These
runs may decide whether a pool was busy, but must never be shown.
"""

import asyncio
import logging
from collections.abc import Sequence

from bot.github.quota import MAX_IN_FLIGHT
from bot.history.history import History
from bot.model.errors import LaptimeError
from bot.model.query import RunQuery
from bot.model.run import Repo, Run

log = logging.getLogger(__name__)

_PAGE_SIZE = 100
_MAX_REPOS_LISTED = 20
_MAX_RUNS_FETCHED = 60
_UNFINISHED = RunQuery(statuses=("in_progress", "queued", "waiting", "pending"))


async def runs_on_shared_runners(
    history: History, repos: Sequence[Repo], spans: Sequence[tuple[int, int]]
) -> list[Run]:
    """Load the runs and jobs of the same owners' other repositories during the given time spans.

    Only cached repositories are searched. These include all that a channel subscribes to.
    """
    if not spans:
        return []
    neighbours = await _neighbours(history, repos)
    if not history.anonymous:
        await _list_unpolled(history, neighbours)
    overlapping = [
        (repo, run) for repo in neighbours for run in await _runs_during(history, repo, spans)
    ]
    overlapping.sort(key=_unfinished_then_newest)
    cached = [(repo, run) for repo, run in overlapping if run.jobs_cached]
    uncached = [
        (repo, run) for repo, run in overlapping if not (run.jobs_cached or history.anonymous)
    ]
    slots = asyncio.Semaphore(MAX_IN_FLIGHT)

    async def with_jobs(repo: Repo, run: Run) -> list[Run]:
        try:
            async with slots:
                return await history.with_jobs(repo, [run])
        except LaptimeError as error:
            log.info("Could not read the jobs of run %s for its runners: %s", run.id, error)
            return []

    wanted = [*cached, *uncached[:_MAX_RUNS_FETCHED]]
    loaded = await asyncio.gather(*(with_jobs(repo, run) for repo, run in wanted))
    return [run for runs in loaded for run in runs]


def _unfinished_then_newest(repo_and_run: tuple[Repo, Run]) -> tuple[bool, int]:
    _, run = repo_and_run
    return run.finished, -run.updated_at


async def _neighbours(history: History, repos: Sequence[Repo]) -> list[Repo]:
    """List the other cached repositories that have the same owner as any of `repos`."""
    given_ids = {repo.id for repo in repos}
    prefixes = sorted({repo.name.lower().partition("/")[0] + "/" for repo in repos})
    return [
        repo
        for prefix in prefixes
        for repo in await history.cached_repos(prefix)
        if repo.name.lower().startswith(prefix) and repo.id not in given_ids
    ]


async def _list_unpolled(history: History, repos: Sequence[Repo]) -> None:
    """Cache the newest runs of the repositories that polling has not reached yet."""

    async def list_newest(repo: Repo) -> None:
        try:
            await anext(history.pages(repo, RunQuery(), _PAGE_SIZE, has_fallback=True), None)
        except LaptimeError as error:
            log.info("Could not list the runs of repository %s: %s", repo.id, error)

    unpolled = [repo for repo in repos if not await history.cached_runs(repo, RunQuery(), 1)]
    await asyncio.gather(*map(list_newest, unpolled[:_MAX_REPOS_LISTED]))


async def _runs_during(history: History, repo: Repo, spans: Sequence[tuple[int, int]]) -> list[Run]:
    since, until = min(start for start, _ in spans), max(end for _, end in spans)
    unfinished = await history.cached_runs(repo, _UNFINISHED, _PAGE_SIZE)
    finished = [
        run
        for run in await history.cached_between(repo, since, until)
        if run.finished
        and any(run.created_at <= end and start <= run.updated_at for start, end in spans)
    ]
    return [*unfinished, *finished]
