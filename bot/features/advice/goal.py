"""Replays recommendations together, and finds the fewest that reach a time or a share of the bill.

A goal chooses among the recommendations of the plain list, so the two always agree.
"""

import functools
import math
import re
from collections.abc import Callable, Sequence
from itertools import combinations

from msgspec import Struct

from bot.features.advice.ranking import AdviceResult, WorkflowAdvice, mean_saving, speed_ups
from bot.features.advice.recommendation import Recommendation, Usage, combined_savings
from bot.model.durations import parse_duration_option
from bot.model.errors import UsageError, quoted

_MAX_EXHAUSTIVE_SET_SIZE = 3
"""Every set of up to this many changes is tried. A larger one is found by taking changes away."""
_MAX_EXHAUSTIVE_JOBS = 400_000
"""The most jobs to simulate while trying every set of one size, which bounds the search's time."""

_Indexes = tuple[int, ...]


class TimeGoal(Struct, frozen=True):
    seconds: int


class BillGoal(Struct, frozen=True):
    share: float
    """The share of the bill to save, from 0 to 1."""


class Plan(Struct, frozen=True):
    """Some recommendations for one workflow, and its elapsed time before and after them."""

    recommendations: tuple[Recommendation, ...]
    elapsed_seconds: int
    """The mean elapsed time of all the examined runs."""
    new_elapsed_seconds: int
    upper_bound: bool
    """Whether any of the savings is only the most that its change could save."""


def parse_goal(text: str) -> TimeGoal | BillGoal:
    if "%" not in text:
        return TimeGoal(parse_duration_option("goal:", text))
    match = re.fullmatch(r"(?P<percent>[0-9]{1,3}(?:\.[0-9]+)?) ?%", text.strip())
    if not match or not 0 < float(match["percent"]) <= 100:
        raise UsageError(
            "goal: takes a time such as 20m, or a share of the bill to save such as 33%, "
            f"not {quoted(text)}."
        )
    return BillGoal(round(float(match["percent"]) / 100, 6))


def build_plan(advice: WorkflowAdvice, chosen: Sequence[Recommendation]) -> Plan:
    """Replay some of a workflow's recommendations together."""
    elapsed = advice.backtest.elapsed_seconds
    upper_bound = any(recommendation.upper_bound for recommendation in chosen)
    return Plan(tuple(chosen), elapsed, elapsed - mean_saving(advice.backtest, chosen), upper_bound)


def plan_for_goal(advice: WorkflowAdvice, goal_seconds: int) -> Plan:
    """Pick the fewest changes that reach the goal or, if none do, that come nearest to it."""
    chosen = _fewest_changes(
        speed_ups(advice.recommendations),
        functools.partial(mean_saving, advice.backtest),
        advice.backtest.elapsed_seconds - goal_seconds,
        advice.backtest.job_count,
    )
    return build_plan(advice, chosen)


def changes_for_bill_goal(result: AdviceResult, share: float) -> tuple[Recommendation, ...]:
    """Pick the fewest changes, in any workflow, that save a share of the bill or come nearest."""
    helpful = [
        recommendation
        for recommendation in result.recommendations
        if share_of_bill(recommendation.saved, result.usage) > 0
    ]
    return _fewest_changes(
        helpful,
        lambda chosen: share_of_bill(combined_savings(chosen), result.usage),
        share,
        max((len(recommendation.savings) for recommendation in helpful), default=0),
    )


def share_of_bill(saved: Usage, spent: Usage) -> float:
    """Return the share of the price that is saved, or of the job time if nothing has a price."""
    return round(saved.usd / spent.usd if spent.usd else saved.seconds / max(1, spent.seconds), 6)


def _fewest_changes(
    candidates: Sequence[Recommendation],
    saving: Callable[[Sequence[Recommendation]], float],
    wanted: float,
    jobs_per_try: int,
) -> tuple[Recommendation, ...]:
    """Return the fewest candidates that save the wanted amount, or as much as all of them do."""

    def changes(indexes: _Indexes) -> tuple[Recommendation, ...]:
        return tuple(candidates[index] for index in indexes)

    @functools.cache
    def saved(indexes: _Indexes) -> float:
        return saving(changes(indexes))

    def preference(indexes: _Indexes) -> tuple[bool, bool, float]:
        """Prefer changes that give nothing up, then certain savings, then the largest saving."""
        chosen = changes(indexes)
        return (
            any(change.tradeoff for change in chosen),
            any(change.upper_bound for change in chosen),
            -saved(indexes),
        )

    ranked = tuple(sorted(range(len(candidates)), key=lambda index: -saved((index,))))
    target = min(wanted, saved(ranked))
    needed = ranked
    for spare in reversed(ranked):
        if saved(rest := tuple(index for index in needed if index != spare)) >= target:
            needed = rest
    for size in range(min(len(needed), _MAX_EXHAUSTIVE_SET_SIZE) + 1):
        if size > 1 and math.comb(len(ranked), size) * jobs_per_try > _MAX_EXHAUSTIVE_JOBS:
            break
        if enough := [subset for subset in combinations(ranked, size) if saved(subset) >= target]:
            return changes(min(enough, key=preference))
    return changes(needed)
