"""Find the tests that became lastingly slower."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import median
from typing import NamedTuple

from msgspec import Struct

from bot.features.test_reports.period_stats import CaseHistory
from bot.features.trends.shifts import MIN_RUNS_PER_SIDE, find_change_points
from bot.model.artifacts import TimeSample

_MIN_SHIFT_SECONDS = 1
_MILLISECONDS_PER_UNIT = 100
"""Change points need a step of 10 units. That is 10 s for a job, and 1 s for a test."""
_MAX_CANDIDATES = 200
_MAX_POINTS = 150
_FALSE_DISCOVERY_RATE = 0.05


class SlowerTest(Struct, frozen=True):
    id: str
    before_seconds: float
    after_seconds: float
    run_id: int
    """The first sampled run that was slower."""
    leg: str
    """The job, with its matrix values, in which the test became slower."""
    p_value: float


class TimePoint(NamedTuple):
    """One test's time in one sample."""

    sample: TimeSample
    milliseconds: int


def series_by_leg(index: int, samples: Iterable[TimeSample]) -> list[list[TimePoint]]:
    """List a test's samples and milliseconds for each job that runs it, the longest list first."""
    series: defaultdict[tuple[int, str], list[TimePoint]] = defaultdict(list)
    for sample in samples:
        position = bisect_left(sample.tests, index)
        if position < len(sample.tests) and sample.tests[position] == index:
            series[sample.workflow_id, sample.leg].append(
                TimePoint(sample, sample.milliseconds[position])
            )
    return sorted(series.values(), key=len, reverse=True)


def find_slower_tests(
    tests: Iterable[CaseHistory], samples: Sequence[TimeSample]
) -> list[SlowerTest]:
    """Find each test's largest ongoing slowdown. The largest come first."""
    varying = [test for test in tests if test.spread_seconds >= _MIN_SHIFT_SECONDS]
    series = [
        (test, points[-_MAX_POINTS:])
        for test in varying
        for points in series_by_leg(test.index, samples)
        if len(points) >= 2 * MIN_RUNS_PER_SIDE
    ]
    # The search is slow, so it is made only where the latest times are above the earlier ones.
    rising = sorted(series, key=lambda pair: -_rise(pair[1]))[:_MAX_CANDIDATES]
    shifts = [shift for test, points in rising for shift in _slowdowns(test.case.id, points)]
    # Among thousands of tests some look slower by chance (the Benjamini-Hochberg procedure).
    shifts.sort(key=lambda shift: shift.p_value)
    significant = (
        rank
        for rank, shift in enumerate(shifts, start=1)
        if shift.p_value <= _FALSE_DISCOVERY_RATE * rank / len(series)
    )
    largest: dict[str, SlowerTest] = {}
    for shift in sorted(shifts[: max(significant, default=0)], key=_loss):
        largest.setdefault(shift.id, shift)
    return list(largest.values())


def _slowdowns(test_id: str, points: Sequence[TimePoint]) -> Iterable[SlowerTest]:
    if _rise(points) < _MIN_SHIFT_SECONDS * 1000:
        return
    units = [round(milliseconds / _MILLISECONDS_PER_UNIT) for _, milliseconds in points]
    # A change point's p-value is the lowest of all the places that were tried.
    places = len(points) - 2 * MIN_RUNS_PER_SIDE + 1
    # A test's time is noisier than a job's, so more runs decide whether it is still slow.
    latest = median(units[-MIN_RUNS_PER_SIDE:])
    for point in find_change_points(units):
        if point.after > point.before and latest > (point.before + point.after) / 2:
            first = points[point.index].sample
            before, after = (
                level * _MILLISECONDS_PER_UNIT / 1000 for level in (point.before, point.after)
            )
            yield SlowerTest(
                test_id, before, after, first.run_id, first.leg, point.p_value * places
            )


def _rise(points: Sequence[TimePoint]) -> float:
    """Return how far the latest times are above the series' lower level, in milliseconds."""
    times = [milliseconds for _, milliseconds in points]
    return median(times[-MIN_RUNS_PER_SIDE:]) - sorted(times)[MIN_RUNS_PER_SIDE // 2]


def _loss(shift: SlowerTest) -> tuple[float, str]:
    return shift.before_seconds - shift.after_seconds, shift.id
