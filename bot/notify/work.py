"""The follow-up workflows that a webhook or a workflow step asks to start."""

from collections.abc import Sequence
from typing import NamedTuple

from bot.model.diagnoses import DiagnosisKey


class Work(NamedTuple):
    ingest: Sequence[int] = ()
    check: Sequence[int] = ()
    """Repositories to check for watches and stuck jobs."""
    deliver: Sequence[str] = ()
    diagnose: Sequence[DiagnosisKey] = ()
