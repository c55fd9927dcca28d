"""Orders a channel's pending messages, skips muted ones and merges a backlog into a catch-up."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection, select

from bot.model.diagnoses import DIAGNOSIS_WAIT_SECONDS
from bot.model.messages import (
    CatchUp,
    CommitNotice,
    DigestNotice,
    LateMention,
    Message,
    RunNotice,
    Subject,
    notices_in,
    workflows_in,
)
from bot.model.mutes import Mute
from bot.model.reruns import UNDECIDED_STATES
from bot.store.state import pacing
from bot.store.state.incidents import JOIN_WINDOW_SECONDS, MIN_SHARING_REPOS, resolve_series
from bot.store.state.mutes import active_mutes
from bot.store.state.outbox import PENDING, close_messages, delete, enqueue, pending
from bot.store.state.tables import (
    READS_DIAGNOSIS,
    diagnoses,
    diagnosis_readers,
    messages,
    pauses,
    reruns,
)

MAX_BACKLOG_RUNS = 30
"""A channel's backlog of more runs than this is merged into one catch-up message."""
_LONG_DIAGNOSIS_WAIT_SECONDS = 120
"""How long a message waits if it has nothing to report without its diagnosis."""


class ChannelQueue(Struct, frozen=True):
    unblocked: list[Message]
    """The messages that wait for no other, in sending order. `due_at` includes every delay."""
    needs_compaction: bool = False
    """Whether messages must be muted or merged before any is sent."""

    def due(self, now: float) -> list[Message]:
        return [message for message in self.unblocked if message.due_at <= now]

    @property
    def due_at(self) -> float | None:
        return min((message.due_at for message in self.unblocked), default=None)


def load_queue(db: Connection, channel: str, now: float) -> ChannelQueue:
    if not (waiting := pending(db, channel)):
        return ChannelQueue([])
    mutes = active_mutes(db, channel, now)
    muted_until = max((mute.until for mute in mutes if not mute.workflow_id), default=0)
    posts = [message for message in waiting if not message.posted_id]
    unposted = {message.key for message in posts}
    unblocked: list[tuple[float, Message]] = []
    blocked_topics: set[object] = set()
    undiagnosed = _undiagnosed_since(db, channel)
    for message in posts:
        if blocked_topics.isdisjoint(message.subject.topics) and message.parent not in unposted:
            # A digest waits for the mute to end, because the next digest would not cover its
            # period.
            held_until: float = muted_until if isinstance(message.subject, DigestNotice) else 0
            if message.key in undiagnosed:
                since = max(undiagnosed[message.key], message.created_at)
                held_until = since + _diagnosis_wait_seconds(message.subject)
            unblocked.append((held_until, message))
        blocked_topics |= message.subject.topics
    if edits := sorted(
        (message for message in waiting if message.posted_id), key=lambda message: message.due_at
    ):
        next_edit_at = pacing.next_edit_at(db, channel)
        unblocked += ((next_edit_at, message) for message in edits)
    paused_until = db.scalar(select(pauses.c.retry_at).filter_by(channel=channel)) or 0
    timed = [
        replace(message, due_at=max(at, message.due_at, paused_until)) for at, message in unblocked
    ]
    # Merging rewrites the whole catch-up, so it waits until the channel is tried again.
    needs_folding = paused_until <= now and _foldable_backlog(waiting)
    return ChannelQueue(timed, bool(_muted_messages(waiting, mutes) or needs_folding))


def compact(db: Connection, channel: str, now: float) -> None:
    """Skip a channel's muted messages, and merge its backlog into one catch-up."""
    muted = _muted_messages(pending(db, channel), active_mutes(db, channel, now))
    close_messages(db, [message.key for message in muted], "muted")
    _resolve_incidents(db, muted, now)
    # A fix that ends a part of an incident edits the incident, and so leaves the backlog.
    _resolve_incidents(db, _foldable_backlog(pending(db, channel)), now)
    if not (backlog := _foldable_backlog(pending(db, channel))):
        return
    close_messages(db, [message.key for message in backlog], "folded")
    # The new catch-up repeats every run of the earlier ones, so keeping those would be quadratic.
    delete(db, [message.key for message in backlog if isinstance(message.subject, CatchUp)])
    runs = _distinct_notices(backlog)
    last = runs[-1]
    key = f"catch-up:{last.repo_id}:{last.run_id}:{last.attempt}:{len(runs)}:{channel}"
    enqueue(db, [Message(key, channel, CatchUp(tuple(runs)))], now)


