"""Compute statistics for the runs of a period."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from functools import cache, cached_property
from typing import NamedTuple

from more_itertools import map_reduce
from msgspec import Struct

from bot.features.runs.fixes import series_result
from bot.features.runs.outcome import (
    FAILED_OUTCOMES,
    outcome_of,
    result_of,
    series_change,
)
from bot.model.job import Job
from bot.model.run import Run
from bot.model.runner_labels import normalize_label
from bot.model.timespan import Timespan


class TimedJob(NamedTuple):
    """A job with the time by which it is ranked, such as its median duration or its wait."""

    seconds: int
    run: Run
    job: Job


class Period(Struct, frozen=True, dict=True):
    attempts: tuple[Run, ...]
    """Each attempt that ended in the period."""

    @classmethod
    def of(cls, runs: Iterable[Run], since: int, until: int) -> "Period":
        attempts = (attempt for run in runs for attempt in run.attempts() if attempt.is_final)
        return cls(
            tuple(attempt for attempt in attempts if since <= attempt.approximate_end < until)
        )

    @property
    def jobs_by_run(self) -> list[tuple[Run, tuple[Job, ...]]]:
        """Each attempt, paired with the jobs that it executed."""
        return [(run, run.attempt_jobs) for run in self.attempts]

    @cached_property
    def executed_seconds(self) -> int:
        return sum(run.attempt_seconds for run in self.attempts)

    @property
    def passes(self) -> int:
        return sum(run.succeeded for run in self.attempts)

    @property
    def failures(self) -> int:
        return sum(outcome_of(run) in FAILED_OUTCOMES for run in self.attempts)

    @property
    def cancellations(self) -> int:
        return sum(
            run.conclusion == "cancelled" and outcome_of(run) not in FAILED_OUTCOMES
            for run in self.attempts
        )

    @property
    def success_rate(self) -> float | None:
        """The share of passes among passes and failures. A timeout counts as a failure."""
        decided = self.passes + self.failures
        return self.passes / decided if decided else None

    @property
    def attempts_without_jobs(self) -> int:
        """Count the attempts whose jobs could not be fetched."""
        return sum(not run.jobs_cached for run in self.attempts)

    def by_workflow(self) -> list["Period"]:
        """Split the period by workflow, starting with the workflow that took the most time."""
        groups = map_reduce(self.attempts, lambda run: (run.repo_id, run.workflow_id))
        periods = (Period(tuple(runs)) for runs in groups.values())
        return sorted(periods, key=lambda period: -period.executed_seconds)

    def by_date(self, timespan: Timespan) -> dict[date, "Period"]:
        days: dict[date, list[Run]] = {day: [] for day in timespan.dates()}
        for run in self.attempts:
            days[timespan.date_of(run.approximate_end)].append(run)
        return {day: Period(tuple(runs)) for day, runs in days.items()}

    def elapsed_median_and_p95(self) -> tuple[int, int] | None:
        full_runs = (
            run
            for run in self.attempts
            if (run.succeeded or run.failed) and not run.is_partial_rerun
        )
        times = sorted(seconds for run in full_runs if (seconds := run.elapsed_seconds) is not None)
        if not times:
            return None
        return round(statistics.median(times)), times[math.ceil(0.95 * len(times)) - 1]

    def slowest_jobs(self) -> list[TimedJob]:
        """Rank jobs by their median time."""
        times: defaultdict[tuple[int, int, str], list[int]] = defaultdict(list)
        last = {}
        for run, jobs in self.jobs_by_run:
            for job in jobs:
                times[key := (run.repo_id, run.workflow_id, job.name)].append(job.listed_seconds)
                last[key] = run, job
        ranked = [
            TimedJob(round(statistics.median(seconds)), *last[key])
            for key, seconds in times.items()
        ]
        return sorted(ranked, key=lambda entry: (-entry.seconds, entry.job.name))

    def longest_waits(self) -> list[TimedJob]:
        """Rank runner labels by their longest wait, including jobs that never started."""
        longest: dict[tuple[str, ...], TimedJob] = {}
        pool_of = cache(lambda labels: tuple(map(normalize_label, labels)))
        for run in self.attempts:
            for job in run.latest_jobs:
                if (wait := job.runner_wait or 0) <= 0:
                    continue
                pool = pool_of(job.labels)
                if pool not in longest or wait > longest[pool].seconds:
                    longest[pool] = TimedJob(wait, run, job)
        return sorted(longest.values(), key=lambda entry: -entry.seconds)


class FixedStreak(Struct, frozen=True):
    """A failure streak that a passing run has ended."""

    first_failure: Run
    run: Run

    @property
    def seconds(self) -> int:
        return max(0, self.run.approximate_end - self.first_failure.approximate_end)


def find_fixes(attempts: Iterable[Run], streak: Sequence[Run]) -> list[FixedStreak]:
    """Find the fixes among a series' attempts, given the failure streak that preceded them."""
    fixes = []
    known = {result_of(run): run for run in streak if not run.succeeded}
    known |= {result_of(run)._replace(outcome="other"): run for run in streak if run.succeeded}
    for run in sorted(attempts, key=lambda run: (run.approximate_end, run.number, run.attempt)):
        result = series_result(run, known.values())
        change = series_change(result, list(known))
        if change.transition == "fixed":
            fixes.append(FixedStreak(known[change.streak[-1]], run))
        if result.outcome == "passed":
            known = {other: later for other, later in known.items() if other > result}
        known[result] = run
    return fixes
