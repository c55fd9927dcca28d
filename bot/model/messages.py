"""The messages in the outbox. Subjects are stored as JSON, so a new field needs a default."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from bot.model.approvals import ApprovalAlert
from bot.model.diagnoses import DiagnosisKey, Phase
from bot.model.missed_runs import MissedAlert
from bot.model.mutes import Mute
from bot.model.owners import Route
from bot.model.run import Outcome, Transition
from bot.model.watches import Attempt, StuckAlert, WatchNotice


class RunNotice(Struct, frozen=True, tag_field="kind", tag="run"):
    """The facts about one attempt from which a channel's notification is rendered."""

    repo_id: int
    run_id: int
    attempt: int
    outcome: Outcome
    workflow: str = ""
    number: int = 0
    url: str = ""
    transition: Transition = ""
    broken_for: int | None = None
    """The seconds from the start of the series' failure streak to the end of this attempt."""
    pings: tuple[str, ...] = ()
    """The users and groups to notify, each as `user:ID` or `group:ID`."""
    matches_trigger: bool = True
    """False if the notice is posted only when delivery finds a slowdown or a new kind of failure.
    """
    watch_slow: bool = False
    """Whether the channel has `on:slow`, so that rendering checks for lasting slowdowns."""
    workflow_id: int = 0
    series: str = ""
    """The run's `Series`, encoded as JSON."""
    finished_at: int = 0
    on: tuple[str, ...] = ()
    """The triggers of the channel's subscriptions that matched the run."""
    actor_pings: tuple[str, ...] = ()
    """The entries of `pings` that stand for `mention:actor`, as stored by release 0.2."""
    mentions_suspects: bool = False
    """Whether a subscription has `mention:actor`, so that the failure's suspects are pinged."""
    previous: Attempt | None = None
    """The failed attempt just before this one in the same series."""
    mentions_owners: bool = False
    routes: tuple[Route, ...] = ()
    """The subscriptions with `owner:` or `job:`. The other fields leave those out."""

    @property
    def topics(self) -> set[object]:
        return {(self.repo_id, self.workflow)}

    @property
    def failed(self) -> bool:
        return self.outcome in ("failed", "timeout")

    @property
    def explicit_pings(self) -> tuple[str, ...]:
        """The pings that do not depend on the diagnosis."""
        return tuple(ping for ping in self.pings if ping not in self.actor_pings)

    @property
    def wants_suspects(self) -> bool:
        return self.mentions_suspects or bool(self.actor_pings)

    @property
    def has_diagnosed_mentions(self) -> bool:
        """Whether a subscription has `mention:actor` or `mention:owners`."""
        routed = any(route.mentions_suspects or route.mentions_owners for route in self.routes)
        return self.wants_suspects or self.mentions_owners or routed

    @property
    def follows_failures(self) -> bool:
        """Whether a subscription without `owner:` or `job:` may be told of this failure."""
        return self.matches_trigger or "changes" in self.on

    @property
    def diagnosis_key(self) -> DiagnosisKey:
        phase: Phase = "final" if self.failed else "first_failure"
        return DiagnosisKey(self.repo_id, self.run_id, self.attempt, phase)

    def key(self, channel: str) -> str:
        return run_key(self.repo_id, (self.run_id, self.attempt), channel)


class CommitRun(Struct, frozen=True):
    notice: RunNotice
    """Its `matches_trigger` is False if the run ended before the channel subscribed."""
    is_final: bool
    red: bool
    """Whether the run, or any of its jobs so far, has failed."""

    @property
    def progress_key(self) -> tuple[int, int, bool, bool]:
        """A sort key that only increases within a series, so that a late event changes nothing."""
        return self.notice.run_id, self.notice.attempt, self.is_final, self.red


class CommitNotice(Struct, frozen=True, tag_field="kind", tag="commit"):
    """The live message that shows the status of all of a commit's runs."""

    repo_id: int
    sha: str
    runs: tuple[CommitRun, ...]
    """The latest run of each series."""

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
    """The keys of the replies for the commit's other unresolved failures."""
    unrelated: bool = False
    """Whether the failure is unrelated to the commit. This is set when the reply is posted."""

    @property
    def topics(self) -> set[object]:
        return {self.sha}


