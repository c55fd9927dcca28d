"""Summarize each test's history over a period."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from msgspec import Struct

from bot.features.test_reports.failure_stats import FailureStats
from bot.model.artifacts import StoredTests, TimeSample, Upload
from bot.model.test_results import CaseResult, Result


class CaseHistory(Struct, frozen=True, gc=False):
    index: int
    """The number that stands for this test in a TimeSample."""
    case: CaseResult
    """The test with its worst result, and the median time of its passes or else 0."""
    spread_seconds: float
    """The difference between its longest and its shortest time."""
    runs: int
    stats: FailureStats


class PeriodTests(Struct, frozen=True):
    tests: Sequence[CaseHistory]
    samples: Sequence[TimeSample]
    """The times on the default branch, oldest first."""
    uploads: Sequence[Upload]


def collect_times(
    samples: Iterable[TimeSample], only: Collection[int] | None = None
) -> dict[int, list[int]]:
    """Return each test's milliseconds in ascending order, by the test's index."""
    # Most samples of a job have the same tests, and can be transposed in one step.
    alike: defaultdict[bytes, list[TimeSample]] = defaultdict(list)
    for sample in samples:
        alike[sample.tests.tobytes()].append(sample)
    times: defaultdict[int, list[int]] = defaultdict(list)
    for group in alike.values():
        columns = zip(*(sample.milliseconds for sample in group), strict=True)
        for index, column in zip(group[0].tests, columns, strict=True):
            if only is None or index in only:
                times[index] += column
    for values in times.values():
        values.sort()
    return dict(times)


def summarize(
    stored: StoredTests, times: Mapping[int, Sequence[int]], failures: Mapping[str, FailureStats]
) -> list[CaseHistory]:
    """Combine each test's times and failures. Tests with no result in the period are left out."""
    tests = []
    never_failed = FailureStats()
    for index, (test_id, file, classname, name) in stored.tests.items():
        stats = failures.get(test_id, never_failed)
        # A test that only a re-run reached has a failure and no counted run.
        runs = max(stored.runs[index], stats.failures + stats.flakes)
        if runs or stored.skips[index]:
            ordered = times.get(index) or (0,)
            middle = len(ordered) // 2
            median = (ordered[middle] + ordered[-1 - middle]) / 2000
            spread = (ordered[-1] - ordered[0]) / 1000
            scope = test_id.removesuffix(name).removesuffix("::")
            case = CaseResult(name, _worst_result(runs, stats), median, scope, classname, file)
            tests.append(CaseHistory(index, case, spread, runs, stats))
    return tests


def _worst_result(runs: int, stats: FailureStats) -> Result:
    if stats.failures:
        return "failed"
    if stats.flakes:
        return "flaky"
    return "passed" if runs else "skipped"
