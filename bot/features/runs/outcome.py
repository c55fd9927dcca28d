"""The one rule for how a run ended, and for whether it broke or fixed its series."""

from collections.abc import Iterable, Sequence
from itertools import takewhile

from msgspec import Struct

from bot.model.job import Job
from bot.model.run import Outcome, Result, Run, Transition

FAILED_OUTCOMES: tuple[Outcome, ...] = ("failed", "timeout")

_PASSING_CONCLUSIONS = ("success", "skipped", "neutral")
_TIMEOUT_MULTIPLE_SECONDS = 300
_TIMEOUT_EARLY_SECONDS = 5
_TIMEOUT_LATE_SECONDS = 30
"""A job that timed out is seen to end between these margins before and after its limit."""
_MAX_CANCEL_DELAY_SECONDS = 300
"""How long a superseded run may take to stop."""


class SeriesChange(Struct, frozen=True):
    """The effect of a run's result on its series: it broke it, fixed it or did neither."""

    transition: Transition = ""
    streak: tuple[Result, ...] = ()
    """The failures that came just before it, the latest first."""

    @property
    def broken_since(self) -> int | None:
        return min((result.finished_at for result in self.streak), default=None)


def outcome_of(run: Run) -> Outcome:
    return "passed" if run.succeeded else "failed" if run.failed else run.cancelled_as


def all_skipped(runs: Sequence[Run]) -> bool:
    return bool(runs) and all(run.conclusion == "skipped" for run in runs)


def stopped_runs(runs: Sequence[Run]) -> list[Run]:
    """List a commit's runs that ended with no result, such as those that a newer push cancelled.

    A run does not count if its workflow is tested by another run, as when `push` and
    `pull_request` share a concurrency group.
    """
    tested = {run.workflow_id for run in runs if run.succeeded or not run.is_final}
    return [
        run
        for run in runs
        if run.conclusion not in _PASSING_CONCLUSIONS
        and outcome_of(run) not in FAILED_OUTCOMES
        and run.workflow_id not in tested
    ]


def result_of(run: Run) -> Result:
    return Result(run.number, run.id, run.attempt, outcome_of(run), run.updated_at)


def failure_streak(results: Iterable[Result]) -> list[Result]:
    """List a series' failures since its last pass, latest first."""
    since_pass = takewhile(lambda result: result.outcome != "passed", sorted(results, reverse=True))
    return [result for result in since_pass if result.outcome in FAILED_OUTCOMES]


def series_change(result: Result, known: Sequence[Result]) -> SeriesChange:
    """Decide whether a result broke or fixed its series, given the results already known."""
    if any(other > result and other.outcome in ("passed", *FAILED_OUTCOMES) for other in known):
        # A newer run has already decided the state of the series.
        return SeriesChange()
    if streak := tuple(failure_streak(known)):
        return SeriesChange("fixed" if result.outcome == "passed" else "", streak)
    return SeriesChange("broke" if result.outcome in FAILED_OUTCOMES else "")


def matches_triggers(
    triggers: Sequence[str], run: Run, outcome: Outcome, transition: Transition
) -> bool:
    """Tell whether a run's result matches any of a subscription's `on:` values."""
    return (
        ("all" in triggers and outcome != "superseded")
        or ("failures" in triggers and outcome in FAILED_OUTCOMES)
        or ("changes" in triggers and bool(transition))
        or ("ejections" in triggers and bool(run.queued_pr) and outcome in FAILED_OUTCOMES)
    )


def failing_jobs(run: Run) -> list[Job]:
    """List the failed jobs, or the cancelled jobs if the run failed without a failed job."""
    return run.failed_jobs or (cancelled_jobs(run) if outcome_of(run) in FAILED_OUTCOMES else [])


def cancelled_jobs(run: Run) -> list[Job]:
    """List this attempt's jobs that were stopped while running, the longest first."""
    jobs = [job for job in run.latest_jobs if job.ran and job.conclusion == "cancelled"]
    return sorted(jobs, key=lambda job: -job.listed_seconds)


def cancel_reason(run: Run, newer: Iterable[Run], annotations: Sequence[str]) -> Outcome:
    """Find why a run was cancelled, from its longest cancelled job's annotations or timing.

    GitHub also reports a job that reached its time limit as cancelled.
    """
    text = " ".join(annotations).lower()
    if "exceeded the maximum execution time" in text:
        return "timeout"
    if "higher priority waiting request" in text:
        return "superseded"
    if "was canceled by" in text:
        return "other"
    ended = run.approximate_end
    followers = [run.created_at for run in newer if run.created_at <= ended]
    if any(ended - created <= _MAX_CANCEL_DELAY_SECONDS for created in followers):
        return "superseded"
    if _looks_like_timeout(run):
        return "timeout"
    return "superseded" if followers else "other"


def _looks_like_timeout(run: Run) -> bool:
    stopped = cancelled_jobs(run)
    if not stopped:
        return False
    # With fail-fast, the first job to time out takes the rest of its matrix with it.
    seconds = stopped[0].listed_seconds + _TIMEOUT_EARLY_SECONDS
    return (
        seconds >= _TIMEOUT_MULTIPLE_SECONDS
        and seconds % _TIMEOUT_MULTIPLE_SECONDS <= _TIMEOUT_EARLY_SECONDS + _TIMEOUT_LATE_SECONDS
    )
