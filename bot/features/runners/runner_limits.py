"""Check whether a simulated run needs more runners at once than the real run had."""

from collections.abc import Iterable, Sequence

from more_itertools import map_reduce
from msgspec import Struct

from bot.features.graph.critical_path import JobSpan
from bot.features.runners.arrivals import LONG_WAIT_SECONDS, Concurrency
from bot.features.runners.hosted import is_hosted, plan_limits
from bot.features.runners.labels import pool_labels


class RunnerLimit(Struct, frozen=True):
    """A runner pool in which a simulated run has more jobs at once than the real run."""

    labels: tuple[str, ...]
    peak_needed: int
    peak_seen: int
    longest_wait_seconds: int
    plan_limit: int | None
    """The lowest plan limit that the simulated run exceeds and the real run did not."""

    @property
    def reached(self) -> bool:
        """Whether real jobs already queued for this pool. If none did, its size is unknown."""
        return self.longest_wait_seconds >= LONG_WAIT_SECONDS


def runner_limits(before: Iterable[JobSpan], after: Iterable[JobSpan]) -> list[RunnerLimit]:
    """List the pools that may be too small for the simulated schedule, `after`.

    A GitHub-hosted pool is listed only if its jobs already waited or a plan limit is exceeded.
    """
    real = _by_pool(before)
    limits = []
    for labels, replayed in _by_pool(after).items():
        wait = max((span.job.runner_wait or 0 for span in real.get(labels, [])), default=0)
        needed = _peak_concurrency(replayed)
        observed = _peak_concurrency(real.get(labels, []))
        exceeded = (jobs for jobs, _ in plan_limits(labels) if observed <= jobs < needed)
        limit = RunnerLimit(labels, needed, observed, wait, min(exceeded, default=None))
        if needed > observed and (limit.reached or limit.plan_limit or not is_hosted(labels)):
            limits.append(limit)
    return sorted(limits, key=lambda limit: -limit.longest_wait_seconds)


def _by_pool(spans: Iterable[JobSpan]) -> dict[tuple[str, ...], list[JobSpan]]:
    return map_reduce(spans, lambda span: pool_labels(span.job.labels))


def _peak_concurrency(spans: Sequence[JobSpan]) -> int:
    return Concurrency([(span.started, span.ended) for span in spans if span.seconds]).peak
