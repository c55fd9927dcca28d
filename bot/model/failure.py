"""Why a run's jobs failed, whose doing it seems to be, and since when."""

from typing import Literal

from msgspec import Struct, field

from bot.model.durations import DAY
from bot.model.excerpt import Excerpt
from bot.model.job import Job
from bot.model.run import Run

Diagnosis = Literal["new", "unknown", "infrastructure", "flaky", "inherited"]
"""From the one that most needs the author to the one that least does."""

FLAKE_WINDOW_SECONDS = 14 * DAY


class LogResult(Struct, frozen=True):
    """What could be learnt of one failed job."""

    excerpt: Excerpt = field(default_factory=Excerpt)
    missing: str = ""
    """Why the log was not read, or not all of it, as a sentence."""


class Flake(Struct, frozen=True, array_like=True):
    """A failure that was followed by a pass on its commit."""

    job_id: int
    url: str
    ended_at: int
    signature: tuple[str, ...]


class BaseResult(Struct, frozen=True):
    """The base branch's latest result for a job's name."""

    run: Run
    jobs: tuple[Job, ...]
    """Several, if they are namesakes."""
    signatures: tuple[tuple[str, ...], ...] = ()
    """Of those that did not pass, where their logs were read."""
    pending_run: Run | None = None
    """A later run of the failing run's own series, which has yet to give the job a result."""

    @property
    def failed_jobs(self) -> list[Job]:
        return [job for job in self.jobs if not job.succeeded]


class Failure(Struct, frozen=True):
    job: Job
    excerpt: Excerpt = field(default_factory=Excerpt)
    missing_reason: str = ""
    diagnosis: Diagnosis = "unknown"
    base: BaseResult | None = None
    flakes: tuple[Flake, ...] = ()
    """The times that it failed like this and then passed, the latest first."""
    is_outage: bool = False
    """Whether it looks like the infrastructure's doing, whatever the diagnosis."""
    is_gate: bool = False
    """Whether it seems only to pass on the failure of a job that it needs."""
    matches_unrelated_legs: bool = False
    """Whether it was not read, and all that is known of it fits legs that have an excuse."""

    @property
    def unrelated(self) -> bool:
        return (
            self.is_gate or self.matches_unrelated_legs or self.diagnosis not in ("new", "unknown")
        )


class Streak(Struct, frozen=True):
    """An unbroken line of red runs."""

    first: Run
    last_pass: Run | None


class Failures(Struct, frozen=True):
    """A run's failed jobs, those that most need its author first."""

    run: Run
    jobs: tuple[Failure, ...] = ()
    streak: Streak | None = None
    """The run's own, or the base branch's if the failure is inherited."""

    @property
    def first_failed(self) -> Run | None:
        return self.streak.first if self.streak else None

    @property
    def unrelated(self) -> bool:
        """Whether every failure is inherited, a flake or the infrastructure's."""
        return bool(self.jobs) and all(failure.unrelated for failure in self.jobs)

    @property
    def is_outage(self) -> bool:
        """Whether it all looks like the infrastructure's doing."""
        own = [failure for failure in self.jobs if not failure.is_gate]
        return bool(own) and all(failure.is_outage for failure in own)

    @property
    def signature(self) -> frozenset[str]:
        """The parts of every job's. An empty one matches nothing and differs from nothing."""
        return frozenset(part for failure in self.jobs for part in failure.excerpt.signature)
