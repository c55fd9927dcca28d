"""A job of a workflow run, which is one row of its Usage page. Times are Unix timestamps."""

from collections.abc import Iterable
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

FAILED_CONCLUSIONS = frozenset({"failure", "timed_out", "startup_failure"})
BLOCKED_STATUSES = frozenset({"waiting", "pending"})
"""The statuses of a job that waits for an approval or for a concurrency group."""
_WAIT_STEP_NAMES = ("Parallel group", "Wait for all background steps")


# A report can hold millions of steps and jobs. They form no cycles, so `gc=False` is safe, and it
# keeps the garbage collector from stopping every thread while it visits them.
class Step(Struct, frozen=True, array_like=True, gc=False):
    number: int
    name: str
    conclusion: str | None
    seconds: int | None
    started_at: int | None = None

    @property
    def is_wait(self) -> bool:
        """Whether GitHub added this step to wait for others, whose time and result it repeats."""
        return self.name in _WAIT_STEP_NAMES


class Job(Struct, frozen=True, array_like=True, gc=False):
    id: int
    name: str
    attempt: int
    status: str
    conclusion: str | None
    created_at: int | None
    started_at: int | None
    completed_at: int | None
    seen_at: int
    """When GitHub reported this state. A running job's duration is measured up to this time."""
    ran: bool
    """Whether the job got a runner. This is stored because GitHub deletes the steps of old jobs."""
    labels: tuple[str, ...] = ()
    carried_over: bool = False
    steps: tuple[Step, ...] = ()
    runner_name: str = ""
    runner_group: str = ""
    blocked: bool = False
    """Whether the job waited for an approval or a concurrency limit."""
    released_at: int | None = None
    """When a blocked job was first seen queued for a runner, if it was seen in both states."""
    maybe_blocked: bool = False
    """Whether its long wait may have been for an approval, because its definition is unknown."""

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
    def is_report_check(self) -> bool:
        """Whether this is a check that an action created, such as a test report.

        Such a check can be added days after the run.
        """
        if self.ran or not self.finished or self.conclusion in ("skipped", "cancelled"):
            return False
        # A deployment that was refused has failed without a runner too, but had asked for one.
        return not (self.failed and self.labels)

    @property
    def seconds(self) -> int | None:
        """The job's duration, or None if it has not started."""
        # GitHub gives a queued job a start as well, so the status decides.
        start, status = self.started_at, self.status
        end = self.completed_at if status == "completed" else self.seen_at
        if start is None or end is None or status not in ("completed", "in_progress"):
            return None
        # A skipped or cancelled job can end before it starts.
        return end - start if end > start else 0

    @property
    def listed_seconds(self) -> int:
        """The seconds that the job adds to the total on the Usage page."""
        return self.seconds or 0

    @property
    def executed(self) -> bool:
        return self.ran and not self.carried_over and self.seconds is not None

    @property
    def runner_wait(self) -> int | None:
        """The seconds that the job has waited for a runner, or None if it is not known."""
        if self.carried_over or self.blocked or self.created_at is None:
            return None
        if self.status == "queued":
            end: int | None = self.seen_at
        elif self.ran or not self.finished:
            end = None if self.seconds is None else self.started_at
        else:
            # Any other row with no runner was skipped, was refused approval, or is a test report.
            end = self.completed_at if self.conclusion == "cancelled" else self.created_at
        return None if end is None else max(0, end - self.created_at)

    @property
    def current_runner_wait(self) -> int | None:
        """How long a queued job has waited for a runner. A blocked job counts from its release."""
        if self.status != "queued":
            return None
        if self.released_at is not None:
            return max(0, self.seen_at - self.released_at)
        return self.runner_wait

    @property
    def wait_cause(self) -> str:
        """The words that follow "waited for" when `runner_wait` is shown."""
        return "a runner or an approval" if self.maybe_blocked else "a runner"

    @property
    def queued_seconds(self) -> int | None:
        """The part of the runner wait that is not included in the job's listed duration."""
        if (wait := self.runner_wait) is None or self.seconds is None:
            return None
        return wait if self.ran else max(0, wait - self.listed_seconds)

    @property
    def work_steps(self) -> list[Step]:
        """The steps that took time, without waits and background steps that the job cancelled."""
        return [
            step
            for step in self.steps
            if step.seconds
            and not step.is_wait
            and not (step.conclusion == "cancelled" and self.succeeded)
        ]

    @property
    def failed_steps(self) -> list[Step]:
        """The steps that failed, without the waits that only repeat their failure."""
        return [
            step
            for step in self.steps
            if step.conclusion in FAILED_CONCLUSIONS and not step.is_wait
        ]

    @property
    def failed_step(self) -> Step | None:
        return next((step for step in self.steps if step.conclusion in FAILED_CONCLUSIONS), None)

    @property
    def execution_key(self) -> tuple[str, int | None, int | None]:
        """The values that a carried-over job has in common with the job that it was copied from."""
        return self.name, self.started_at, self.completed_at


def describe_status(status: str, conclusion: str | None) -> str:
    """Describe the status of a job or a run, including statuses that GitHub adds later."""
    if status != "completed":
        blocked = {"waiting": "awaiting approval", "pending": "waiting its turn"}
        return {"in_progress": "running", **blocked}.get(status) or status.replace("_", " ")
    return {
        "success": "passed",
        "failure": "failed",
        "timed_out": "timed out",
        "startup_failure": "failed to start",
        "cancelled": "cancelled",
        "skipped": "skipped",
        "action_required": "awaiting approval",
        None: "ended",
    }.get(conclusion, f"ended as {conclusion}")


def mark_carried_over(jobs: Iterable[Job]) -> tuple[Job, ...]:
    """Sort the jobs, and mark the jobs that a partial re-run copied from an earlier attempt."""
    ordered = sorted(jobs, key=attrgetter("attempt", "id"))
    if not ordered or ordered[0].attempt == ordered[-1].attempt:
        return tuple(ordered)
    first_attempt: dict[tuple[str, int | None, int | None], int] = {}
    marked = []
    for job in ordered:
        earlier = first_attempt.setdefault(job.execution_key, job.attempt) < job.attempt
        copied = earlier and job.started_at is not None
        marked.append(job if job.carried_over == copied else replace(job, carried_over=copied))
    return tuple(marked)
