"""Compute the billable minutes and the price of the jobs that ran."""

import functools
import math
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from typing import TypeVar

from more_itertools import map_reduce
from msgspec import Struct

from bot.features.cost.prices import Runner, runner_for
from bot.model.job import Job
from bot.model.run import Run

K = TypeVar("K", bound=Hashable)


class Charge(Struct, frozen=True):
    """The billable minutes of one job, and the runner that sets their price."""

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
        """The part of the price that comes from rounding each job up to a whole minute."""
        exact = sum(
            charge.job.listed_seconds / 60 * (charge.runner.price or 0) for charge in self.charges
        )
        return self.usd - exact

    @property
    def priced(self) -> "Bill":
        return self.where(lambda charge: charge.runner.price is not None)

    @property
    def unpriced(self) -> "Bill":
        """The charges for runners that have no known price and are not self-hosted."""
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
        groups = map_reduce(self.charges, key)
        bills = {name: Bill(tuple(charges)) for name, charges in groups.items()}
        ranked = sorted(bills, key=lambda name: (-bills[name].usd, -bills[name].minutes))
        return [(name, bills[name]) for name in ranked]


def compute_bill(
    executed: Iterable[tuple[Run, Iterable[Job]]], custom_prices: Mapping[str, float]
) -> Bill:
    """Price jobs that ran, each with its run."""
    runner_of = functools.cache(lambda labels: runner_for(labels, custom_prices))
    charges = []
    for run, jobs in executed:
        is_billed = not run.is_unbilled
        for job in jobs:
            runner = runner_of(job.labels)
            if is_billed or not runner.standard:
                # GitHub rounds each job up on its own, so rounding the sum would come out too low.
                charges.append(Charge(job, runner, math.ceil(job.listed_seconds / 60), run))
    return Bill(tuple(charges))
