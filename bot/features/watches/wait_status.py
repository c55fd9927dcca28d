"""Decide whether the runs that a script or an agent waits for have passed, failed or neither."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from bot.features.runs.outcome import all_skipped, stopped_runs
from bot.features.watches.commit_status import first_failure
from bot.model.run import Run


class WaitStatus(Struct, frozen=True):
    runs: Sequence[Run]
    expected: Sequence[str] = ()
    """The workflows that have not appeared yet, and still may."""
    not_started: Sequence[str] = ()
    """The workflows that usually run, but did not appear in time."""
    more_may_start: bool = False
    """Whether the commit is new enough to get a workflow that history does not predict."""

    @property
    def ended(self) -> bool:
        if self.expected or (self.all_skipped and self.more_may_start):
            return False
        return bool(self.runs) and all(run.is_final for run in self.runs)

    @property
    def all_skipped(self) -> bool:
        return all_skipped(self.runs)

    @property
    def stopped(self) -> list[Run]:
        return stopped_runs(self.runs)

    @property
    def state(self) -> Literal["failed", "passed", "running"]:
        if first_failure(self.runs) or self.stopped or (self.ended and self.all_skipped):
            return "failed"
        return "passed" if self.ended else "running"
