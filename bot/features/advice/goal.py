"""Changes replayed together, and the fewest of them that reach an elapsed time."""

from collections.abc import Sequence
from itertools import combinations

from msgspec import Struct

from bot.features.advice.ranking import WorkflowAdvice
from bot.features.advice.recommendation import Recommendation, Usage, combined_savings
from bot.features.advice.simulation import replay_elapsed_seconds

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
    new, bound = (
        _elapsed_with(advice, chosen),
        any(recommendation.upper_bound for recommendation in chosen),
    )
    return Plan(tuple(chosen), advice.elapsed_seconds, new, combined_savings(chosen), bound)


def plan_for_goal(advice: WorkflowAdvice, goal_seconds: int) -> Plan:
    """Pick the fewest changes that reach the goal or, if none do, that come nearest to it."""
    helpful = (
        recommendation
        for recommendation in advice.candidates
        if recommendation.overrides and recommendation.elapsed_saved_seconds >= 0
    )
    pool = sorted(helpful, key=lambda recommendation: -recommendation.elapsed_saved_seconds)[
        :_MAX_CANDIDATES
    ]
    target = max(goal_seconds, _elapsed_with(advice, pool))
    needed = _drop_unneeded_changes(advice, pool, target)
    for size in range(min(len(needed), _MAX_EXHAUSTIVE_SET_SIZE) + 1):
        timed = [(_elapsed_with(advice, each), each) for each in combinations(pool, size)]
        if enough := [pair for pair in timed if pair[0] <= target]:
            return build_plan(advice, min(enough, key=lambda pair: _plan_sort_key(*pair))[1])
    return build_plan(advice, needed)


def _drop_unneeded_changes(
    advice: WorkflowAdvice, pool: list[Recommendation], target: int
) -> list[Recommendation]:
    """Take away each change that the target can spare, the least useful first."""
    kept = pool
    for spare in reversed(pool):
        if (
            _elapsed_with(
                advice,
                rest := [recommendation for recommendation in kept if recommendation is not spare],
            )
            <= target
        ):
            kept = rest
    return kept


def _plan_sort_key(elapsed: int, chosen: Sequence[Recommendation]) -> tuple[bool, int]:
    """Prefer a saving that is sure to an upper bound, and then the quicker run."""
    return any(recommendation.upper_bound for recommendation in chosen), elapsed


def _elapsed_with(advice: WorkflowAdvice, chosen: Sequence[Recommendation]) -> int:
    changes = [change for recommendation in chosen for change in recommendation.overrides]
    return replay_elapsed_seconds(advice.typical_graph, changes) if advice.typical_graph else 0
