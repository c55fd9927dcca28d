"""The dependency graph of one attempt's jobs, and the timing calculations on it.

Vertices are numbered: first the jobs, then joins. A join stands for a set of jobs and takes no
time, so a matrix that needs another matrix costs one edge per job instead of one per pair.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from graphlib import TopologicalSorter

from msgspec import Struct

from bot.features.graph.critical_path import JobSpan, sort_by_end


class JobDag(Struct, frozen=True, dict=True):
    spans: Sequence[JobSpan]
    predecessors: Sequence[tuple[int, ...]]
    """For each vertex, the vertices that it waits for."""

    @classmethod
    def inferred(cls, spans: Sequence[JobSpan]) -> "JobDag":
        """Build a graph in which each job needs every job that ended before it was created."""
        by_end, ended_before = sort_by_end(spans)
        vertex = {span.job.id: index for index, span in enumerate(spans)}
        size = len(spans)
        predecessors: list[tuple[int, ...]] = [()] * size
        for rank, (span, count) in enumerate(zip(by_end, ended_before, strict=True)):
            job_vertex = vertex[span.job.id]
            predecessors[job_vertex] = (size + count - 1,) if count else ()
            predecessors.append((job_vertex, size + rank - 1) if rank else (job_vertex,))
        return cls(spans, predecessors)

    @cached_property
    def vertex_by_job_id(self) -> dict[int, int]:
        """Each job's vertex, by its id."""
        return {span.job.id: index for index, span in enumerate(self.spans)}

    @cached_property
    def topological_order(self) -> tuple[int, ...]:
        """The vertices, each after its predecessors. A cycle raises CycleError."""
        # A back-test sorts thousands of graphs, and `graphlib` takes several times as long.
        unmet = [len(needs) for needs in self.predecessors]
        successors: list[list[int]] = [[] for _ in unmet]
        for index, needs in enumerate(self.predecessors):
            for need in needs:
                successors[need].append(index)
        order = [index for index, count in enumerate(unmet) if not count]
        for index in order:
            for successor in successors[index]:
                unmet[successor] -= 1
                if not unmet[successor]:
                    order.append(successor)
        if len(order) < len(unmet):
            # This raises the error, with the vertices of the cycle.
            TopologicalSorter(dict(enumerate(self.predecessors))).prepare()
        return tuple(order)

    @cached_property
    def actual_ends(self) -> list[int]:
        """The time at which each vertex ended in the real run."""
        ends = [span.ended for span in self.spans]
        ends += [0] * (len(self.predecessors) - len(ends))
        for index in self.topological_order:
            if index >= len(self.spans):
                ends[index] = self.ready_time(index, ends)
        return ends

    @cached_property
    def start_delays(self) -> list[int]:
        """For each job, the seconds from when it was ready to when it started."""
        return [
            span.started - self.ready_time(index, self.actual_ends)
            for index, span in enumerate(self.spans)
        ]

    def ready_time(self, index: int, ends: Sequence[int]) -> int:
        """Return when the last need of a vertex ends, or 0 if it has no needs."""
        needs = self.predecessors[index]
        if len(needs) == 1:
            return ends[needs[0]]
        return max([ends[need] for need in needs]) if needs else 0

    def compute_ends(self, durations: Sequence[int]) -> list[int]:
        """Compute every vertex's end time, given the seconds each job takes once it is ready."""
        ends = [*durations, *[0] * (len(self.predecessors) - len(durations))]
        predecessors = self.predecessors
        # This repeats `ready_time`, because a back-test would call it millions of times.
        for index in self.topological_order:
            if len(needs := predecessors[index]) == 1:
                ends[index] += ends[needs[0]]
            elif needs:
                ends[index] += max([ends[need] for need in needs])
        return ends

    def with_needs(self, needs: Mapping[int, Collection[int]]) -> "JobDag":
        """Return a copy of the graph in which the given jobs have the given needs instead."""
        predecessors = list(self.predecessors)
        joins: dict[frozenset[int], int] = {}
        for index, wanted in needs.items():
            if (members := frozenset(wanted)) not in joins:
                joins[members] = len(predecessors)
                predecessors.append(tuple(sorted(members)))
            predecessors[index] = (joins[members],)
        return JobDag(self.spans, predecessors)

    def critical_path(self, ends: Sequence[int], jobs: Iterable[int]) -> list[int]:
        """Return the path to the job that ends last, following the latest need at each step."""
        path = []
        index = max(jobs, key=lambda job: (ends[job], self.spans[job].created, job), default=None)
        while index is not None:
            if index < len(self.spans):
                path.append(index)
            index = max(self.predecessors[index], key=ends.__getitem__, default=None)
        return path[::-1]

    def slack(self) -> list[int]:
        """Return how many seconds later each job could end without delaying the run."""
        ends = self.actual_ends
        latest = [max(ends, default=0)] * len(ends)
        for index in reversed(self.topological_order):
            latest_ready = latest[index] - (ends[index] - self.ready_time(index, ends))
            for need in self.predecessors[index]:
                latest[need] = min(latest[need], latest_ready)
        return [latest[index] - ends[index] for index in range(len(self.spans))]

    def expand_joins(self, vertices: Iterable[int]) -> list[int]:
        """Return the job vertices among `vertices`, with each join replaced by its jobs."""
        waiting = list(vertices)
        visited = set(waiting)
        while waiting:
            if (index := waiting.pop()) >= len(self.spans):
                unvisited = set(self.predecessors[index]) - visited
                waiting += unvisited
                visited |= unvisited
        return sorted(index for index in visited if index < len(self.spans))
