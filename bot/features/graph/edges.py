"""Turns a workflow's `needs` into edges between jobs, where the jobs' times agree with them."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from bot.features.graph.critical_path import JobSpan, sort_by_end
from bot.features.graph.job_tree import JobNode
from bot.features.graph.matcher import JobMatch
from bot.features.graph.precedence import JobDag
from bot.model.job import Job

_MAX_CREATION_DELAY_SECONDS = 10
"""GitHub creates a job within seconds of its last need's end."""
_NEVER = 2**62

_Group = tuple[str, tuple[str, ...]]
"""A job key and its callers' matrix legs. It identifies the jobs that one `needs` entry means."""


class Edges(Struct, frozen=True):
    dag: JobDag
    """The graph, including edges inferred from times where the file does not explain a wait."""
    declared_needs: Sequence[tuple[int, ...]]
    """For each job, the predecessor vertices that the workflow file declares."""
    contradicted: frozenset[str]
    """The keys of jobs that began before one of their needs had ended."""


class _Joins:
    """Builds join vertices: one for the end of each group of jobs, and one for its needs."""

    def __init__(
        self, spans: Sequence[JobSpan], run_jobs: Iterable[Job], matches: Mapping[int, JobMatch]
    ) -> None:
        self.predecessors: list[tuple[int, ...]] = [()] * len(spans)
        self._needs_joins: dict[_Group, int] = {}
        self.incomplete: set[int] = set()
        """The joins for which at least one needed job is missing from the run."""
        vertex = {span.job.id: index for index, span in enumerate(spans)}
        members: dict[_Group, list[int]] = {}
        skipped: dict[_Group, tuple[JobNode, tuple[str, ...]]] = {}
        for job in run_jobs:
            for node, legs in matches[job.id].levels if job.id in matches else ():
                jobs = members.setdefault((node.key, legs), [])
                if job.id in vertex:
                    jobs.append(vertex[job.id])
                elif not job.carried_over:
                    skipped[node.key, legs] = node, legs
        self._end_joins = {group: self._add_join(jobs) for group, jobs in members.items()}
        for group, (node, legs) in skipped.items():
            if not members[group]:
                self.predecessors[self._end_joins[group]] = tuple(self.needs_joins(node, legs)[:1])

    def needs_joins(self, job_node: JobNode, legs: tuple[str, ...]) -> list[int]:
        """Return the join vertices for the needs of a job and of its callers, innermost first."""
        levels = reversed(list(enumerate(job_node.path)))
        return [self._needs_join(node, legs[:depth]) for depth, node in levels if node.needs]

    def _needs_join(self, node: JobNode, legs: tuple[str, ...]) -> int:
        if (node.key, legs) not in self._needs_joins:
            done = [
                self._end_joins[need, legs]
                for need in node.needs
                if (need, legs) in self._end_joins
            ]
            join = self._needs_joins[node.key, legs] = self._add_join(done)
            if len(done) < len(node.needs):
                self.incomplete.add(join)
        return self._needs_joins[node.key, legs]

    def _add_join(self, vertices: Iterable[int]) -> int:
        self.predecessors.append(tuple(vertices))
        return len(self.predecessors) - 1


def find_edges(
    spans: Sequence[JobSpan], jobs: Iterable[Job], matches: Mapping[int, JobMatch]
) -> Edges:
    """Build the dependency graph. A job that needs a skipped job inherits that job's needs."""
    joins = _Joins(spans, jobs, matches)
    span_matches = [matches.get(span.job.id) for span in spans]
    waits = [
        joins.needs_joins(match.node, match.name_parts) if match else [] for match in span_matches
    ]
    # A job that is still running cannot have let another start.
    open_ended = [span if span.job.finished else JobSpan(span.job, 0, 0, _NEVER) for span in spans]
    ends = JobDag(open_ended, joins.predecessors).actual_ends
    declared = []
    uncertain = set()
    contradicted = set()
    for index, (span, match, levels) in enumerate(zip(spans, span_matches, waits, strict=True)):
        declared.append(_needs_ended_in_time(levels, span.needs_ended_by, joins.predecessors, ends))
        too_early = bool(levels) and ends[levels[0]] > span.needs_ended_by
        if too_early and match and span.job.ran:
            contradicted.add(match.node.key)
        if too_early or not (match and match.exact) or joins.incomplete.intersection(levels):
            uncertain.add(index)
    predecessors = [*declared, *joins.predecessors[len(spans) :]]
    unmatched = {index for index, match in enumerate(span_matches) if match is None}
    if uncertain:
        for index, guess in _infer_missing_edges(JobDag(spans, predecessors), uncertain, unmatched):
            predecessors[index] = (*predecessors[index], guess)
    return Edges(JobDag(spans, predecessors), declared, frozenset(contradicted))


def _needs_ended_in_time(
    levels: Iterable[int],
    deadline: int,
    predecessors: Sequence[tuple[int, ...]],
    ends: Sequence[int],
) -> tuple[int, ...]:
    """Return the needs that ended by the deadline, from the innermost call level that has any."""
    for join in levels:
        if predecessors[join] and ends[join] <= deadline:
            return (join,)
        if kept := tuple(need for need in predecessors[join] if ends[need] <= deadline):
            return kept
    return ()


def _infer_missing_edges(
    known: JobDag, uncertain: set[int], unmatched: set[int]
) -> list[tuple[int, int]]:
    """Infer an edge to each job that was created late from the job that had just ended.

    An edge is added only if the later job's needs are uncertain or the earlier job is unmatched.
    """
    by_end, ended_before = sort_by_end(known.spans)
    guesses = []
    for span, count in zip(by_end, ended_before, strict=True):
        last = by_end[count - 1]
        index = known.vertex_by_job_id[span.job.id]
        guess = known.vertex_by_job_id[last.job.id]
        just_ended = (
            count and last.job.finished and span.created - last.ended <= _MAX_CREATION_DELAY_SECONDS
        )
        late = (
            last.ended > known.ready_time(index, known.actual_ends) and last.started < span.created
        )
        if just_ended and late and (index in uncertain or guess in unmatched):
            guesses.append((index, guess))
    return guesses
