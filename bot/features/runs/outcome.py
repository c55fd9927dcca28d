"""The one rule for how a run ended, and for whether it broke or fixed its series."""

from collections.abc import Iterable, Sequence
from itertools import takewhile

from msgspec import Struct

from bot.model.job import Job
from bot.model.run import Outcome, Result, Run, Transition

FAILED_OUTCOMES: tuple[Outcome, ...] = ("failed", "timeout")

_TIMEOUT_MULTIPLE_SECONDS = 300
_TIMEOUT_EARLY_SECONDS, _TIMEOUT_LATE_SECONDS = 5, 30
"""How far from its limit a job that timed out is seen to end."""
_MAX_CANCEL_DELAY_SECONDS = 300
"""How long a superseded run may take to stop."""


class SeriesChange(Struct, frozen=True):
    """What a result did to its series."""

    transition: Transition = ""
    streak: tuple[Result, ...] = ()
    """The failures that came just before it, the latest first."""

    @property
    def broken_since(self) -> int | None:
        return min((result.finished_at for result in self.streak), default=None)


def outcome_of(run: Run) -> Outcome:
    return "passed" if run.succeeded else "failed" if run.failed else run.cancelled_as


def result_of(run: Run) -> Result:
    return Result(run.number, run.id, run.attempt, outcome_of(run), run.updated_at)


def failure_streak(results: Iterable[Result]) -> list[Result]:
    """List a series' failures since its last pass, the latest first. With any, it is broken."""
    since_pass = takewhile(lambda result: result.outcome != "passed", sorted(results, reverse=True))
    return [result for result in since_pass if result.outcome in FAILED_OUTCOMES]


def series_change(result: Result, known: Sequence[Result]) -> SeriesChange:
    """Judge a result by those of its series that were known before it."""
    if any(each > result and each.outcome in ("passed", *FAILED_OUTCOMES) for each in known):
        # A newer run has had its say already.
        return SeriesChange()
    if streak := tuple(failure_streak(known)):
        return SeriesChange("fixed" if result.outcome == "passed" else "", streak)
    return SeriesChange("broke" if result.outcome in FAILED_OUTCOMES else "")


def matches_triggers(triggers: Sequence[str], outcome: Outcome, turn: Transition) -> bool:
    return (
        ("all" in triggers and outcome != "superseded")
        or ("failures" in triggers and outcome in FAILED_OUTCOMES)
        or ("changes" in triggers and bool(turn))
    )


def failing_jobs(run: Run) -> list[Job]:
    """List the jobs that failed, or in a red run that has none, those that were stopped."""
    return run.failed_jobs or (cancelled_jobs(run) if outcome_of(run) in FAILED_OUTCOMES else [])


def cancelled_jobs(run: Run) -> list[Job]:
    """List this attempt's jobs that were stopped while running, the longest first."""
    jobs = [job for job in run.latest_jobs if job.ran and job.conclusion == "cancelled"]
    return sorted(jobs, key=lambda job: -job.listed_seconds)


def cancel_reason(run: Run, newer: Iterable[Run], notes: Sequence[str]) -> Outcome:
    """Judge by GitHub's notes on the longest cancelled job, or failing that by the times.

    GitHub reports a job that hit its time limit as cancelled too.
    """
    said = " ".join(notes).lower()
    if "exceeded the maximum execution time" in said:
        return "timeout"
    if "higher priority waiting request" in said:
        return "superseded"
    if "was canceled by" in said:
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
