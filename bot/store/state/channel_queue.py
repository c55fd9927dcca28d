"""Orders a channel's pending messages, skips muted ones and merges a backlog into a catch-up."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection, select

from bot.model.messages import (
    CatchUp,
    CommitNotice,
    DigestNotice,
    Message,
    RunNotice,
    Subject,
    notices_in,
    workflows_in,
)
from bot.model.mutes import Mute
from bot.store.state import pacing
from bot.store.state.incidents import resolve_series
from bot.store.state.mutes import active_mutes
from bot.store.state.outbox import ClosedState, close_messages, delete, enqueue, pending
from bot.store.state.tables import pauses

MAX_BACKLOG_RUNS = 30
"""A channel's backlog of more runs than this is merged into one catch-up message."""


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
    for message in posts:
        if blocked_topics.isdisjoint(message.subject.topics) and message.parent not in unposted:
            # A digest waits for the mute to end, because the next digest would not cover its
            # period.
            unblocked.append(
                (muted_until if isinstance(message.subject, DigestNotice) else 0, message)
            )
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
    _skip_messages(
        db, _muted_messages(pending(db, channel), active_mutes(db, channel, now)), "muted", now
    )
    if not (backlog := _foldable_backlog(pending(db, channel))):
        return
    _skip_messages(db, backlog, "folded", now)
    # The new catch-up repeats every run of the earlier ones, so keeping those would be quadratic.
    delete(db, [message.key for message in backlog if isinstance(message.subject, CatchUp)])
    runs = _distinct_notices(backlog)
    last = runs[-1]
    key = f"catch-up:{last.repo_id}:{last.run_id}:{last.attempt}:{len(runs)}:{channel}"
    enqueue(db, [Message(key, channel, CatchUp(tuple(runs)))], now)


def _skip_messages(
    db: Connection, messages: Sequence[Message], state: ClosedState, now: float
) -> None:
    close_messages(db, [message.key for message in messages], state)
    for message in messages:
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
    foldable = [
        message for message in waiting if _is_never_posted(message) and _has_ended(message.subject)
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


def _is_never_posted(message: Message) -> bool:
    return not (message.maybe_posted or message.posted_id)


def _has_ended(subject: Subject) -> bool:
    if isinstance(subject, CommitNotice):
        return all(run.is_final for run in subject.runs)
    return isinstance(subject, RunNotice | CatchUp)


def _distinct_notices(backlog: Sequence[Message]) -> list[RunNotice]:
    runs: dict[tuple[int, int], RunNotice] = {}
    for notice in (
        candidate
        for message in backlog
        for candidate in notices_in(message.subject)
        if candidate.matches_trigger
    ):
        known = runs.get(attempt := (notice.run_id, notice.attempt), notice)
        runs[attempt] = replace(known, transition=known.transition or notice.transition)
    return list(runs.values())
