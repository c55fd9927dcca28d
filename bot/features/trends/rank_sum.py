"""The rank-sum test, which asks nothing of how times are distributed."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from statistics import NormalDist

_MAX_EXACT_SAMPLE_SIZE = 60


def rank_sum_p_values(times: Sequence[int], fewest: int) -> dict[int, float]:
    """For each split, find the chance that shuffling would rank the later times so high or low."""
    ordered, size = sorted(times), len(times)
    ranks = [(bisect_left(ordered, t) + bisect_right(ordered, t) - 1) / 2 for t in times]
    sums = [0, *accumulate(ranks)]
    chances = {}
    for split in range(fewest, size - fewest + 1):
        later = size - split
        wins = sums[-1] - sums[split] - later * (later - 1) / 2
        chances[split] = _u_statistic_cdf(math.ceil(min(wins, split * later - wins)), split, later)
    return chances


def _u_statistic_cdf(wins: int, left: int, right: int) -> float:
    if left + right <= _MAX_EXACT_SAMPLE_SIZE:
        table = _exact_cdf(min(left, right), max(left, right))
        return table[min(wins, len(table) - 1)]
    spread = math.sqrt(left * right * (left + right + 1) / 12)
    return NormalDist(left * right / 2, spread).cdf(wins + 0.5)


@lru_cache(maxsize=512)
def _exact_cdf(fewer: int, more: int) -> tuple[float, ...]:
    """Count orderings by wins, as the coefficients of a Gaussian binomial, and accumulate."""
    counts = [1] + [0] * (fewer * more // 2 + 1)
    for i in range(1, fewer + 1):
        for wins in range(len(counts) - 1, more + i - 1, -1):
            counts[wins] -= counts[wins - more - i]
        for wins in range(i, len(counts)):
            counts[wins] += counts[wins - i]
    orderings = math.comb(fewer + more, fewer)
    return tuple(count / orderings for count in accumulate(counts))
