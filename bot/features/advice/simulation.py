"""Replays a run with some of its jobs changed.

A job starts when its last need ends, plus the start delay that it had in the real run.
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
    """A simulated change to some jobs. Changes to one job apply in the order of these fields."""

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
            raise UsageError("A job's duration cannot be negative.")


class ReplayFigures(Struct, frozen=True):
    elapsed_seconds: int
    """The elapsed time of the latest attempt. The time and cost totals cover all attempts."""
    executed_seconds: int
    billable_minutes: int
    usd: float
    spans: tuple[JobSpan, ...]
    """The job spans. Each part of a split job has its own span, with the original job's id."""
    critical_path: tuple[JobSpan, ...]
    """The jobs that set the elapsed time."""


class Replay(Struct, frozen=True):
    before: ReplayFigures
    after: ReplayFigures
    runner_limits: tuple[RunnerLimit, ...]
    """The runner pools that may be too small to deliver the saving."""
    repeated_setup_seconds: int
    """The set-up that splitting repeats. It is 0 if the jobs' steps have expired."""


class _SimulatedJob(Struct, frozen=True):
    """A job after the changes: the seconds per part, and the number of parts (0 if dropped)."""

    seconds: int
    parts: int = 1
    setup: int = 0


def find_job_ids(graph: JobGraph, name: str) -> frozenset[int]:
    """Return the ids of the jobs that a user means by a name.

    An exact name is tried first, then a substring of the name, then a job key.
    """
    wanted = spellings(name)
    names = {span.job.id: normalize_name(span.job.name) for span in graph.spans}
    job_ids = (
        [job_id for job_id, job_name in names.items() if job_name in wanted]
        or [
            job_id for job_id, job_name in names.items() if any(text in job_name for text in wanted)
        ]
        or [
            job_id
            for job_id in names
            if f"{graph.key(job_id) or '/'}/".lower().startswith(f"{wanted[0]}/")
        ]
    )
    if not job_ids or not all(wanted):
        hint = did_you_mean(name, (span.job.name for span in graph.spans))
        raise NotFound(f"No job that ran in this attempt is named {quoted(name)}.{hint}")
    return frozenset(job_ids)


def replay(
    graph: JobGraph, changes: Sequence[JobOverride], custom_prices: Mapping[str, float]
) -> Replay:
    """Simulate a run with the given changes, and return its figures before and after."""
    if not graph.spans:
        raise UsageError("There is nothing to replay: no job of this run has a start time.")
    before = _replay_figures(graph, graph.dag, _simulate_jobs(graph, ()), custom_prices)
    simulated_jobs = _simulate_jobs(graph, changes)
    after = _replay_figures(
        graph, _dag_with_overrides(graph, changes), simulated_jobs, custom_prices
    )
    repeated = sum(
        simulated.setup * (simulated.parts - 1) for simulated in simulated_jobs if simulated.parts
    )
    return Replay(before, after, tuple(runner_limits(before.spans, after.spans)), repeated)


def replay_elapsed_seconds(graph: JobGraph, changes: Sequence[JobOverride]) -> int:
    """Compute only the elapsed time of a replay, which is faster when trying many changes."""
    simulated_jobs = _simulate_jobs(graph, changes)
    return _elapsed_seconds(
        graph,
        _simulated_ends(graph, _dag_with_overrides(graph, changes), simulated_jobs),
        simulated_jobs,
    )


def _simulate_jobs(graph: JobGraph, changes: Iterable[JobOverride]) -> list[_SimulatedJob]:
    changes_by_job_id: defaultdict[int, list[JobOverride]] = defaultdict(list)
    for change in changes:
        for job in change.job_ids:
            changes_by_job_id[job].append(change)
    return [
        _apply_overrides(span, changes_by_job_id[span.job.id])
        if span.job.id in changes_by_job_id
        else _SimulatedJob(span.seconds)
        for span in graph.spans
    ]


def _apply_overrides(span: JobSpan, changes: Sequence[JobOverride]) -> _SimulatedJob:
    if any(change.drop for change in changes):
        return _SimulatedJob(0, 0)
    if not span.job.ran:
        return _SimulatedJob(span.seconds)
    given = [change.seconds for change in changes if change.seconds is not None]
    seconds: float = given[-1] if given else span.seconds
    parts = max(change.parts for change in changes)
    setup: float = min(setup_seconds(span.job), seconds) if parts > 1 else 0
    for change in changes:
        factor = 1 - change.faster_percent / 100
        seconds, setup = seconds * factor, setup * factor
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
    dag = graph.dag.with_needs(needs)
    try:
        _ = dag.topological_order
    except CycleError as error:
        looped = graph.spans[min(needs.keys() & error.args[1])].job.name
        raise UsageError(f"With those needs, {quoted(looped)} would wait for itself.") from None
    return dag


def _simulated_ends(
    graph: JobGraph, dag: JobDag, simulated_jobs: Sequence[_SimulatedJob]
) -> list[int]:
    # A dropped job ends as soon as it is ready, so the jobs that need it wait only for its needs.
    pairs = zip(graph.dag.start_delays, simulated_jobs, strict=True)
    return dag.compute_ends(
        [gap + simulated.seconds if simulated.parts else 0 for gap, simulated in pairs]
    )


def _elapsed_seconds(
    graph: JobGraph, ends: Sequence[int], simulated_jobs: Sequence[_SimulatedJob]
) -> int:
    """Return the simulated elapsed time, including the real run's time after its last job."""
    if not any(simulated.parts for simulated in simulated_jobs):
        return 0
    last, real = max(graph.dag.actual_ends), graph.run.elapsed_seconds
    return max(0, max(ends) + (0 if real is None else real - last))


def _replay_figures(
    graph: JobGraph,
    dag: JobDag,
    simulated_jobs: Sequence[_SimulatedJob],
    custom_prices: Mapping[str, float],
) -> ReplayFigures:
    ends = _simulated_ends(graph, dag, simulated_jobs)
    moved = [
        _simulated_spans(*arguments)
        for arguments in zip(graph.spans, simulated_jobs, ends, strict=False)
    ]
    spans = [span for parts in moved for span in parts]
    path = dag.critical_path(ends, (index for index, parts in enumerate(moved) if parts))
    others = (job for job in graph.run.executed_jobs if job.id not in dag.vertex_by_job_id)
    ran = (span.job for span in spans if span.job.executed)
    bill = compute_bill([(graph.run, [*others, *ran])], custom_prices)
    return ReplayFigures(
        _elapsed_seconds(graph, ends, simulated_jobs),
        bill.seconds,
        bill.priced.minutes,
        bill.usd,
        tuple(sorted(spans, key=lambda span: (span.created, span.started))),
        tuple(span for index in path for span in moved[index][:1]),
    )


def _simulated_spans(real: JobSpan, simulated: _SimulatedJob, end: int) -> list[JobSpan]:
    start = end - simulated.seconds
    created = max(0, start - (real.started - real.created))
    job = (
        real.job
        if simulated.seconds == real.seconds
        else _with_duration(real.job, simulated.seconds)
    )
    if simulated.parts == 1:
        return [JobSpan(job, created, start, end)]
    names = (f"{job.name} [{part + 1}/{simulated.parts}]" for part in range(simulated.parts))
    return [JobSpan(replace(job, name=name), created, start, end) for name in names]


def _with_duration(job: Job, seconds: int) -> Job:
    end = (job.started_at or 0) + seconds
    return replace(job, completed_at=end) if job.finished else replace(job, seen_at=end)
