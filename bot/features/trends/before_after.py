"""A workflow's runs before some point against those after it, with a verdict that knows noise."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import median
from typing import Literal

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
"""This makes a second on a standard Linux runner one unit, so prices can be judged as times are."""


class RunSample(Struct, frozen=True):
    """Whole passing runs, oldest first, with each figure for each of them."""

    runs: Sequence[Run]
    values: Mapping[Metric, Sequence[int]]

    @classmethod
    def of(cls, runs: Sequence[Run], prices: Mapping[str, float]) -> "RunSample":
        whole = [run for run in runs if is_full_pass(run)]
        bills = (compute_bill([(run, run.attempt_jobs)], prices) for run in whole)
        return cls(
            whole,
            {
                "elapsed_seconds": [run.elapsed_seconds or 0 for run in whole],
                "executed_seconds": [run.attempt_seconds for run in whole],
                "usd": [round(bill.usd * _UNITS_PER_DOLLAR) for bill in bills],
            },
        )

    def __getitem__(self, span: slice) -> "RunSample":
        return RunSample(self.runs[span], {key: each[span] for key, each in self.values.items()})

    def median(self, figure: Metric) -> float:
        middle = median(self.values[figure])
        return middle / _UNITS_PER_DOLLAR if figure == "usd" else round(middle)


def is_full_pass(run: Run) -> bool:
    """A failure ends early, and a partial re-run skips jobs, so neither says what a run takes."""
    return run.succeeded and not run.is_partial_rerun and run.elapsed_seconds is not None


def comparable_event(*sides: Sequence[Run]) -> str | None:
    """Where events do unlike work, as a nightly can, pick the commonest that every side has."""
    times = defaultdict(list)
    for run in (run for side in sides for run in side if is_full_pass(run)):
        times[run.event].append(run.attempt_seconds)
    medians = sorted(median(each) for each in times.values())
    if not medians or medians[-1] <= _MAX_EVENT_DURATION_RATIO * medians[0]:
        return None
    shared = (event for event in times if all(event in {r.event for r in side} for side in sides))
    return max(shared, key=lambda event: len(times[event]), default=None)


def compare_samples(before: RunSample, after: RunSample, figure: Metric) -> Verdict:
    """Judge by ranks. It is unknown where even the clearest order could be chance."""
    old, new = before.values[figure], after.values[figure]
    if math.comb(len(old) + len(new), len(new)) * _SIGNIFICANCE_LEVEL < 1:
        return "unknown"
    low, high = sorted((median(old), median(new)))
    if (
        high <= low * _MIN_CHANGE_RATIO
        or rank_sum_p_values([*old, *new], 1)[len(old)] > _SIGNIFICANCE_LEVEL
    ):
        return "usual"
    return "faster" if median(new) < median(old) else "slower"
