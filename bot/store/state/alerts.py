"""Stores the open alerts about stuck jobs."""

from collections.abc import Callable, Iterable, Sequence

import msgspec
from sqlalchemy import Connection, select

from bot.model.messages import Message
from bot.model.watches import Alert
from bot.store.state.database import Store, reads, writes
from bot.store.state.outbox import enqueue, request_edit, requeue
from bot.store.state.statements import upsert
from bot.store.state.tables import alerts


class AlertStore(Store):
    """Stores alerts apart from their messages, so that a deleted message is not posted again."""

    @reads
    def open_alerts(self, db: Connection) -> list[Alert]:
        return _open_alerts(db)

    @writes
    def update(self, db: Connection, changes: Callable[[Sequence[Alert]], Iterable[Alert]]) -> None:
        """Apply `changes` in one transaction, because several repositories can share an alert."""
        for alert in changes(_open_alerts(db)):
            update_message = requeue if alert.subject.open_stalls else request_edit
            update_message(db, alert.key, alert.subject, self.clock())
            enqueue(
                db,
                [Message(alert.key, alert.channel, alert.subject, alert.subscription_id)],
                self.clock(),
            )
            key = {"channel": alert.channel, "topic": alert.subject.topic}
            if alert.subject.open_stalls:
                upsert(db, alerts, message=msgspec.json.encode(alert).decode(), **key)
            else:
                db.execute(alerts.delete().filter_by(**key))


def requeue_open_alerts(db: Connection, channel: str, now: float) -> None:
    """Requeue a channel's open alerts, which were skipped while it was muted."""
    for alert in _open_alerts(db):
        if alert.channel == channel:
            requeue(db, alert.key, alert.subject, now)


def _open_alerts(db: Connection) -> list[Alert]:
    return [msgspec.json.decode(text, type=Alert) for text in db.scalars(select(alerts.c.message))]
