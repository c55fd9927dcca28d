"""Whether a replay supposes more runners at once than a pool was seen to have."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate

from msgspec import Struct

from bot.features.cost.prices import runner_for
from bot.features.graph.critical_path import JobSpan
from bot.features.runners.pools import LONG_WAIT_SECONDS, plan_limits


class RunnerLimit(Struct, frozen=True):
    labels: tuple[str, ...]
    peak_needed: int
    peak_seen: int
    longest_wait_seconds: int
    plan_limit: int | None
    """The lowest of the plans' limits that the replay passes, and the run did not."""

    @property
    def reached(self) -> bool:
        """Whether jobs already waited there. If none did, the pool's size is merely unknown."""
        return self.longest_wait_seconds >= LONG_WAIT_SECONDS


def runner_limits(before: Iterable[JobSpan], after: Iterable[JobSpan]) -> list[RunnerLimit]:
    """List the pools that may not keep up. GitHub's do, within a plan, unless jobs waited."""
    real, limits = _by_pool(before), []
    for labels, replayed in _by_pool(after).items():
        wait = max((span.job.runner_wait or 0 for span in real[labels]), default=0)
        needed, seen = _peak_concurrency(replayed), _peak_concurrency(real[labels])
        passed = (most for most, _ in plan_limits(labels) if seen <= most < needed)
        limit = RunnerLimit(labels, needed, seen, wait, min(passed, default=None))
        hosted = runner_for(labels, {}).price is not None
        if needed > seen and (limit.reached or limit.plan_limit or not hosted):
            limits.append(limit)
    return sorted(limits, key=lambda limit: -limit.longest_wait_seconds)


def _by_pool(placed: Iterable[JobSpan]) -> defaultdict[tuple[str, ...], list[JobSpan]]:
    pools: defaultdict[tuple[str, ...], list[JobSpan]] = defaultdict(list)
    for span in placed:
        pools[tuple(sorted({label.lower() for label in span.job.labels}))].append(span)
    return pools


def _peak_concurrency(placed: Sequence[JobSpan]) -> int:
    moves = sorted(move for s in placed if s.seconds for move in ((s.started, 1), (s.ended, -1)))
    return max(accumulate(step for _, step in moves), default=0)
