"""The chain of jobs that set a run's elapsed time.

The API gives no `needs`, but GitHub creates a job when the last job it needs has ended.
"""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass

from bot.model.job import Job
from bot.model.run import Run

CLOCK_SLACK = 2


@dataclass(frozen=True)
class Stretch:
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
        return min(self.created + CLOCK_SLACK, self.started)


@dataclass(frozen=True)
class Chain:
    links: tuple[Stretch, ...]
    longest: Stretch
    saving: int
    """How much sooner the run would end if the longest link took no time."""

    @property
    def waited(self) -> int:
        """How long the chain's jobs waited for runners."""
        return sum(link.started - link.created for link in self.links if not link.job.held)


def stretches(run: Run) -> list[Stretch]:
    """Place this attempt's jobs on one axis, in order of creation. Some only ever waited."""
    rows = [
        (job, job.started_at if job.ran and job.seconds is not None else None)
        for job in run.latest_rows
        if job.ran or job.listed_seconds or not job.finished
    ]
    times = [moment for job, _ in rows if (moment := job.created_at or job.started_at)]
    origin = run.started_at or min(times, default=0)
    placed = []
    for job, start in rows:
        end = start + job.listed_seconds if start else job.completed_at or job.seen_at
        created = min(job.created_at or job.started_at or end, start or end)
        placed.append(Stretch(job, *(max(0, t - origin) for t in (created, start or end, end))))
    return sorted(placed, key=lambda each: (each.created, each.started, each.job.name))


def in_order_of_ending(placed: Iterable[Stretch]) -> tuple[list[Stretch], list[int]]:
    """Sort by end, and count how many of the jobs before each had ended when it was created."""
    by_end = sorted(placed, key=lambda each: (each.ended, each.created))
    ends = [each.ended for each in by_end]
    return by_end, [bisect_right(ends, s.needs_ended_by, hi=at) for at, s in enumerate(by_end)]


def infer_chain(placed: list[Stretch]) -> Chain | None:
    if not placed:
        return None
    by_end, ended_before = in_order_of_ending(placed)
    links, index = [], len(by_end) - 1
    while index >= 0:
        links.append(by_end[index])
        index = ended_before[index] - 1
    longest = max(links, key=lambda each: each.seconds)
    return Chain(tuple(reversed(links)), longest, _saving(by_end, ended_before, longest))


def _saving(by_end: list[Stretch], ended_before: list[int], faster: Stretch) -> int:
    """Replay the run as if each job needed all that ended before it, the cautious guess."""
    latest_end = [0]
    for each, count in zip(by_end, ended_before, strict=True):
        gained = by_end[count - 1].ended - latest_end[count] if count else 0
        end = each.started if each is faster else each.ended
        latest_end.append(max(latest_end[-1], end - gained))
    return by_end[-1].ended - latest_end[-1]
