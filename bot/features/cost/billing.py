"""Compute the billable minutes and the price of the jobs that ran."""

import functools
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from typing import TypeVar

from msgspec import Struct

from bot.features.cost.prices import Runner, runner_for
from bot.model.job import Job
from bot.model.run import Run

K = TypeVar("K", bound=Hashable)


class Charge(Struct, frozen=True):
    job: Job
    runner: Runner
    minutes: int
    run: Run


class Bill(Struct, frozen=True):
    charges: tuple[Charge, ...]

    @property
    def minutes(self) -> int:
        return sum(charge.minutes for charge in self.charges)

    @property
    def seconds(self) -> int:
        return sum(charge.job.listed_seconds for charge in self.charges)

    @property
    def usd(self) -> float:
        return round(sum(charge.minutes * (charge.runner.price or 0) for charge in self.charges), 6)

    @property
    def rounding_usd(self) -> float:
        exact = sum(
            charge.job.listed_seconds / 60 * (charge.runner.price or 0) for charge in self.charges
        )
        return self.usd - exact

    @property
    def priced(self) -> "Bill":
        return self.where(lambda charge: charge.runner.price is not None)

    @property
    def unpriced(self) -> "Bill":
        return self.where(
            lambda charge: charge.runner.price is None and not charge.runner.self_hosted
        )

    @property
    def self_hosted(self) -> "Bill":
        return self.where(lambda charge: charge.runner.self_hosted)

    def payable(self, public: Collection[int]) -> "Bill":
        """Leave out standard runners in these public repositories, which are free."""
        return self.where(
            lambda charge: not (charge.runner.standard and charge.run.repo_id in public)
        )

    def where(self, test: Callable[[Charge], bool]) -> "Bill":
        return Bill(tuple(filter(test, self.charges)))

    def group_by(self, key: Callable[[Charge], K]) -> list[tuple[K, "Bill"]]:
        """Split the bill by `key`, the most expensive part first."""
        groups: defaultdict[K, list[Charge]] = defaultdict(list)
        for charge in self.charges:
            groups[key(charge)].append(charge)
        bills = [(name, Bill(tuple(charges))) for name, charges in groups.items()]
        return sorted(bills, key=lambda item: (-item[1].usd, -item[1].minutes))


def compute_bill(
    executed: Iterable[tuple[Run, Iterable[Job]]], custom_prices: Mapping[str, float]
) -> Bill:
    """Price jobs that ran, each with its run."""
    runner_of = functools.cache(lambda labels: runner_for(labels, custom_prices))
    # GitHub rounds each job up on its own, so rounding the sum would come out too low.
    charges = (
        Charge(job, runner, math.ceil(job.listed_seconds / 60), run)
        for run, jobs in executed
        for billed in [not run.is_unbilled]
        for job in jobs
        if not (runner := runner_of(job.labels)).standard or billed
    )
    return Bill(tuple(charges))
