"""The Mann-Whitney rank-sum test, which assumes nothing about the distribution of times."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from statistics import NormalDist

_MAX_EXACT_SAMPLE_SIZE = 60


def rank_sum_p_values(times: Sequence[int], fewest: int) -> dict[int, float]:
    """Map each split index to the one-sided p-value for a difference between its two sides.

    Only splits that leave at least `fewest` values on each side are tested.
    """
    ordered = sorted(times)
    size = len(times)
    ranks = [
        (bisect_left(ordered, seconds) + bisect_right(ordered, seconds) - 1) / 2
        for seconds in times
    ]
    sums = [0, *accumulate(ranks)]
    p_values = {}
    for split in range(fewest, size - fewest + 1):
        later = size - split
        wins = sums[-1] - sums[split] - later * (later - 1) / 2
        p_values[split] = _u_statistic_cdf(math.ceil(min(wins, split * later - wins)), split, later)
    return p_values


def _u_statistic_cdf(wins: int, left: int, right: int) -> float:
    """Return P(U <= wins): exact for small samples, otherwise by the normal approximation."""
    if left + right <= _MAX_EXACT_SAMPLE_SIZE:
        table = _exact_cdf(min(left, right), max(left, right))
        return table[min(wins, len(table) - 1)]
    spread = math.sqrt(left * right * (left + right + 1) / 12)
    return NormalDist(left * right / 2, spread).cdf(wins + 0.5)


@lru_cache(maxsize=512)
def _exact_cdf(fewer: int, more: int) -> tuple[float, ...]:
    """Compute the lower half of the distribution of U, from Gaussian binomial coefficients."""
    counts = [1] + [0] * (fewer * more // 2 + 1)
    for i in range(1, fewer + 1):
        for wins in range(len(counts) - 1, more + i - 1, -1):
            counts[wins] -= counts[wins - more - i]
        for wins in range(i, len(counts)):
            counts[wins] += counts[wins - i]
    orderings = math.comb(fewer + more, fewer)
    return tuple(count / orderings for count in accumulate(counts))
