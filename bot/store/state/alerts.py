"""The alerts of stuck jobs that have yet to clear."""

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
    """Each is kept apart from its message, so that one whose message was deleted stays so."""

    @reads
    def open_alerts(self, db: Connection) -> list[Alert]:
        return _open_alerts(db)

    @writes
    def update(self, db: Connection, changes: Callable[[Sequence[Alert]], Iterable[Alert]]) -> None:
        """Decide within the transaction, since several repositories can share one alert."""
        for alert in changes(_open_alerts(db)):
            revise = requeue if alert.subject.open_stalls else request_edit
            revise(db, alert.key, alert.subject, self.clock())
            enqueue(
                db,
                [Message(alert.key, alert.channel, alert.subject, alert.subscription_id)],
                self.clock(),
            )
            which = {"channel": alert.channel, "topic": alert.subject.topic}
            if alert.subject.open_stalls:
                upsert(db, alerts, message=msgspec.json.encode(alert).decode(), **which)
            else:
                db.execute(alerts.delete().filter_by(**which))


def requeue_open_alerts(db: Connection, channel: str, now: float) -> None:
    """Bring back the alerts that a mute passed over, and that still stand."""
    for alert in _open_alerts(db):
        if alert.channel == channel:
            requeue(db, alert.key, alert.subject, now)


def _open_alerts(db: Connection) -> list[Alert]:
    return [msgspec.json.decode(text, type=Alert) for text in db.scalars(select(alerts.c.message))]
