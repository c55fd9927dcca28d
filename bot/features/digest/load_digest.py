"""Load everything that a digest reports about a period."""

import asyncio
from collections.abc import Mapping, Sequence

from more_itertools import map_reduce
from msgspec.structs import replace

from bot.features.advice.load_advice import load_advice
from bot.features.advice.recommendation import Recommendation
from bot.features.cost.billing import compute_bill
from bot.features.digest.digest import Digest
from bot.features.digest.key_figures import KeyFigures
from bot.features.digest.load_broken import MAX_FAILED_RUNS_READ
from bot.features.digest.load_status import MaxAge, load_status
from bot.features.failures.flakes import FlakyJob, find_flaky_jobs
from bot.features.failures.flaky_tests import FlakyTest
from bot.features.failures.load_flakes import load_flake_excerpts
from bot.features.failures.load_flaky_tests import load_costliest_tests
from bot.features.pulls.load_pulls import load_pushes
from bot.features.runners.load_waits import mark_blocked_jobs_by_repo
from bot.features.runs.load_broken import load_open_streak, with_steps
from bot.features.runs.load_period import (
    PeriodRuns,
    RepoScope,
    load_period_runs,
    period_with_cancel_reasons,
)
from bot.features.runs.period import (
    FixedStreak,
    Period,
    find_fixes,
)
from bot.features.trends.load_file_changes import load_shifts_after_file_changes
from bot.features.trends.load_series import TREND_RUNS, default_branch_query
from bot.features.trends.shifts import JobShift, find_job_shifts
from bot.features.trends.workflow_shifts import WorkflowShift
from bot.history.history import History
from bot.history.known_diagnoses import KnownDiagnoses
from bot.model.durations import HOUR
from bot.model.run import Repo
from bot.model.subscription import on_default_branch
from bot.model.timespan import Timespan

_MAX_RECOMMENDATIONS = 3
_MAX_FLAKY_TESTS = 3


async def load_digest(
    history: History,
    known: KnownDiagnoses,
    scope: RepoScope,
    timespan: Timespan,
    prices: Mapping[str, float],
) -> Digest:
    since, until = timespan.since, timespan.until
    # Without a token GitHub allows 60 requests an hour, so the previous period is skipped.
    load_since = since if history.anonymous else timespan.previous.since
    period_runs = await load_period_runs(
        history, scope, load_since, until, steps=timespan.is_week_or_longer
    )
    period_runs = replace(
        period_runs, runs=await mark_blocked_jobs_by_repo(history, period_runs.runs)
    )
    current = await _load_key_figures(history, period_runs, timespan, prices)
    flaky = await history.compute(find_flaky_jobs, period_runs.all_runs, since, until)

    async def load_previous() -> KeyFigures | None:
        if load_since == since:
            return None
        return await _load_key_figures(history, period_runs, timespan.previous, prices)

    previous, (slowdowns, changes), status, flaky_tests, advice = await asyncio.gather(
        load_previous(),
        _load_shifts(history, period_runs, current.period, timespan, prices),
        # The newest runs were listed for the period a moment ago.
        load_status(history, known, list(period_runs.runs), MaxAge(HOUR), since),
        _load_flaky_tests(history, period_runs, flaky, timespan),
        _load_recommendations(history, period_runs, timespan, prices),
    )
    return Digest(
        names=tuple(scope.repos_by_pattern),
        timespan=timespan,
        current=current,
        previous=previous,
        status=replace(status, now=max(until, status.now)),
        slowdowns=sorted(slowdowns, key=lambda shift: -shift.seconds),
        flaky=flaky,
        flaky_tests=flaky_tests,
        workflow_shifts=changes,
        advice=advice,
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
    pushes = await load_pushes(history, period_runs.runs, timespan)
    return KeyFigures(period, bill, fixed, await history.compute(lambda: pushes.median_seconds))


async def _load_shifts(
    history: History,
    period_runs: PeriodRuns,
    period: Period,
    timespan: Timespan,
    prices: Mapping[str, float],
) -> tuple[list[JobShift], list[WorkflowShift]]:
    """Find the slowdowns of jobs, and the shifts that followed a change to a workflow's file."""
    active = {(run.repo_id, run.workflow_id) for run in period.attempts}
    bounds = timespan.since, timespan.until
    slowdowns: list[JobShift] = []
    changes: list[WorkflowShift] = []
    for repo in period_runs.runs:
        for workflow in await history.cached_workflows(repo):
            if (repo.id, workflow.id) in active:
                slowdowns += await _load_slowdowns(history, repo, workflow.id)
                changes += await load_shifts_after_file_changes(
                    history, repo, workflow.id, bounds, prices
                )
    return slowdowns, changes


async def _load_flaky_tests(
    history: History, period_runs: PeriodRuns, flaky: Sequence[FlakyJob], timespan: Timespan
) -> Sequence[FlakyTest]:
    if not timespan.is_week_or_longer:
        return ()
    excerpts = await load_flake_excerpts(history, period_runs.runs, flaky)
    tests = await load_costliest_tests(history, period_runs.runs, flaky, excerpts, timespan)
    return tests[:_MAX_FLAKY_TESTS]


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
    on_default = (
        run for run in period.attempts if run.repo_id == repo.id and on_default_branch(run, repo)
    )
    by_series = map_reduce(on_default, lambda run: run.series)
    fixes: list[FixedStreak] = []
    for series_attempts in by_series.values():
        attempts = series_attempts
        first = min(attempts, key=lambda run: (run.sort_key, run.attempt))
        streak = await load_open_streak(history, repo, first, first.sort_key)
        before = await with_steps(history, repo, streak.failures[:MAX_FAILED_RUNS_READ])
        before += (*streak.failures[MAX_FAILED_RUNS_READ:], *streak.passes)
        if before or any(run.failed for run in attempts):
            # Only the steps show that a job passed by skipping what had failed.
            attempts = await with_steps(history, repo, attempts)
        # The first run's earlier attempts ended before the period, so their fixes do not count.
        *earlier_attempts, _ = first.attempts()
        ended = await history.compute(find_fixes, [*earlier_attempts, *attempts], before)
        fixes += (fix for fix in ended if fix.run not in earlier_attempts)
    return fixes


async def _load_slowdowns(history: History, repo: Repo, workflow_id: int) -> list[JobShift]:
    listed = await history.cached_runs(repo, default_branch_query(repo, workflow_id), TREND_RUNS)
    if history.anonymous:
        listed = [run for run in listed if run.jobs_cached]
    runs = await history.with_jobs(repo, listed[::-1])
    return [shift for shift in await history.compute(find_job_shifts, runs) if shift.should_alert]
