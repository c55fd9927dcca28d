"""Load the reasons for cancellations and the current failure streaks."""

import asyncio
from collections.abc import Sequence

from msgspec.structs import replace

from bot.features.runs.outcome import (
    cancel_reason,
    cancelled_jobs,
    failure_streak,
    outcome_of,
    result_of,
)
from bot.history.history import History
from bot.model.job import Job
from bot.model.query import RunQuery
from bot.model.run import Repo, Run

_MAX_TIMEOUT_CHECKS = 3

_MAX_STREAK_RUNS = 1000
_MAX_FETCHED_STREAK_RUNS = 20
"""The most cancelled or re-run runs in a streak whose jobs are fetched."""


async def with_cancel_reasons(history: History, repo: Repo, attempts: Sequence[Run]) -> list[Run]:
    """Find out why each cancelled attempt was cancelled."""

    async def with_reason(run: Run) -> Run:
        if run.conclusion != "cancelled":
            return run
        with_jobs = run if run.jobs else await _with_jobs(history, repo, run)
        stopped, annotations = cancelled_jobs(with_jobs), list[str]()
        if stopped and not history.anonymous:
            annotations = await history.annotations(repo, run, stopped[0])
        # Only a run that was created before this one ended can have superseded it.
        in_time = with_jobs.approximate_end + 1, 0
        latest = await history.cached_runs(repo, RunQuery.series_of(run, before=in_time), 1)
        newer = (other for other in latest if other.sort_key > run.sort_key)
        return replace(run, cancelled_as=cancel_reason(with_jobs, newer, annotations))

    if not any(run.conclusion == "cancelled" for run in attempts):
        return list(attempts)
    return await asyncio.gather(*map(with_reason, attempts))


async def broken_series(history: History, repo: Repo, query: RunQuery) -> list[list[Run]]:
    """List the failure streak of each broken series of a workflow and branch, from the cache."""
    rest, streaks = replace(query, conclusions=()), []
    while latest := await history.cached_runs(repo, rest, 1):
        streaks.append(await cached_streak(history, repo, RunQuery.series_of(latest[0])))
        rest = replace(rest, excluded_events=(*rest.excluded_events, latest[0].event))
    return list(filter(None, streaks))


async def cached_streak(history: History, repo: Repo, series: RunQuery) -> list[Run]:
    """List a series' failed attempts since its last pass, latest first, from the cache."""
    attempts: list[Run] = []
    budget = _MAX_FETCHED_STREAK_RUNS
    latest = await history.cached_runs(repo, series, 1)
    if not latest or latest[0].succeeded:
        return []
    for run in await history.cached_runs(repo, series, _MAX_STREAK_RUNS):
        undecided = not (run.succeeded or run.failed)
        run_attempts = [run]
        if budget and undecided and (run.conclusion == "cancelled" or run.attempt > 1):
            budget -= 1
            (with_jobs,) = await history.with_jobs(repo, [run])
            run_attempts = await with_cancel_reasons(history, repo, with_jobs.attempts())
        attempts += (run for run in run_attempts if run.is_final)
        if any(outcome_of(run) == "passed" for run in run_attempts):
            break
    by_result = {result_of(run): run for run in attempts}
    return [by_result[result] for result in failure_streak(by_result)]


async def _with_jobs(history: History, repo: Repo, attempt: Run) -> Run:
    for latest in await history.cached_runs(repo, RunQuery(run_id=attempt.id), 1):
        (whole,) = await history.with_jobs(repo, [latest])
        return attempt.with_jobs_of(whole)
    return attempt


async def timed_out_among(history: History, repo: Repo, run: Run, jobs: Sequence[Job]) -> list[Job]:
    """Find the `jobs` that reached their time limit, which GitHub reports as cancelled."""
    if history.anonymous:
        return []
    stopped = [job for job in cancelled_jobs(run) if job in jobs][:_MAX_TIMEOUT_CHECKS]
    notes = await asyncio.gather(*(history.read_annotations(repo, run, job) for job in stopped))
    return [job for job, note in zip(stopped, notes, strict=True) if note.timed_out]
