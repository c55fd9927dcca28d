"""Formatting and parsing of durations, in GitHub's notation."""

import re
from datetime import UTC, datetime

from bot.model.errors import UsageError, quoted

MINUTE = 60
HOUR = 3600
DAY = 86400

DURATION_PATTERN = r"(?:\d{1,4}d\s+)?(?:\d{1,6}h\s+)?(?:\d{1,2}m\s+)?\d{1,2}s"
_PART_PATTERN = (
    r"([0-9]{1,6}(?:\.[0-9]{1,3})?) ?([dhms])(?:ays?|(?:ou)?rs?|in(?:ute)?s?|ec(?:ond)?s?)? ?"
)


def format_duration(seconds: float) -> str:
    """Format a duration to the second: `46s`, `7m 0s`, `1h 15m 9s`."""
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours}h {minutes}m {rest}s"
    return f"{minutes}m {rest}s" if minutes else f"{rest}s"


def format_signed(seconds: float) -> str:
    """Format a change in duration with its sign: `+21m 4s`, `−3s`, `±0s`."""
    whole = round(seconds)
    return ("+" if whole > 0 else "−" if whole < 0 else "±") + format_duration(abs(whole))


def format_rough(seconds: float) -> str:
    """Format an age or a gap, where seconds do not matter: `4h 10m`, `3d 2h`."""
    whole = max(0, round(seconds))
    if whole >= DAY:
        return f"{whole // DAY}d {whole % DAY // HOUR}h".removesuffix(" 0h")
    if whole >= HOUR:
        return f"{whole // HOUR}h {whole % HOUR // MINUTE}m".removesuffix(" 0m")
    return f"{whole // MINUTE}m" if whole >= MINUTE else f"{whole}s"


def format_estimate(seconds: float) -> str:
    """Format a median or a forecast: `4m 30s`, `39m`, `1h 15m`."""
    if seconds < 10 * MINUTE:
        return format_duration(seconds).removesuffix(" 0s")
    return format_rough(seconds + MINUTE / 2)


def format_total_time(seconds: float) -> str:
    """Format the total time of many runs, in hours and never in days: `8h 22m`, `901h`."""
    return f"{round(seconds / HOUR):,}h" if seconds >= DAY - MINUTE else format_estimate(seconds)


def format_moment(at: int) -> str:
    """Format a time for a message that stays in a channel, where an age would go out of date."""
    moment = datetime.fromtimestamp(at, UTC)
    return f"{moment.day} {moment:%b %Y, %H:%M} UTC"


def parse_duration(text: str) -> int:
    """Convert a duration to seconds. The caller must have validated the text."""
    units = {"d": DAY, "h": HOUR, "m": MINUTE, "s": 1}
    return round(sum(float(n) * units[unit] for n, unit in re.findall(_PART_PATTERN, text.lower())))


def parse_duration_option(option: str, text: str) -> int:
    """Parse a duration that a user typed: `90s`, `20m`, `1h 30m`, `1.5h`, `20min`."""
    if not re.fullmatch(f"(?:{_PART_PATTERN})+", text.lower()):
        raise UsageError(f"{option} takes a time such as 90s, 20m or 1h30m, not {quoted(text)}.")
    return parse_duration(text)
