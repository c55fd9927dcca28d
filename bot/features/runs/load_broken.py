"""Load the failure streaks that are still open, from the cached lists of runs."""

from collections.abc import Sequence
from itertools import takewhile

from msgspec import Struct
from msgspec.structs import replace

from bot.features.runs.fixes import has_passed, open_failures, skipped_anything
from bot.features.runs.load_outcomes import with_cancel_reasons
from bot.features.runs.outcome import FAILED_OUTCOMES, failing_jobs, outcome_of, result_of
from bot.history.history import History
from bot.model.durations import DAY
from bot.model.query import RunQuery
from bot.model.run import Repo, Run

_MAX_STREAK_RUNS = 1000
_MAX_FETCHED_RUNS = 20
"""The most runs of one kind (cancelled, failed or passed) in a streak whose jobs are fetched."""
_MAX_PASSES_CROSSED = 3
"""How many separate groups of passes are checked for having skipped an earlier failure."""
_MANUAL_EVENTS = ("workflow_dispatch", "repository_dispatch")
_MANUAL_FAILURE_SECONDS = 7 * DAY
"""How long a manual run's failure counts, given that nothing will run it again by itself."""


class OpenStreak(Struct, frozen=True):
    """The failed attempts of a series that is still broken, latest first."""

    failures: Sequence[Run] = ()
    passes: Sequence[Run] = ()
    """The runs since the first failure that passed without running all that was failing."""


async def broken_series(history: History, repo: Repo, query: RunQuery) -> list[OpenStreak]:
    """List the streak of each broken series of a workflow and branch."""
    rest = replace(query, conclusions=())
    streaks = []
    while latest := await history.cached_runs(repo, rest, 1):
        streak = await load_open_streak(history, repo, latest[0])
        if streak.failures and not await _is_outdated(history, repo, streak.failures[0]):
            streaks.append(streak)
        rest = replace(rest, excluded_events=(*rest.excluded_events, latest[0].event))
    return streaks


async def load_open_streak(
    history: History, repo: Repo, run: Run, before: tuple[int, int] | None = None
) -> OpenStreak:
    """Load the streak of a run's series as it is now, or as it was `before` a position."""
    listed = await history.cached_runs(repo, RunQuery.series_of(run, before), _MAX_STREAK_RUNS)
    runs = [other for other in listed if other.queued_pr == run.queued_pr]
    return await _open_streak(history, repo, runs, _MAX_PASSES_CROSSED)


async def with_steps(history: History, repo: Repo, attempts: Sequence[Run]) -> list[Run]:
    """Add jobs and steps to attempts, and keep the reasons for their cancellations."""
    loaded = await history.with_jobs(repo, attempts, steps=True)
    return [run.with_jobs_of(whole) for run, whole in zip(attempts, loaded, strict=True)]


async def _open_streak(
    history: History, repo: Repo, runs: Sequence[Run], crossings: int
) -> OpenStreak:
    """Find the open streak of runs that are listed newest first."""
    recent, older = await _split_at_pass(history, repo, runs)
    earlier = await _streak_behind_passes(history, repo, older, crossings) if crossings else None
    if not earlier:
        return OpenStreak(recent)
    return OpenStreak([*recent, *earlier.failures], earlier.passes)


async def _streak_behind_passes(
    history: History, repo: Repo, runs: Sequence[Run], crossings: int
) -> OpenStreak | None:
    """Find the streak that the passes at the start of `runs` have left open, if there is one."""
    since_failure = list(takewhile(lambda run: not run.failed, runs))
    passes = [run for run in since_failure if run.succeeded]
    if not passes or len(since_failure) == len(runs) or history.anonymous:
        return None
    if not skipped_anything(*await with_steps(history, repo, passes[:1])):
        return None
    streak = await _open_streak(history, repo, runs[len(since_failure) :], crossings - 1)
    attempts = await with_steps(history, repo, streak.failures[:_MAX_FETCHED_RUNS])
    attempts += streak.passes
    fetched = 0
    # The first pass after a failure is usually its fix, so the others are seldom needed.
    for run in reversed(passes):
        fetched += not run.jobs_cached
        if fetched > _MAX_FETCHED_RUNS:
            return None
        attempts += await with_steps(history, repo, [run])
        if not open_failures(attempts):
            return None
    return OpenStreak(streak.failures, [run for run in attempts if run.succeeded])


async def _split_at_pass(
    history: History, repo: Repo, runs: Sequence[Run]
) -> tuple[list[Run], Sequence[Run]]:
    """Return the failed attempts since the latest pass, latest first, and the remaining runs."""
    attempts: list[Run] = []
    budget = _MAX_FETCHED_RUNS
    rest: Sequence[Run] = ()
    for index, run in enumerate(runs):
        undecided = not (run.succeeded or run.failed)
        run_attempts = [run]
        if budget and undecided and (run.conclusion == "cancelled" or run.attempt > 1):
            budget -= 1
            (with_jobs,) = await history.with_jobs(repo, [run])
            run_attempts = await with_cancel_reasons(history, repo, with_jobs.attempts())
        attempts += (attempt for attempt in run_attempts if attempt.is_final)
        if any(attempt.succeeded for attempt in run_attempts):
            rest = runs[index:] if run.succeeded else rest
            break
    latest_first = sorted(attempts, key=result_of, reverse=True)
    since_pass = takewhile(lambda attempt: not attempt.succeeded, latest_first)
    return [attempt for attempt in since_pass if outcome_of(attempt) in FAILED_OUTCOMES], rest


async def _is_outdated(history: History, repo: Repo, failed: Run) -> bool:
    """Tell whether a manual run's failure is old, or its jobs have since passed on a push."""
    if failed.event not in _MANUAL_EVENTS:
        return False
    if failed.updated_at < history.now() - _MANUAL_FAILURE_SECONDS:
        return True
    pushes = replace(RunQuery.series_of(failed), event="push", conclusions=("success",))
    for passed in await history.cached_runs(repo, pushes, 1):
        if passed.sort_key > failed.sort_key:
            failed, passed = await with_steps(history, repo, [failed, passed])
            return all(has_passed(passed, job) for job in failing_jobs(failed))
    return False