class LateMention(Struct, frozen=True, tag_field="kind", tag="late_mention"):
    """A reply that pings the suspects of a failure which was posted before its diagnosis."""

    notice: RunNotice

    @property
    def topics(self) -> set[object]:
        return {self.notice.diagnosis_key}


class IncidentFailure(Struct, frozen=True):
    """A series of runs whose failure may be part of an incident."""

    notice: RunNotice
    reason: str = ""
    ending: Literal["", "recovered", "broke"] = ""
    """How the failure ended. `broke` means that the series then failed for another reason."""
    signature: str = ""
    """A hash of the failure's signature, or empty for an infrastructure failure."""


class Incident(Struct, frozen=True, tag_field="kind", tag="incident"):
    """One message for several workflows that failed together, probably for one reason."""

    began: int
    failures: tuple[IncidentFailure, ...]

    @property
    def signature(self) -> str:
        """The signature that all the failures share, or empty for an infrastructure incident."""
        return self.failures[0].signature

    @property
    def topics(self) -> set[object]:
        return {"incident"}


class MuteEnded(Struct, frozen=True, tag_field="kind", tag="mute_ended"):
    mute: Mute

    @property
    def topics(self) -> set[object]:
        return {"mute_ended"}


class CatchUp(Struct, frozen=True, tag_field="kind", tag="catch_up"):
    """A backlog of run notices that is posted as one summary."""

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
    | ApprovalAlert
    | MissedAlert
    | CommitNotice
    | FirstFailure
    | LateMention
    | Incident
    | MuteEnded
)
"""The content of a message.

Messages that share a topic are posted in order, so a fix never appears before its failure.
"""


class Message(Struct, frozen=True):
    key: str
    """A permanently unique key. A second message with the same key is never created."""
    channel: str
    subject: Subject
    subscription_id: int | None = None
    parent: str | None = None
    """The key of the message that it replies to."""
    posted_id: str | None = None
    """The platform's id for the message, once it is posted."""
    wanted_revision: int = 1
    """The revision that the message should show. Each change increments it."""
    shown_revision: int = 0
    content_hash: str = ""
    """A hash of the content that the message currently shows."""
    tries: int = 0
    maybe_posted: bool = False
    """Whether an earlier delivery attempt may have posted the message."""
    due_at: float = 0
    failing_since: int | None = None
    """When fetching the message's data from GitHub first failed."""
    created_at: int = 0


class Slowdown(Struct, frozen=True):
    """A lasting slowdown that was reported to a channel."""

    job: str
    began: int
    through: int
    """The creation time of the last run that the slowdown covers."""


def run_key(repo_id: int, attempt: Attempt, channel: str) -> str:
    run_id, attempt_number = attempt
    return f"run:{repo_id}:{run_id}:{attempt_number}:{channel}"


def commit_key(repo_id: int, sha: str, channel: str) -> str:
    return f"commit:{repo_id}:{sha}:{channel}"


def notices_in(subject: Subject) -> list[RunNotice]:
    """List the run notices that a message contains."""
    match subject:
        case RunNotice():
            return [subject]
        case FirstFailure() | LateMention():
            return [subject.notice]
        case CatchUp():
            return list(subject.notices)
        case CommitNotice():
            return [run.notice for run in subject.runs]
        case Incident():
            return [failure.notice for failure in subject.failures]
    return []


def diagnoses_for(subject: Subject) -> list[DiagnosisKey]:
    """List the diagnoses that a message reads."""
    match subject:
        case RunNotice() if subject.failed and (subject.follows_failures or subject.routes):
            return [subject.diagnosis_key]
        case FirstFailure() | LateMention():
            return [subject.notice.diagnosis_key]
        case WatchNotice():
            phase: Phase = "first_failure" if subject.event == "failed" else "final"
            return [
                DiagnosisKey(subject.repo_id, *attempt, phase)
                for attempt in subject.attempts
                if attempt not in subject.without_failure
            ]
    return []


def workflows_in(subject: Subject) -> set[tuple[int, int]]:
    """List the repositories and workflows that a subscription's message is about."""
    if isinstance(subject, ApprovalAlert | MissedAlert):
        return {(subject.repo_id, subject.workflow_id)}
    if isinstance(subject, StuckAlert):
        return {
            (stall.repo_id, workflow_id)
            for stall in subject.stalls
            for workflow_id in stall.workflow_ids
        }
    return {(notice.repo_id, notice.workflow_id) for notice in notices_in(subject)}
