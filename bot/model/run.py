"""Repositories, workflows and runs, and the figures that are computed from a run's jobs."""

from functools import cached_property
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import astuple, replace

from bot.model.job import FAILED_CONCLUSIONS, Job
from bot.model.refs import queued_pull_number, ref_family

PASS_OR_FAIL = ("success", "failure", "timed_out")
"""The conclusions of a run that can stand as "the previous run"."""

INDIRECT_EVENTS = ("pull_request*", "*comment*", "issues", "discussion", "dynamic")
"""Events whose runs can name the default branch without testing it.

`dynamic` is the event of Dependabot's runs.
"""

Outcome = Literal["passed", "failed", "timeout", "superseded", "other"]
Transition = Literal["broke", "fixed", ""]


class Repo(Struct, frozen=True):
    """A repository as GitHub described it at the time `checked_at`."""

    id: int
    name: str
    public: bool
    default_branch: str
    checked_at: int


class Workflow(Struct, frozen=True):
    id: int
    name: str
    path: str
    active: bool = True
    """False if the workflow is known to be deleted or disabled."""
    disabled_for_inactivity: bool = False
    updated_at: int = 0

    @property
    def file(self) -> str:
        return self.path.partition("@")[0].rpartition("/")[2]

    @property
    def names(self) -> tuple[str, ...]:
        """The names that a user may use for the workflow, the least ambiguous first."""
        return self.file, self.name, self.file.rpartition(".")[0]


class PullRequest(Struct, frozen=True, array_like=True):
    number: int
    base_branch: str


class PullDetails(Struct, frozen=True):
    """The current state of a pull request."""

    sha: str
    title: str
    open: bool
    base_branch: str
    author: str = ""


class CalledWorkflow(Struct, frozen=True, array_like=True):
    path: str
    """Such as `acme/widgets/.github/workflows/build.yml@main`."""
    sha: str


class Result(NamedTuple):
    """How one attempt ended. Results sort in the order of their series, however late they end."""

    number: int
    run_id: int
    attempt: int
    outcome: Outcome
    finished_at: int


class Series(NamedTuple):
    """A sequence of runs in which each run can be compared with the previous run."""

    workflow_id: int
    head_repo_id: int
    branch: str
    """The branch, or a ref family such as `v*`."""
    event: str


