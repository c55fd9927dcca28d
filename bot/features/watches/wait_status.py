"""Decide whether the runs that a script or an agent waits for have passed, failed or neither."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from bot.features.watches.commit_status import first_failure, has_failed
from bot.model.run import Run

_PASSING_CONCLUSIONS = ("success", "skipped", "neutral")


class WaitStatus(Struct, frozen=True):
    runs: Sequence[Run]
    expected: Sequence[str] = ()
    """The workflows that have not appeared yet, and still may."""
    not_started: Sequence[str] = ()
    """The workflows that usually run, but did not appear in time."""

    @property
    def ended(self) -> bool:
        return bool(self.runs) and not self.expected and all(run.is_final for run in self.runs)

    @property
    def stopped(self) -> list[Run]:
        """List the runs that ended with no result, such as those that a newer push cancelled.

        A run does not count if its workflow is tested by another run, as when `push` and
        `pull_request` share a concurrency group.
        """
        tested = {run.workflow_id for run in self.runs if run.succeeded or not run.is_final}
        return [
            run
            for run in self.runs
            if run.conclusion not in _PASSING_CONCLUSIONS
            and not has_failed(run)
            and run.workflow_id not in tested
        ]

    @property
    def state(self) -> Literal["failed", "passed", "running"]:
        if first_failure(self.runs) or self.stopped:
            return "failed"
        return "passed" if self.ended else "running"
