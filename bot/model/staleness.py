"""How far an answer is from what GitHub would say now."""

from msgspec import Struct


class Staleness(Struct, frozen=True):
    repo: str
    reason: str
    as_of: int | None
    """When GitHub last confirmed the answer. None if only some of it is missing."""
    rate_limited: bool = False
