"""The stored progress of polling a repository."""

from msgspec import Struct

NO_RUN_SEEN = -1


class Cursor(Struct, frozen=True):
    """The position at which the last poll of a repository stopped."""

    polled_at: int
    newest_run_id: int = NO_RUN_SEEN
    """NO_RUN_SEEN for a new repository, which appeared some time after `polled_at`."""
    unfinished: frozenset[int] = frozenset()
    page: str = ""
    """A hash of the first page of the run list."""
    following: int = 0
    """The number of tracked runs that can change without changing the first page."""


class PollError(Struct, frozen=True):
    """The reason that polling a repository fails, and when to retry."""

    reason: str
    failures: int
    retry_at: int
