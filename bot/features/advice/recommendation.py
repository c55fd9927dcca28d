"""A recommended change to a workflow, its savings, and the combined savings of several changes."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from msgspec import Struct

from bot.features.advice.simulation import JobOverride
from bot.features.advice.yaml_edits import Edit

AdviceKind = Literal[
    "cancel_superseded",
    "duplicate_trigger",
    "timeout",
    "cache",
    "split",
    "rebalance",
    "merge_short_jobs",
    "needless_wait",
    "cheaper_runner",
    "idle_schedule",
]
Evidence = Mapping[str, int | float | str | tuple[str, ...]]


Saving = tuple[Hashable, int, int, float, int]
"""The effect of a change on one job execution.

The fields are the execution's id, the seconds saved, the billable minutes saved (both negative for
a cost), the price per minute, and the actual seconds. It is a plain tuple because there are tens of
thousands of them, and the garbage collector soon stops tracking plain tuples.
"""


class Usage(NamedTuple):
    seconds: int
    minutes: int
    usd: float


class Recommendation(Struct, frozen=True, dict=True):
    kind: AdviceKind
    repo: str
    workflow: str
    job: str | None
    """The job's key, or None for a change to the whole workflow."""
    file: str
    line: int
    elapsed_saved_seconds: int
    """The elapsed time that the change saves in the typical run."""
    upper_bound: bool
    complete: bool
    """False if the user must finish the edit, for example by passing a shard to the tests."""
    evidence: Evidence
    edits: tuple[Edit, ...]
    overrides: tuple[JobOverride, ...]
    """The job changes that simulate this recommendation in a replay of the typical run."""
    savings: Sequence[Saving]

    @cached_property
    def saved_seconds(self) -> int:
        return sum([seconds for _, seconds, _, _, _ in self.savings])

    @cached_property
    def saved_usd(self) -> float:
        return round(sum([minutes * price for _, _, minutes, price, _ in self.savings]), 6)


def round_up_to_minutes(seconds: int) -> int:
    return -(-seconds // 60)


def combined_savings(recommendations: Iterable[Recommendation]) -> Usage:
    """Sum the savings of several recommendations without counting any time twice.

    When several affect one job, each saves its proportion of the time that the earlier ones left.
    """
    saved: dict[Hashable, tuple[float, float, float]] = {}
    for recommendation in recommendations:
        for execution, seconds, minutes, price, actual_seconds in recommendation.savings:
            if earlier := saved.get(execution):
                saved[execution] = (
                    earlier[0]
                    + seconds * (1 - earlier[0] / actual_seconds if actual_seconds else 1),
                    earlier[1]
                    + minutes
                    * (
                        1 - earlier[1] / round_up_to_minutes(actual_seconds)
                        if actual_seconds
                        else 1
                    ),
                    price,
                )
            else:
                saved[execution] = seconds, minutes, price
    return Usage(
        round(sum([seconds for seconds, _, _ in saved.values()])),
        round(sum([minutes for _, minutes, _ in saved.values()])),
        round(sum([minutes * price for _, minutes, price in saved.values()]), 6),
    )
