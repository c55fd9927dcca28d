"""Stores the open alerts about stuck jobs, approvals and missed schedules."""

from collections.abc import Callable, Iterable, Sequence
from typing import cast

import msgspec
from sqlalchemy import Connection, select

from bot.model.messages import Message
from bot.model.watches import Alert, AlertSubject, SubjectT
from bot.store.state.database import Store, reads, writes
from bot.store.state.outbox import enqueue, request_edit, requeue
from bot.store.state.statements import upsert
from bot.store.state.tables import alerts


class AlertStore(Store):
    """Stores alerts apart from their messages, so that a deleted message is not posted again."""

    @reads
    def open_alerts(self, db: Connection) -> list[Alert[AlertSubject]]:
        return _open_alerts(db)

    async def open_of_kind(self, kind: type[SubjectT]) -> list[Alert[SubjectT]]:
        return _of_kind(await self.open_alerts(), kind)

    @writes
    def update(
        self,
        db: Connection,
        kind: type[SubjectT],
        changes: Callable[[Sequence[Alert[SubjectT]]], Iterable[Alert[SubjectT]]],
    ) -> None:
        """Apply `changes` in one transaction, because several repositories can share an alert."""
        for alert in changes(_of_kind(_open_alerts(db), kind)):
            update_message = requeue if alert.subject.is_open else request_edit
            update_message(db, alert.key, alert.subject, self.clock())
            enqueue(
                db,
                [Message(alert.key, alert.channel, alert.subject, alert.subscription_id)],
                self.clock(),
            )
            key = {"channel": alert.channel, "topic": alert.subject.topic}
            if alert.subject.is_open:
                upsert(db, alerts, message=msgspec.json.encode(alert).decode(), **key)
            else:
                db.execute(alerts.delete().filter_by(**key))


def requeue_open_alerts(db: Connection, channel: str, now: float) -> None:
    """Requeue a channel's open alerts, which were skipped while it was muted."""
    for alert in _open_alerts(db):
        if alert.channel == channel:
            requeue(db, alert.key, alert.subject, now)


def _open_alerts(db: Connection) -> list[Alert[AlertSubject]]:
    texts = db.scalars(select(alerts.c.message))
    return [msgspec.json.decode(text, type=Alert[AlertSubject]) for text in texts]


def _of_kind(stored: Iterable[Alert[AlertSubject]], kind: type[SubjectT]) -> list[Alert[SubjectT]]:
    return [cast(Alert[SubjectT], alert) for alert in stored if isinstance(alert.subject, kind)]
