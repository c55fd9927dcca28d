"""Find when a series started to fail, its latest failure, and the run that fixed it."""

from msgspec.structs import replace

from bot.features.runs.load_outcomes import cached_streak, with_cancel_reasons
from bot.features.runs.outcome import FAILED_OUTCOMES, outcome_of
from bot.history.history import History
from bot.model.failure import Streak
from bot.model.query import RunQuery
from bot.model.run import Repo, Run

_SEARCH_SIZES = (30, 300)
_RECENT_RUNS = 100
_MAX_CANCELLED_RUNS_CHECKED = 3
"""The most cancelled runs since the latest failure that are checked for a timeout."""


async def load_streak(history: History, repo: Repo, run: Run) -> Streak:
    """Trace a red run back through its series to the first red one, and the pass before it."""
    earlier = RunQuery.series_of(run, before=run.sort_key)
    for size in _SEARCH_SIZES[:1] if history.anonymous else _SEARCH_SIZES:
        listed = await history.search(repo, earlier, size)
        last_pass = next((run for run in listed if run.succeeded), None)
        if last_pass or len(listed) < size:
            break
    streak = await cached_streak(history, repo, earlier)
    return Streak(streak[-1] if streak else run, last_pass)


async def find_later_pass(history: History, repo: Repo, run: Run) -> Run | None:
    """Find the first later run of the same series that passed, if it is cached."""
    latest = await history.cached_runs(repo, RunQuery.series_of(run), _RECENT_RUNS)
    passes = [later for later in latest if later.succeeded and later.sort_key > run.sort_key]
    return passes[-1] if passes else None


async def find_latest_failure(history: History, repo: Repo, query: RunQuery) -> Run | None:
    """Find the newest run that failed or timed out, with its jobs and steps."""
    recent = await history.search(repo, query, _RECENT_RUNS, page_size=_RECENT_RUNS)
    if len(recent) == _RECENT_RUNS and not any(run.failed for run in recent):
        recent += await history.search(repo, replace(query, conclusions=("failure",)), 1)
    cancelled = 0
    for run in recent:
        cancelled += run.conclusion == "cancelled"
        (ended,) = (
            await with_cancel_reasons(history, repo, [run])
            if cancelled <= _MAX_CANCELLED_RUNS_CHECKED
            else [run]
        )
        if outcome_of(ended) in FAILED_OUTCOMES:
            return replace(await history.require_jobs(repo, run), cancelled_as=ended.cancelled_as)
    return None
