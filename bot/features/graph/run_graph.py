"""A run's job dependency graph, read from its workflow files or inferred from job times."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Literal

from msgspec import Struct, field

from bot.features.graph.assignment import is_workflow_job, match_jobs
from bot.features.graph.critical_path import CriticalPath, JobSpan, job_spans
from bot.features.graph.edges import find_edges
from bot.features.graph.job_tree import JobNode
from bot.features.graph.matcher import JobMatch, JobMatcher
from bot.features.graph.precedence import JobDag
from bot.model.job import Job
from bot.model.run import Run
from bot.model.workflow_file import FileSet


class PendingJob(Struct, frozen=True):
    """A job of the file that GitHub has yet to create, in at least one leg of its callers."""

    key: str
    needs: tuple[str, ...]
    """The keys of the jobs it needs. A call is expanded to its jobs if its file was read."""


class JobGraph(Struct, frozen=True, dict=True):
    """The job graph of a run's latest attempt. Times are seconds from the attempt's start."""

    run: Run
    dag: JobDag
    declared_needs: Sequence[tuple[int, ...]]
    """For each job, the vertices to report as its needs."""
    matcher: JobMatcher | None = None
    matches: Mapping[int, JobMatch] = field(default_factory=dict)
    """The definition that each job of any attempt matched, by job id."""
    contradicted: frozenset[str] = frozenset()
    """The keys of jobs with a declared need that was dropped because the times contradict it."""

    @property
    def source(self) -> Literal["file", "inferred"]:
        return "file" if self.matcher else "inferred"

    @property
    def spans(self) -> Sequence[JobSpan]:
        return self.dag.spans

    @property
    def unmatched(self) -> list[Job]:
        """The jobs of the latest attempt that match no definition exactly."""
        return [job for job in _latest_workflow_jobs(self.run) if self.key(job.id) is None]

    @property
    def mismatch_count(self) -> int:
        return len(self.unmatched) + len(self.contradicted)

    def key(self, job_id: int) -> str | None:
        """Return the key of the definition that a job matched exactly, if there is one."""
        match = self.matches.get(job_id)
        return match.key if match else None

    def needs(self, job_id: int) -> tuple[int, ...]:
        """Return the ids of the jobs that a job waited for.

        An inferred graph gives only the job that ended last.
        """
        index = self.dag.vertex_by_job_id.get(job_id)
        return () if index is None else self._needs[self.declared_needs[index]]

    def matrix_values(self, job_id: int) -> dict[str, str]:
        """Give the matrix values that a job's name shows, by the name of their axis."""
        match = self.matches.get(job_id)
        return self.matcher.matrix_values(match) if self.matcher and match else {}

    @cached_property
    def slack(self) -> dict[int, int]:
        """How much longer each job could have taken without the run ending later, by job id."""
        return dict(zip(self.dag.vertex_by_job_id, self.dag.slack(), strict=True))

    @cached_property
    def critical_vertices(self) -> list[int]:
        return self.dag.critical_path(self.dag.actual_ends, range(len(self.spans)))

    @property
    def critical_spans(self) -> list[JobSpan]:
        """The jobs of the critical path, which cost less to find than the whole `critical_path`."""
        return [self.spans[index] for index in self.critical_vertices]

    @cached_property
    def critical_path(self) -> CriticalPath | None:
        """The sequence of jobs that determined the elapsed time, or None if there are no spans."""
        dag = self.dag
        spans = self.spans
        if not (path := self.critical_vertices):
            return None
        longest = max(reversed(path), key=lambda index: spans[index].seconds)
        durations = [gap + span.seconds for gap, span in zip(dag.start_delays, spans, strict=True)]
        durations[longest] = dag.start_delays[longest]
        saving = max(dag.actual_ends) - max(dag.compute_ends(durations))
        return CriticalPath(tuple(spans[index] for index in path), spans[longest], saving)

    @cached_property
    def throttled(self) -> dict[int, JobNode]:
        """The jobs that `max-parallel` delayed, by id, each with the node that sets the limit."""
        limited = (
            (span.job.id, match, node, callers, max_parallel)
            for span in sorted(self.spans, key=lambda span: span.started)
            if (match := self.matches.get(span.job.id))
            for node, callers in match.levels
            if (max_parallel := node.job.max_parallel)
        )
        started_legs: defaultdict[tuple[str, tuple[str, ...]], set[str | int]] = defaultdict(set)
        throttled: dict[int, JobNode] = {}
        for job_id, match, node, callers, max_parallel in limited:
            legs = started_legs[node.key, callers]
            # One matrix leg of a call has several jobs, and only the first waits for a free slot.
            leg = match.name_parts[len(callers)] if node.job.uses else job_id
            if leg not in legs and len(legs) >= max_parallel:
                throttled[job_id] = node
            legs.add(leg)
        return throttled

    @cached_property
    def pending(self) -> tuple[PendingJob, ...]:
        """The jobs that GitHub has not created yet.

        It is empty for a finished run or inferred graph.
        """
        if self.matcher is None or self.run.finished:
            return ()
        matches = [
            self.matches[job.id]
            for job in _latest_workflow_jobs(self.run)
            if job.id in self.matches
        ]
        legs: defaultdict[str, set[tuple[str, ...]]] = defaultdict(set)
        for match in matches:
            for depth, node in enumerate(match.node.path, start=1):
                legs[node.key].add(match.name_parts[:depth])
        skipped = {match.name_parts for match in matches if match.exact and match.node.job.uses}
        tree = self.matcher.tree
        pending = (node for node in tree.leaves() if _is_pending(node, legs, skipped))
        return tuple(PendingJob(node.key, tree.leaf_needs(node)) for node in pending)

    @cached_property
    def _needs(self) -> dict[tuple[int, ...], tuple[int, ...]]:
        expand_joins = self.dag.expand_joins
        return {
            vertices: tuple(self.spans[index].job.id for index in expand_joins(vertices))
            for vertices in set(self.declared_needs)
        }


