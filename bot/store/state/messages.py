"""Stores messages: which are pending, in what order, and where each was posted."""

import math
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Connection, func, select

from bot.model.messages import Message, Slowdown
from bot.store.state import pacing
from bot.store.state.channel_queue import ChannelQueue, compact, load_queue
from bot.store.state.database import Store, reads, writes
from bot.store.state.outbox import (
    PENDING,
    ClosedState,
    close_messages,
    enqueue,
    find_messages,
    serialize_subject,
)
from bot.store.state.statements import scalar_text, upsert
from bot.store.state.tables import announced_shifts, messages, pauses


class MessageStore(Store):
    @reads
    def posted_id(self, db: Connection, key: str) -> str | None:
        return scalar_text(db, select(messages.c.posted_id).filter_by(key=key))

    @reads
    def find(self, db: Connection, keys: Collection[str]) -> dict[str, Message]:
        return find_messages(db, keys)

    async def channel_queue(self, channel: str) -> ChannelQueue:
        """Return a channel's queue, after skipping muted messages and merging a backlog."""
        queue = await self._load_queue(channel)
        return await self._compact_and_load(channel) if queue.needs_compaction else queue

    @reads
    def due_channels(
        self,
        db: Connection,
        now: float,
        idle_seconds: float = 0,
        among: Collection[str] | None = None,
    ) -> list[str]:
        """List the channels with a message that has been due and untouched for `idle_seconds`."""
        cutoff = now - idle_seconds
        is_idle = PENDING, messages.c.due_at <= cutoff, messages.c.touched_at <= cutoff
        with_pending = db.scalars(select(messages.c.channel).where(*is_idle).distinct()).all()
        channels = (name for name in with_pending if among is None or name in among)
        return [name for name in channels if load_queue(db, name, now).due(cutoff)]

    @reads
    def pending_count(self, db: Connection) -> int:
        return db.execute(select(func.count()).select_from(messages).where(PENDING)).scalar_one()

    @writes
    def touch(self, db: Connection, channel: str) -> None:
        """Record that a channel's delivery is in progress, so that it does not count as idle."""
        waiting = messages.update().where(PENDING).filter_by(channel=channel)
        db.execute(waiting.values(touched_at=int(self.clock())))

    @writes
    def claim(
        self,
        db: Connection,
        message: Message,
        slowdowns: Sequence[Slowdown] = (),
        amended: Message | None = None,
    ) -> bool:
        """Mark a message as possibly posted before sending it, and return whether to send it.

        The claim fails if another node has tried the message since it was read, or if an edit would
        exceed the rate limit. `amended` carries the changes that rendering made to the message.
        """
        if message.posted_id and not pacing.try_reserve_edit(db, message.channel, self.clock()):
            return False
        unchanged = messages.update().where(PENDING).filter_by(key=message.key, tries=message.tries)
        if not db.execute(unchanged.values(maybe_posted=1, tries=message.tries + 1)).rowcount:
            return False
        if amended:
            _update(db, message, subject=serialize_subject(amended.subject), parent=amended.parent)
        for slowdown in slowdowns:
            announcement = {
                "job": slowdown.job,
                "through": slowdown.through,
                "delivery_key": message.key,
            }
            upsert(db, announced_shifts, channel=message.channel, **announcement)
        return True

    @writes
    def mark_shown(
        self,
        db: Connection,
        message: Message,
        posted_id: str,
        content_hash: str,
        edit_cooldown: float = 0,
        replies: Sequence[Message] = (),
    ) -> None:
        """Record a successful post or edit, and enqueue the replies that follow it.

        The next edit waits for `edit_cooldown` seconds, unless the subject has changed.
        """
        reset = {"tries": 0, "maybe_posted": 0, "failing_since": None, "due_at": 0}
        _update(
            db,
            message,
            posted_id=posted_id,
            content_hash=content_hash,
            shown_revision=message.wanted_revision,
            **reset,
        )
        enqueue(db, replies, self.clock())
        if edit_cooldown:
            same = messages.update().filter_by(
                key=message.key, subject=serialize_subject(message.subject)
            )
            db.execute(same.values(due_at=self.clock() + edit_cooldown))
        # A message that changed while it was being sent stays pending.
        current = messages.update().filter_by(
            key=message.key, wanted_revision=message.wanted_revision
        )
        db.execute(current.values(state="sent"))
        if not message.posted_id:
            db.execute(pauses.delete().filter_by(channel=message.channel))

    @reads
    def edit_round_seconds(self, db: Connection, channel: str) -> float:
        return pacing.edit_round_seconds(db, channel)

    @writes
    def delay_edits(self, db: Connection, channel: str, until: float) -> None:
        pacing.delay_edits(db, channel, until)

    @writes
    def mark_sent(self, db: Connection, keys: Sequence[str]) -> None:
        db.execute(messages.update().where(messages.c.key.in_(keys)).values(state="sent"))

    @writes
    def close(self, db: Connection, message: Message, ending: ClosedState = "dropped") -> None:
        close_messages(db, [message.key], ending)

    @writes
    def postpone(self, db: Connection, /, message: Message, due_at: float, **changes: Any) -> None:
        _update(db, message, tries=message.tries + 1, due_at=due_at, **changes)

    @writes
    def pause(self, db: Connection, channel: str, reason: str, retry_at: float) -> None:
        """Pause a channel's messages. An empty reason means a temporary error of the platform."""
        upsert(db, pauses, channel=channel, reason=reason, retry_at=math.ceil(retry_at))

    @writes
    def resume(self, db: Connection, channel: str) -> None:
        db.execute(pauses.delete().filter_by(channel=channel))

    @reads
    def paused_channels(self, db: Connection) -> dict[str, str]:
        """Map each channel that the bot cannot post in to the reason."""
        return {row.channel: row.reason for row in db.execute(select(pauses)) if row.reason}

    @reads
    def is_new_slowdown(self, db: Connection, message: Message, slowdown: Slowdown) -> bool:
        """Return whether a slowdown has not been announced in the message's channel.

        A slowdown's start can move as more runs come in, so it is new only if it began after the
        last run that the previous announcement covered.
        """
        earlier = select(announced_shifts).filter_by(channel=message.channel, job=slowdown.job)
        announcement = db.execute(earlier).first()
        if (
            not announcement
            or announcement.through < slowdown.began
            or announcement.delivery_key == message.key
        ):
            return True
        state = db.scalar(select(messages.c.state).filter_by(key=announcement.delivery_key))
        return state in ("folded", "dropped")

    @writes
    def prune(self, db: Connection, before: int) -> None:
        old = messages.c.created_at < before, messages.c.state != "pending"
        db.execute(messages.delete().where(*old))

    @reads
    def _load_queue(self, db: Connection, channel: str) -> ChannelQueue:
        return load_queue(db, channel, self.clock())

    @writes
    def _compact_and_load(self, db: Connection, channel: str) -> ChannelQueue:
        compact(db, channel, self.clock())
        return load_queue(db, channel, self.clock())


def _update(db: Connection, message: Message, **changes: Any) -> None:
    db.execute(messages.update().filter_by(key=message.key).values(changes))
