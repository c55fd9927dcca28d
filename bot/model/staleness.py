"""A record that an answer came from the cache, and may be outdated or incomplete."""

from msgspec import Struct


class Staleness(Struct, frozen=True):
    repo: str
    reason: str
    as_of: int | None
    """When GitHub last confirmed the answer, or None if it is incomplete but not outdated."""
    rate_limited: bool = False
