"""Tracking of GitHub's rate limits, and the share of them that each kind of work may use."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime

from msgspec import Struct

from bot.model.durations import format_rough
from bot.model.errors import RateLimited


class Priority(Struct, frozen=True):
    reserve: float
    """The share of the quota that this work leaves to more urgent work."""
    allows_stale: bool = False
    """Whether the cache answers when GitHub cannot. Otherwise the read raises."""


COMMAND = Priority(0, allows_stale=True)
"""The priority of most commands. A person is waiting, so the whole quota may be used."""
FRESH = Priority(0)
"""The priority of a command that cannot use a stale answer from the cache."""
PERIOD = Priority(0.1, allows_stale=True)
"""A report on a period can take thousands of requests, so it leaves a share for other commands."""
DELIVERY = Priority(0.1)
"""The priority of notifications. A failed read raises, so that the message is retried."""
LATE_DELIVERY = Priority(DELIVERY.reserve, allows_stale=True)
"""The priority of a notification that cannot wait longer, and so may use cached data."""
POLL = Priority(0.2)
"""The priority of polling repositories for new runs."""
STUCK = Priority(0.3)
"""The priority of checks for stuck jobs, which are less urgent than notifications."""
PROGRESS = Priority(0.3, allows_stale=True)
"""The priority of fetching the jobs of unfinished runs."""
BACKGROUND = Priority(0.5)
"""The priority of the search for re-runs, and of backfilling history."""

MAX_IN_FLIGHT = 8
MAX_BACKGROUND_IN_FLIGHT = 6
"""The other slots stay free, so that a command never waits behind background work."""
MAX_IN_FLIGHT_PER_REPO = 4
"""A limit on background requests, so that one slow repository cannot take every slot."""
MAX_REQUESTS_PER_MINUTE = 800
"""This stays below GitHub's limit of 900 requests a minute to one endpoint."""
_UNTHROTTLED_SHARE = 0.25
"""The share of the quota that is spent freely, which is all that most installations use."""


class Quota(Struct):
    anonymous: bool = False
    limit: int = 0
    """The hourly limit, or 0 until GitHub reports one. Enterprise Server may have none."""
    remaining: int = 0
    resets_at: float = 0
    blocked_until: float = 0

    def record(self, headers: Mapping[str, str]) -> None:
        if "x-ratelimit-limit" in headers:
            self.limit = int(headers["x-ratelimit-limit"])
            self.remaining = int(headers.get("x-ratelimit-remaining", self.limit))
            self.resets_at = float(headers.get("x-ratelimit-reset", 0))

    def detect_rate_limit(
        self, status: int, headers: Mapping[str, str], body: str, now: float
    ) -> RateLimited | None:
        """Return an error if the response is a rate limit, and record when the limit ends.

        A missing permission can also have status 403.
        """
        if headers.get("retry-after", "").isdigit():
            self.blocked_until = now + int(headers["retry-after"])
        elif headers.get("x-ratelimit-remaining") == "0":
            self.blocked_until = max(float(headers.get("x-ratelimit-reset", 0)), now + 1)
        elif status == 429 or "rate limit" in body.lower():
            self.blocked_until = now + 60
        else:
            return None
        return self._rate_limit_error(self.blocked_until, now)

    def raise_if_limited(self, reserve: float, now: float) -> None:
        """Raise RateLimited during a rate limit, or if only the reserved share of quota is left."""
        if now < self.blocked_until:
            raise self._rate_limit_error(self.blocked_until, now)
        if now < self.resets_at and self.remaining < self.limit * reserve:
            raise self._rate_limit_error(self.resets_at, now)

    def _rate_limit_error(self, until: float, now: float) -> RateLimited:
        clock = datetime.fromtimestamp(until, UTC).strftime("%H:%M UTC")
        message = f"GitHub's rate limit resets at {clock}, in {format_rough(until - now)}."
        if self.anonymous:
            message += " Set GITHUB_TOKEN to raise it from 60 requests an hour to 5,000."
        return RateLimited(message, retry_at=until)


def poll_interval(
    base_seconds: float, round_cost: float, quotas: Iterable[Quota], now: float
) -> float:
    """Lengthen the poll interval so that the remaining quota lasts until it resets."""
    seconds = base_seconds
    for quota in quotas:
        time_left = quota.resets_at - now
        if time_left > 0 and quota.remaining < quota.limit * (1 - _UNTHROTTLED_SHARE):
            spare = max(1, quota.remaining - quota.limit * POLL.reserve)
            seconds = max(seconds, min(time_left, time_left * round_cost / spare))
    return seconds
