"""The data of each kind of chart, independent of how it is drawn."""

import datetime
from collections.abc import Mapping
from functools import cached_property

from msgspec import Struct, field


class Bar(Struct, frozen=True):
    """One job in a timeline. Its times are in seconds from the start of the attempt."""

    label: str
    created: int
    started: int
    ended: int
    on_critical_path: bool
    failed: bool
    blocked: bool = False
    """Whether the wait was for an approval or a concurrency limit, not for a runner."""
    maybe_blocked: bool = False
    """Whether the wait may have been for an approval, as the job's definition is unknown."""


class Timeline(Struct, frozen=True, tag_field="kind", tag="timeline"):
    title: str
    alt: str
    """The text that describes the chart to a reader who cannot see it."""
    bars: tuple[Bar, ...]
    inferred: bool = True
    """Whether the critical path was inferred from job times, without the workflow file."""
    before: tuple[Bar, ...] = ()
    """The real run's bars, if `bars` shows a simulation of it."""

    @property
    def panels(self) -> dict[str, tuple[Bar, ...]]:
        """The bars of each panel, by its title. A simulation has two panels."""
        replayed = {"As it ran": self.before, "As it would run": self.bars}
        return replayed if self.before else {"": self.bars}


class Series(Struct, frozen=True):
    label: str
    points: tuple[tuple[int, float], ...]
    """Pairs of run number and seconds, oldest first."""
    shifts: tuple[tuple[int, float, float], ...] = ()
    """For each shift, its first run's number and the median seconds before and after."""


class Trend(Struct, frozen=True, tag_field="kind", tag="trend"):
    title: str
    alt: str
    series: tuple[Series, ...]
    dates: Mapping[int, str] = field(default_factory=dict)
    """The date label of each run, by run number."""


class Heatmap(Struct, frozen=True, dict=True, tag_field="kind", tag="heatmap"):
    title: str
    alt: str
    legend: str
    rows: tuple[tuple[str, tuple[int | None, ...]], ...]
    """For each day, its label and a value in seconds for each hour (None if it had no jobs)."""

    @cached_property
    def max_seconds(self) -> int:
        return max(1, *(seconds or 0 for _, hours in self.rows for seconds in hours))


class Day(Struct, frozen=True):
    date: str
    """The date in ISO format, such as `2026-11-30`."""
    passed: int
    failed: int
    seconds: int

    @property
    def label(self) -> str:
        return day_and_month(datetime.date.fromisoformat(self.date))


class DailyLabels(Struct, frozen=True):
    """The names of what a daily chart counts, of its two outcomes, and of its time."""

    counted: str = "Runs"
    passed: str = "passed"
    failed: str = "failed"
    time: str = "All jobs' time"


class DailyChart(Struct, frozen=True, tag_field="kind", tag="dates"):
    title: str
    alt: str
    days: tuple[Day, ...]
    labels: DailyLabels = DailyLabels()


Chart = Timeline | Trend | Heatmap | DailyChart


def day_and_month(day: datetime.date) -> str:
    return f"{day.day} {day:%b}"