class Run(Struct, frozen=True, eq=False, dict=True):
    """A run as of one attempt, with the jobs of that attempt and of all earlier attempts.

    A saved Usage page is a run with id 0, whose jobs have durations but no real timestamps.
    """

    id: int = 0
    repo_id: int = 0
    repo: str = ""
    number: int = 0
    attempt: int = 1
    workflow_id: int = 0
    workflow: str = ""
    workflow_file: str = ""
    title: str = ""
    branch: str = ""
    head_repo_id: int = 0
    sha: str = ""
    event: str = ""
    actor: str = ""
    status: str = "completed"
    conclusion: str | None = None
    url: str = ""
    created_at: int = 0
    started_at: int | None = None
    updated_at: int = 0
    seen_at: int = 0
    """When GitHub last reported this state. Equality ignores this field."""
    private: bool = False
    """Whether the repository was private when GitHub reported this run."""
    cached_attempt: int = 0
    """The last attempt whose jobs are cached and can no longer change."""
    has_jobs: bool = False
    """Whether the run's jobs were ever cached, and not only its entry in a list of runs."""
    cancelled_as: Outcome = "other"
    """Why the run was cancelled, once that has been determined."""
    workflow_path: str = ""
    pull_requests: tuple[PullRequest, ...] = ()
    """The pull requests that were open on the run's branch. GitHub lists none for a fork."""
    called_workflows: tuple[CalledWorkflow, ...] = ()
    jobs: tuple[Job, ...] = ()
    commit_author: str = ""
    """The name of the author of the run's commit. A run does not give that person's login."""

    def __eq__(self, other: object) -> bool:
        """Compare every field except `seen_at`."""
        return isinstance(other, Run) and self._compared_values() == other._compared_values()

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self._compared_values())

    def _compared_values(self) -> tuple[object, ...]:
        return astuple(replace(self, seen_at=0))

    @property
    def is_saved_page(self) -> bool:
        return not self.id

    @property
    def finished(self) -> bool:
        return self.status == "completed"

    @property
    def succeeded(self) -> bool:
        return self.conclusion == "success"

    @property
    def failed(self) -> bool:
        return self.conclusion in FAILED_CONCLUSIONS

    @property
    def is_final(self) -> bool:
        """Whether this attempt has ended permanently.

        A run that awaits approval may still start.
        """
        return self.finished and self.conclusion != "action_required"

    @property
    def jobs_cached(self) -> bool:
        return self.cached_attempt >= self.attempt

    @cached_property
    def series(self) -> Series:
        branch = ref_family(self.branch, self.event) or self.branch
        return Series(self.workflow_id, self.head_repo_id, branch, self.event)

    @property
    def queued_pr(self) -> int | None:
        """The number of the pull request, if this run tests a merge queue entry."""
        return queued_pull_number(self.branch)

    @property
    def streak_series(self) -> Series:
        """The series within which failures form a streak.

        A merge queue's runs share their timings, but each pull request passes or fails alone.
        """
        if not self.queued_pr:
            return self.series
        return self.series._replace(branch=f"{self.branch.rpartition('-')[0]}-*")

    @property
    def from_fork(self) -> bool:
        return self.head_repo_id != self.repo_id

    @property
    def is_unbilled(self) -> bool:
        """Whether this is a free Dependabot or Pages run.

        CodeQL runs are also `dynamic`, but they are billed.
        """
        identifiers = f"{self.workflow_path} {self.workflow_file} {self.actor}".lower()
        return self.event == "dynamic" and ("dependabot" in identifiers or "pages" in identifiers)

    @property
    def workflow_names(self) -> tuple[str, ...]:
        return Workflow(self.workflow_id, self.workflow, self.workflow_file).names

    @property
    def sort_key(self) -> tuple[int, int]:
        return self.created_at, self.id

    @cached_property
    def total_seconds(self) -> int:
        """The total in the footer of GitHub's Usage page, over every job of every attempt."""
        return sum(job.listed_seconds for job in self.jobs)

    @cached_property
    def executed_jobs(self) -> tuple[Job, ...]:
        return tuple(job for job in self.jobs if job.executed)

    @cached_property
    def executed_seconds(self) -> int:
        return sum(job.listed_seconds for job in self.executed_jobs)

    @cached_property
    def attempt_jobs(self) -> tuple[Job, ...]:
        """The jobs that were executed in this attempt."""
        return tuple(job for job in self.executed_jobs if job.attempt == self.attempt)

    @cached_property
    def attempt_seconds(self) -> int:
        return sum(job.listed_seconds for job in self.attempt_jobs)

    @cached_property
    def latest_jobs(self) -> tuple[Job, ...]:
        """The jobs of this attempt, without the jobs carried over from earlier attempts."""
        return tuple(
            job for job in self.jobs if job.attempt == self.attempt and not job.carried_over
        )

    @property
    def is_partial_rerun(self) -> bool:
        """Whether this attempt ran only some of the jobs again."""
        if self.attempt == 1:
            return False
        ran_now = {job.name for job in self.latest_jobs}
        return any(job.name not in ran_now for job in self.executed_jobs)

    @cached_property
    def ended_at(self) -> int | None:
        """When this attempt's last job ended. GitHub can change `updated_at` a year later."""
        if not self.finished or self.is_saved_page:
            return None
        jobs = [job for job in self.latest_jobs if not job.is_report_check] or self.latest_jobs
        return max((job.completed_at for job in jobs if job.completed_at), default=None)

    @property
    def approximate_end(self) -> int:
        """When the run ended, or its last update if the end is not known."""
        return self.ended_at or self.updated_at

    @property
    def elapsed_seconds(self) -> int | None:
        end = self.ended_at if self.finished else self.seen_at
        return None if end is None or self.started_at is None else max(0, end - self.started_at)

    @cached_property
    def final_jobs(self) -> tuple[Job, ...]:
        """Each job's last execution, slowest first."""
        originals = {job.execution_key: job for job in self.executed_jobs if self.attempt > 1}
        candidates = [job for job in self.jobs if job.ran and job.seconds is not None]
        last_attempt = {job.name: job.attempt for job in candidates}
        final = [
            originals.get(job.execution_key, job) if job.carried_over else job
            for job in candidates
            if job.attempt == last_attempt[job.name]
        ]
        return tuple(sorted(final, key=lambda job: (-job.listed_seconds, job.name, job.id)))

    @property
    def failed_jobs(self) -> list[Job]:
        """The failed jobs, including jobs that got no runner, such as a rejected deployment."""
        without_runner = (job for job in self.latest_jobs if not (job.ran or job.is_report_check))
        return [job for job in (*self.final_jobs, *without_runner) if job.failed]

    @cached_property
    def final_by_name(self) -> dict[tuple[str, int], Job]:
        """The final jobs, keyed by name and by duration rank among jobs with the same name."""
        ranks: dict[str, int] = {}
        keyed = {}
        for job in self.final_jobs:
            rank = ranks[job.name] = ranks.get(job.name, -1) + 1
            keyed[job.name, rank] = job
        return keyed

    @cached_property
    def passed_job_seconds(self) -> dict[tuple[str, int], int]:
        """The duration of each final job that passed.

        A saved page has no results, so all of its jobs count.
        """
        # Jobs with the same name are ranked by duration, which is unreliable if any did not pass.
        candidates = () if self.is_saved_page else (*self.final_jobs, *self.latest_jobs)
        not_passed = {job.name for job in candidates if not (job.succeeded or job.is_report_check)}
        jobs = self.final_by_name.items()
        return {key: job.listed_seconds for key, job in jobs if job.name not in not_passed}

    def job_url(self, job: Job) -> str:
        return f"{self.url}/job/{job.id}" if self.url else ""

    def with_jobs_of(self, later: "Run") -> "Run":
        """Return a copy of this attempt with its jobs taken from a later state of the run."""
        jobs = tuple(job for job in later.jobs if job.attempt <= self.attempt)
        return replace(
            self, jobs=jobs, has_jobs=later.has_jobs, cached_attempt=later.cached_attempt
        )

    def attempts(self) -> list["Run"]:
        """List the run's state after each attempt.

        Earlier conclusions are inferred from the jobs.
        """
        earlier = sorted({job.attempt for job in self.jobs if job.attempt < self.attempt})
        return [*map(self._inferred_attempt, earlier), self]

    def _inferred_attempt(self, attempt: int) -> "Run":
        candidates = [job for job in self.jobs if job.attempt == attempt]
        if any(job.failed and not job.is_report_check for job in candidates):
            conclusion = "failure"
        else:
            cancelled = any(job.conclusion == "cancelled" for job in candidates)
            conclusion = "cancelled" if cancelled else "success"
        created = min((job.created_at for job in candidates if job.created_at), default=None)
        return replace(
            self,
            attempt=attempt,
            status="completed",
            conclusion=conclusion,
            started_at=self.created_at if attempt == 1 else created,
            jobs=tuple(job for job in self.jobs if job.attempt <= attempt),
        )
