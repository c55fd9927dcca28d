"""Recognize GitHub-hosted runners, and the limits that plans set on concurrent jobs."""

from collections.abc import Mapping

from msgspec import Struct

from bot.features.cost.prices import runner_for
from bot.features.runners.arrivals import (
    LONG_WAIT_SECONDS,
    Arrival,
    Concurrency,
    running_concurrency,
)
from bot.features.runners.labels import Labels

_PLAN_LIMITS = (20, 40, 60, 500)
_MACOS_LIMITS = (5, 50)
_MIN_LONG_WAITS = 3


class PlanLimit(Struct, frozen=True):
    """A GitHub plan's limit on concurrent jobs that explains most of a pool's long waits."""

    jobs: int
    macos: bool
    share: float
    """The fraction of long waits at whose midpoint the limit was reached."""


class HostedConcurrency(Struct, frozen=True):
    """The running jobs that count towards a plan's limits, across all of an account's pools."""

    standard: Concurrency
    macos: Concurrency


def is_hosted(labels: Labels) -> bool:
    """Tell whether the labels name a GitHub-hosted runner with a known price."""
    return runner_for(labels, {}).price is not None


def _is_standard(labels: Labels) -> bool:
    return runner_for(labels, {}).standard


def _is_macos(labels: Labels) -> bool:
    """Tell whether the labels name a hosted macOS runner. All sizes share one limit."""
    return is_hosted(labels) and runner_for(labels, {}).label.startswith(("macos", "xcode"))


def hosted_concurrency(pools: Mapping[Labels, list[Arrival]]) -> HostedConcurrency:
    return HostedConcurrency(
        running_concurrency(
            arrival for labels in filter(_is_standard, pools) for arrival in pools[labels]
        ),
        running_concurrency(
            arrival for labels in filter(_is_macos, pools) for arrival in pools[labels]
        ),
    )


def plan_limits(labels: Labels) -> list[tuple[int, bool]]:
    """List the plans' concurrency limits that apply to a pool, as (jobs, is for macOS) pairs."""
    limits = []
    if _is_macos(labels):
        limits += [(limit, True) for limit in _MACOS_LIMITS]
    if _is_standard(labels):
        limits += [(limit, False) for limit in _PLAN_LIMITS]
    return limits


def find_plan_limit(
    labels: Labels, arrivals: list[Arrival], hosted: HostedConcurrency
) -> PlanLimit | None:
    """Find a plan limit that matches the peak load and was reached during most long waits."""
    midpoints = [at + wait // 2 for at, wait, _ in arrivals if wait and wait >= LONG_WAIT_SECONDS]
    if len(midpoints) < _MIN_LONG_WAITS:
        return None
    for limit, macos in plan_limits(labels):
        load = hosted.macos if macos else hosted.standard
        # A job's end and the next one's start can overlap, or leave a gap, by a few seconds.
        slack = limit // 10
        if limit - slack <= load.peak <= limit + max(1, slack):
            share = sum(load.at(moment) >= limit - slack for moment in midpoints) / len(midpoints)
            if share > 0.5:
                return PlanLimit(limit, macos, share)
    return None
