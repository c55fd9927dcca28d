"""Why a run was cancelled. GitHub reports a job that hit its time limit as cancelled too."""

from collections.abc import Iterable, Sequence
from typing import Literal

from bot.model.job import Job
from bot.model.run import Run

Cause = Literal["timeout", "superseded", "cancelled"]

_ROUND_LIMIT = 300
_EARLY, _LATE = 5, 30
"""How far from its limit a job that timed out is seen to end."""
_TAKEOVER = 300
"""How long a superseded run may take to stop."""


def cancelled_jobs(run: Run) -> list[Job]:
    """List this attempt's jobs that were stopped while running, the longest first."""
    jobs = [job for job in run.latest_rows if job.ran and job.conclusion == "cancelled"]
    return sorted(jobs, key=lambda job: -job.listed_seconds)


def why_cancelled(run: Run, newer: Iterable[Run], notes: Sequence[str]) -> Cause:
    """Judge by GitHub's notes on the longest cancelled job, or failing that by the times."""
    said = " ".join(notes).lower()
    if "exceeded the maximum execution time" in said:
        return "timeout"
    if "higher priority waiting request" in said:
        return "superseded"
    if "was canceled by" in said:
        return "cancelled"
    ended = run.ended_at or run.updated_at
    followers = [each.created_at for each in newer if each.created_at <= ended]
    if any(ended - created <= _TAKEOVER for created in followers):
        return "superseded"
    if _stopped_at_a_limit(run):
        return "timeout"
    return "superseded" if followers else "cancelled"


def _stopped_at_a_limit(run: Run) -> bool:
    stopped = cancelled_jobs(run)
    if not stopped:
        return False
    # With fail-fast, the first job to time out takes the rest of its matrix with it.
    seconds = stopped[0].listed_seconds + _EARLY
    return seconds >= _ROUND_LIMIT and seconds % _ROUND_LIMIT <= _EARLY + _LATE
