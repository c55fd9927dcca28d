"""Turning the file's `needs` into edges between one attempt's jobs, where their times allow."""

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
"""A key and the legs of its callers: the jobs that a `needs` names from within those legs."""


class Edges(Struct, frozen=True):
    dag: JobDag
    """With a guess from the times for each job that the file does not explain."""
    declared_needs: Sequence[tuple[int, ...]]
    """For each job, only the vertices that the file gives."""
    contradicted: frozenset[str]
    """The keys of jobs that began before one of their needs had ended."""


class _Joins:
    """A join for the end of each group, and one for all that a group needs."""

    def __init__(
        self, placed: Sequence[JobSpan], rows: Iterable[Job], matches: Mapping[int, JobMatch]
    ) -> None:
        self.predecessors: list[tuple[int, ...]] = [()] * len(placed)
        self._needs_joins: dict[_Group, int] = {}
        self.incomplete: set[int] = set()
        """Joins for needs of which some have no row."""
        vertex = {span.job.id: at for at, span in enumerate(placed)}
        members: dict[_Group, list[int]] = {}
        skipped: dict[_Group, tuple[JobNode, tuple[str, ...]]] = {}
        for row in rows:
            for place, legs in matches[row.id].levels if row.id in matches else ():
                jobs = members.setdefault((place.key, legs), [])
                if row.id in vertex:
                    jobs.append(vertex[row.id])
                elif not row.carried_over:
                    skipped[place.key, legs] = place, legs
        self._end_joins = {group: self._add_join(jobs) for group, jobs in members.items()}
        for group, (place, legs) in skipped.items():
            if not members[group]:
                self.predecessors[self._end_joins[group]] = tuple(self.needs_joins(place, legs)[:1])

    def needs_joins(self, place: JobNode, legs: tuple[str, ...]) -> list[int]:
        """List a join for the needs of each level that has any, innermost first."""
        levels = reversed(list(enumerate(place.path)))
        return [self._needs_join(node, legs[:depth]) for depth, node in levels if node.needs]

    def _needs_join(self, place: JobNode, legs: tuple[str, ...]) -> int:
        if (place.key, legs) not in self._needs_joins:
            done = [
                self._end_joins[need, legs]
                for need in place.needs
                if (need, legs) in self._end_joins
            ]
            join = self._needs_joins[place.key, legs] = self._add_join(done)
            if len(done) < len(place.needs):
                self.incomplete.add(join)
        return self._needs_joins[place.key, legs]

    def _add_join(self, vertices: Iterable[int]) -> int:
        self.predecessors.append(tuple(vertices))
        return len(self.predecessors) - 1


def find_edges(
    placed: Sequence[JobSpan], rows: Iterable[Job], matches: Mapping[int, JobMatch]
) -> Edges:
    """Link the placed jobs. A need that was skipped passes its own needs on."""
    joins = _Joins(placed, rows, matches)
    found = [matches.get(span.job.id) for span in placed]
    waits = [joins.needs_joins(match.node, match.name_parts) if match else [] for match in found]
    # A job that is still running cannot have let another start.
    open_ended = [s if s.job.finished else JobSpan(s.job, 0, 0, _NEVER) for s in placed]
    ends = JobDag(open_ended, joins.predecessors).actual_ends
    stated, doubtful, contradicted = [], set(), set()
    for at, (each, match, levels) in enumerate(zip(placed, found, waits, strict=True)):
        stated.append(_needs_ended_in_time(levels, each.needs_ended_by, joins.predecessors, ends))
        too_early = bool(levels) and ends[levels[0]] > each.needs_ended_by
        if too_early and match and each.job.ran:
            contradicted.add(match.node.key)
        if too_early or not (match and match.exact) or joins.incomplete.intersection(levels):
            doubtful.add(at)
    after = [*stated, *joins.predecessors[len(placed) :]]
    unplaced = {at for at, match in enumerate(found) if match is None}
    for at, guess in (
        _infer_missing_edges(JobDag(placed, after), doubtful, unplaced) if doubtful else ()
    ):
        after[at] = (*after[at], guess)
    return Edges(JobDag(placed, after), stated, frozenset(contradicted))


def _needs_ended_in_time(
    levels: Iterable[int], deadline: int, after: Sequence[tuple[int, ...]], ends: Sequence[int]
) -> tuple[int, ...]:
    """Keep the needs that ended in time, from the innermost level that has any."""
    for join in levels:
        if after[join] and ends[join] <= deadline:
            return (join,)
        if kept := tuple(need for need in after[join] if ends[need] <= deadline):
            return kept
    return ()


def _infer_missing_edges(
    known: JobDag, doubtful: set[int], unplaced: set[int]
) -> list[tuple[int, int]]:
    """Pair a job that was created late with the one that had just ended, if either is in doubt."""
    by_end, ended_before = sort_by_end(known.spans)
    guesses = []
    for span, count in zip(by_end, ended_before, strict=True):
        last = by_end[count - 1]
        at, guess = known.vertex_by_job_id[span.job.id], known.vertex_by_job_id[last.job.id]
        just_ended = (
            count and last.job.finished and span.created - last.ended <= _MAX_CREATION_DELAY_SECONDS
        )
        late = last.ended > known.ready_time(at, known.actual_ends) and last.started < span.created
        if just_ended and late and (at in doubtful or guess in unplaced):
            guesses.append((at, guess))
    return guesses
