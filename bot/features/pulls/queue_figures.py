"""Count a merge queue's entries and its failures."""

from collections.abc import Sequence

from msgspec import Struct

from bot.model.failure import Diagnosis
from bot.model.run import Run


class QueueFailure(Struct, frozen=True):
    run: Run
    diagnosis: Diagnosis | None = None
    """None if the run was not diagnosed."""
    reason: str | None = None


class QueueFigures(Struct, frozen=True):
    runs: Sequence[Run]
    failures: Sequence[QueueFailure]
    """The failed runs, newest first."""

    @property
    def entries(self) -> int:
        return _count_entries(self.runs)

    @property
    def ejected(self) -> int:
        return _count_entries([failure.run for failure in self.failures])


def _count_entries(runs: Sequence[Run]) -> int:
    """Count the commits that the queue tested. Each can start several workflows."""
    return len({(run.repo_id, run.sha) for run in runs})
