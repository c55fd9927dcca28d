"""Detect shifts: lasting changes in a job's duration, as opposed to spikes and noise."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from msgspec import Struct

from bot.features.trends.rank_sum import rank_sum_p_values
from bot.model.job import Job
from bot.model.run import Run

MIN_RUNS_PER_SIDE = 5
"""Runs needed on each side of a shift."""

_MIN_SHIFT_RATIO = 1.15
_MIN_SHIFT_SECONDS = 10
_STRICT_P_VALUE = 0.0001


class ChangePoint(Struct, frozen=True):
    """A point at which the median of a series of durations changes."""

    index: int
    """The index of the first value after the change."""
    before: int
    after: int
    p_value: float
    is_ongoing: bool
    """Whether the change still holds at the end of the series."""


class Execution(NamedTuple):
    """One job, with the run that it belongs to."""

    run: Run
    job: Job


class JobShift(Struct, frozen=True):
    """A lasting change in one job's duration, with its executions before and after."""

    change_point: ChangePoint
    before: tuple[Execution, ...]
    after: tuple[Execution, ...]

    @property
    def name(self) -> str:
        return self.after[0].job.name

    @property
    def first_run(self) -> Run:
        return self.after[0].run

    @property
    def seconds(self) -> int:
        return self.change_point.after - self.change_point.before

    @property
    def should_alert(self) -> bool:
        """Whether this is an ongoing slowdown that is large and certain enough to notify about."""
        large = self.seconds >= max(30, 0.2 * self.change_point.before)
        return (
            self.change_point.is_ongoing and large and self.change_point.p_value <= _STRICT_P_VALUE
        )


def find_job_shifts(runs: Sequence[Run]) -> list[JobShift]:
    """Find every job's shifts in runs given oldest first. The largest come first."""
    shifts = []
    for key in {key for run in runs[-MIN_RUNS_PER_SIDE:] for key in run.final_by_name}:
        passes = [run for run in runs if key in run.passed_job_seconds]
        change_points = find_change_points([run.passed_job_seconds[key] for run in passes])
        if not change_points:
            continue
        executions = tuple(Execution(run, run.final_by_name[key]) for run in passes)
        edges = [0, *(point.index for point in change_points), len(executions)]
        for point, start, end in zip(change_points, edges, edges[2:], strict=False):
            shifts.append(
                JobShift(point, executions[start : point.index], executions[point.index : end])
            )
    return sorted(
        shifts, key=lambda shift: (-abs(shift.seconds), shift.name, shift.change_point.index)
    )


def find_change_points(times: Sequence[int]) -> list[ChangePoint]:
    """Find the points at which a series of durations, oldest first, moves to a new level."""
    if not (splits := sorted(_find_splits(times, 0))):
        return []
    edges = [0, *(index for index, _ in splits), len(times)]
    # Refit each split between its neighbours, since the first estimate can be off by a few runs.
    for position in range(1, len(splits) + 1):
        if better := _best_split(times[edges[position - 1] : edges[position + 1]]):
            edges[position] = edges[position - 1] + better
    medians = [round(median(times[start:end])) for start, end in pairwise(edges)]
    points = []
    for position, (index, (_, p_value)) in enumerate(zip(edges[1:-1], splits, strict=True)):
        before, after, *later = medians[position:]
        if not _differ_enough(before, after):
            continue
        slower = after > before
        halfway = (before + after) / 2
        if later:
            is_ongoing = all(
                _differ_enough(before, level) and (level > before) == slower for level in later
            )
        else:
            is_ongoing = (median(times[-3:]) > halfway) == slower
        # A return to the level before a slowdown ends that shift. It is not a new shift.
        recovery = position > 0 and not slower and not _differ_enough(medians[position - 1], after)
        points.append(ChangePoint(index, before, after, p_value, is_ongoing and not recovery))
    return points


def _find_splits(times: Sequence[int], offset: int) -> Iterator[tuple[int, float]]:
    """Yield the index and p-value of the clearest split, then search each side recursively."""
    if len(times) < 2 * MIN_RUNS_PER_SIDE or not _may_differ(sorted(times)):
        return
    # A temporary shift in the middle leaves both halves alike, so also test without each end.
    third = len(times) // 3
    for start, end, max_p_value in (
        (0, None, 1),
        (0, -third, _STRICT_P_VALUE),
        (third, None, _STRICT_P_VALUE),
    ):
        part = times[start:end]
        if (p_value := _best_p_value(part)) < max_p_value and (split := _best_split(part)):
            yield offset + start + split, p_value
            yield from _find_splits(times[: start + split], offset)
            yield from _find_splits(times[start + split :], offset + start + split)
            return


def _best_p_value(times: Sequence[int]) -> float:
    """Return the lowest p-value among the splits that are significant and large enough, or 1."""
    p_values = (
        p_value
        for split, p_value in rank_sum_p_values(times, MIN_RUNS_PER_SIDE).items()
        if p_value <= _significance_level(len(times) - split, len(times))
        and _differ_enough(median(times[:split]), median(times[split:]))
    )
    return min(p_values, default=1)


def _may_differ(ordered: Sequence[int]) -> bool:
    """Tell cheaply whether any split could differ enough, so that steady jobs skip the test."""
    return _differ_enough(ordered[MIN_RUNS_PER_SIDE // 2], ordered[-1 - MIN_RUNS_PER_SIDE // 2])


def _best_split(times: Sequence[int]) -> int | None:
    """Find the index at which two levels fit best, or None if one level would be only a spike."""
    logs = [math.log1p(seconds) for seconds in times]
    split = min(
        range(1, len(times)),
        key=lambda at: _absolute_deviation(logs[:at]) + _absolute_deviation(logs[at:]),
    )
    # Three very slow runs can dominate the ranks of five, but are still a spike. Four are
    # enough, because the first run of a real slowdown is often fast by chance.
    return split if min(split, len(times) - split) >= MIN_RUNS_PER_SIDE - 1 else None


def _significance_level(runs_since: int, runs: int) -> float:
    """Return the p-value limit for a split. It is looser for a recent shift, which has few runs."""
    return max(0.01 * (MIN_RUNS_PER_SIDE / runs_since) ** 4, 0.015 / runs)


def _differ_enough(one: float, other: float) -> bool:
    low, high = sorted((one, other))
    return high >= max(low * _MIN_SHIFT_RATIO, low + _MIN_SHIFT_SECONDS)


def _absolute_deviation(values: Sequence[float]) -> float:
    middle = median(values)
    return sum(abs(value - middle) for value in values)
