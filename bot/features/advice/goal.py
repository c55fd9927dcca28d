"""Replays recommendations together, and finds the fewest that reach a target elapsed time."""

from collections.abc import Sequence
from itertools import combinations

from msgspec import Struct

from bot.features.advice.ranking import WorkflowAdvice
from bot.features.advice.recommendation import Recommendation, Usage, combined_savings

_MAX_CANDIDATES = 12
_MAX_EXHAUSTIVE_SET_SIZE = 3
"""Every set of up to this many changes is tried. A larger one is found by taking changes away."""


class Plan(Struct, frozen=True):
    recommendations: tuple[Recommendation, ...]
    elapsed_seconds: int
    new_elapsed_seconds: int
    total: Usage
    upper_bound: bool


def build_plan(advice: WorkflowAdvice, chosen: Sequence[Recommendation]) -> Plan:
    """Replay some of a workflow's recommendations together."""
    new_elapsed = _elapsed_with(advice, chosen)
    upper_bound = any(recommendation.upper_bound for recommendation in chosen)
    return Plan(
        tuple(chosen),
        advice.backtest.elapsed_seconds,
        new_elapsed,
        combined_savings(chosen),
        upper_bound,
    )


def plan_for_goal(advice: WorkflowAdvice, goal_seconds: int) -> Plan:
    """Pick the fewest changes that reach the goal or, if none do, that come nearest to it."""
    helpful = (
        recommendation
        for recommendation in advice.candidates
        if recommendation.overrides and recommendation.elapsed_saved_seconds >= 0
    )
    ranked = sorted(helpful, key=lambda recommendation: -recommendation.elapsed_saved_seconds)
    candidates = ranked[:_MAX_CANDIDATES]
    target = max(goal_seconds, _elapsed_with(advice, candidates))
    needed = _drop_unneeded_changes(advice, candidates, target)
    for size in range(min(len(needed), _MAX_EXHAUSTIVE_SET_SIZE) + 1):
        timed = [
            (_elapsed_with(advice, subset), subset) for subset in combinations(candidates, size)
        ]
        if enough := [pair for pair in timed if pair[0] <= target]:
            return build_plan(advice, min(enough, key=lambda pair: _plan_sort_key(*pair))[1])
    return build_plan(advice, needed)


def _drop_unneeded_changes(
    advice: WorkflowAdvice, candidates: list[Recommendation], target: int
) -> list[Recommendation]:
    """Remove each change that is not needed to reach the target, least useful first."""
    kept = candidates
    for spare in reversed(candidates):
        rest = [recommendation for recommendation in kept if recommendation is not spare]
        if _elapsed_with(advice, rest) <= target:
            kept = rest
    return kept


def _plan_sort_key(elapsed: int, chosen: Sequence[Recommendation]) -> tuple[bool, int]:
    """Rank plans with certain savings before those with upper bounds, then by elapsed time."""
    return any(recommendation.upper_bound for recommendation in chosen), elapsed


def _elapsed_with(advice: WorkflowAdvice, chosen: Sequence[Recommendation]) -> int:
    changes = [change for recommendation in chosen for change in recommendation.overrides]
    return advice.backtest.elapsed_seconds - advice.backtest.saving(changes).mean
