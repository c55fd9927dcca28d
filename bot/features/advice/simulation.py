"""Replays a run with some of its jobs changed.

A job starts when its last need ends, plus the start delay that it had in the real run.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from graphlib import CycleError
from operator import add

from msgspec import Struct
from msgspec.structs import replace

from bot.features.cost.billing import compute_bill
from bot.features.cost.prices import runner_for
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
    """A simulated change to some job executions, which may belong to different runs.

    Changes to one job apply in the order of these fields.
    """

    job_ids: frozenset[int]
    seconds: int | None = None
    """The job's new duration, or None to keep the real one."""
    faster_percent: float = 0
    setup_seconds_saved: int = 0
    """Seconds taken out of the set-up, as by a cache."""
    parts: int = 1
    """The number of parallel parts that the job is split into. Each repeats the set-up."""
    drop: bool = False
    needs: frozenset[int] | None = None
    """The ids of the jobs to wait for, or None to keep the real needs."""
    longest_share: float = 0
    """The share of a split job's work that cannot be divided, such as its longest test file."""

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
    unpriced_minutes: int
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
    changes_unpriced_job: bool
    """Whether a changed job ran on a self-hosted runner, or on another with no known price."""


SimulatedJob = tuple[int, int, int]
"""A job after the changes: its seconds per part, its parts (0 if dropped), and its set-up."""
_OverridesByVertex = Mapping[int, Sequence[JobOverride]]


class SetupTimes:
    """Remembers each job's set-up time, because finding it means reading all of the job's steps."""

    def __init__(self) -> None:
        self._by_job_id: dict[int, int] = {}

    def of(self, job: Job) -> int:
        if (seconds := self._by_job_id.get(job.id)) is None:
            seconds = self._by_job_id[job.id] = setup_seconds(job)
        return seconds


class RunReplayer:
    """Replays one run many times, doing the work that all replays share only once."""

    def __init__(self, graph: JobGraph, setups: SetupTimes) -> None:
        self._graph = graph
        self._seconds = [span.seconds for span in graph.spans]
        self._durations = list(map(add, graph.dag.start_delays, self._seconds))
        self._setups = setups
        self._dag_by_needs: dict[Hashable, JobDag] = {(): graph.dag}
        last_end = max(graph.dag.actual_ends)
        elapsed = graph.run.elapsed_seconds
        self.actual_elapsed_seconds = last_end if elapsed is None else elapsed
        self._seconds_after_last_job = self.actual_elapsed_seconds - last_end

    def elapsed_seconds(self, overrides: _OverridesByVertex) -> int:
        """Compute only the elapsed time, which is all that a back-test needs."""
        dag = self._dag(overrides)
        jobs = self._simulate_jobs(overrides)
        if dag is self._graph.dag and self._only_shortens_jobs_with_slack(jobs):
            return self.actual_elapsed_seconds
        return self._elapsed_seconds(self._ends(dag, jobs), jobs)

    def figures(
        self, overrides: _OverridesByVertex, custom_prices: Mapping[str, float]
    ) -> ReplayFigures:
        graph = self._graph
        dag = self._dag(overrides)
        jobs = self._simulate_jobs(overrides)
        ends = self._ends(dag, jobs)
        moved = [
            _simulated_spans(span, jobs.get(vertex, (span.seconds, 1, 0)), ends[vertex])
            for vertex, span in enumerate(graph.spans)
        ]
        spans = [span for parts in moved for span in parts]
        path = dag.critical_path(ends, (index for index, parts in enumerate(moved) if parts))
        others = (job for job in graph.run.executed_jobs if job.id not in dag.vertex_by_job_id)
        ran = (span.job for span in spans if span.job.executed)
        bill = compute_bill([(graph.run, [*others, *ran])], custom_prices)
        return ReplayFigures(
            self._elapsed_seconds(ends, jobs),
            bill.seconds,
            bill.priced.minutes,
            bill.unpriced.minutes,
            bill.usd,
            tuple(sorted(spans, key=lambda span: (span.created, span.started))),
            tuple(span for index in path for span in moved[index][:1]),
        )

    def repeated_setup_seconds(self, overrides: _OverridesByVertex) -> int:
        jobs = self._simulate_jobs(overrides).values()
        return sum(setup * (parts - 1) for _, parts, setup in jobs if parts)

    def _only_shortens_jobs_with_slack(self, jobs: Mapping[int, SimulatedJob]) -> bool:
        return jobs.keys().isdisjoint(self._graph.critical_vertices) and all(
            parts and seconds <= self._seconds[vertex]
            for vertex, (seconds, parts, _) in jobs.items()
        )

    def _simulate_jobs(self, overrides: _OverridesByVertex) -> dict[int, SimulatedJob]:
        spans = self._graph.spans
        return {
            vertex: simulate_job(spans[vertex].job, self._seconds[vertex], changes, self._setups)
            for vertex, changes in overrides.items()
        }

    def _dag(self, overrides: _OverridesByVertex) -> JobDag:
        needs = tuple(
            (vertex, change.needs)
            for vertex, changes in overrides.items()
            for change in changes
            if change.needs is not None
        )
        if needs not in self._dag_by_needs:
            self._dag_by_needs[needs] = self._dag_with_needs(dict(needs))
        return self._dag_by_needs[needs]

    def _dag_with_needs(self, needs: Mapping[int, frozenset[int]]) -> JobDag:
        dag = self._graph.dag
        known = dag.vertex_by_job_id
        vertices = {
            job_ids: frozenset(known[job_id] for job_id in job_ids if job_id in known)
            for job_ids in set(needs.values())
        }
        dag = dag.with_needs({vertex: vertices[job_ids] for vertex, job_ids in needs.items()})
        try:
            _ = dag.topological_order
        except CycleError as error:
            looped = dag.spans[min(needs.keys() & error.args[1])].job.name
            raise UsageError(f"With those needs, {quoted(looped)} would wait for itself.") from None
        return dag

    def _ends(self, dag: JobDag, jobs: Mapping[int, SimulatedJob]) -> list[int]:
        durations = self._durations.copy()
        delays = self._graph.dag.start_delays
        for vertex, (seconds, parts, _) in jobs.items():
            # A dropped job ends as soon as it is ready, so its dependants wait only for its needs.
            durations[vertex] = delays[vertex] + seconds if parts else 0
        return dag.compute_ends(durations)

    def _elapsed_seconds(self, ends: Sequence[int], jobs: Mapping[int, SimulatedJob]) -> int:
        if len(jobs) == len(self._seconds) and not any(parts for _, parts, _ in jobs.values()):
            return 0
        return max(0, max(ends) + self._seconds_after_last_job)


