"""Personal watches and alerts about stuck jobs. Both are stored as JSON."""

from collections.abc import Sequence
from typing import Generic, Literal, TypeVar

from msgspec import Struct

from bot.model.approvals import ApprovalAlert
from bot.model.durations import DAY
from bot.model.missed_runs import MissedAlert

MAX_WATCHES = 20
"""The maximum number of watches for each user."""

Stage = Literal["running", "failed", "ended"]
"""The last stage of an attempt that was reported to a user. `running` means no report yet."""
Attempt = tuple[int, int]
"""A run's id, and the number of the attempt."""


class WatchTarget(Struct, frozen=True):
    """A run, a commit or a pull request of one repository, or a person's pushes to any."""

    repo_id: int = 0
    run_id: int = 0
    sha: str = ""
    pr: int = 0
    actor: str = ""
    workflow_id: int | None = None

    @property
    def lifetime_seconds(self) -> int:
        return (30 if self.actor else 14 if self.pr else 3) * DAY


class Watch(Struct, frozen=True):
    user: str
    channel: str
    """The channel in which the watch was created. Its access rules apply to the watch."""
    direct: str
    """The direct message channel that receives the notifications."""
    target: WatchTarget
    name: str
    """Such as `CI #12` or `pull request 7`. It is as private as the repository."""
    since: int
    id: int = 0

    @property
    def expires_at(self) -> int:
        return self.since + self.target.lifetime_seconds


class WatchNotice(Struct, frozen=True, tag_field="kind", tag="watch"):
    watch: Watch
    event: Literal["failed", "ended", "ejected", "expired", "deleted"]
    at: int
    repo_id: int = 0
    attempts: tuple[Attempt, ...] = ()
    job_id: int | None = None
    """The first job that failed, or None if the run failed without any job."""
    without_failure: tuple[Attempt, ...] = ()
    """The entries of `attempts` that have nothing to diagnose."""

    @property
    def topics(self) -> set[object]:
        return {("watch", self.watch.id, self.repo_id)}


class Stall(Struct, frozen=True):
    """One hung job, or one repository's queued jobs in a stalled pool, or a run with no job."""

    repo_id: int
    run_id: int
    job_id: int
    """The job's id. For a queue, the id and the names describe the longest-waiting job.

    For a run with no job, it is the run's id, and `job` is empty.
    """
    job: str
    run: str
    url: str
    since: int
    seconds: int
    usual_seconds: int | None
    waiting: int = 0
    """How many jobs are in the queue. 0 for a job that hangs."""
    ending: str = ""
    """How the stall ended: the job's conclusion, `cancelled`, `cleared` or `unwatched`."""
    workflow_ids: tuple[int, ...] = ()
    """The workflows of all the jobs that this stall represents."""


class StuckAlert(Struct, frozen=True, tag_field="kind", tag="stuck"):
    """An alert about one run's hung jobs, or a runner pool's queue in a channel's repositories."""

    topic: str
    stalls: tuple[Stall, ...]
    labels: tuple[str, ...] = ()
    """The runner pool's labels, if the alert is about a pool."""
    pings: tuple[str, ...] = ()

    @property
    def topics(self) -> set[object]:
        return {self.topic}

    @property
    def open_stalls(self) -> list[Stall]:
        return [stall for stall in self.stalls if not stall.ending]

    @property
    def is_open(self) -> bool:
        return bool(self.open_stalls)


AlertSubject = StuckAlert | ApprovalAlert | MissedAlert
SubjectT = TypeVar("SubjectT", bound=AlertSubject)


class Alert(Struct, Generic[SubjectT], frozen=True):
    """An alert's message in one channel. It is edited until its subject is no longer open."""

    key: str
    channel: str
    subscription_id: int
    subject: SubjectT


class CheckSchedule(Struct, frozen=True):
    """When a repository is checked for watches and stuck jobs."""

    due_at: int = 0
    done_at: int = 0
    """When the last successful check began."""
    cost: int = 0
    """The number of requests that a check may need."""
    scanned_at: int = 0
    """When the repository was last checked for missed schedules and long-waiting deployments."""


def is_within_watch_limit(user_watches: Sequence[Watch], target: WatchTarget) -> bool:
    """Tell whether a user may add a watch. Watching the same target again only renews it."""
    return sum(watch.target != target for watch in user_watches) < MAX_WATCHES
