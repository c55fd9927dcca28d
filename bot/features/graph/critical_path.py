"""The chain of jobs that set a run's elapsed time.

The API gives no `needs`, but GitHub creates a job when the last job it needs has ended.
"""

from bisect import bisect_right
from collections.abc import Iterable

from msgspec import Struct

from bot.model.job import Job
from bot.model.run import Run

CLOCK_SLACK_SECONDS = 2


class JobSpan(Struct, frozen=True):
    """A job's wait and work, in seconds from the start of the attempt."""

    job: Job
    created: int
    started: int
    ended: int

    @property
    def seconds(self) -> int:
        return self.ended - self.started

    @property
    def needs_ended_by(self) -> int:
        """The latest that a job which this one needs can have ended."""
        return min(self.created + CLOCK_SLACK_SECONDS, self.started)


class CriticalPath(Struct, frozen=True):
    spans: tuple[JobSpan, ...]
    longest: JobSpan
    max_saving_seconds: int
    """How much sooner the run would end if the longest link took no time."""

    @property
    def wait_seconds(self) -> int:
        """How long the chain's jobs waited for runners."""
        return sum(link.started - link.created for link in self.spans if not link.job.blocked)


def job_spans(run: Run) -> list[JobSpan]:
    """Place this attempt's jobs on one axis, in order of creation. Some only ever waited."""
    rows = [
        (job, job.started_at if job.ran and job.seconds is not None else None)
        for job in run.latest_jobs
        if job.ran or job.listed_seconds or not job.finished
    ]
    times = [moment for job, _ in rows if (moment := job.created_at or job.started_at)]
    origin = run.started_at or min(times, default=0)
    placed = []
    for job, start in rows:
        end = start + job.listed_seconds if start else job.completed_at or job.seen_at
        created = min(job.created_at or job.started_at or end, start or end)
        placed.append(JobSpan(job, *(max(0, t - origin) for t in (created, start or end, end))))
    return sorted(placed, key=lambda span: (span.created, span.started, span.job.name))


def sort_by_end(placed: Iterable[JobSpan]) -> tuple[list[JobSpan], list[int]]:
    """Sort by end, and count how many of the jobs before each had ended when it was created."""
    by_end = sorted(placed, key=lambda span: (span.ended, span.created))
    ends = [span.ended for span in by_end]
    return by_end, [bisect_right(ends, s.needs_ended_by, hi=at) for at, s in enumerate(by_end)]


def infer_critical_path(placed: list[JobSpan]) -> CriticalPath | None:
    if not placed:
        return None
    by_end, ended_before = sort_by_end(placed)
    links, index = [], len(by_end) - 1
    while index >= 0:
        links.append(by_end[index])
        index = ended_before[index] - 1
    longest = max(links, key=lambda span: span.seconds)
    return CriticalPath(tuple(reversed(links)), longest, _max_saving(by_end, ended_before, longest))


def _max_saving(by_end: list[JobSpan], ended_before: list[int], faster: JobSpan) -> int:
    """Replay the run as if each job needed all that ended before it, the cautious guess."""
    latest_end = [0]
    for span, count in zip(by_end, ended_before, strict=True):
        gained = by_end[count - 1].ended - latest_end[count] if count else 0
        end = span.started if span is faster else span.ended
        latest_end.append(max(latest_end[-1], end - gained))
    return by_end[-1].ended - latest_end[-1]