def build_graph(run: Run, files: FileSet | JobMatcher | None = None) -> JobGraph:
    """Build a run's graph from its files, or infer it if they are missing or do not match.

    For many runs of the same files, pass one JobMatcher.
    """
    spans = [] if run.is_saved_page else job_spans(run)
    if files is None:
        return _infer_graph(run, spans)
    matcher = files if isinstance(files, JobMatcher) else JobMatcher(files)
    matches = match_jobs(run, matcher)
    jobs = _latest_workflow_jobs(run)
    edges = find_edges(spans, jobs, matches)
    mismatches = sum(job.id not in matches for job in jobs) + len(edges.contradicted)
    if 2 * mismatches > len(jobs):
        return _infer_graph(run, spans)
    return JobGraph(run, edges.dag, edges.declared_needs, matcher, matches, edges.contradicted)


def _infer_graph(run: Run, spans: Sequence[JobSpan]) -> JobGraph:
    dag = JobDag.inferred(spans)
    predecessors = dag.predecessors
    last_to_end = [
        tuple(predecessors[join][0] for join in predecessors[index]) for index in range(len(spans))
    ]
    return JobGraph(run, dag, last_to_end)


def _latest_workflow_jobs(run: Run) -> list[Job]:
    return [job for job in run.jobs if job.attempt == run.attempt and is_workflow_job(job)]


def _is_pending(
    leaf: JobNode, legs: Mapping[str, set[tuple[str, ...]]], skipped: set[tuple[str, ...]]
) -> bool:
    """Return whether a job, or one of its callers, is still missing from any started matrix leg."""
    started_legs: set[tuple[str, ...]] = {()}
    for node in leaf.path:
        created_legs = legs.get(node.key, set())
        if started_legs - {parts[:-1] for parts in created_legs}:
            return True
        started_legs = created_legs - skipped
    return False
