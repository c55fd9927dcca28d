"""The key figures that a digest compares between two periods."""

import statistics
from collections.abc import Sequence

from msgspec import Struct

from bot.features.cost.billing import Bill
from bot.features.runs.period import FixedStreak, Period


class KeyFigures(Struct, frozen=True):
    period: Period
    bill: Bill
    fixes: Sequence[FixedStreak]
    seconds_to_green: int | None
    """The median time from a push to a pull request until its workflows had passed."""

    @property
    def elapsed_seconds(self) -> int | None:
        """The median elapsed time of a run."""
        median, _p95 = self.period.elapsed_median_and_p95() or (None, None)
        return median

    @property
    def seconds_to_fix(self) -> int | None:
        """The median time from a failure on the default branch to its fix."""
        times = [streak.seconds for streak in self.fixes]
        return round(statistics.median(times)) if times else None
