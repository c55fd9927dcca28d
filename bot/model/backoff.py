"""Exponential backoff, shared by everything that retries after a failure."""

import math

_MAX_DOUBLINGS = 64
"""A failure count grows without limit during an outage, and would overflow a float."""


def backoff(doublings: int, limit: float = math.inf) -> float:
    """Return the wait before a retry: 1, 2, 4 and so on up to `limit`, in the caller's unit."""
    return min(limit, 2.0 ** min(doublings, _MAX_DOUBLINGS))
