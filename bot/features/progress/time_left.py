"""The time that a run in progress has left, from playing out the rest of it in many scenarios."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from operator import add

from msgspec import Struct

from bot.features.graph.run_graph import JobGraph, build_graph
from bot.features.progress.scenarios import SCENARIO_COUNT, PastRuns, matrix_name
from bot.features.progress.stages import JobOrder, Stage
from bot.features.runs.usual_range import HISTORY_RUNS, MIN_SAMPLES, usual_range
from bot.model.job import Job
from bot.model.run import Run

_QUANTILES = (0.1, 0.5, 0.9)
_MAX_CREATION_DELAY_SECONDS = 60
"""GitHub has taken 39 s to create jobs whose needs had ended. One later than this is not coming."""
_COMPLETION_DELAY_SECONDS = 5
_RUNS_MATCHED_FOR_NAMES = 3
"""How many earlier runs are matched to the files, to learn what the jobs to come are called."""
_OVERDUE_SHARE = 0.1
"""The share of the usual run by which one job must overrun to make the run overdue."""


class TimeLeft(Struct, frozen=True):
    seconds: int
    low: int
    high: int
    """From `low` to `high` is meant to hold the real end four times in five."""
    overdue: bool
    """Whether it is taking longer than usual, which makes the figures little more than a guess."""


def estimate_time_left(
    run: Run, history: Sequence[Run], needs: Mapping[str, Collection[str]] | None = None
) -> TimeLeft | None:
    """Estimate the time from `run.seen_at` to the run's end, given earlier runs, newest first."""
    statuses = {run.status, *(job.status for job in run.latest_jobs)}
    if run.finished or statuses & {"waiting", "action_required"}:
        return None
    earlier = [whole for run in history[:HISTORY_RUNS] if (whole := _last_full_attempt(run))]
    if len(earlier) < MIN_SAMPLES:
        return None
    past = PastRuns(earlier)
    ends = sorted(_Forecast(run, past, needs or {}).run_ends())
    low, middle, high = (ends[int(share * SCENARIO_COUNT)] for share in _QUANTILES)
    if middle <= 0:
        # Likely nothing is left but for GitHub to say so, or to create a job that is not foreseen.
        middle, high = _COMPLETION_DELAY_SECONDS, max(high, _MAX_CREATION_DELAY_SECONDS)
    seconds = max(1, round(middle))
    return TimeLeft(
        seconds, max(1, int(low)), max(seconds + 1, math.ceil(high)), _is_overdue(run, past)
    )


def pending_job_needs(graph: JobGraph, history: Sequence[Run]) -> dict[str, set[str]]:
    """Say by name what each job that is yet to be created needs, where the files show it."""
    if not graph.pending:
        return {}
    names = defaultdict[str | None, set[str]](set)
    for job_graph in (
        graph,
        *(build_graph(run, graph.matcher) for run in history[:_RUNS_MATCHED_FOR_NAMES]),
    ):
        for job in job_graph.run.latest_jobs:
            names[job_graph.key(job.id)].add(job.name)
    # A job that no earlier run had goes by its key.
    return {
        name: {needed for key in pending.needs for needed in names[key] or {key}}
        for pending in graph.pending
        for name in names[pending.key] or {pending.key}
    }


def _last_full_attempt(run: Run) -> Run | None:
    """Find the last attempt that ran from the start: a partial one shows no order or length."""
    whole = (each for each in reversed(run.attempts()) if not each.is_partial_rerun)
    return next((run for run in whole if any(job.ran for job in run.latest_jobs)), None)


def _is_overdue(run: Run, past: PastRuns) -> bool:
    """Tell whether the run is past its usual range, or one of its jobs is well past its own."""
    usual = usual_range([time for run in past.runs if (time := run.elapsed_seconds) is not None])
    if usual is None:
        return False
    if (run.elapsed_seconds or 0) > usual.high:
        return True
    running = (job for job in run.latest_jobs if job.status == "in_progress")
    margin = _OVERDUE_SHARE * usual.median
    return any(_exceeds_usual_range(past, job.name, job.listed_seconds - margin) for job in running)


def _exceeds_usual_range(past: PastRuns, name: str, seconds: float) -> bool:
    times = [job.listed_seconds for job in past.executions(name).values()]
    # The first test only saves working out most ranges.
    usual = usual_range(times) if times and seconds > min(times) else None
    return usual is not None and seconds > usual.high


