"""The diagnosis of a failed run: why its jobs failed, the likely cause, and since when."""

from typing import Literal

from msgspec import Struct, field

from bot.model.durations import DAY
from bot.model.excerpt import Excerpt, FailedTest, InfrastructureKind
from bot.model.job import Job
from bot.model.owners import OwnedPart
from bot.model.run import Run
from bot.model.suspects import Origin, Suspect

Diagnosis = Literal["new", "unknown", "infrastructure", "flaky", "inherited"]
"""The diagnoses, ordered from the most to the least likely to need the author's attention."""

Finding = Literal[
    "several_causes",
    "recurring_flake",
    "recurring_outage",
    "pull_request_check",
    "assumed_base",
    "worse_than_base",
    "more_than_base",
]
"""A fact that qualifies a diagnosis. All but the first say why a failure was not excused."""

FLAKE_WINDOW_SECONDS = 14 * DAY


class LogResult(Struct, frozen=True):
    """The result of reading a failed job's log."""

    excerpt: Excerpt = field(default_factory=Excerpt)
    missing: str = ""
    """Why the log was not read, or not all of it, as a sentence."""
    is_temporary: bool = False
    """Whether the log is missing only because of an error or a limit on this occasion."""
    step_names: tuple[str, ...] = ()
    """The API's names for the failed steps. A log shows only their commands."""


class Flake(Struct, frozen=True, array_like=True):
    """A failure that was followed by a pass on its commit."""

    job_id: int
    url: str
    ended_at: int
    signature: tuple[str, ...]
    tests: tuple[FailedTest, ...] = ()
    step_names: tuple[str, ...] = ()
    """The names of the steps that failed, if they are known."""


class BaseResult(Struct, frozen=True):
    """The base branch's latest result for a job's name."""

    run: Run
    jobs: tuple[Job, ...]
    """The jobs with that name. Names are not unique, so there can be several."""
    pending_run: Run | None = None
    """A later run in the failing run's series, in which the job has no result yet."""

    @property
    def failed_jobs(self) -> list[Job]:
        return [job for job in self.jobs if not job.succeeded]


class Failure(Struct, frozen=True):
    """The diagnosis of one failed job, with its evidence."""

    job: Job
    excerpt: Excerpt = field(default_factory=Excerpt)
    missing_reason: str = ""
    diagnosis: Diagnosis = "unknown"
    base: BaseResult | None = None
    flakes: tuple[Flake, ...] = ()
    """The earlier times that the job failed in the same way and then passed, newest first."""
    is_outage: bool = False
    """Whether the failure looks like an infrastructure problem, whatever the diagnosis."""
    is_gate: bool = False
    """Whether the job seems to have failed only because a job that it needs failed."""
    matches_unrelated_legs: bool = False
    """Whether the log was not read, but the job resembles matrix jobs with unrelated failures."""
    finding: Finding | None = None
    infrastructure_kind: InfrastructureKind | None = None
    """The infrastructure that failed in an excused job, if it is known."""
    origins: tuple[Origin, ...] = ()
    """Where each distinct failure of the job began, newest first."""
    parts: tuple[OwnedPart, ...] = ()
    """The failure, divided among its owners. It is empty if they could not be determined."""

    @property
    def owners(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(owner for part in self.parts for owner in part.owners))

    @property
    def suspects(self) -> tuple[Suspect, ...]:
        return tuple(dict.fromkeys(item for origin in self.origins for item in origin.suspects))

    @property
    def may_pass_on_rerun(self) -> bool:
        """Whether every failed step is flaky or an outage that a re-run can get past.

        A job that never started for an unknown reason may have been refused over billing.
        """
        kind = self.infrastructure_kind
        if kind is InfrastructureKind.BILLING:
            return False
        return self.diagnosis == "flaky" or (self.diagnosis == "infrastructure" and bool(kind))

    @property
    def unrelated(self) -> bool:
        return (
            self.is_gate or self.matches_unrelated_legs or self.diagnosis not in ("new", "unknown")
        )


class Streak(Struct, frozen=True):
    """A sequence of consecutive failed runs."""

    first: Run
    last_pass: Run | None


class Failures(Struct, frozen=True):
    """A run's failed jobs, with the most likely to need the author's attention first."""

    run: Run
    jobs: tuple[Failure, ...] = ()
    streak: Streak | None = None
    """The run's failure streak, or the base branch's streak if the failure is inherited."""
    workflow_owners: tuple[str, ...] | None = None
    """The owners of the workflow file, or None if CODEOWNERS could not be read."""
    jobs_not_run: tuple[str, ...] = ()
    """The names of the jobs that neither passed nor failed, and so fixed nothing."""

    @property
    def owners(self) -> tuple[str, ...]:
        """The owners of the failures other than gate jobs, or else of a broken workflow file."""
        if not self.jobs:
            return self.workflow_owners or ()
        causes = [failure for failure in self.jobs if not failure.is_gate] or self.jobs
        return tuple(dict.fromkeys(owner for failure in causes for owner in failure.owners))

    @property
    def first_failed(self) -> Run | None:
        return self.streak.first if self.streak else None

    @property
    def unrelated(self) -> bool:
        """Whether every failure is inherited, flaky or caused by the infrastructure."""
        return bool(self.jobs) and all(failure.unrelated for failure in self.jobs)

    @property
    def is_outage(self) -> bool:
        """Whether every failure, apart from gate jobs, looks like an infrastructure problem."""
        causes = [failure for failure in self.jobs if not failure.is_gate]
        return bool(causes) and all(failure.is_outage for failure in causes)

    @property
    def signature(self) -> frozenset[str]:
        """The union of the jobs' signatures.

        An empty signature counts as neither equal to nor different from another.
        """
        return frozenset(part for failure in self.jobs for part in failure.excerpt.signature)
