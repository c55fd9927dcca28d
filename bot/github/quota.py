"""What GitHub has said about one credential's rate limits."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

from bot.model.durations import rough
from bot.model.errors import RateLimited


@dataclass
class Quota:
    anonymous: bool = False
    limit: int = 0
    """0 until GitHub names one; Enterprise Server may never."""
    remaining: int = 0
    resets_at: float = 0
    blocked_until: float = 0
    spent: int = 0
    """Requests that this process has been charged for."""

    def record(self, status: int, headers: Mapping[str, str]) -> None:
        if status != 304 or self.anonymous:
            self.spent += 1
        if "x-ratelimit-limit" in headers:
            self.limit = int(headers["x-ratelimit-limit"])
            self.remaining = int(headers.get("x-ratelimit-remaining", self.limit))
            self.resets_at = float(headers.get("x-ratelimit-reset", 0))

    def refusal(self, status: int, headers: Mapping[str, str], body: str) -> RateLimited | None:
        """Tell a rate limit from a missing permission (both can be 403), and note its end."""
        if headers.get("retry-after", "").isdigit():
            self.blocked_until = time.time() + int(headers["retry-after"])
        elif headers.get("x-ratelimit-remaining") == "0":
            self.blocked_until = max(float(headers.get("x-ratelimit-reset", 0)), time.time() + 1)
        elif status == 429 or "rate limit" in body.lower():
            self.blocked_until = time.time() + 60
        else:
            return None
        return self._limited(self.blocked_until)

    def check(self, reserve: float) -> None:
        """Refuse to ask while limited, or to dip into the share of the quota kept for others."""
        now = time.time()
        if now < self.blocked_until:
            raise self._limited(self.blocked_until)
        if now < self.resets_at and self.remaining < self.limit * reserve:
            raise self._limited(self.resets_at)

    def _limited(self, until: float) -> RateLimited:
        clock = datetime.fromtimestamp(until, UTC).strftime("%H:%M UTC")
        message = f"GitHub's rate limit resets at {clock}, in {rough(until - time.time())}."
        if self.anonymous:
            message += " Set GITHUB_TOKEN to raise it from 60 requests an hour to 5,000."
        return RateLimited(message, retry_at=until)
