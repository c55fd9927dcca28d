"""What a channel is owed. Subjects are stored as JSON, so a new field needs a default."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from bot.model.mutes import Mute
from bot.model.run import Outcome, Transition
from bot.model.watches import Attempt, StuckAlert, WatchNotice


class RunNotice(Struct, frozen=True, tag_field="kind", tag="run"):
    repo_id: int
    run_id: int
    attempt: int
    outcome: Outcome
    workflow: str = ""
    number: int = 0
    url: str = ""
    transition: Transition = ""
    broken_for: int | None = None
    pings: tuple[str, ...] = ()
    matches_trigger: bool = True
    """False if it is posted only for what delivery finds: a slowdown, or a new way to fail."""
    watch_slow: bool = False
    workflow_id: int = 0
    series: str = ""
    finished_at: int = 0
    on: tuple[str, ...] = ()
    """The triggers of the channel's subscriptions that took in the run."""
    actor_pings: tuple[str, ...] = ()
    """Those of `pings` that are there only as the run's actor."""
    previous: Attempt | None = None
    """The failure that came just before it in its series."""

    @property
    def topics(self) -> set[object]:
        return {(self.repo_id, self.workflow)}

    def key(self, channel: str) -> str:
        return run_key(self.repo_id, (self.run_id, self.attempt), channel)


class CommitRun(Struct, frozen=True):
    notice: RunNotice
    """It is not `wanted_revision` if the run ended before the channel asked."""
    is_final: bool
    red: bool
    """Whether it has failed, or a job of it has so far."""

    @property
    def progress_key(self) -> tuple[int, int, bool, bool]:
        """Only ever rises within a series, so that a late event changes nothing."""
        return self.notice.run_id, self.notice.attempt, self.is_final, self.red


class CommitNotice(Struct, frozen=True, tag_field="kind", tag="commit"):
    repo_id: int
    sha: str
    runs: tuple[CommitRun, ...]
    """The latest of each series."""

    @property
    def topics(self) -> set[object]:
        return {self.sha}

    def merged_with(self, runs: Iterable[CommitRun]) -> "CommitNotice":
        ordered = sorted((*runs, *self.runs), key=lambda run: run.progress_key)
        latest = {run.notice.series: run for run in ordered}
        return replace(self, runs=tuple(sorted(latest.values(), key=lambda run: run.progress_key)))


class FirstFailure(Struct, frozen=True, tag_field="kind", tag="first_failure"):
    """The reply under a commit's message."""

    notice: RunNotice
    sha: str
    sibling_keys: tuple[str, ...] = ()
    """The keys of the replies for the commit's other standing failures."""
    unrelated: bool = False
    """Known once it is posted."""

    @property
    def topics(self) -> set[object]:
        return {self.sha}


class IncidentFailure(Struct, frozen=True):
    """A series that the infrastructure failed."""

    notice: RunNotice
    reason: str = ""
    ending: Literal["", "recovered", "broke"] = ""
    """`broke` if it went on to fail for a reason of its own."""


class Incident(Struct, frozen=True, tag_field="kind", tag="incident"):
    began: int
    failures: tuple[IncidentFailure, ...]

    @property
    def topics(self) -> set[object]:
        return {"incident"}


class MuteEnded(Struct, frozen=True, tag_field="kind", tag="mute_ended"):
    mute: Mute

    @property
    def topics(self) -> set[object]:
        return {"mute_ended"}


class CatchUp(Struct, frozen=True, tag_field="kind", tag="catch_up"):
    notices: tuple[RunNotice, ...]

    @property
    def topics(self) -> set[object]:
        return {topic for notice in self.notices for topic in notice.topics}


class DigestNotice(Struct, frozen=True, tag_field="kind", tag="digest"):
    repos: tuple[str, ...]
    since: int
    until: int
    tz: str = "UTC"

    @property
    def topics(self) -> set[object]:
        return {self.repos}


Subject = (
    RunNotice
    | CatchUp
    | DigestNotice
    | WatchNotice
    | StuckAlert
    | CommitNotice
    | FirstFailure
    | Incident
    | MuteEnded
)
"""Posts that share one of their `topics` never overtake each other: no fix before its break."""


class Message(Struct, frozen=True):
    key: str
    """Unique for good: a second message with this key is never made."""
    channel: str
    subject: Subject
    subscription_id: int | None = None
    parent: str | None = None
    """The key of the message that it replies to."""
    posted_id: str | None = None
    """The platform's name for it, once it is posted."""
    wanted_revision: int = 1
    """The revision that it should show. Each change raises it."""
    shown_revision: int = 0
    content_hash: str = ""
    """A hash of what it shows."""
    tries: int = 0
    maybe_posted: bool = False
    """An earlier try may have been posted."""
    due_at: float = 0
    failing_since: int | None = None
    """When GitHub first failed to give what it needs."""
    created_at: int = 0


class Slowdown(Struct, frozen=True):
    """A lasting slowdown, as a channel is told of it."""

    job: str
    began: int
    through: int
    """When the last run that it takes in was created."""


def run_key(repo_id: int, attempt: Attempt, channel: str) -> str:
    return f"run:{repo_id}:{attempt[0]}:{attempt[1]}:{channel}"


def commit_key(repo_id: int, sha: str, channel: str) -> str:
    return f"commit:{repo_id}:{sha}:{channel}"


def notices_in(subject: Subject) -> list[RunNotice]:
    match subject:
        case RunNotice():
            return [subject]
        case FirstFailure():
            return [subject.notice]
        case CatchUp():
            return list(subject.notices)
        case CommitNotice():
            return [run.notice for run in subject.runs]
        case Incident():
            return [failure.notice for failure in subject.failures]
    return []


def workflows_in(subject: Subject) -> set[tuple[int, int]]:
    """List the repositories and workflows that a subscription's message is about."""
    if isinstance(subject, StuckAlert):
        return {(stall.repo_id, one) for stall in subject.stalls for one in stall.workflow_ids}
    return {(notice.repo_id, notice.workflow_id) for notice in notices_in(subject)}