def find_job_ids(graph: JobGraph, name: str) -> frozenset[int]:
    """Return the ids of the jobs that a user means by a name.

    An exact name is tried first, then a substring of the name, then a job key.
    """
    wanted = spellings(name)
    names = {span.job.id: normalize_name(span.job.name) for span in graph.spans}
    job_ids = [job_id for job_id in names if names[job_id] in wanted]
    if not job_ids:
        job_ids = [job_id for job_id in names if any(text in names[job_id] for text in wanted)]
    if not job_ids:
        # The key of a call selects every job inside it.
        paths = {job_id: f"{graph.key(job_id) or '/'}/".lower() for job_id in names}
        job_ids = [job_id for job_id in names if paths[job_id].startswith(f"{wanted[0]}/")]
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
    replayer = RunReplayer(graph, SetupTimes())
    overrides = {
        vertex: job_changes
        for vertex, span in enumerate(graph.spans)
        if (job_changes := [change for change in changes if span.job.id in change.job_ids])
    }
    before, after = replayer.figures({}, custom_prices), replayer.figures(overrides, custom_prices)
    limits = tuple(runner_limits(before.spans, after.spans))
    pools = {job.labels for vertex in overrides if (job := graph.spans[vertex].job).ran}
    unpriced = any(runner_for(labels, custom_prices).price is None for labels in pools)
    return Replay(before, after, limits, replayer.repeated_setup_seconds(overrides), unpriced)


def simulate_job(
    job: Job, actual_seconds: int, changes: Iterable[JobOverride], setups: SetupTimes
) -> SimulatedJob:
    """Apply changes to one job execution."""
    seconds = actual_seconds
    factor = 1.0
    saved = 0
    parts = 1
    share = 0.0
    for change in changes:
        if change.drop:
            return 0, 0, 0
        if change.seconds is not None:
            seconds = change.seconds
        if change.faster_percent:
            factor *= 1 - change.faster_percent / 100
        if change.parts > parts:
            parts, share = change.parts, change.longest_share
        saved += change.setup_seconds_saved
    if not job.ran:
        return actual_seconds, 1, 0
    if (total := seconds * factor - saved) <= 0:
        return 0, parts, 0
    if parts == 1:
        return round(total), 1, 0
    setup = max(0, min(setups.of(job), seconds) * factor - saved)
    work = total - setup
    return round(setup + max(work / parts, work * share)), parts, round(setup)


def _simulated_spans(real: JobSpan, simulated: SimulatedJob, end: int) -> list[JobSpan]:
    seconds, parts, _ = simulated
    start = end - seconds
    created = max(0, start - (real.started - real.created))
    job = real.job if seconds == real.seconds else _with_duration(real.job, seconds)
    if parts == 1:
        return [JobSpan(job, created, start, end)]
    names = (f"{job.name} [{part + 1}/{parts}]" for part in range(parts))
    return [JobSpan(replace(job, name=name), created, start, end) for name in names]


def _with_duration(job: Job, seconds: int) -> Job:
    end = (job.started_at or 0) + seconds
    return replace(job, completed_at=end) if job.finished else replace(job, seen_at=end)
