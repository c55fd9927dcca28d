"""Work out the order in which a run's jobs are created, from its file or from earlier runs.

GitHub creates a job when the last job it needs has ended. Without the workflow file, a job is
assumed to need the jobs that had ended before its creation in every earlier run. Sets of jobs are
bit masks, because there is a set for each job of each run.
"""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import reduce
from itertools import accumulate
from operator import or_
from statistics import median

from more_itertools import map_reduce
from msgspec import Struct

from bot.features.graph.critical_path import CLOCK_SLACK_SECONDS
from bot.features.progress.scenarios import PastRuns, matrix_name
from bot.model.job import Job


class Stage(Struct, frozen=True):
    """A group of jobs that have the same dependencies."""

    jobs: tuple[str, ...]
    needs: tuple[str, ...]
    """The direct dependencies, without those that another dependency already implies."""


class _EndOrder:
    """The order in which the jobs of an earlier run ended."""

    def __init__(self, start: int | None, jobs: Iterable[Job], bits: Mapping[str, int]) -> None:
        ends = sorted([(job.completed_at or 0, bits[job.name]) for job in jobs])
        self._ends = [end for end, _ in ends]
        self.timestamps = [start, *self._ends]
        """Item n is the time at which n jobs had ended."""
        self.ended_masks = [*accumulate([bit for _, bit in ends], or_, initial=0)]
        """Item n is the bit mask of the first n jobs to end."""
        self.absent_mask = ~self.ended_masks[-1]
        """The bit mask of the jobs that did not run."""

    def last_to_end(self, count: int) -> int:
        """Return the bit of the last of the first `count` jobs to end, or 0 if `count` is 0."""
        if not count:
            return 0
        return self.ended_masks[count] & ~self.ended_masks[count - 1]

    def count_before(self, job: Job) -> int:
        """Count the jobs that had ended when `job` was created."""
        started = job.started_at or 0
        moment = min((job.created_at or started) + CLOCK_SLACK_SECONDS, started)
        # A job that took no time did not end before itself.
        return bisect_right(self._ends, moment - 1 if moment == job.completed_at else moment)


class JobOrder:
    """The dependencies between jobs, as declared in `needs` or inferred from earlier runs."""

    def __init__(self, past: PastRuns, needs: Mapping[str, Collection[str]], listed: Iterable[str]):
        self._past = past
        self._declared_needs = needs
        self._names = list(dict.fromkeys([*past.names, *needs, *listed]))
        self._bits = {name: 1 << index for index, name in enumerate(self._names)}
        self._end_orders = [
            _EndOrder(run.started_at, jobs.values(), self._bits)
            for run, jobs in zip(past.runs, past.jobs_by_run, strict=True)
        ]
        self._creations_by_name: dict[str, list[tuple[_EndOrder, Job, int]]] = {}
        self._new_jobs_by_matrix: dict[str, int] = map_reduce(
            self._names[len(past.names) :], matrix_name, reducefunc=self._mask
        )
        """The jobs with no history, by matrix. A job that needs a matrix needs these too."""

    def stages(self, pending_names: Iterable[str]) -> Iterator[Stage]:
        """Group the jobs that are still to be created, each stage after those it waits for."""
        groups = map_reduce(pending_names, self._needs_mask)
        pending = self._mask(name for names in groups.values() for name in names)
        implied: dict[str, int] = {}
        while groups:
            # Runs that contradict each other can form a cycle. Break it at any group.
            ready = [mask for mask in groups if not mask & pending] or [next(iter(groups))]
            for mask in ready:
                jobs = groups.pop(mask)
                needs = self._names_in_mask(mask)
                indirect = reduce(or_, (implied.get(name, 0) for name in needs), 0)
                new = (
                    self._new_jobs_by_matrix.get(matrix_name(name), 0)
                    for name in needs
                    if self._new_jobs_by_matrix
                )
                direct = reduce(or_, new, mask) & ~indirect & ~pending
                yield Stage(tuple(jobs), tuple(self._names_in_mask(direct)))
                pending &= ~self._mask(jobs)
                implied |= dict.fromkeys(jobs, mask)

    def creation_delay(self, name: str) -> float:
        """Find how long GitHub usually takes to create a job once its needs have ended."""
        gaps = [
            (job.created_at or job.started_at or since) - since
            for end_order, job, count in self._creations(name)
            if (since := end_order.timestamps[count])
        ]
        return max(0, median(gaps or [0]))

    def required_matrices(self, name: str) -> set[str]:
        """Name the matrices that a job really needs, not those that only happen to end earlier."""
        if name in self._declared_needs:
            return set(map(matrix_name, self._declared_needs[name]))
        ended_just_before = 0
        for end_order, _, count in self._creations(name):
            ended_just_before |= end_order.last_to_end(count)
        return set(
            map(matrix_name, self._names_in_mask(ended_just_before & self._needs_mask(name)))
        )

    def _needs_mask(self, name: str) -> int:
        if name in self._declared_needs:
            return self._mask(self._declared_needs[name]) & ~self._bits[name]
        ever_before = 0
        always_before = ~self._bits[name]
        for end_order, _, count in self._creations(name):
            ever_before |= end_order.ended_masks[count]
            always_before &= end_order.ended_masks[count] | end_order.absent_mask
        return ever_before & always_before

    def _creations(self, name: str) -> list[tuple[_EndOrder, Job, int]]:
        """List a job's earlier executions, each with how many jobs ended before it."""
        if name not in self._creations_by_name:
            executions = self._past.executions(name).items()
            pairs = ((self._end_orders[age], job) for age, job in executions)
            self._creations_by_name[name] = [
                (end_order, job, end_order.count_before(job)) for end_order, job in pairs
            ]
        return self._creations_by_name[name]

    def _mask(self, names: Iterable[str]) -> int:
        return reduce(or_, (self._bits.get(name, 0) for name in names), 0)

    def _names_in_mask(self, mask: int) -> list[str]:
        names = []
        while mask:
            index = mask.bit_length() - 1
            names.append(self._names[index])
            mask ^= 1 << index
        return names
