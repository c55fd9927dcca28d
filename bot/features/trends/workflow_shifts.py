"""Group the shifts in a workflow's metrics and jobs that begin together into one shift."""

from bisect import bisect_left
from collections.abc import Sequence
from statistics import median

from msgspec import Struct

from bot.features.runs.usual_range import usual_range
from bot.features.trends.before_after import METRICS, Metric, RunSample, compare_samples
from bot.features.trends.shifts import MIN_RUNS_PER_SIDE, JobShift, find_change_points
from bot.model.run import Run

START_TOLERANCE_RUNS = 2
"""Noise can move the detected start of a shift by this many runs."""


class FileChange(Struct, frozen=True):
    run: Run
    """The first run that used the changed file."""
    path: str
    runs_per_month: int


class WorkflowShift(Struct, frozen=True):
    """The lasting changes in a workflow's metrics and jobs that began at about the same run."""

    first_run: Run
    before: RunSample
    after: RunSample
    metrics: tuple[Metric, ...]
    """The workflow metrics that shifted. This is empty if only jobs shifted."""
    jobs: tuple[JobShift, ...]
    is_ongoing: bool
    file_change: FileChange | None = None

    def change_per_run(self, metric: Metric) -> float:
        """Return the change in a metric's median for one run, or 0 if it could be noise."""
        if metric in self.metrics or self._differs(metric):
            return self.after.median(metric) - self.before.median(metric)
        return 0

    def saved_per_month(self, metric: Metric) -> float:
        """Return the monthly saving from the file change behind this shift, or 0 without one."""
        if not self.file_change:
            return 0
        # Subtracting from 0 avoids a negative zero in the JSON.
        return 0 - self.change_per_run(metric) * self.file_change.runs_per_month

    @property
    def is_slowdown(self) -> bool:
        if self.metrics:
            return self.change_per_run(self.metrics[0]) > 0
        return sum(job.seconds for job in self.jobs) > 0

    def _differs(self, metric: Metric) -> bool:
        return compare_samples(self.before, self.after, metric) in ("faster", "slower")


class _ShiftStart(Struct, frozen=True):
    run: Run
    is_ongoing: bool
    metric: Metric | None
    job: JobShift | None


def find_workflow_shifts(
    runs: Sequence[Run], passes: RunSample, job_shifts: Sequence[JobShift]
) -> list[WorkflowShift]:
    """Find a workflow's shifts, latest first.

    `runs` must be oldest first, and `job_shifts` largest first.
    """
    starts = [
        _ShiftStart(passes.runs[point.index], point.is_ongoing, metric, None)
        for metric in METRICS
        for point in find_change_points(passes.values[metric])
    ]
    starts += [
        _ShiftStart(shift.first_run, shift.change_point.is_ongoing, None, shift)
        for shift in job_shifts
    ]
    position = {run.id: index for index, run in enumerate(runs)}
    groups: list[list[_ShiftStart]] = []
    for start in starts:
        near = (
            group
            for group in groups
            if group[0].is_ongoing == start.is_ongoing
            and abs(position[group[0].run.id] - position[start.run.id]) <= START_TOLERANCE_RUNS
        )
        if group := next(near, None):
            group.append(start)
        else:
            groups.append([start])
    sort_keys = [run.sort_key for run in passes.runs]
    edges = [bisect_left(sort_keys, group[0].run.sort_key) for group in groups if group[0].metric]
    shifts = []
    for group in groups:
        split = bisect_left(sort_keys, group[0].run.sort_key)
        since = max((edge for edge in edges if edge < split - START_TOLERANCE_RUNS), default=0)
        until = min((edge for edge in edges if edge > split + START_TOLERANCE_RUNS), default=None)
        metrics = tuple(dict.fromkeys(start.metric for start in group if start.metric))
        jobs = tuple(start.job for start in group if start.job)
        sides = passes[since:split], passes[split:until]
        shifts.append(WorkflowShift(group[0].run, *sides, metrics, jobs, group[0].is_ongoing))
    return sorted(shifts, key=lambda shift: shift.first_run.sort_key, reverse=True)


def current_level(times: Sequence[int]) -> tuple[int, Sequence[int]]:
    """Return the median since the last shift, and the latest times if they are all unusual.

    Those times are too few to count as a shift yet. They are all slower or all faster.
    """
    since = times[max((level.index for level in find_change_points(times)), default=0) :]
    for size in range(MIN_RUNS_PER_SIDE - 1, 1, -1):
        usual, latest = usual_range(since[:-size]), since[-size:]
        if usual and {usual.verdict(seconds) for seconds in latest} in ({"slower"}, {"faster"}):
            return round(median(since)), latest
    return round(median(since)), ()
