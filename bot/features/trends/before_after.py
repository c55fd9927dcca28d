"""Compare a workflow's runs before and after some point, and tell a change from noise."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean, median
from typing import Literal

from more_itertools import map_reduce
from msgspec import Struct

from bot.features.cost.billing import compute_bill
from bot.features.trends.rank_sum import rank_sum_p_values
from bot.model.run import Run

Metric = Literal["elapsed_seconds", "executed_seconds", "usd"]
Verdict = Literal["faster", "slower", "usual", "unknown"]
METRICS: tuple[Metric, ...] = ("elapsed_seconds", "executed_seconds", "usd")

_SIGNIFICANCE_LEVEL = 0.01
_MIN_CHANGE_RATIO = 1.03
_MAX_EVENT_DURATION_RATIO = 1.5
_UNITS_PER_DOLLAR = 10_000
"""A second on a standard Linux runner costs one unit, so prices can use the thresholds for times.
"""


class RunSample(Struct, frozen=True):
    """Runs that passed with all their jobs, oldest first, with each metric's value for each run."""

    runs: Sequence[Run]
    values: Mapping[Metric, Sequence[int]]
    unpriced_minutes: Sequence[int] = ()
    """The minutes of each run that its price leaves out."""

    @classmethod
    def of(cls, runs: Sequence[Run], prices: Mapping[str, float]) -> "RunSample":
        """Build a sample from the full passes among `runs`."""
        passes = [run for run in runs if is_full_pass(run)]
        bills = [compute_bill([(run, run.attempt_jobs)], prices) for run in passes]
        return cls(
            passes,
            {
                "elapsed_seconds": [run.elapsed_seconds or 0 for run in passes],
                "executed_seconds": [run.attempt_seconds for run in passes],
                "usd": [round(bill.usd * _UNITS_PER_DOLLAR) for bill in bills],
            },
            [bill.unpriced.minutes for bill in bills],
        )

    def __getitem__(self, span: slice) -> "RunSample":
        return RunSample(
            self.runs[span],
            {metric: values[span] for metric, values in self.values.items()},
            self.unpriced_minutes[span],
        )

    @property
    def mean_unpriced_minutes(self) -> float:
        return round(fmean(self.unpriced_minutes), 2) if self.unpriced_minutes else 0

    def median(self, metric: Metric) -> float:
        middle = median(self.values[metric])
        return middle / _UNITS_PER_DOLLAR if metric == "usd" else round(middle)


def is_full_pass(run: Run) -> bool:
    """Tell whether a run passed with all its jobs. Failures and partial re-runs end too early."""
    return run.succeeded and not run.is_partial_rerun and run.elapsed_seconds is not None


def comparable_event(*sides: Sequence[Run]) -> str | None:
    """Pick one trigger event to compare by, if events differ in workload, as a nightly run can.

    The result is the most common event that every side has, or None if no filter is needed or no
    event is shared.
    """
    passes = (run for side in sides for run in side if is_full_pass(run))
    times = map_reduce(passes, lambda run: run.event, lambda run: run.attempt_seconds)
    medians = sorted(median(durations) for durations in times.values())
    if not medians or medians[-1] <= _MAX_EVENT_DURATION_RATIO * medians[0]:
        return None
    shared = (
        event for event in times if all(event in {run.event for run in side} for side in sides)
    )
    return max(shared, key=lambda event: len(times[event]), default=None)


def compare_samples(before: RunSample, after: RunSample, metric: Metric) -> Verdict:
    """Compare a metric between two samples with a rank-sum test.

    The verdict is "unknown" if the samples are too small for any result to be significant.
    """
    old, new = before.values[metric], after.values[metric]
    if math.comb(len(old) + len(new), len(new)) * _SIGNIFICANCE_LEVEL < 1:
        return "unknown"
    low, high = sorted((median(old), median(new)))
    if (
        high <= low * _MIN_CHANGE_RATIO
        or rank_sum_p_values([*old, *new], 1)[len(old)] > _SIGNIFICANCE_LEVEL
    ):
        return "usual"
    return "faster" if median(new) < median(old) else "slower"
