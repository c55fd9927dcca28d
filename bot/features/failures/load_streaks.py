"""Find when a series started to fail, its latest failure, and the run that fixed it."""

from collections.abc import Iterable

from msgspec.structs import replace

from bot.features.runs.fixes import open_failures
from bot.features.runs.load_broken import load_open_streak, with_steps
from bot.features.runs.load_outcomes import with_cancel_reasons
from bot.features.runs.outcome import FAILED_OUTCOMES, outcome_of
from bot.history.history import History
from bot.model.failure import Streak
from bot.model.query import RunQuery
from bot.model.run import Repo, Run

_SEARCH_SIZES = (30, 300)
_RECENT_RUNS = 100
_MAX_PASSES_CHECKED = 10
_MAX_CANCELLED_RUNS_CHECKED = 3
"""The most cancelled runs since the latest failure that are checked for a timeout."""


async def load_streak(history: History, repo: Repo, run: Run) -> Streak:
    """Trace a red run back through its series to the first red one, and the pass before it."""
    earlier = RunQuery.series_of(run, before=run.sort_key)
    for size in _SEARCH_SIZES[:1] if history.anonymous else _SEARCH_SIZES:
        listed = await history.search(repo, earlier, size)
        if any(other.succeeded for other in listed) or len(listed) < size:
            break
    streak = await load_open_streak(history, repo, run, run.sort_key)
    first = streak.failures[-1] if streak.failures else run
    passes = (other for other in listed if other.succeeded and other.queued_pr == run.queued_pr)
    return Streak(first, next((other for other in passes if other.sort_key < first.sort_key), None))


async def find_later_pass(history: History, repo: Repo, run: Run) -> Run | None:
    """Find the first later cached run of the series that passed without skipping what failed."""
    latest = await history.cached_runs(repo, RunQuery.series_of(run), _RECENT_RUNS)
    passes = [
        later
        for later in reversed(latest)
        if later.succeeded and later.sort_key > run.sort_key and later.queued_pr == run.queued_pr
    ]
    attempts = [run]
    for later in passes[: 1 if history.anonymous else _MAX_PASSES_CHECKED]:
        attempts += await with_steps(history, repo, [later])
        if not open_failures(attempts):
            return later
    return None


async def find_latest_failure(history: History, repo: Repo, query: RunQuery) -> Run | None:
    """Find the newest run that failed or timed out, with its jobs and steps."""
    recent = await history.search(repo, query, _RECENT_RUNS, page_size=_RECENT_RUNS)
    if len(recent) == _RECENT_RUNS and not any(run.failed for run in recent):
        recent += await history.search(repo, replace(query, conclusions=("failure",)), 1)
    found = await first_failure_among(history, ((repo, run) for run in recent))
    return found[1] if found else None


async def first_failure_among(
    history: History, runs: Iterable[tuple[Repo, Run]]
) -> tuple[Repo, Run] | None:
    """Find the first of these runs that failed or timed out, with its jobs and steps.

    A run that is being re-run counts as its previous attempt.
    """
    cancelled = 0
    for repo, listed in runs:
        run = listed
        if run.attempt > 1 and not run.finished:
            _, run = await history.run(repo.id, run.id, run.attempt - 1)
        if run.conclusion == "cancelled":
            cancelled += 1
        ended = run
        if cancelled <= _MAX_CANCELLED_RUNS_CHECKED:
            (ended,) = await with_cancel_reasons(history, repo, [run])
        if outcome_of(ended) in FAILED_OUTCOMES:
            with_jobs = await history.require_jobs(repo, run)
            return repo, replace(with_jobs, cancelled_as=ended.cancelled_as)
    return None
