"""What waits for what in one attempt, and the times that follow from it.

Vertices are numbered: first the jobs, then joins. A join stands for a set of jobs and takes no
time, so that one matrix needing another costs an edge for each job and not for each pair.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from graphlib import TopologicalSorter

from msgspec import Struct

from bot.features.graph.critical_path import JobSpan, sort_by_end


class JobDag(Struct, frozen=True, dict=True):
    spans: Sequence[JobSpan]
    predecessors: Sequence[tuple[int, ...]]
    """For each vertex, those that it waits for."""

    @classmethod
    def inferred(cls, placed: Sequence[JobSpan]) -> "JobDag":
        """Suppose that each job needs all that ended before it was created, the cautious guess."""
        by_end, ended_before = sort_by_end(placed)
        vertex, size = {span.job.id: at for at, span in enumerate(placed)}, len(placed)
        after: list[tuple[int, ...]] = [()] * size
        for rank, (each, count) in enumerate(zip(by_end, ended_before, strict=True)):
            own = vertex[each.job.id]
            after[own] = (size + count - 1,) if count else ()
            after.append((own, size + rank - 1) if rank else (own,))
        return cls(placed, after)

    @cached_property
    def vertex_by_job_id(self) -> dict[int, int]:
        """Each job's vertex, by its id."""
        return {span.job.id: at for at, span in enumerate(self.spans)}

    @cached_property
    def topological_order(self) -> tuple[int, ...]:
        """The vertices, each after those that it waits for. A loop raises CycleError."""
        return tuple(TopologicalSorter(dict(enumerate(self.predecessors))).static_order())

    @cached_property
    def actual_ends(self) -> list[int]:
        ends = [span.ended for span in self.spans]
        ends += [0] * (len(self.predecessors) - len(ends))
        for at in self.topological_order:
            if at >= len(self.spans):
                ends[at] = self.ready_time(at, ends)
        return ends

    @cached_property
    def start_delays(self) -> list[int]:
        """For each job, the time from its last need's end, or the attempt's start, to its own."""
        return [
            s.started - self.ready_time(at, self.actual_ends) for at, s in enumerate(self.spans)
        ]

    def ready_time(self, at: int, ends: Sequence[int]) -> int:
        return max([ends[need] for need in self.predecessors[at]], default=0)

    def compute_ends(self, spans: Sequence[int]) -> list[int]:
        """Work out every vertex's end, given each job's span from being ready to its end."""
        ends = [*spans, *[0] * (len(self.predecessors) - len(spans))]
        for at in self.topological_order:
            ends[at] += self.ready_time(at, ends)
        return ends

    def with_needs(self, needs: Mapping[int, Collection[int]]) -> "JobDag":
        """Give some jobs other needs."""
        after, joins = list(self.predecessors), dict[frozenset[int], int]()
        for at, wanted in needs.items():
            if (members := frozenset(wanted)) not in joins:
                joins[members] = len(after)
                after.append(tuple(sorted(members)))
            after[at] = (joins[members],)
        return JobDag(self.spans, after)

    def critical_path(self, ends: Sequence[int], jobs: Iterable[int]) -> list[int]:
        """Follow the last of these jobs to end back through the needs that ended last."""
        path = []
        at = max(jobs, key=lambda job: (ends[job], self.spans[job].created, job), default=None)
        while at is not None:
            if at < len(self.spans):
                path.append(at)
            at = max(self.predecessors[at], key=ends.__getitem__, default=None)
        return path[::-1]

    def slack(self) -> list[int]:
        """Find how much later each job could end without the last one ending later."""
        ends = self.actual_ends
        latest = [max(ends, default=0)] * len(ends)
        for at in reversed(self.topological_order):
            latest_ready = latest[at] - (ends[at] - self.ready_time(at, ends))
            for need in self.predecessors[at]:
                latest[need] = min(latest[need], latest_ready)
        return [latest[at] - ends[at] for at in range(len(self.spans))]

    def expand_joins(self, vertices: Iterable[int]) -> list[int]:
        """Open joins into the jobs that they stand for."""
        seen = set(waiting := list(vertices))
        while waiting:
            if (at := waiting.pop()) >= len(self.spans):
                waiting += (fresh := set(self.predecessors[at]) - seen)
                seen |= fresh
        return sorted(at for at in seen if at < len(self.spans))
