"""The schedule on which a channel receives a digest."""

import re
import zoneinfo
from collections.abc import Iterator
from datetime import datetime
from itertools import takewhile

from cronsim import CronSim
from msgspec import Struct

from bot.model.durations import DAY
from bot.model.errors import UsageError, did_you_mean, quoted
from bot.model.timespan import month_start

DAY_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
FREQUENCIES = ("day", "weekday", "month", *DAY_NAMES)


class Schedule(Struct, frozen=True):
    channel: str
    repos: tuple[str, ...]
    at: str = "09:00"
    tz: str = "UTC"
    every: str = "day"
    since: int = 0
    covered_until: int | None = None
    """The end of the last digest's period."""
    from_settings: bool = False
    id: int = 0

    def times_after(self, moment: int) -> Iterator[int]:
        """Yield the times a digest is due, at most once a day even when daylight saving changes."""
        hour, minute = map(int, self.at.split(":"))
        named = {"day": "* * *", "weekday": "* * 1-5", "month": "1 * *"}
        days = named.get(self.every) or f"* * {self.every[:3]}"
        # Start a day early, so that an hour repeated by daylight saving is not yielded twice.
        start = datetime.fromtimestamp(moment - DAY, zoneinfo.ZoneInfo(self.tz))
        times = (int(due.timestamp()) for due in CronSim(f"{minute} {hour} {days}", start))
        return (due for due in times if due > moment)

    def due_period(self, now: int) -> tuple[int, int] | None:
        """Return the period for which a digest is due, if any.

        After an outage, one digest covers the whole gap.
        """
        last = self.covered_until or self.since
        if self.covered_until and self.every == "month":
            last += 2 * DAY
        due = list(takewhile(lambda due_at: due_at <= now, self.times_after(last)))
        if not due:
            return None
        if self.every == "month":
            # It is posted on the 1st, and covers the calendar month.
            first = month_start(month_start(due[0], self.tz) - 1, self.tz)
            return self.covered_until or first, month_start(due[-1], self.tz)
        earlier = takewhile(lambda due_at: due_at < due[0], self.times_after(due[0] - 8 * DAY))
        return self.covered_until or max(earlier), due[-1]


def parse_time(text: str) -> str:
    """Read `9`, `9:30`, `09.30`, `0930` or `5pm` as HH:MM."""
    pattern = r"(?P<hour>[0-9]{1,2})(?:[:.]?(?P<minute>[0-5][0-9]))?\s*(?P<half>[ap]m)?"
    match = re.fullmatch(pattern, text.strip().lower())
    if not match or int(match["hour"]) > (12 if match["half"] else 23):
        raise UsageError(f"at: takes a time of day such as 09:00, not {quoted(text)}.")
    hour = int(match["hour"])
    if match["half"]:
        hour %= 12
    if match["half"] == "pm":
        hour += 12
    return f"{hour:02}:{match['minute'] or '00'}"


def parse_zone(text: str) -> str:
    zones = {zone.lower(): zone for zone in zoneinfo.available_timezones()}
    wanted = text.strip().lower().replace(" ", "_")
    if wanted in zones:
        return zones[wanted]
    cities = sorted(zone for key, zone in zones.items() if key.endswith(f"/{wanted}"))
    hint = f" Did you mean {cities[0]}?" if cities else did_you_mean(text, zones.values())
    raise UsageError(f"tz: takes a zone such as Europe/Berlin, not {quoted(text)}.{hint}")


def parse_every(text: str) -> str:
    word = text.strip().lower().removesuffix("s")
    word = {"daily": "day", "week": "monday", "weekly": "monday", "monthly": "month"}.get(
        word, word
    )
    word = next((day for day in DAY_NAMES if len(word) >= 3 and day.startswith(word)), word)
    if word not in FREQUENCIES:
        raise UsageError(
            f"every: takes day, weekday, month or a day's name, not {quoted(text)}."
            + did_you_mean(word, FREQUENCIES)
        )
    return word
