"""How often repositories can be polled within GitHub's limits."""

from collections.abc import Iterable

from bot.github.quota import Quota
from bot.notify.reserves import POLLING

PAGES_A_SECOND = 12
"""GitHub allows one endpoint 900 requests a minute, and commands need some."""

_UNPACED = 0.25
"""The share of the quota that is spent freely, which is all that most installations use."""


def interval(wanted: float, round_cost: float, quotas: Iterable[Quota], now: float) -> float:
    """Stretch the time between polls so that what is left of the quota lasts until its reset."""
    seconds = wanted
    for quota in quotas:
        time_left = quota.resets_at - now
        if time_left > 0 and quota.remaining < quota.limit * (1 - _UNPACED):
            spare = max(1, quota.remaining - quota.limit * POLLING)
            seconds = max(seconds, min(time_left, time_left * round_cost / spare))
    return seconds
