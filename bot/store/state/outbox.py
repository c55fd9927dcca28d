"""Reads and writes the outbox of messages, inside a transaction that is already open."""

from collections.abc import Collection, Iterable
from typing import Any, Literal

import msgspec
from sqlalchemy import Connection, RowMapping, select, text

from bot.model.diagnoses import DiagnosisKey
from bot.model.messages import Message, Subject, diagnoses_for
from bot.store.state.statements import insert_missing
from bot.store.state.tables import announced_shifts, diagnoses, diagnosis_readers, messages

ClosedState = Literal["dropped", "folded", "muted"]
PENDING = text("state = 'pending'")
"""This is literal SQL, because a partial index is not used for a bound parameter."""


def enqueue(db: Connection, new: Iterable[Message], now: float) -> None:
    """Add messages to the outbox, together with a request for each diagnosis that they read."""
    new = list(new)
    rows = [
        {
            "key": message.key,
            "channel": message.channel,
            "subject": serialize_subject(message.subject),
            "subscription_id": message.subscription_id,
            "parent": message.parent,
            "due_at": message.due_at,
            "created_at": int(now),
            "touched_at": int(now),
        }
        for message in new
    ]
    insert_missing(db, messages, rows)
    readers = [(key, message.key) for message in new for key in diagnoses_for(message.subject)]
    request_diagnoses(db, {key for key, _ in readers}, now)
    insert_missing(
        db, diagnosis_readers, [key._asdict() | {"message": reader} for key, reader in readers]
    )


def request_diagnoses(db: Connection, keys: Iterable[DiagnosisKey], now: float) -> None:
    insert_missing(db, diagnoses, [key._asdict() | {"requested_at": now} for key in keys])


def request_edit(db: Connection, key: str, subject: Subject | None, now: float) -> None:
    """Raise a message's wanted revision, unless it has been dropped or deleted."""
    _bump_revision(db, key, subject, ("pending", "sent"), now)


def requeue(db: Connection, key: str, subject: Subject, now: float) -> None:
    """Replace a message's subject, skip its edit cooldown, and requeue it if merged or muted."""
    _bump_revision(db, key, subject, ("pending", "sent", "folded", "muted"), now)
    db.execute(messages.update().filter_by(key=key, tries=0).values(due_at=0))


def find_messages(db: Connection, keys: Collection[str]) -> dict[str, Message]:
    """Find messages by key, in any state."""
    rows = db.execute(select(messages).where(messages.c.key.in_(keys))).mappings()
    return {row["key"]: to_message(row) for row in rows}


def pending(db: Connection, channel: str | None = None) -> list[Message]:
    """List the messages that wait to be posted or edited, oldest first."""
    query = select(messages).where(PENDING)
    if channel:
        query = query.filter_by(channel=channel)
    return list(map(to_message, db.execute(query.order_by(messages.c.id)).mappings()))


def close_messages(db: Connection, keys: Collection[str], ending: ClosedState) -> None:
    if keys:
        db.execute(messages.update().where(messages.c.key.in_(keys)).values(state=ending))


def delete(db: Connection, keys: Collection[str]) -> None:
    """Delete messages that were never posted, and forget the slowdowns that they would announce."""
    db.execute(messages.delete().where(messages.c.key.in_(keys)))
    db.execute(announced_shifts.delete().where(announced_shifts.c.delivery_key.in_(keys)))


def to_message(row: RowMapping) -> Message:
    values = {name: row[name] for name in Message.__struct_fields__}
    decoded: dict[str, Any] = {
        "subject": msgspec.json.decode(row["subject"], type=Subject),
        "maybe_posted": bool(row["maybe_posted"]),
    }
    return Message(**values | decoded)


def serialize_subject(subject: Subject) -> str:
    return msgspec.json.encode(subject).decode()


def _bump_revision(
    db: Connection, key: str, subject: Subject | None, states: Collection[str], now: float
) -> None:
    changes: dict[str, Any] = {
        "state": "pending",
        "wanted_revision": messages.c.wanted_revision + 1,
    }
    if subject:
        changes["subject"] = serialize_subject(subject)
    update = messages.update().where(messages.c.state.in_(states))
    db.execute(update.filter_by(key=key).values(changes | {"touched_at": int(now)}))
