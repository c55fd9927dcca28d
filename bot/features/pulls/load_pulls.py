"""Load a period's pushes to pull requests, and the runs of its merge queues."""

import asyncio
from collections.abc import Mapping, Sequence

from bot.features.failures.load_known import load_known_failures
from bot.features.failures.view_failure import without_gate_jobs
from bot.features.pulls.pushes import PushFigures, find_pushes
from bot.features.pulls.queue_figures import QueueFailure, QueueFigures
from bot.features.runs.load_outcomes import with_cancel_reasons
from bot.features.runs.outcome import FAILED_OUTCOMES, outcome_of
from bot.history.history import History
from bot.history.known_diagnoses import KnownDiagnoses
from bot.model.durations import DAY
from bot.model.run import Repo, Run
from bot.model.timespan import Timespan

MAX_DIAGNOSED_RUNS = 20
"""The most failed runs of a merge queue whose logs are read for one answer."""


async def load_pushes(
    history: History, by_repo: Mapping[Repo, Sequence[Run]], timespan: Timespan
) -> PushFigures:
    """Find a period's pushes, given the period's finished runs with their jobs."""
    since, until = timespan.since, timespan.until
    runs: list[Run] = []
    for repo, finished in by_repo.items():
        # A push can also have runs that are unfinished, or that are just outside the period.
        loaded = {run.id: run for run in finished}
        nearby = await history.cached_between(repo, since - DAY, until + DAY)
        runs += ({run.id: run for run in nearby} | loaded).values()
    return PushFigures(await history.compute(find_pushes, runs, since, until))


async def load_queue(
    history: History,
    known: KnownDiagnoses,
    by_repo: Mapping[Repo, Sequence[Run]],
    timespan: Timespan,
) -> QueueFigures:
    runs: list[Run] = []
    failed: list[tuple[Repo, Run]] = []
    for repo, repo_runs in by_repo.items():
        queued = [
            run
            for run in repo_runs
            if run.event == "merge_group" and timespan.since <= run.created_at < timespan.until
        ]
        runs += queued
        # A re-run does not put an entry back in the queue, so the first attempt decides.
        attempts = await with_cancel_reasons(history, repo, [run.attempts()[0] for run in queued])
        failed += ((repo, run) for run in attempts if outcome_of(run) in FAILED_OUTCOMES)
    failed.sort(key=lambda pair: pair[1].sort_key, reverse=True)
    failures = (
        _describe(history, known, repo, run, diagnose=index < MAX_DIAGNOSED_RUNS)
        for index, (repo, run) in enumerate(failed)
    )
    return QueueFigures(runs, await asyncio.gather(*failures))


async def _describe(
    history: History, known: KnownDiagnoses, repo: Repo, run: Run, *, diagnose: bool
) -> QueueFailure:
    failures = await load_known_failures(history, known, repo, run, diagnose=diagnose)
    if not failures:
        return QueueFailure(run)
    if not (causes := without_gate_jobs(failures).jobs):
        return QueueFailure(run, "unknown")
    return QueueFailure(run, causes[0].diagnosis, causes[0].excerpt.reason)
