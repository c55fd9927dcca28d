"""Load the workflows that are broken on a default branch, with their diagnoses."""

import asyncio

from more_itertools import flatten
from msgspec.structs import replace

from bot.features.digest.status import BrokenWorkflow
from bot.features.failures.load_known import load_known_failures
from bot.features.failures.view_failure import without_gate_jobs
from bot.features.runs.fixes import open_failures
from bot.features.runs.load_broken import OpenStreak, broken_series, with_steps
from bot.features.runs.load_workflows import inactive_workflow_ids
from bot.features.runs.outcome import failing_jobs
from bot.features.trends.load_series import default_branch_query
from bot.history.history import History
from bot.history.known_diagnoses import KnownDiagnoses
from bot.history.lists import RERUN_WINDOW_SECONDS
from bot.model.failure import Failure
from bot.model.job import FAILED_CONCLUSIONS, Job
from bot.model.query import RunQuery
from bot.model.run import Repo, Run

MAX_FAILED_RUNS_READ = 10
_MAX_LISTED_FAILURES = 100


async def load_broken_streaks(
    history: History, repo: Repo, unfinished: list[Run], since: int
) -> list[OpenStreak]:
    """List the open streaks. A workflow with no run in the month before `since` is retired."""
    broken = [
        streak
        for workflow_id in await _workflows_with_failures(history, repo, unfinished)
        for streak in await broken_series(history, repo, default_branch_query(repo, workflow_id))
        if max(run.updated_at for run in (*streak.failures, *streak.passes))
        >= since - RERUN_WINDOW_SECONDS
    ]
    inactive = await inactive_workflow_ids(history, repo) if broken else set()
    return [streak for streak in broken if streak.failures[0].workflow_id not in inactive]


async def describe_broken(
    history: History,
    known: KnownDiagnoses,
    repo: Repo,
    streak: OpenStreak,
    since: int,
    *,
    diagnose: bool,
) -> BrokenWorkflow:
    """Describe a streak, with the jobs that began to fail after `since`."""
    before = [run for run in streak.failures if run.updated_at < since][:1]
    latest, first, *earlier_runs = await with_steps(
        history, repo, [streak.failures[0], streak.failures[-1], *before]
    )
    old_names = {job.name for run in earlier_runs for job in failing_jobs(run)}
    newly_failing = tuple(job for job in failing_jobs(latest) if job.name not in old_names)
    attempts = [latest]
    if diagnose and not history.anonymous:
        attempts += await with_steps(history, repo, streak.failures[1:MAX_FAILED_RUNS_READ])

    async def failures_of(run: Run, jobs: list[Job]) -> tuple[Failure, ...]:
        if not (
            known_failures := await load_known_failures(
                history, known, repo, run, diagnose=diagnose
            )
        ):
            return ()
        names = {job.name for job in jobs}
        still_failing = tuple(
            failure for failure in known_failures.jobs if failure.job.name in names
        )
        return without_gate_jobs(replace(known_failures, jobs=still_failing)).jobs

    open_jobs = open_failures([*attempts, *streak.passes])
    diagnosed = await asyncio.gather(*(failures_of(run, jobs) for run, jobs in open_jobs.items()))
    return BrokenWorkflow(latest, first, newly_failing, tuple(flatten(diagnosed)))


async def _workflows_with_failures(
    history: History, repo: Repo, unfinished: list[Run]
) -> list[int]:
    """List the workflows that can be broken, so that a green repository takes only one query."""
    query = RunQuery(branch=repo.default_branch, conclusions=(*FAILED_CONCLUSIONS, "cancelled"))
    failed = await history.cached_runs(repo, query, _MAX_LISTED_FAILURES)
    if len(failed) == _MAX_LISTED_FAILURES:
        return [workflow.id for workflow in await history.cached_workflows(repo)]
    reruns = (run for run in unfinished if run.attempt > 1)
    return sorted({run.workflow_id for run in (*failed, *reruns)})
