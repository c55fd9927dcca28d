"""A recommended change to a workflow, its savings, and the combined savings of several changes."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from msgspec import Struct

from bot.features.advice.backtest import ElapsedSaving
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
    "cache_miss",
    "build_cache",
    "slow_setup",
    "stop_early",
    "repeat_after_queue",
    "path_filter",
    "smaller_matrix",
    "faster_runner",
]
TRADEOFFS: Mapping[AdviceKind, str] = {
    "cancel_superseded": "A commit that a newer push replaces gets no result of its own.",
    "duplicate_trigger": (
        "Such a branch is not tested until it has a pull request, or while that has a conflict."
    ),
    "cheaper_runner": "The job no longer runs on the larger runner.",
    "idle_schedule": "A failure with a cause outside the repository is noticed later.",
    "stop_early": (
        "A run shows only its first failure, and a re-run has to repeat the jobs that were stopped."
    ),
    "repeat_after_queue": (
        "A push that bypasses the queue is not tested, and the branch gets no caches or status "
        "from these jobs."
    ),
    "path_filter": (
        "Those changes are not tested. Give the jobs a condition, because a required workflow "
        "that paths-ignore skips blocks merging."
    ),
    "smaller_matrix": "A fault that needs both that system and an older version is not caught.",
    "faster_runner": "The job runs on another kind of machine, whose price and tools may differ.",
}
"""What a team gives up with each kind of change that runs less, or runs elsewhere."""
Evidence = Mapping[str, int | float | str | tuple[str, ...]]


Saving = tuple[Hashable, int, int, float | None, int]
"""The effect of a change on one job execution.

The fields are the execution's id, the seconds saved, the billable minutes saved (both negative for
a cost), the price per minute (None for an unpriced runner), and the actual seconds. It is a plain
tuple because there are tens of thousands of them, and the garbage collector soon stops tracking
plain tuples.
"""


class Usage(NamedTuple):
    """An amount of job time, with its billable minutes and price, that is spent or saved."""

    seconds: int
    minutes: int
    usd: float
    unpriced_minutes: int
    """The minutes on runners with no known price, which `usd` leaves out."""


class Recommendation(Struct, frozen=True, dict=True):
    kind: AdviceKind
    repo: str
    workflow: str
    job: str | None
    """The job's key, or None for a change to the whole workflow."""
    file: str
    line: int
    elapsed_saving: ElapsedSaving
    """How much sooner each run would end, found by replaying it with `overrides`."""
    upper_bound: bool
    """Whether the saving is only the most that the change could save."""
    complete: bool
    """False if the user must finish the edit, for example by passing a shard to the tests."""
    evidence: Evidence
    """The figures that support the recommendation, which its wording is filled with."""
    edits: tuple[Edit, ...]
    overrides: tuple[JobOverride, ...]
    """The job changes that simulate this recommendation, in all the examined runs."""
    savings: Sequence[Saving]
    """The job time and billable minutes saved in each job execution."""
    tradeoff: str | None = None
    """What the team gives up, as a full sentence."""
    finding_only: bool = False
    """True if the right lines are not known, so the recommendation has no edits."""
    warnings: tuple[str, ...] = ()
    """What else must be done for the change to work, as full sentences."""

    @cached_property
    def elapsed_saved_seconds(self) -> int:
        """The mean elapsed time saved, over all the examined runs."""
        return self.elapsed_saving.mean

    @cached_property
    def saved(self) -> Usage:
        return _sum_savings(
            [(seconds, minutes, price) for _, seconds, minutes, price, _ in self.savings]
        )

    @property
    def saved_seconds(self) -> int:
        return self.saved.seconds

    @property
    def saved_usd(self) -> float:
        return self.saved.usd


def round_up_to_minutes(seconds: int) -> int:
    return -(-seconds // 60)


def combined_savings(recommendations: Iterable[Recommendation]) -> Usage:
    """Sum the savings of several recommendations without counting any time twice.

    When several affect one job, each saves its proportion of the time that the earlier ones left.
    """
    saved: dict[Hashable, tuple[float, float, float | None]] = {}
    for savings in _with_shorter_setup_in_shards(list(recommendations)):
        for execution, seconds, minutes, price, actual_seconds in savings:
            earlier_seconds, earlier_minutes, _ = saved.get(execution, (0, 0, None))
            seconds_share_left = minutes_share_left = 1.0
            if actual_seconds and execution in saved:
                seconds_share_left -= earlier_seconds / actual_seconds
                minutes_share_left -= earlier_minutes / round_up_to_minutes(actual_seconds)
            saved[execution] = (
                earlier_seconds + seconds * seconds_share_left,
                earlier_minutes + minutes * minutes_share_left,
                price,
            )
    return _sum_savings(saved.values())


def _with_shorter_setup_in_shards(
    recommendations: Sequence[Recommendation],
) -> Iterator[Iterable[Saving]]:
    """Yield each recommendation's savings, with a shorter set-up counted in the job's split.

    Every shard repeats the set-up, so a cache saves its time once for each shard.
    """
    overrides = [override for item in recommendations for override in item.overrides]
    parts: dict[Hashable, int] = {
        job_id: split.parts for split in overrides if split.parts > 1 for job_id in split.job_ids
    }
    setup_saved: Counter[Hashable] = Counter()
    for override in overrides if parts else ():
        for job_id in override.job_ids if override.setup_seconds_saved else ():
            if job_id in parts:
                setup_saved[job_id] += override.setup_seconds_saved
    for item in recommendations:
        if setup_saved and item.kind == "split":
            yield (_split_saving(saving, parts, setup_saved) for saving in item.savings)
        elif setup_saved and any(override.setup_seconds_saved for override in item.overrides):
            yield (saving for saving in item.savings if saving[0] not in setup_saved)
        else:
            yield item.savings


def _split_saving(
    alone: Saving, parts_by_job: Mapping[Hashable, int], setup_saved_by_job: Counter[Hashable]
) -> Saving:
    """Recompute the saving of a split, given that other changes shorten the job's set-up."""
    execution, seconds, _, price, actual_seconds = alone
    parts = parts_by_job[execution]
    setup_saved = setup_saved_by_job[execution]
    repeated_setup = max(0, -seconds - (parts - 1) * setup_saved)
    total = max(0, actual_seconds - setup_saved) + repeated_setup
    minutes = round_up_to_minutes(actual_seconds) - parts * round_up_to_minutes(
        round(total / parts)
    )
    return execution, actual_seconds - total, minutes, price, actual_seconds


def _sum_savings(savings: Collection[tuple[float, float, float | None]]) -> Usage:
    return Usage(
        round(sum([seconds for seconds, _, _ in savings])),
        round(sum([minutes for _, minutes, _ in savings])),
        round(sum([minutes * price for _, minutes, price in savings if price]), 6),
        round(sum([minutes for _, minutes, price in savings if price is None])),
    )
