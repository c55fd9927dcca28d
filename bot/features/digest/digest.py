"""Everything that a digest reports about a period."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

from msgspec import Struct

from bot.features.advice.recommendation import Recommendation
from bot.features.digest.key_figures import KeyFigures
from bot.features.digest.status import Status
from bot.features.failures.flakes import FlakyJob
from bot.features.failures.flaky_tests import FlakyTest
from bot.features.runs.period import Period
from bot.features.trends.shifts import JobShift
from bot.features.trends.workflow_shifts import WorkflowShift
from bot.model.reruns import RerunCounts
from bot.model.timespan import Timespan


class Digest(Struct, frozen=True, dict=True):
    names: Sequence[str]
    """The repository names and patterns that the digest was asked for."""
    timespan: Timespan
    current: KeyFigures
    previous: KeyFigures | None
    status: Status
    slowdowns: Sequence[JobShift]
    flaky: Sequence[FlakyJob]
    flaky_tests: Sequence[FlakyTest]
    """The costliest flaky tests, if the period is a week or longer."""
    workflow_shifts: Sequence[WorkflowShift]
    """Shifts that followed a change to a workflow's file."""
    advice: Sequence[Recommendation]
    public_repo_ids: Collection[int]
    unreadable: Sequence[str]
    """The names of the repositories that could not be read."""
    history_starts: Mapping[str, int]
    retries: RerunCounts = RerunCounts()

    @property
    def period(self) -> Period:
        return self.current.period

    @cached_property
    def several_repos(self) -> bool:
        runs = (*self.period.attempts, *(workflow.run for workflow in self.status.broken))
        return len({run.repo_id for run in runs}) > 1

    @property
    def comparable_previous(self) -> KeyFigures | None:
        """The previous period's figures, or None if the data for either period is incomplete."""
        previous = self.previous
        if previous is None or not previous.period.attempts:
            return None
        if previous.period.attempts_without_jobs or self.period.attempts_without_jobs:
            return None
        if max(self.history_starts.values(), default=0) > self.timespan.previous.since:
            return None
        return previous