def _undiagnosed_since(db: Connection, channel: str) -> dict[str, float]:
    """Map the pending messages that lack a diagnosis to the time when it was requested.

    The decision about an automatic re-run counts as part of the diagnosis.
    """
    awaits_rerun = select(reruns).where(
        *(reruns.c[name] == diagnoses.c[name] for name in ("repo_id", "run_id", "attempt")),
        reruns.c.state.in_(UNDECIDED_STATES),
    )
    query = (
        select(messages.c.key, diagnoses.c.requested_at)
        .join(diagnosis_readers, diagnosis_readers.c.message == messages.c.key)
        .join(diagnoses, READS_DIAGNOSIS)
        .where(PENDING, messages.c.channel == channel)
        .where(diagnoses.c.novelty.is_(None) | awaits_rerun.exists())
    )
    return {row.key: row.requested_at for row in db.execute(query)}


def _diagnosis_wait_seconds(subject: Subject) -> int:
    only_with_diagnosis = isinstance(subject, LateMention) or (
        isinstance(subject, RunNotice) and not subject.matches_trigger
    )
    return _LONG_DIAGNOSIS_WAIT_SECONDS if only_with_diagnosis else DIAGNOSIS_WAIT_SECONDS


def _resolve_incidents(db: Connection, skipped: Sequence[Message], now: float) -> None:
    for message in skipped:
        if isinstance(message.subject, RunNotice) and message.subject.transition == "fixed":
            resolve_series(db, message, message.subject, now)


def _muted_messages(waiting: Sequence[Message], mutes: Sequence[Mute]) -> list[Message]:
    def is_muted(subject: Subject) -> bool:
        sources = workflows_in(subject)
        return bool(sources) and all(
            any(mute.covers(*source) for mute in mutes) for source in sources
        )

    return [
        message
        for message in waiting
        if mutes and _is_never_posted(message) and is_muted(message.subject)
    ]


def _foldable_backlog(waiting: Sequence[Message]) -> list[Message]:
    """List the messages to merge into a catch-up, or none if the backlog is small.

    Messages that may render as nothing are included, so that they do not follow the catch-up.
    """
    kept = _possible_incident(waiting)
    foldable = [
        message
        for message in waiting
        if _is_never_posted(message) and _has_ended(message.subject) and message.key not in kept
        if not _is_routed(message.subject)
    ]
    with_notices = [message for message in foldable if _distinct_notices([message])]
    # However many workflows a commit has, it is one message.
    size = sum(
        len(message.subject.notices) if isinstance(message.subject, CatchUp) else 1
        for message in with_notices
    )
    if len(with_notices) < 2 or size <= MAX_BACKLOG_RUNS:
        return []
    keys = {message.key for message in foldable}
    return [message for message in waiting if message.key in keys or message.parent in keys]


def _possible_incident(waiting: Sequence[Message]) -> set[str]:
    """Find the latest failures, if they span enough repositories to be one incident.

    Only their diagnoses can tell, so they are not merged into a catch-up.
    """
    notices = {
        message.key: message.subject
        for message in waiting
        if isinstance(message.subject, RunNotice)
    }
    latest = max((notice.finished_at for notice in notices.values()), default=0)
    failures = {
        key: notice.repo_id
        for key, notice in notices.items()
        if notice.failed and notice.finished_at >= latest - JOIN_WINDOW_SECONDS
    }
    return set(failures) if len(set(failures.values())) >= MIN_SHARING_REPOS else set()


def _is_never_posted(message: Message) -> bool:
    return not (message.maybe_posted or message.posted_id)


def _has_ended(subject: Subject) -> bool:
    if isinstance(subject, CommitNotice):
        return all(run.is_final for run in subject.runs)
    return isinstance(subject, RunNotice | CatchUp)


def _is_routed(subject: Subject) -> bool:
    """Only a diagnosis shows whether a routed run concerns a channel, so it is never merged."""
    return isinstance(subject, RunNotice) and bool(subject.routes)


def _distinct_notices(backlog: Sequence[Message]) -> list[RunNotice]:
    runs: dict[tuple[int, int], RunNotice] = {}
    for message in backlog:
        for notice in notices_in(message.subject):
            if notice.matches_trigger:
                attempt = notice.run_id, notice.attempt
                known = runs.get(attempt, notice)
                runs[attempt] = replace(known, transition=known.transition or notice.transition)
    return list(runs.values())
