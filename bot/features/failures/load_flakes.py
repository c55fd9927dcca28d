"""Load a workflow's recent flakes and read their logs."""

import asyncio
import logging
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence

from bot.features.failures.base_results import queue_entry
from bot.features.failures.evidence import FailedJob
from bot.features.failures.flakes import (
    FlakyJob,
    find_flaky_jobs,
    is_pull_request_check,
    tested_code_key,
)
from bot.history.history import History
from bot.model.excerpt import Excerpt, FailedStep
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
    recent = await history.cached_runs(repo, query, _MAX_CACHED_RUNS)
    for run in recent:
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
    if built_on := {entry.base_sha for run in chosen if (entry := queue_entry(run.branch))}:
        chosen += [run for run in recent if run.sha in built_on and run.succeeded]
        # A push to a queued pull request may show only in the runs of another workflow.
        recent += await history.search(
            repo, RunQuery(event="pull_request"), _RECENT_RUNS, page_size=_RECENT_RUNS
        )
    runs = {run.id: run for run in (*recent, *await history.with_jobs(repo, chosen))}
    return find_flaky_jobs(list(runs.values()), since)


async def read_flake_log(
    history: History, repo: Repo, run: Run, job: Job, deadline: float
) -> FailedJob:
    """Read a flake's log, and record the flake so that it outlasts the cached run."""
    (with_steps,) = await history.with_jobs(repo, [run], steps=True)
    job = next((other for other in with_steps.jobs if other.id == job.id), job)
    excerpt = (await history.read_log(repo, run, job, deadline)).excerpt
    # The listing that found the flake had no steps, so their names have not been checked yet.
    if is_pull_request_check(run, job) and not excerpt.tests:
        excerpt = Excerpt(failed_steps=(FailedStep(checks_pull_request=True),))
    if excerpt.signature:
        await history.mark_flake(run, job)
    return FailedJob(run, job, excerpt)


async def load_flake_excerpts(
    history: History, repos: Iterable[Repo], flaky: Sequence[FlakyJob]
) -> dict[int, Excerpt]:
    """Read the logs of the costliest jobs' latest flakes, and return them by job id."""
    repos_by_id = {repo.id: repo for repo in repos}
    deadline = asyncio.get_running_loop().time() + _FLAKE_LOG_TIMEOUT_SECONDS
    excerpts: dict[int, Excerpt] = {}

    async def read(run: Run, job: Job) -> None:
        with history.tolerate_unavailable():
            repo = repos_by_id[run.repo_id]
            excerpts[job.id] = (await read_flake_log(history, repo, run, job, deadline)).excerpt

    # Every job's latest flake comes before any job's second.
    reads = (
        read(*flaky_job.failures[-nth])
        for nth in range(1, MAX_FLAKE_LOGS + 1)
        for flaky_job in flaky[:_MAX_JOBS_WITH_TEST_NAMES]
        if nth <= len(flaky_job.failures) and not history.anonymous
    )
    try:
        async with asyncio.timeout_at(deadline):
            await asyncio.gather(*reads)
    except TimeoutError:
        logger.info("Timed out while reading the logs of flaky jobs")
    return excerpts


def tests_by_job(
    flaky: Sequence[FlakyJob], excerpts: Mapping[int, Excerpt]
) -> dict[FlakyJob, list[str]]:
    """Map flaky jobs to the tests that failed in their latest flakes, the most frequent first.

    A job is left out if its logs show that it checks a pull request's labels or title.
    """
    tests = {}
    for flaky_job in flaky:
        found = [excerpts[job.id] for _, job in reversed(flaky_job.failures) if job.id in excerpts]
        if not (found and all(map(_checks_pull_request, found))):
            names = Counter(name for excerpt in found for name in excerpt.tests)
            tests[flaky_job] = [name for name, _ in names.most_common()]
    return tests


def _checks_pull_request(excerpt: Excerpt) -> bool:
    return not excerpt.tests and any(step.checks_pull_request for step in excerpt.failed_steps)
