"""The few figures by which one period is set against another."""

import statistics
from collections.abc import Sequence

from msgspec import Struct

from bot.features.cost.billing import Bill
from bot.features.runs.period import FixedStreak, Period


class KeyFigures(Struct, frozen=True):
    period: Period
    bill: Bill
    fixes: Sequence[FixedStreak]

    @property
    def elapsed_seconds(self) -> int | None:
        """A run's median."""
        return (self.period.elapsed_median_and_p95() or (None,))[0]

    @property
    def seconds_to_fix(self) -> int | None:
        """The median, on the default branch."""
        times = [streak.seconds for streak in self.fixes]
        return round(statistics.median(times)) if times else None
