"""Shifts of a whole workflow. Those of its figures and its jobs that begin together are one."""

from bisect import bisect_left
from collections.abc import Sequence
from statistics import median

from msgspec import Struct

from bot.features.runs.usual_range import usual_range
from bot.features.trends.before_after import METRICS, Metric, RunSample, compare_samples
from bot.features.trends.shifts import MIN_RUNS_PER_SIDE, JobShift, find_change_points
from bot.model.run import Run

START_TOLERANCE_RUNS = 2
"""Noise can put the start of a shift this many runs out."""


class FileChange(Struct, frozen=True):
    run: Run
    """The first with the changed file."""
    path: str
    runs_per_month: int


class WorkflowShift(Struct, frozen=True):
    first_run: Run
    before: RunSample
    after: RunSample
    metrics: tuple[Metric, ...]
    """Those that shifted. With none, only jobs did."""
    jobs: tuple[JobShift, ...]
    is_ongoing: bool
    file_change: FileChange | None = None

    def change_per_run(self, figure: Metric) -> float:
        """Give the change for a run, or 0 if it could be noise."""
        if figure in self.metrics or compare_samples(self.before, self.after, figure) in (
            "faster",
            "slower",
        ):
            return self.after.median(figure) - self.before.median(figure)
        return 0

    def saved_per_month(self, figure: Metric) -> float:
        return (
            0 - self.change_per_run(figure) * self.file_change.runs_per_month
            if self.file_change
            else 0
        )

    @property
    def is_slowdown(self) -> bool:
        lead = (
            self.change_per_run(self.metrics[0])
            if self.metrics
            else sum(j.seconds for j in self.jobs)
        )
        return lead > 0


class _ShiftStart(Struct, frozen=True):
    run: Run
    is_ongoing: bool
    metric: Metric | None
    job: JobShift | None


def find_workflow_shifts(
    runs: Sequence[Run], passes: RunSample, job_shifts: Sequence[JobShift]
) -> list[WorkflowShift]:
    """`runs` are oldest first, and `job_shifts` largest first. The latest shift comes first."""
    starts = [
        _ShiftStart(passes.runs[level.index], level.is_ongoing, figure, None)
        for figure in METRICS
        for level in find_change_points(passes.values[figure])
    ]
    starts += [
        _ShiftStart(shift.first_run, shift.change_point.is_ongoing, None, shift)
        for shift in job_shifts
    ]
    position = {run.id: n for n, run in enumerate(runs)}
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
    orders = [run.sort_key for run in passes.runs]
    edges = [bisect_left(orders, group[0].run.sort_key) for group in groups if group[0].metric]
    found = []
    for group in groups:
        at = bisect_left(orders, group[0].run.sort_key)
        since = max((edge for edge in edges if edge < at - START_TOLERANCE_RUNS), default=0)
        until = min((edge for edge in edges if edge > at + START_TOLERANCE_RUNS), default=None)
        figures = tuple(dict.fromkeys(start.metric for start in group if start.metric))
        jobs = tuple(start.job for start in group if start.job)
        sides = passes[since:at], passes[at:until]
        found.append(WorkflowShift(group[0].run, *sides, figures, jobs, group[0].is_ongoing))
    return sorted(found, key=lambda shift: shift.first_run.sort_key, reverse=True)


def current_level(times: Sequence[int]) -> tuple[int, Sequence[int]]:
    """Give the median since the last shift, and the latest times if they have all left it."""
    since = times[max((level.index for level in find_change_points(times)), default=0) :]
    for size in range(MIN_RUNS_PER_SIDE - 1, 1, -1):
        usual, latest = usual_range(since[:-size]), since[-size:]
        if usual and {usual.verdict(each) for each in latest} in ({"slower"}, {"faster"}):
            return round(median(since)), latest
    return round(median(since)), ()
