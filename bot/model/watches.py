"""What a person asked to hear of, and what is stuck. These are stored as JSON."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from bot.model.durations import DAY

MAX_WATCHES = 20
"""For each person."""

Stage = Literal["running", "failed", "ended"]
"""How much of an attempt a person has been told. `running` is nothing yet."""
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
    """Where it was asked for, which decides what it may see."""
    direct: str
    """Where the person is told."""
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
    event: Literal["failed", "ended", "expired", "deleted"]
    at: int
    repo_id: int = 0
    attempts: tuple[Attempt, ...] = ()
    job_id: int | None = None
    """The first that failed, unless its run failed with no job."""

    @property
    def topics(self) -> set[object]:
        return {("watch", self.watch.id, self.repo_id)}


class Stall(Struct, frozen=True):
    """One job that hangs, or one repository's part of a pool's queue."""

    repo_id: int
    run_id: int
    job_id: int
    """Of a queue, this and the names are those of the job that has waited longest.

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
    """Once it has cleared: a hung job's conclusion, `cancelled`, `cleared`, or `unwatched`."""
    workflow_ids: tuple[int, ...] = ()
    """Of all the jobs that it stands for."""


class StuckAlert(Struct, frozen=True, tag_field="kind", tag="stuck"):
    """The hung jobs of one run, or a pool's queue in every repository that a channel hears of."""

    topic: str
    stalls: tuple[Stall, ...]
    labels: tuple[str, ...] = ()
    """The pool's, if it is about one."""
    pings: tuple[str, ...] = ()

    @property
    def topics(self) -> set[object]:
        return {self.topic}

    @property
    def open_stalls(self) -> list[Stall]:
        return [stall for stall in self.stalls if not stall.ending]


class Alert(Struct, frozen=True):
    """A channel's message about what is stuck."""

    key: str
    channel: str
    subscription_id: int
    subject: StuckAlert


class CheckSchedule(Struct, frozen=True):
    """When a repository is looked at for its watches and its stuck jobs."""

    due_at: int = 0
    done_at: int = 0
    """When the last look that went well began."""
    cost: int = 0
    """The requests that a look may take."""


def is_within_watch_limit(own: Sequence[Watch], target: WatchTarget) -> bool:
    """Tell whether a person may watch this too. The same again only renews a watch."""
    return sum(watch.target != target for watch in own) < MAX_WATCHES
