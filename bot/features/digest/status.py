"""What needs attention now in some repositories."""

from collections.abc import Sequence

from msgspec import Struct

from bot.features.runners.stalls import HungJob, StalledPool
from bot.model.approvals import Approval
from bot.model.failure import Failure
from bot.model.job import Job
from bot.model.missed_runs import ScheduledWorkflow
from bot.model.run import Run


class BrokenWorkflow(Struct, frozen=True):
    """A workflow with a failure, or a likely timeout, that no later run has fixed."""

    run: Run
    """The latest run that failed."""
    first_failure: Run
    newly_failing: tuple[Job, ...]
    failures: tuple[Failure, ...] = ()
    """The diagnoses of the jobs that are still failing, apart from gate jobs."""

    @property
    def since(self) -> int:
        return self.first_failure.approximate_end


class Status(Struct, frozen=True):
    """Each list has its longest-standing item first."""

    now: int
    repo_names: dict[int, str]
    """The repositories that were checked, by id."""
    broken: list[BrokenWorkflow]
    pools: list[StalledPool]
    hung: list[HungJob]
    approvals: list[Approval]
    missed: list[ScheduledWorkflow]
    running: list[Run]
    unchecked: Sequence[str] = ()
    """The repositories for which a check failed or timed out."""

    @property
    def several_repos(self) -> bool:
        return len(self.repo_names) > 1

    @property
    def needs_attention(self) -> bool:
        return bool(self.broken or self.pools or self.hung or self.approvals or self.missed)
