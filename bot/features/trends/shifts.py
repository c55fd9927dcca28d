"""Lasting changes in a job's time, as opposed to spikes and noise."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median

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
    """A change of level within one series of times."""

    index: int
    """Of the first time after it."""
    before: int
    after: int
    p_value: float
    is_ongoing: bool


class JobShift(Struct, frozen=True):
    change_point: ChangePoint
    before: tuple[tuple[Run, Job], ...]
    after: tuple[tuple[Run, Job], ...]

    @property
    def name(self) -> str:
        return self.after[0][1].name

    @property
    def first_run(self) -> Run:
        return self.after[0][0]

    @property
    def seconds(self) -> int:
        return self.change_point.after - self.change_point.before

    @property
    def should_alert(self) -> bool:
        """Whether it is a slowdown sure and large enough to tell people who did not ask."""
        large = self.seconds >= max(30, 0.2 * self.change_point.before)
        return (
            self.change_point.is_ongoing and large and self.change_point.p_value <= _STRICT_P_VALUE
        )


def find_job_shifts(runs: Sequence[Run]) -> list[JobShift]:
    """Find every job's shifts in runs given oldest first. The largest come first."""
    shifts = []
    for key in {key for run in runs[-MIN_RUNS_PER_SIDE:] for key in run.final_by_name}:
        passes = [run for run in runs if key in run.passed_job_seconds]
        if not (levels := find_change_points([run.passed_job_seconds[key] for run in passes])):
            continue
        points = tuple((run, run.final_by_name[key]) for run in passes)
        edges = [0, *(level.index for level in levels), len(points)]
        for level, start, end in zip(levels, edges, edges[2:], strict=False):
            shifts.append(JobShift(level, points[start : level.index], points[level.index : end]))
    return sorted(
        shifts, key=lambda shift: (-abs(shift.seconds), shift.name, shift.change_point.index)
    )


def find_change_points(times: Sequence[int]) -> list[ChangePoint]:
    if not (splits := sorted(_find_splits(times, 0))):
        return []
    edges = [0, *(index for index, _ in splits), len(times)]
    # A split that was placed before its neighbours were known can be a few runs out.
    for n in range(1, len(splits) + 1):
        if better := _best_split(times[edges[n - 1] : edges[n + 1]]):
            edges[n] = edges[n - 1] + better
    medians = [round(median(times[start:end])) for start, end in pairwise(edges)]
    levels = []
    for n, index in enumerate(edges[1:-1]):
        before, after, *later = medians[n:]
        if not _differ_enough(before, after):
            continue
        slower, halfway = after > before, (before + after) / 2
        if later:
            holds = all(
                _differ_enough(before, each) and (each > before) == slower for each in later
            )
        else:
            holds = (median(times[-3:]) > halfway) == slower
        # Coming back from a bad patch is the end of a shift, not a new one.
        recovery = n > 0 and not slower and not _differ_enough(medians[n - 1], after)
        levels.append(ChangePoint(index, before, after, splits[n][1], holds and not recovery))
    return levels


def _find_splits(times: Sequence[int], offset: int) -> Iterator[tuple[int, float]]:
    """Find the clearest split, then look on each side of it."""
    if len(times) < 2 * MIN_RUNS_PER_SIDE or not _may_differ(sorted(times)):
        return
    # A patch in the middle leaves the two halves alike, and shows only once an end is cut off.
    third = len(times) // 3
    for start, end, most in (
        (0, None, 1),
        (0, -third, _STRICT_P_VALUE),
        (third, None, _STRICT_P_VALUE),
    ):
        part = times[start:end]
        if (chance := _best_p_value(part)) < most and (split := _best_split(part)):
            yield offset + start + split, chance
            yield from _find_splits(times[: start + split], offset)
            yield from _find_splits(times[start + split :], offset + start + split)
            return


def _best_p_value(times: Sequence[int]) -> float:
    """Give the chance of the clearest split that is clear and large enough, or else 1."""
    chances = (
        chance
        for split, chance in rank_sum_p_values(times, MIN_RUNS_PER_SIDE).items()
        if chance <= _significance_level(len(times) - split, len(times))
        and _differ_enough(median(times[:split]), median(times[split:]))
    )
    return min(chances, default=1)


def _may_differ(ordered: Sequence[int]) -> bool:
    """Spare a steady job the test: no side of a split can have a median beyond these two."""
    return _differ_enough(ordered[MIN_RUNS_PER_SIDE // 2], ordered[-1 - MIN_RUNS_PER_SIDE // 2])


def _best_split(times: Sequence[int]) -> int | None:
    """Find where two levels fit the times best, unless one of them would be a mere spike."""
    logs = [math.log1p(seconds) for seconds in times]
    split = min(
        range(1, len(times)),
        key=lambda at: _absolute_deviation(logs[:at]) + _absolute_deviation(logs[at:]),
    )
    # Three very slow runs can sway the ranks of five, and are still a spike. Four will do, since
    # the first run of a real shift is often a quick one by chance.
    return split if min(split, len(times) - split) >= MIN_RUNS_PER_SIDE - 1 else None


def _significance_level(runs_since: int, runs: int) -> float:
    """Share out the false alarms. Most go to a recent shift, which has had least time to show."""
    return max(0.01 * (MIN_RUNS_PER_SIDE / runs_since) ** 4, 0.015 / runs)


def _differ_enough(one: float, other: float) -> bool:
    low, high = sorted((one, other))
    return high >= max(low * _MIN_SHIFT_RATIO, low + _MIN_SHIFT_SECONDS)


def _absolute_deviation(values: Sequence[float]) -> float:
    middle = median(values)
    return sum(abs(value - middle) for value in values)
