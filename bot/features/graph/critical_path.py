"""Finds the critical path: the sequence of jobs that determined a run's elapsed time.

The API does not report `needs`, but GitHub creates a job when the last job it needs has ended.
"""

from bisect import bisect_right
from collections.abc import Iterable

from msgspec import Struct

from bot.model.job import Job
from bot.model.run import Run

CLOCK_SLACK_SECONDS = 2


class JobSpan(Struct, frozen=True):
    """When a job was created, started and ended, in seconds from the start of the attempt."""

    job: Job
    created: int
    started: int
    ended: int

    @property
    def seconds(self) -> int:
        return self.ended - self.started

    @property
    def needs_ended_by(self) -> int:
        """The latest time at which any of this job's dependencies can have ended."""
        return min(self.created + CLOCK_SLACK_SECONDS, self.started)


class CriticalPath(Struct, frozen=True):
    """The sequence of jobs that determined a run's elapsed time, first job first."""

    spans: tuple[JobSpan, ...]
    longest: JobSpan
    max_saving_seconds: int
    """How much sooner the run would end if the longest job on the path took no time."""

    @property
    def maybe_blocked(self) -> bool:
        """Whether `wait_seconds` may include a wait for an approval."""
        return any(span.job.maybe_blocked for span in self.spans)

    @property
    def wait_seconds(self) -> int:
        """The total time that the jobs on the path waited for runners."""
        return sum(span.started - span.created for span in self.spans if not span.job.blocked)


def job_spans(run: Run) -> list[JobSpan]:
    """Return the spans of the latest attempt's jobs, in order of creation.

    A job that never started has a span that covers only its wait.
    """
    jobs = [
        (job, job.started_at if job.ran and job.seconds is not None else None)
        for job in run.latest_jobs
        if job.ran or job.listed_seconds or not job.finished
    ]
    times = [moment for job, _ in jobs if (moment := job.created_at or job.started_at)]
    origin = run.started_at or min(times, default=0)
    spans = []
    for job, start in jobs:
        end = start + job.listed_seconds if start else (job.completed_at or job.seen_at)
        created = min(job.created_at or job.started_at or end, start or end)
        offsets = (max(0, timestamp - origin) for timestamp in (created, start or end, end))
        spans.append(JobSpan(job, *offsets))
    return sorted(spans, key=lambda span: (span.created, span.started, span.job.name))


def sort_by_end(spans: Iterable[JobSpan]) -> tuple[list[JobSpan], list[int]]:
    """Sort spans by end time, and count for each how many had ended when it was created."""
    by_end = sorted(spans, key=lambda span: (span.ended, span.created))
    ends = [span.ended for span in by_end]
    return by_end, [
        bisect_right(ends, span.needs_ended_by, hi=index) for index, span in enumerate(by_end)
    ]


def infer_critical_path(spans: list[JobSpan]) -> CriticalPath | None:
    """Infer the critical path from job times alone, without the workflow file."""
    if not spans:
        return None
    by_end, ended_before = sort_by_end(spans)
    path = []
    index = len(by_end) - 1
    while index >= 0:
        path.append(by_end[index])
        index = ended_before[index] - 1
    longest = max(path, key=lambda span: span.seconds)
    return CriticalPath(tuple(reversed(path)), longest, _max_saving(by_end, ended_before, longest))


def _max_saving(by_end: list[JobSpan], ended_before: list[int], faster: JobSpan) -> int:
    """Return how much sooner the run would end if the job `faster` took no time.

    To be conservative, each job is assumed to need every job that ended before it was created.
    """
    latest_end = [0]
    for span, count in zip(by_end, ended_before, strict=True):
        gained = by_end[count - 1].ended - latest_end[count] if count else 0
        end = span.started if span is faster else span.ended
        latest_end.append(max(latest_end[-1], end - gained))
    return by_end[-1].ended - latest_end[-1]
