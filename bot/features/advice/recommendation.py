"""One change to a workflow, what it would have saved, and what several save together."""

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
"""What a change does to one execution: its id, the seconds and billable minutes saved (below 0 for
a cost), the price of a minute, and the seconds that it really took.

A bare tuple, as there are tens of thousands, and the garbage collector soon stops tracking those.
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
    """In the typical run."""
    upper_bound: bool
    complete: bool
    """False if the YAML leaves something to its reader, such as making the tests take a shard."""
    evidence: Evidence
    edits: tuple[Edit, ...]
    overrides: tuple[JobOverride, ...]
    """For a replay of the typical run."""
    savings: Sequence[Saving]

    @cached_property
    def saved_seconds(self) -> int:
        return sum([seconds for _, seconds, _, _, _ in self.savings])

    @cached_property
    def saved_minutes(self) -> int:
        return sum([minutes for _, _, minutes, _, _ in self.savings])

    @cached_property
    def saved_usd(self) -> float:
        return round(sum([minutes * price for _, _, minutes, price, _ in self.savings]), 6)


def round_up_to_minutes(seconds: int) -> int:
    return -(-seconds // 60)


def combined_savings(recommendations: Iterable[Recommendation]) -> Usage:
    """Add savings up. Where several touch one job, each takes its share of what the others left."""
    saved: dict[Hashable, tuple[float, float, float]] = {}
    for recommendation in recommendations:
        for execution, seconds, minutes, price, whole in recommendation.savings:
            if earlier := saved.get(execution):
                saved[execution] = (
                    earlier[0] + seconds * (1 - earlier[0] / whole if whole else 1),
                    earlier[1]
                    + minutes * (1 - earlier[1] / round_up_to_minutes(whole) if whole else 1),
                    price,
                )
            else:
                saved[execution] = seconds, minutes, price
    return Usage(
        round(sum([seconds for seconds, _, _ in saved.values()])),
        round(sum([minutes for _, minutes, _ in saved.values()])),
        round(sum([minutes * price for _, minutes, price in saved.values()]), 6),
    )
