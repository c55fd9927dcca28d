"""How far the watching of a repository has come."""

from msgspec import Struct

NO_RUN_SEEN = -1


class Cursor(Struct, frozen=True):
    """Where the last look at a repository left off."""

    polled_at: int
    newest_run_id: int = NO_RUN_SEEN
    """UNSEEN for a repository that has just appeared, some time after `polled_at`."""
    unfinished: frozenset[int] = frozenset()
    page: str = ""
    """A hash of the list's first page."""
    following: int = 0
    """How many runs can change without that page showing it."""


class PollError(Struct, frozen=True):
    """Why a repository cannot be watched."""

    reason: str
    failures: int
    retry_at: int
