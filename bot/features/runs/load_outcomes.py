"""Load the reasons why runs and jobs were cancelled."""

import asyncio
from collections.abc import Sequence

from msgspec.structs import replace

from bot.features.runs.outcome import (
    cancel_reason,
    cancelled_jobs,
)
from bot.history.history import History
from bot.model.job import Job
from bot.model.query import RunQuery
from bot.model.run import Repo, Run

_MAX_TIMEOUT_CHECKS = 3


async def with_cancel_reasons(history: History, repo: Repo, attempts: Sequence[Run]) -> list[Run]:
    """Find out why each cancelled attempt was cancelled."""

    async def with_reason(run: Run) -> Run:
        if run.conclusion != "cancelled":
            return run
        with_jobs = run if run.jobs else await _with_jobs(history, repo, run)
        stopped = cancelled_jobs(with_jobs)
        annotations: list[str] = []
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
