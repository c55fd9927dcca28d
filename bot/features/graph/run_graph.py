"""Which job of a run waited for which: from the workflow's files, or else inferred from times."""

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
    """Keys of jobs, created or not. A call stands for all its jobs, unless its file is missing."""


class JobGraph(Struct, frozen=True, dict=True):
    """The latest attempt. Jobs go by their ids, and times are seconds from the attempt's start."""

    run: Run
    dag: JobDag
    declared_needs: Sequence[tuple[int, ...]]
    """For each job, the vertices to report as its needs."""
    matcher: JobMatcher | None = None
    matches: Mapping[int, JobMatch] = field(default_factory=dict)
    """For the rows of every attempt."""
    contradicted: frozenset[str] = frozenset()
    """The keys of jobs that lost a need because their times rule it out."""

    @property
    def source(self) -> Literal["file", "inferred"]:
        return "file" if self.matcher else "inferred"

    @property
    def spans(self) -> Sequence[JobSpan]:
        return self.dag.spans

    @property
    def unmatched(self) -> list[Job]:
        """The jobs of this attempt that have no key."""
        return [row for row in _latest_workflow_jobs(self.run) if self.key(row.id) is None]

    @property
    def mismatch_count(self) -> int:
        return len(self.unmatched) + len(self.contradicted)

    def key(self, job_id: int) -> str | None:
        match = self.matches.get(job_id)
        return match.key if match else None

    def needs(self, job_id: int) -> tuple[int, ...]:
        """List the stretches that a job waited for. Inferred, that is only the last to end."""
        at = self.dag.vertex_by_job_id.get(job_id)
        return () if at is None else self._needs[self.declared_needs[at]]

    def matrix_values(self, job_id: int) -> dict[str, str]:
        """Give the matrix values that a job's name shows, by the name of their axis."""
        match = self.matches.get(job_id)
        return self.matcher.matrix_values(match) if self.matcher and match else {}

    @cached_property
    def slack(self) -> dict[int, int]:
        """By id, how much longer each job could have taken without the run ending later."""
        return dict(zip(self.dag.vertex_by_job_id, self.dag.slack(), strict=True))

    @cached_property
    def critical_path(self) -> CriticalPath | None:
        """The critical path."""
        order, placed = self.dag, self.spans
        if not (path := order.critical_path(order.actual_ends, range(len(placed)))):
            return None
        longest = max(reversed(path), key=lambda at: placed[at].seconds)
        spans = [gap + span.seconds for gap, span in zip(order.start_delays, placed, strict=True)]
        spans[longest] = order.start_delays[longest]
        saving = max(order.actual_ends) - max(order.compute_ends(spans))
        return CriticalPath(tuple(placed[at] for at in path), placed[longest], saving)

    @cached_property
    def throttled(self) -> dict[int, JobNode]:
        """By id, the legs that `max-parallel` kept waiting for earlier ones, and whose it is."""
        limited = (
            (span.job.id, match, place, callers, most)
            for span in sorted(self.spans, key=lambda span: span.started)
            if (match := self.matches.get(span.job.id))
            for place, callers in match.levels
            if (most := place.job.max_parallel)
        )
        begun: defaultdict[tuple[str, tuple[str, ...]], set[str | int]] = defaultdict(set)
        found: dict[int, JobNode] = {}
        for job, match, place, callers, most in limited:
            legs = begun[place.key, callers]
            # A call's leg has several jobs, of which only the first waits for a turn.
            leg = match.name_parts[len(callers)] if place.job.uses else job
            if leg not in legs and len(legs) >= most:
                found[job] = place
            legs.add(leg)
        return found

    @cached_property
    def pending(self) -> tuple[PendingJob, ...]:
        """What is still to come. Nothing for a run that has ended, or whose graph is inferred."""
        if self.matcher is None or self.run.finished:
            return ()
        matches = [
            self.matches[row.id]
            for row in _latest_workflow_jobs(self.run)
            if row.id in self.matches
        ]
        legs: defaultdict[str, set[tuple[str, ...]]] = defaultdict(set)
        for match in matches:
            for depth, place in enumerate(match.node.path, start=1):
                legs[place.key].add(match.name_parts[:depth])
        skipped = {match.name_parts for match in matches if match.exact and match.node.job.uses}
        places = self.matcher.tree
        to_come = (place for place in places.leaves() if _is_pending(place, legs, skipped))
        return tuple(PendingJob(place.key, places.leaf_needs(place)) for place in to_come)

    @cached_property
    def _needs(self) -> dict[tuple[int, ...], tuple[int, ...]]:
        behind = self.dag.expand_joins
        return {
            vertices: tuple(self.spans[at].job.id for at in behind(vertices))
            for vertices in set(self.declared_needs)
        }


def build_graph(run: Run, files: FileSet | JobMatcher | None = None) -> JobGraph:
    """Match a run to its files, or infer its graph if there are none or they do not fit.

    For many runs of the same files, pass one Matcher.
    """
    placed = [] if run.is_saved_page else job_spans(run)
    if files is None:
        return _infer_graph(run, placed)
    matcher = files if isinstance(files, JobMatcher) else JobMatcher(files)
    matches, rows = match_jobs(run, matcher), _latest_workflow_jobs(run)
    edges = find_edges(placed, rows, matches)
    misfits = sum(row.id not in matches for row in rows) + len(edges.contradicted)
    if 2 * misfits > len(rows):
        return _infer_graph(run, placed)
    return JobGraph(run, edges.dag, edges.declared_needs, matcher, matches, edges.contradicted)


def _infer_graph(run: Run, placed: Sequence[JobSpan]) -> JobGraph:
    precedence = JobDag.inferred(placed)
    after = precedence.predecessors
    last_to_end = [tuple(after[join][0] for join in after[at]) for at in range(len(placed))]
    return JobGraph(run, precedence, last_to_end)


def _latest_workflow_jobs(run: Run) -> list[Job]:
    return [row for row in run.jobs if row.attempt == run.attempt and is_workflow_job(row)]


def _is_pending(
    leaf: JobNode, legs: Mapping[str, set[tuple[str, ...]]], skipped: set[tuple[str, ...]]
) -> bool:
    """Tell whether any leg of a caller that has begun lacks the next level down."""
    begun: set[tuple[str, ...]] = {()}
    for place in leaf.path:
        seen = legs.get(place.key, set())
        if begun - {parts[:-1] for parts in seen}:
            return True
        begun = seen - skipped
    return False