class _Forecast:
    """When each job ends in each scenario, in seconds from now."""

    def __init__(self, run: Run, past: PastRuns, needs: Mapping[str, Collection[str]]) -> None:
        self._run, self._past, self._needs = run, past, needs
        self._jobs = _effective_jobs(run)
        self._start_offset = min(0, (run.started_at or run.created_at) - run.seen_at)
        self._failed_matrices = {matrix_name(job.name) for job in self._jobs if job.failed}
        """The matrices with a job that has failed, or that will be skipped for a failure."""
        self._passed = {job.name for job in self._jobs if job.succeeded}
        self._ends: dict[str, list[float]] = {}

    def run_ends(self) -> list[float]:
        for job in self._jobs:
            ends, namesake = self._created_job_ends(job), self._ends.get(job.name)
            self._ends[job.name] = _latest_per_scenario([ends, namesake]) if namesake else ends
        if coming := self._pending_job_names():
            for stage in self._order.stages(coming):
                self._add_stage(stage)
        return _latest_per_scenario([[0] * SCENARIO_COUNT, *self._ends.values()])

    @cached_property
    def _order(self) -> JobOrder:
        return JobOrder(self._past, self._needs, (job.name for job in self._jobs))

    def _created_job_ends(self, job: Job) -> list[float]:
        past, now = self._past, self._run.seen_at
        if job.finished:
            return [
                min(0, max(self._start_offset, (job.completed_at or now) - now))
            ] * SCENARIO_COUNT
        if job.status == "in_progress":
            return past.sample_remaining(
                past.durations(job.name), max(0, now - (job.started_at or now))
            )
        wait = past.sample_remaining(past.waits(job.name), job.runner_wait or 0)
        return list(map(add, wait, past.sample_durations(past.durations(job.name))))

    def _pending_job_names(self) -> list[str]:
        """Name the jobs that may yet be created."""
        new = [name for name in self._needs if name not in self._past.names]
        seen = {job.name for run in self._past.runs if new for job in run.latest_jobs}
        # A skipped matrix or call is one row, under the first part of its jobs' names.
        skipped = [job.name for job in self._jobs if job.conclusion == "skipped"]
        prefixes = tuple(name + joint for name in skipped for joint in (" (", " / "))
        names = [*self._past.names, *(name for name in new if name not in seen)]
        return [name for name in names if name not in self._ends and not name.startswith(prefixes)]

    def _add_stage(self, stage: Stage) -> None:
        needed = (self._ends[name] for name in stage.needs if name in self._ends)
        ready = _latest_per_scenario([[self._start_offset] * SCENARIO_COUNT, *needed])
        # The first jobs are created together, so any of them that is missing is left out.
        latest = max(ready) + (_MAX_CREATION_DELAY_SECONDS if stage.needs else 0)
        for name in stage.jobs:
            gap = self._order.creation_delay(name)
            if self._failed_matrices and self._is_skipped_by_failure(name):
                self._failed_matrices.add(matrix_name(name))
                self._ends[name] = ready
            elif latest + gap > 0 or not self._jobs:
                self._ends[name] = self._pending_job_ends(name, ready, gap)
            elif stage.needs and self._new_job_ends:
                self._ends[name] = self._pending_job_ends(name, self._new_job_ends, gap)
            else:
                self._ends[name] = ready

    @cached_property
    def _new_job_ends(self) -> list[float]:
        """The end of the unfinished jobs with no history, which a late job may now be needing."""
        new = (job for job in self._jobs if job.name not in self._past.names)
        return _latest_per_scenario([self._ends[job.name] for job in new if not job.finished])

    def _pending_job_ends(self, name: str, ready: list[float], gap: float) -> list[float]:
        past = self._past
        waits, runs_in = past.waits(name), self._ages_with_job(name)
        newest = next(iter(waits.values()))
        return [
            (start + gap if start > -gap else 0) + waits.get(age, newest) + seconds
            if age in runs_in
            else start
            for start, age, seconds in zip(
                ready, past.scenario_ages, past.sample_durations(past.durations(name)), strict=True
            )
        ]

    def _ages_with_job(self, name: str) -> Collection[int]:
        """Choose the earlier runs in whose scenarios a job is not absent or skipped."""
        ran, every = self._past.executions(name), range(len(self._past.runs))
        added_lately = len(ran) > 1 and max(ran) == len(ran) - 1
        if not ran or added_lately:
            return every
        return {*ran, *self._ages_of_avoided_failures} if len(ran) < len(every) else every

    @cached_property
    def _ages_of_avoided_failures(self) -> list[int]:
        """The earlier runs that were cut short by jobs which have passed this time."""
        failures = ({n for n, job in run.items() if job.failed} for run in self._past.jobs_by_run)
        return [age for age, failed in enumerate(failures) if failed and failed <= self._passed]

    def _is_skipped_by_failure(self, name: str) -> bool:
        """Tell whether a job needs one that failed or is skipped, and never ran in spite of it."""
        needed = self._order.required_matrices(name)
        if not needed & self._failed_matrices:
            return False
        # `if: always()` shows in a run in which it went on after a failure.
        return not any(
            self._failed_matrices_by_age[age] & needed for age in self._past.executions(name)
        )

    @cached_property
    def _failed_matrices_by_age(self) -> list[set[str]]:
        """The matrices with a failed job, or one skipped for a failure, in each earlier run."""
        return [
            {matrix_name(j.name) for j in run.latest_jobs if j.failed or (run.failed and not j.ran)}
            for run in self._past.runs
        ]


def _effective_jobs(run: Run) -> list[Job]:
    """List this attempt's rows, and the earlier passes that a re-run of failed jobs leaves be."""
    rows = [job for job in run.jobs if job.attempt == run.attempt]
    passed = {job.name: job for job in run.jobs if job.attempt < run.attempt and job.succeeded}
    if not rows or any(job.name in passed for job in rows):
        return rows
    return [*passed.values(), *rows]


def _latest_per_scenario(ends: Sequence[list[float]]) -> list[float]:
    return list(map(max, zip(*ends, strict=True)))
