"""GitHub's rate limits: what it has said of them, and how they are shared out."""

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
FRESH = Priority(0)
"""For a command that the cache's answer is no good to."""
PERIOD = Priority(0.1, allows_stale=True)
"""A period can take thousands of requests, so it leaves a share for quicker questions."""
DELIVERY = Priority(0.1)
LATE_DELIVERY = Priority(DELIVERY.reserve, allows_stale=True)
POLL = Priority(0.2)
STUCK = Priority(0.3)
"""Looking for stuck jobs, which can wait longer than news can."""
PROGRESS = Priority(0.3, allows_stale=True)
"""The jobs of runs that are still going."""
BACKGROUND = Priority(0.5)
"""The sweep for re-runs, and filling in history."""

MAX_IN_FLIGHT = 8
MAX_BACKGROUND_IN_FLIGHT = 6
"""The rest stay free, so that a command never waits behind background work."""
MAX_IN_FLIGHT_PER_REPO = 4
"""Of background work, so that one repository that hangs cannot take every slot."""
MAX_REQUESTS_PER_MINUTE = 800
"""GitHub allows 900 to one endpoint."""
_UNTHROTTLED_SHARE = 0.25
"""The share of the quota that is spent freely, which is all that most installations use."""


class Quota(Struct):
    anonymous: bool = False
    limit: int = 0
    """0 until GitHub names one; Enterprise Server may never."""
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
        """Tell a rate limit from a missing permission (both can be 403), and note its end."""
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
        """Refuse to ask while limited, or to dip into the share of the quota kept for others."""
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
    """Stretch the time between polls so that what is left of the quota lasts until its reset."""
    seconds = base_seconds
    for quota in quotas:
        time_left = quota.resets_at - now
        if time_left > 0 and quota.remaining < quota.limit * (1 - _UNTHROTTLED_SHARE):
            spare = max(1, quota.remaining - quota.limit * POLL.reserve)
            seconds = max(seconds, min(time_left, time_left * round_cost / spare))
    return seconds
