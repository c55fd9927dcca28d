"""A workflow's recent flakes, and what their logs say."""

import asyncio
import logging
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence

from bot.features.failures.flakes import FlakyJob, find_flaky_jobs, tested_code_key
from bot.history.history import History
from bot.model.excerpt import Excerpt
from bot.model.job import Job
from bot.model.query import RunQuery
from bot.model.run import Repo, Run

logger = logging.getLogger(__name__)

MAX_FLAKE_LOGS = 4
"""The most flake logs that one answer reads for a job."""
_MAX_JOBS_WITH_TEST_NAMES = 20
_FLAKE_LOG_TIMEOUT_SECONDS = 5
_RECENT_RUNS = 100
_MAX_CACHED_RUNS = 1000
_MAX_FETCHED_COMMITS = 10
_MAX_RUNS_PER_COMMIT = 6


async def load_recent_flaky_jobs(
    history: History, repo: Repo, query: RunQuery, since: int
) -> list[FlakyJob]:
    """Find recent flaky jobs, loading jobs only for commits that ran more than once."""
    if not query.sha:
        await history.search(repo, query, _RECENT_RUNS, page_size=_RECENT_RUNS)
    commits: defaultdict[Hashable, list[Run]] = defaultdict(list)
    for run in await history.cached_runs(repo, query, _MAX_CACHED_RUNS):
        if run.updated_at >= since:
            commits[tested_code_key(run)].append(run)
    tried_again = [
        runs[:_MAX_RUNS_PER_COMMIT]
        for runs in commits.values()
        if any(run.attempt > 1 for run in runs) or any(run.failed for run in runs[1:])
    ]
    cached = [runs for runs in tried_again if all(run.jobs_cached for run in runs)]
    fresh = [runs for runs in tried_again if not all(run.jobs_cached for run in runs)]
    chosen = [run for runs in (*cached, *fresh[:_MAX_FETCHED_COMMITS]) for run in runs]
    return find_flaky_jobs(await history.with_jobs(repo, chosen), since)


async def read_flake_log(
    history: History, repo: Repo, run: Run, job: Job, deadline: float
) -> Excerpt:
    """Read a flake's log, and have its signature remembered as one."""
    (with_steps,) = await history.with_jobs(repo, [run], steps=True)
    job = next((other for other in with_steps.jobs if other.id == job.id), job)
    excerpt = (await history.read_log(repo, run, job, deadline)).excerpt
    if excerpt.signature:
        await history.mark_flake(run, job)
    return excerpt


async def load_flaky_tests(
    history: History, repos: Iterable[Repo], flaky: Sequence[FlakyJob]
) -> dict[FlakyJob, list[str]]:
    """Name the tests that failed in the first jobs' latest flakes, the most frequent first."""
    by_id, deadline = (
        {repo.id: repo for repo in repos},
        asyncio.get_running_loop().time() + _FLAKE_LOG_TIMEOUT_SECONDS,
    )
    tests = [
        (job, Counter[str]()) for job in flaky[:_MAX_JOBS_WITH_TEST_NAMES] if not history.anonymous
    ]

    async def read(names: Counter[str], run: Run, job: Job) -> None:
        with history.tolerate_unavailable():
            names.update(
                (await read_flake_log(history, by_id[run.repo_id], run, job, deadline)).tests
            )

    # Every job's latest flake comes before any job's second.
    reads = (
        read(names, *job.failures[-nth])
        for nth in range(1, MAX_FLAKE_LOGS + 1)
        for job, names in tests
        if nth <= len(job.failures)
    )
    try:
        async with asyncio.timeout_at(deadline):
            await asyncio.gather(*reads)
    except TimeoutError:
        logger.info("Timed out while reading the logs of flaky jobs")
    return {job: [name for name, _ in names.most_common()] for job, names in tests}
