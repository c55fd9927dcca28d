"""Load everything that a digest reports about a period."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from bot.features.advice.load_advice import load_advice
from bot.features.advice.recommendation import Recommendation
from bot.features.cost.billing import compute_bill
from bot.features.digest.digest import Digest
from bot.features.digest.key_figures import KeyFigures
from bot.features.failures.diagnosis import is_outage
from bot.features.failures.flakes import failed_gate_jobs, find_flaky_jobs
from bot.features.runners.load_waits import mark_blocked_jobs_by_repo
from bot.features.runs.load_outcomes import broken_series, cached_streak
from bot.features.runs.load_period import (
    PeriodRuns,
    RepoScope,
    load_period_runs,
    period_with_cancel_reasons,
)
from bot.features.runs.load_workflows import inactive_workflow_ids
from bot.features.runs.outcome import failing_jobs
from bot.features.runs.period import (
    BrokenWorkflow,
    FixedStreak,
    Period,
    describe_broken_workflow,
    find_fixes,
)
from bot.features.trends.load_file_changes import load_shifts_after_file_changes
from bot.features.trends.load_series import TREND_RUNS, default_branch_query
from bot.features.trends.shifts import JobShift, find_job_shifts
from bot.features.trends.workflow_shifts import WorkflowShift
from bot.history.history import History
from bot.history.lists import RERUN_WINDOW_SECONDS
from bot.model.errors import Forbidden, NotFound, Unavailable
from bot.model.excerpt import Excerpt
from bot.model.job import Job
from bot.model.query import RunQuery
from bot.model.run import Repo, Run, Series
from bot.model.subscription import on_default_branch
from bot.model.timespan import Timespan

log = logging.getLogger(__name__)

_MAX_EXPLAINED_WORKFLOWS = 10
_MAX_RECOMMENDATIONS = 3
_LOG_TIMEOUT_SECONDS = 4


async def load_digest(
    history: History, scope: RepoScope, timespan: Timespan, prices: Mapping[str, float]
) -> Digest:
    since, until = days = timespan.since, timespan.until
    before = timespan.previous
    # Without a token GitHub allows 60 requests an hour, so the previous period is skipped.
    earlier = since if history.anonymous else before.since
    period_runs = await load_period_runs(
        history, scope, earlier, until, steps=timespan.is_week_or_longer
    )
    period_runs = replace(
        period_runs, runs=await mark_blocked_jobs_by_repo(history, period_runs.runs)
    )
    now = await _load_key_figures(history, period_runs, timespan, prices)
    active = {(run.repo_id, run.workflow_id) for run in now.period.attempts}
    broken: list[tuple[Repo, BrokenWorkflow]] = []
    slowdowns: list[JobShift] = []
    changes: list[WorkflowShift] = []
    for repo in period_runs.runs:
        for workflow in await history.cached_workflows(repo):
            broken += (
                (repo, broken_workflow)
                for broken_workflow in await _load_broken(history, repo, workflow.id, since)
            )
            if (repo.id, workflow.id) in active:
                slowdowns += await _load_slowdowns(history, repo, workflow.id)
                changes += await load_shifts_after_file_changes(
                    history, repo, workflow.id, days, prices
                )
    broken.sort(key=lambda pair: pair[1].since)
    explained = await asyncio.gather(
        *(_with_failure_reason(history, *pair) for pair in broken[:_MAX_EXPLAINED_WORKFLOWS])
    )
    return Digest(
        names=tuple(scope.repos_by_pattern),
        timespan=timespan,
        created_at=max(until, history.now()),
        current=now,
        previous=await _load_key_figures(history, period_runs, before, prices)
        if earlier < since
        else None,
        broken=[*explained, *(workflow for _, workflow in broken[_MAX_EXPLAINED_WORKFLOWS:])],
        slowdowns=sorted(slowdowns, key=lambda shift: -shift.seconds),
        flaky=await history.compute(find_flaky_jobs, period_runs.all_runs, since, until),
        workflow_shifts=changes,
        advice=await _load_recommendations(history, period_runs, timespan, prices),
        public_repo_ids={repo.id for repo in period_runs.runs if repo.public},
        unreadable=period_runs.unreadable,
        history_starts=period_runs.history_starts,
    )


async def _load_key_figures(
    history: History, period_runs: PeriodRuns, timespan: Timespan, prices: Mapping[str, float]
) -> KeyFigures:
    period = await period_with_cancel_reasons(
        history, period_runs.runs.items(), timespan.since, timespan.until
    )
    fixed = [fix for repo in period_runs.runs for fix in await _load_fixes(history, repo, period)]
    bill = await history.compute(lambda: compute_bill(period.jobs_by_run, prices))
    return KeyFigures(period, bill, fixed)


async def _load_recommendations(
    history: History, period_runs: PeriodRuns, timespan: Timespan, prices: Mapping[str, float]
) -> Sequence[Recommendation]:
    if not timespan.is_week_or_longer or history.anonymous:
        return ()
    runs = {
        repo: [run for run in repo_runs if run.approximate_end < timespan.until]
        for repo, repo_runs in period_runs.runs.items()
    }
    advice = await load_advice(history, runs, timespan.since, prices)
    return advice.result.recommendations[:_MAX_RECOMMENDATIONS]


async def _load_fixes(history: History, repo: Repo, period: Period) -> list[FixedStreak]:
    """Find the failures on the default branch that were fixed during the period."""
    by_series: defaultdict[Series, list[Run]] = defaultdict(list)
    for run in period.attempts:
        if run.repo_id == repo.id and on_default_branch(run, repo):
            by_series[run.series].append(run)
    fixes: list[FixedStreak] = []
    for attempts in by_series.values():
        first = min(attempts, key=lambda run: (run.sort_key, run.attempt))
        streak = await cached_streak(history, repo, RunQuery.series_of(first, first.sort_key))
        # The first run's earlier attempts ended before the period, so their fixes do not count.
        *earlier_attempts, _ = first.attempts()
        ended = await history.compute(find_fixes, [*earlier_attempts, *attempts], streak)
        fixes += (fix for fix in ended if fix.run not in earlier_attempts)
    return fixes


async def _with_failure_reason(
    history: History, repo: Repo, workflow: BrokenWorkflow
) -> BrokenWorkflow:
    """Add the failure's reason and whether an outage began it, if the logs can be read in time."""
    deadline = asyncio.get_running_loop().time() + _LOG_TIMEOUT_SECONDS
    try:
        async with asyncio.timeout_at(deadline):
            if latest := await _load_first_failure(history, repo, workflow.run, deadline):
                workflow = replace(workflow, reason=latest[1].reason)
            first = latest
            if workflow.first_failure != workflow.run:
                first = await _load_first_failure(history, repo, workflow.first_failure, deadline)
            if first:
                workflow = replace(workflow, began_in_outage=is_outage(*first))
    except (TimeoutError, Unavailable, Forbidden, NotFound) as error:
        log.info("Could not read why run %s failed, for a digest: %r", workflow.run.id, error)
    return workflow


