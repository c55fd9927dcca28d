"""The follow-up workflows that a webhook or a workflow step asks to start."""

from collections.abc import Sequence
from typing import NamedTuple


class Work(NamedTuple):
    ingest: Sequence[int] = ()
    check: Sequence[int] = ()
    """Repositories to check for watches and stuck jobs."""
    deliver: Sequence[str] = ()
