"""What a channel is owed: the order to take it in, and what is folded or muted."""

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
"""More runs than this, waiting for one channel, become one message."""


class ChannelQueue(Struct, frozen=True):
    unblocked: list[Message]
    """Those that wait for no other, in the order to take them in. `due_at` has every wait."""
    needs_compaction: bool = False
    """Whether some are to be muted or folded first."""

    def due(self, now: float) -> list[Message]:
        return [message for message in self.unblocked if message.due_at <= now]

    @property
    def due_at(self) -> float | None:
        return min((message.due_at for message in self.unblocked), default=None)


def load_queue(db: Connection, channel: str, now: float) -> ChannelQueue:
    if not (waiting := pending(db, channel)):
        return ChannelQueue([])
    mutes = active_mutes(db, channel, now)
    quiet_until = max((mute.until for mute in mutes if not mute.workflow_id), default=0)
    posts = [message for message in waiting if not message.posted_id]
    unposted, heads, taken = (
        {message.key for message in posts},
        list[tuple[float, Message]](),
        set[object](),
    )
    for each in posts:
        if taken.isdisjoint(each.subject.topics) and each.parent not in unposted:
            # The next digest would not take in what this one covers, so it waits.
            heads.append((quiet_until if isinstance(each.subject, DigestNotice) else 0, each))
        taken |= each.subject.topics
    if edits := sorted(
        (message for message in waiting if message.posted_id), key=lambda message: message.due_at
    ):
        open_at = pacing.next_edit_at(db, channel)
        heads += ((open_at, message) for message in edits)
    paused_until = db.scalar(select(pauses.c.retry_at).filter_by(channel=channel)) or 0
    timed = [
        replace(message, due_at=max(at, message.due_at, paused_until)) for at, message in heads
    ]
    # Folding rewrites the whole catch-up, so it waits until the channel is tried again.
    needs_folding = paused_until <= now and _foldable_backlog(waiting)
    return ChannelQueue(timed, bool(_muted_messages(waiting, mutes) or needs_folding))


def compact(db: Connection, channel: str, now: float) -> None:
    """Pass over what is muted, and fold a backlog into one catch-up."""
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
    db: Connection, messages: Sequence[Message], ending: ClosedState, now: float
) -> None:
    close_messages(db, [message.key for message in messages], ending)
    for each in messages:
        if isinstance(each.subject, RunNotice) and each.subject.transition == "fixed":
            resolve_series(db, each, each.subject, now)


def _muted_messages(waiting: Sequence[Message], mutes: Sequence[Mute]) -> list[Message]:
    def silenced(subject: Subject) -> bool:
        sources = workflows_in(subject)
        return bool(sources) and all(any(m.covers(*each) for m in mutes) for each in sources)

    return [
        message
        for message in waiting
        if mutes and _is_never_posted(message) and silenced(message.subject)
    ]


def _foldable_backlog(waiting: Sequence[Message]) -> list[Message]:
    """Take in the messages that might say nothing too, or they would trail the catch-up."""
    foldable = [
        message for message in waiting if _is_never_posted(message) and _has_ended(message.subject)
    ]
    telling = [message for message in foldable if _distinct_notices([message])]
    # However many workflows a commit has, it is one message.
    size = sum(len(m.subject.notices) if isinstance(m.subject, CatchUp) else 1 for m in telling)
    if len(telling) < 2 or size <= MAX_BACKLOG_RUNS:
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
        n for message in backlog for n in notices_in(message.subject) if n.matches_trigger
    ):
        known = runs.get(which := (notice.run_id, notice.attempt), notice)
        runs[which] = replace(known, transition=known.transition or notice.transition)
    return list(runs.values())
