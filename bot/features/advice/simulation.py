"""Replaying a run with some of its jobs changed.

A job starts when its last need ends, plus the gap that it really had.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from graphlib import CycleError

from msgspec import Struct
from msgspec.structs import replace

from bot.features.cost.billing import compute_bill
from bot.features.graph.critical_path import JobSpan
from bot.features.graph.precedence import JobDag
from bot.features.graph.run_graph import JobGraph
from bot.features.runners.runner_limits import RunnerLimit, runner_limits
from bot.features.runs.steps import setup_seconds
from bot.model.errors import NotFound, UsageError, did_you_mean, quoted
from bot.model.job import Job
from bot.model.names import normalize_name, spellings

MAX_PARTS = 256
"""GitHub's limit on the jobs of a matrix."""


class JobOverride(Struct, frozen=True):
    """What to do to some jobs. Changes to one job apply in the order of these fields."""

    job_ids: frozenset[int]
    seconds: int | None = None
    faster_percent: float = 0
    setup_seconds_saved: int = 0
    """Seconds taken out of the set-up, as by a cache."""
    parts: int = 1
    drop: bool = False
    needs: frozenset[int] | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.faster_percent <= 100:
            raise UsageError("A job can be made from 0% to 100% faster.")
        if not 1 <= self.parts <= MAX_PARTS:
            raise UsageError(f"A job can be split into 1 to {MAX_PARTS} parts.")
        if (self.seconds or 0) < 0:
            raise UsageError("A job cannot take less than no time.")


class ReplayFigures(Struct, frozen=True):
    elapsed_seconds: int
    """Of the latest attempt. The other figures cover all attempts, as the run's own do."""
    executed_seconds: int
    billable_minutes: int
    usd: float
    spans: tuple[JobSpan, ...]
    """The parts of a split job each have one, and share its id."""
    critical_path: tuple[JobSpan, ...]
    """The jobs that set the elapsed time."""


class Replay(Struct, frozen=True):
    before: ReplayFigures
    after: ReplayFigures
    runner_limits: tuple[RunnerLimit, ...]
    """The pools whose size may eat the gain."""
    repeated_setup_seconds: int
    """The set-up that splitting repeats. It is 0 if the jobs' steps have expired."""


class _SimulatedJob(Struct, frozen=True):
    """A job as changed: how long each part takes, and how many there are. None, if dropped."""

    seconds: int
    parts: int = 1
    setup: int = 0


def find_job_ids(graph: JobGraph, name: str) -> frozenset[int]:
    """Pick the jobs with this whole name, else all with it as a part, else those with this key."""
    wanted = spellings(name)
    names = {span.job.id: normalize_name(span.job.name) for span in graph.spans}
    found = (
        [job for job, each in names.items() if each in wanted]
        or [job for job, each in names.items() if any(text in each for text in wanted)]
        or [job for job in names if f"{graph.key(job) or '/'}/".lower().startswith(f"{wanted[0]}/")]
    )
    if not found or not all(wanted):
        hint = did_you_mean(name, (span.job.name for span in graph.spans))
        raise NotFound(f"No job that ran in this attempt is named {quoted(name)}.{hint}")
    return frozenset(found)


def replay(
    graph: JobGraph, changes: Sequence[JobOverride], own_prices: Mapping[str, float]
) -> Replay:
    if not graph.spans:
        raise UsageError("There is nothing to replay: no job of this run has a time of starting.")
    before = _replay_figures(graph, graph.dag, _simulate_jobs(graph, ()), own_prices)
    shapes = _simulate_jobs(graph, changes)
    after = _replay_figures(graph, _dag_with_overrides(graph, changes), shapes, own_prices)
    repeated = sum(shape.setup * (shape.parts - 1) for shape in shapes if shape.parts)
    return Replay(before, after, tuple(runner_limits(before.spans, after.spans)), repeated)


def replay_elapsed_seconds(graph: JobGraph, changes: Sequence[JobOverride]) -> int:
    """Work out the elapsed time alone, for a search through many changes."""
    shapes = _simulate_jobs(graph, changes)
    return _elapsed_seconds(
        graph, _simulated_ends(graph, _dag_with_overrides(graph, changes), shapes), shapes
    )


def _simulate_jobs(graph: JobGraph, changes: Iterable[JobOverride]) -> list[_SimulatedJob]:
    asked: defaultdict[int, list[JobOverride]] = defaultdict(list)
    for change in changes:
        for job in change.job_ids:
            asked[job].append(change)
    return [
        _apply_overrides(span, asked[span.job.id])
        if span.job.id in asked
        else _SimulatedJob(span.seconds)
        for span in graph.spans
    ]