async def _load_first_failure(
    history: History, repo: Repo, run: Run, deadline: float
) -> tuple[Job, Excerpt] | None:
    (run,) = await history.with_jobs(repo, [run], steps=True)
    jobs = [job for job in failing_jobs(run) if job not in failed_gate_jobs(run)]
    if not jobs or history.anonymous:
        return None
    job = min(jobs, key=lambda job: job.completed_at or 0)
    return job, (await history.read_log(repo, run, job, deadline)).excerpt


async def _load_broken(
    history: History, repo: Repo, workflow_id: int, since: int
) -> list[BrokenWorkflow]:
    broken = []
    for streak in await broken_series(history, repo, default_branch_query(repo, workflow_id)):
        # A workflow that has not run for a month is retired, not broken.
        if streak[0].updated_at >= since - RERUN_WINDOW_SECONDS:
            before = [run for run in streak if run.updated_at < since][:1]
            latest, first, *old = await history.with_jobs(repo, [streak[0], streak[-1], *before])
            broken.append(describe_broken_workflow(latest, first, old[0] if old else None))
    return [] if broken and workflow_id in await inactive_workflow_ids(history, repo) else broken


async def _load_slowdowns(history: History, repo: Repo, workflow_id: int) -> list[JobShift]:
    listed = await history.cached_runs(repo, default_branch_query(repo, workflow_id), TREND_RUNS)
    if history.anonymous:
        listed = [run for run in listed if run.jobs_cached]
    runs = await history.with_jobs(repo, listed[::-1])
    return [shift for shift in await history.compute(find_job_shifts, runs) if shift.should_alert]
