"""Stores which mentions of the bot were answered, and which run a chat message is about."""

from collections.abc import Collection, Mapping

import msgspec
from sqlalchemy import Connection, select

from bot.model.approvals import ApprovalAlert
from bot.model.messages import Subject, notices_in
from bot.model.watches import StuckAlert, WatchNotice
from bot.store.state.database import Store, reads, writes
from bot.store.state.outbox import to_message
from bot.store.state.statements import insert_missing, scalar_text, upsert
from bot.store.state.tables import conversations, messages


class ConversationStore(Store):
    @writes
    def claim(self, db: Connection, channel: str, message_id: str) -> bool:
        """Return True to the first node that asks to answer a message, and False after that."""
        row = {"channel": channel, "message_id": message_id, "seen_at": int(self.clock())}
        return bool(insert_missing(db, conversations, [row]))

    @writes
    def remember_run(
        self, db: Connection, channel: str, message_id: str, ids: Mapping[str, int]
    ) -> None:
        """Make a run the default for questions under a message."""
        values = {"run_ids": msgspec.json.encode(ids).decode(), "seen_at": int(self.clock())}
        upsert(db, conversations, channel=channel, message_id=message_id, **values)

    @reads
    def run_of(self, db: Connection, channels: Collection[str], message_id: str) -> dict[str, int]:
        """Find the run of a notification or an answer, as a button's ids, or return {}."""
        posted = select(messages).filter_by(posted_id=message_id)
        row = db.execute(posted.where(messages.c.channel.in_(channels))).mappings().first()
        if row and (ids := _run_ids(to_message(row).subject)):
            return ids
        answered = select(conversations.c.run_ids).filter_by(message_id=message_id)
        text = scalar_text(db, answered.where(conversations.c.channel.in_(channels)))
        return msgspec.json.decode(text or "{}", type=dict[str, int])

    @writes
    def prune(self, db: Connection, before: int) -> None:
        db.execute(conversations.delete().where(conversations.c.seen_at < before))


def _run_ids(subject: Subject) -> dict[str, int]:
    """Choose the run that a notification is about. Among several, a failed one comes first."""
    if isinstance(subject, StuckAlert):
        return {"repo": subject.stalls[0].repo_id, "run": subject.stalls[0].run_id}
    if isinstance(subject, ApprovalAlert):
        return {"repo": subject.repo_id, "run": subject.approval.run_id}
    if isinstance(subject, WatchNotice):
        runs = [
            (attempt not in subject.without_failure, subject.repo_id, *attempt)
            for attempt in subject.attempts
        ]
    else:
        runs = [
            (notice.failed, notice.repo_id, notice.run_id, notice.attempt)
            for notice in notices_in(subject)
        ]
    if not runs:
        return {}
    _failed, repo_id, run_id, attempt_number = max(runs)
    return {"repo": repo_id, "run": run_id, "attempt": attempt_number}