def _apply_overrides(stretch: JobSpan, changes: Sequence[JobOverride]) -> _SimulatedJob:
    if any(change.drop for change in changes):
        return _SimulatedJob(0, 0)
    if not stretch.job.ran:
        return _SimulatedJob(stretch.seconds)
    given = [change.seconds for change in changes if change.seconds is not None]
    seconds: float = given[-1] if given else stretch.seconds
    parts = max(change.parts for change in changes)
    setup: float = min(setup_seconds(stretch.job), seconds) if parts > 1 else 0
    for change in changes:
        left = 1 - change.faster_percent / 100
        seconds, setup = seconds * left, setup * left
    saved = sum(change.setup_seconds_saved for change in changes)
    seconds, setup = max(0, seconds - saved), max(0, setup - saved)
    return _SimulatedJob(round(setup + (seconds - setup) / parts), parts, round(setup))


def _dag_with_overrides(graph: JobGraph, changes: Iterable[JobOverride]) -> JobDag:
    vertex = graph.dag.vertex_by_job_id
    needs: dict[int, frozenset[int]] = {}
    for change in changes:
        if change.needs is not None:
            wanted = frozenset(vertex[job] for job in change.needs if job in vertex)
            needs |= {vertex[job]: wanted for job in change.job_ids if job in vertex}
    if not needs:
        return graph.dag
    precedence = graph.dag.with_needs(needs)
    try:
        _ = precedence.topological_order
    except CycleError as error:
        looped = graph.spans[min(needs.keys() & error.args[1])].job.name
        raise UsageError(f"With those needs, {quoted(looped)} would wait for itself.") from None
    return precedence


def _simulated_ends(
    graph: JobGraph, precedence: JobDag, shapes: Sequence[_SimulatedJob]
) -> list[int]:
    # A dropped job ends as soon as it is ready, which hands its needs to its dependants.
    pairs = zip(graph.dag.start_delays, shapes, strict=True)
    return precedence.compute_ends(
        [gap + shape.seconds if shape.parts else 0 for gap, shape in pairs]
    )


def _elapsed_seconds(graph: JobGraph, ends: Sequence[int], shapes: Sequence[_SimulatedJob]) -> int:
    """Keep whatever followed the last job, such as a skipped job or a test report."""
    if not any(shape.parts for shape in shapes):
        return 0
    last, real = max(graph.dag.actual_ends), graph.run.elapsed_seconds
    return max(0, max(ends) + (0 if real is None else real - last))


def _replay_figures(
    graph: JobGraph,
    precedence: JobDag,
    shapes: Sequence[_SimulatedJob],
    own_prices: Mapping[str, float],
) -> ReplayFigures:
    ends = _simulated_ends(graph, precedence, shapes)
    moved = [_simulated_spans(*each) for each in zip(graph.spans, shapes, ends, strict=False)]
    placed = [span for parts in moved for span in parts]
    path = precedence.critical_path(ends, (at for at, parts in enumerate(moved) if parts))
    others = (job for job in graph.run.executed_jobs if job.id not in precedence.vertex_by_job_id)
    ran = (span.job for span in placed if span.job.executed)
    bill = compute_bill([(graph.run, [*others, *ran])], own_prices)
    return ReplayFigures(
        _elapsed_seconds(graph, ends, shapes),
        bill.seconds,
        bill.priced.minutes,
        bill.usd,
        tuple(sorted(placed, key=lambda span: (span.created, span.started))),
        tuple(span for at in path for span in moved[at][:1]),
    )


def _simulated_spans(real: JobSpan, shape: _SimulatedJob, end: int) -> list[JobSpan]:
    start = end - shape.seconds
    created = max(0, start - (real.started - real.created))
    job = real.job if shape.seconds == real.seconds else _with_duration(real.job, shape.seconds)
    if shape.parts == 1:
        return [JobSpan(job, created, start, end)]
    names = (f"{job.name} [{part + 1}/{shape.parts}]" for part in range(shape.parts))
    return [JobSpan(replace(job, name=name), created, start, end) for name in names]


def _with_duration(job: Job, seconds: int) -> Job:
    end = (job.started_at or 0) + seconds
    return replace(job, completed_at=end) if job.finished else replace(job, seen_at=end)
