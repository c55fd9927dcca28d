"""Estimate how long a run has left by simulating the rest of it in many scenarios."""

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
"""A job that is not created this long after its needs ended is assumed not to run.

The longest delay observed on GitHub is 39 s.
"""
_COMPLETION_DELAY_SECONDS = 5
_RUNS_MATCHED_FOR_NAMES = 3
"""This many earlier runs are matched to the workflow file, to learn the pending jobs' names."""
_OVERDUE_SHARE = 0.1
"""The share of the usual run by which one job must overrun to make the run overdue."""


class TimeLeft(Struct, frozen=True):
    seconds: int
    low: int
    high: int
    """The range from `low` to `high` should contain the real time left in 80% of cases."""
    overdue: bool
    """Whether the run is taking longer than usual, which makes the estimate unreliable."""


def estimate_time_left(
    run: Run, history: Sequence[Run], needs: Mapping[str, Collection[str]] | None = None
) -> TimeLeft | None:
    """Estimate the time from `run.seen_at` to the run's end, given earlier runs, newest first."""
    statuses = {run.status, *(job.status for job in run.latest_jobs)}
    if run.finished or statuses & {"waiting", "action_required"}:
        return None
    earlier = [attempt for run in history[:HISTORY_RUNS] if (attempt := _last_full_attempt(run))]
    if len(earlier) < MIN_SAMPLES:
        return None
    past = PastRuns(earlier)
    ends = sorted(_Forecast(run, past, needs or {}).run_ends())
    low, middle, high = (ends[int(share * SCENARIO_COUNT)] for share in _QUANTILES)
    if middle <= 0:
        # The jobs have probably ended. GitHub will close the run, or create an unexpected job.
        middle, high = _COMPLETION_DELAY_SECONDS, max(high, _MAX_CREATION_DELAY_SECONDS)
    seconds = max(1, round(middle))
    return TimeLeft(
        seconds, max(1, int(low)), max(seconds + 1, math.ceil(high)), _is_overdue(run, past)
    )


def pending_job_needs(graph: JobGraph, history: Sequence[Run]) -> dict[str, set[str]]:
    """Map the name of each job not yet created to the names it needs, from the workflow file."""
    if not graph.pending:
        return {}
    names = defaultdict[str | None, set[str]](set)
    for job_graph in (
        graph,
        *(build_graph(run, graph.matcher) for run in history[:_RUNS_MATCHED_FOR_NAMES]),
    ):
        for job in job_graph.run.latest_jobs:
            names[job_graph.key(job.id)].add(job.name)
    # A job that no earlier run had is named by its key in the workflow file.
    return {
        name: {needed for key in pending.needs for needed in names[key] or {key}}
        for pending in graph.pending
        for name in names[pending.key] or {pending.key}
    }


def _last_full_attempt(run: Run) -> Run | None:
    """Find the last attempt that ran all jobs. A partial re-run shows neither order nor length."""
    full_attempts = (
        attempt for attempt in reversed(run.attempts()) if not attempt.is_partial_rerun
    )
    return next((run for run in full_attempts if any(job.ran for job in run.latest_jobs)), None)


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
    # Comparing with the minimum first avoids computing the range for most jobs.
    usual = usual_range(times) if times and seconds > min(times) else None
    return usual is not None and seconds > usual.high


class _Forecast:
    """Simulates when each job ends in each scenario, in seconds from now."""

    def __init__(self, run: Run, past: PastRuns, needs: Mapping[str, Collection[str]]) -> None:
        self._run = run
        self._past = past
        self._needs = needs
        self._jobs = _effective_jobs(run)
        self._start_offset = min(0, (run.started_at or run.created_at) - run.seen_at)
        self._failed_matrices = {matrix_name(job.name) for job in self._jobs if job.failed}
        """The matrices with a job that has failed, or that will be skipped for a failure."""
        self._passed = {job.name for job in self._jobs if job.succeeded}
        self._ends: dict[str, list[float]] = {}

    def run_ends(self) -> list[float]:
        for job in self._jobs:
            ends = self._created_job_ends(job)
            same_name_ends = self._ends.get(job.name)
            self._ends[job.name] = (
                _latest_per_scenario([ends, same_name_ends]) if same_name_ends else ends
            )
        if pending := self._pending_job_names():
            for stage in self._order.stages(pending):
                self._add_stage(stage)
        return _latest_per_scenario([[0] * SCENARIO_COUNT, *self._ends.values()])

    @cached_property
    def _order(self) -> JobOrder:
        return JobOrder(self._past, self._needs, (job.name for job in self._jobs))

    def _created_job_ends(self, job: Job) -> list[float]:
        past = self._past
        now = self._run.seen_at
        if job.finished:
            ended = min(0, max(self._start_offset, (job.completed_at or now) - now))
            return [ended] * SCENARIO_COUNT
        if job.status == "in_progress":
            return past.sample_remaining(
                past.durations(job.name), max(0, now - (job.started_at or now))
            )
        wait = past.sample_remaining(past.waits(job.name), job.runner_wait or 0)
        return list(map(add, wait, past.sample_durations(past.durations(job.name))))

    def _pending_job_names(self) -> list[str]:
        """Name the jobs that may yet be created."""
        new = [name for name in self._needs if name not in self._past.names]
        listed = {job.name for run in self._past.runs if new for job in run.latest_jobs}
        # A skipped matrix or call is listed as one job, named by its jobs' common prefix.
        skipped = [job.name for job in self._jobs if job.conclusion == "skipped"]
        prefixes = tuple(name + separator for name in skipped for separator in (" (", " / "))
        names = [*self._past.names, *(name for name in new if name not in listed)]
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
        """The time at which the unfinished jobs with no history end. A late job may need them."""
        new = (job for job in self._jobs if job.name not in self._past.names)
        return _latest_per_scenario([self._ends[job.name] for job in new if not job.finished])

    def _pending_job_ends(self, name: str, ready: list[float], gap: float) -> list[float]:
        past = self._past
        waits = past.waits(name)
        runs_in = self._ages_with_job(name)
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
        ran = self._past.executions(name)
        all_ages = range(len(self._past.runs))
        added_lately = len(ran) > 1 and max(ran) == len(ran) - 1
        if not ran or added_lately:
            return all_ages
        return {*ran, *self._ages_of_avoided_failures} if len(ran) < len(all_ages) else all_ages

    @cached_property
    def _ages_of_avoided_failures(self) -> list[int]:
        """The earlier runs that were cut short by jobs which have passed this time."""
        failures = (
            {name for name, job in jobs.items() if job.failed} for jobs in self._past.jobs_by_run
        )
        return [age for age, failed in enumerate(failures) if failed and failed <= self._passed]

    def _is_skipped_by_failure(self, name: str) -> bool:
        """Tell whether a job needs a failed or skipped job, and never ran after such a failure."""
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
            {
                matrix_name(job.name)
                for job in run.latest_jobs
                if job.failed or (run.failed and not job.ran)
            }
            for run in self._past.runs
        ]


def _effective_jobs(run: Run) -> list[Job]:
    """List this attempt's jobs, plus the earlier passes that a re-run of failed jobs keeps."""
    jobs = [job for job in run.jobs if job.attempt == run.attempt]
    passed = {job.name: job for job in run.jobs if job.attempt < run.attempt and job.succeeded}
    if not jobs or any(job.name in passed for job in jobs):
        return jobs
    return [*passed.values(), *jobs]


def _latest_per_scenario(ends: Sequence[list[float]]) -> list[float]:
    return list(map(max, zip(*ends, strict=True)))
