"""The period that a report covers, and the earlier period that it is compared with."""

import calendar
import re
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from msgspec import Struct

from bot.model.durations import DAY, HOUR
from bot.model.errors import UsageError, quoted

_FIRST_YEAR = 2019


class Timespan(Struct, frozen=True):
    since: int
    until: int
    """The end of the period, exclusive."""
    label: str
    tz: str = "UTC"
    is_month: bool = False

    @classmethod
    def last_days(cls, days: int, now: int, tz: str = "UTC") -> "Timespan":
        label = "last 24 hours" if days == 1 else f"last {days} days"
        return cls(now + 1 - days * DAY, now + 1, label, tz)

    @classmethod
    def between(cls, since: int, until: int, tz: str) -> "Timespan":
        """Build the period between two scheduled digests, labelled as a month if it is one."""
        start = datetime.fromtimestamp(since, ZoneInfo(tz))
        month = cls._month(start.date(), until, tz)
        if (month.since, _midnight(_next_month(start.date()), tz)) == (since, until):
            return month
        return cls(since, until, f"since {start:%a} {start.day} {start:%b %H:%M}", tz)

    @classmethod
    def month(cls, text: str, now: int, tz: str = "UTC") -> "Timespan":
        """Read `2026-11`, `november`, `last` or `this`."""
        first = _parse_month(text, datetime.fromtimestamp(now, ZoneInfo(tz)).date())
        if first > datetime.fromtimestamp(now, ZoneInfo(tz)).date():
            raise UsageError(f"{first:%B %Y} has not begun.")
        return cls._month(first, now + 1, tz)

    @classmethod
    def _month(cls, day: date, until: int, tz: str) -> "Timespan":
        end = _midnight(_next_month(day), tz)
        label = f"{day:%B %Y}"
        if until < end:
            label += " so far"
        if tz != "UTC":
            label += f" ({tz})"
        return cls(_midnight(day.replace(day=1), tz), min(end, until), label, tz, is_month=True)

    @property
    def is_week_or_longer(self) -> bool:
        """Whether the period lasts at least a week, allowing for a daylight saving change."""
        return self.is_month or self.until - self.since >= 7 * DAY - HOUR

    @property
    def previous(self) -> "Timespan":
        """The preceding period of the same length.

        For a month, this is the previous month, or its first days if this month is incomplete.
        """
        length = self.until - self.since
        if not self.is_month:
            label = "the week before" if abs(length - 7 * DAY) <= HOUR else "the period before"
            return Timespan(self.since - length, self.since, label, self.tz)
        day_before = self.date_of(self.since - 1)
        is_complete = self.date_of(self.until).day == 1 and length > DAY * 27
        until = (
            self.since if is_complete else _midnight(day_before.replace(day=1), self.tz) + length
        )
        month = self._month(day_before, until, self.tz)
        label = (
            f"{day_before:%B}" if month.until == self.since else f"the same days of {day_before:%B}"
        )
        return Timespan(month.since, month.until, label, self.tz, is_month=True)

    def date_of(self, moment: int) -> date:
        return datetime.fromtimestamp(moment, ZoneInfo(self.tz)).date()

    def dates(self) -> Iterator[date]:
        first, last = self.date_of(self.since), self.date_of(self.until - 1)
        return (first + timedelta(days) for days in range((last - first).days + 1))


def month_start(moment: int, tz: str) -> int:
    return _midnight(datetime.fromtimestamp(moment, ZoneInfo(tz)).date().replace(day=1), tz)


def _midnight(day: date, tz: str) -> int:
    return int(datetime.combine(day, time(), ZoneInfo(tz)).timestamp())


def _next_month(day: date) -> date:
    return (day.replace(day=1) + timedelta(32)).replace(day=1)


def _parse_month(text: str, today: date) -> date:
    word = " ".join(text.lower().split()).removesuffix(" month")
    this = today.replace(day=1)
    if word in ("this", "last"):
        return this if word == "this" else (this - timedelta(1)).replace(day=1)
    year = month = 0
    if digits := re.fullmatch(r"([0-9]{4})[-–/. ]([0-9]{1,2})", word):
        year, month = map(int, digits.groups())
    elif named := re.fullmatch(r"(?P<month>[a-z]{3,9})(?: (?P<year>[0-9]{4}))?", word):
        names = enumerate(calendar.month_name)
        month = next(
            (number for number, name in names if name.lower().startswith(named["month"])), 0
        )
        latest_year = today.year - 1 if month > today.month else today.year
        year = int(named["year"] or latest_year)
    if not (1 <= month <= 12 and year >= _FIRST_YEAR):
        raise UsageError(f"month: takes a month such as {this:%Y-%m}, or last, not {quoted(text)}.")
    return date(year, month, 1)
