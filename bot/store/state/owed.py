"""Rows of messages, within a transaction that is already open."""

import functools
import time
from collections.abc import Collection, Iterable
from dataclasses import fields
from typing import Any, Literal

from pydantic import TypeAdapter
from sqlalchemy import Connection, RowMapping, select, text

from bot.model.messages import Message, Subject
from bot.store.state.statements import add_missing
from bot.store.state.tables import announced_shifts, messages

Ending = Literal["dropped", "folded", "muted"]
PENDING = text("state = 'pending'")
"""Written out, as no partial index is used for a bound value."""


def add(db: Connection, new: Iterable[Message]) -> None:
    now = int(time.time())
    rows = [
        {
            "key": each.key,
            "channel": each.channel,
            "subject": stored(each.subject),
            "subscription_id": each.subscription_id,
            "parent": each.parent,
            "due_at": each.due_at,
            "created_at": now,
            "touched_at": now,
        }
        for each in new
    ]
    add_missing(db, messages, rows)


def revise(db: Connection, key: str, subject: Subject | None = None) -> None:
    """Raise a message's wanted revision, unless it has been dropped or deleted."""
    _revise(db, key, subject, ("pending", "sent"))


def revive(db: Connection, key: str, subject: Subject) -> None:
    """Change a message without waiting out its rest, and owe it again if it was passed over."""
    _revise(db, key, subject, ("pending", "sent", "folded", "muted"))
    db.execute(messages.update().filter_by(key=key, tries=0).values(due_at=0))


def find(db: Connection, keys: Collection[str]) -> dict[str, Message]:
    """Look messages up, whatever has become of them."""
    rows = db.execute(select(messages).where(messages.c.key.in_(keys))).mappings()
    return {row["key"]: to_message(row) for row in rows}


def owed(db: Connection, channel: str | None = None) -> list[Message]:
    """List what is still to be posted or edited, in order."""
    query = select(messages).where(PENDING).filter_by(**{"channel": channel} if channel else {})
    return list(map(to_message, db.execute(query.order_by(messages.c.id)).mappings()))


def close(db: Connection, keys: Collection[str], ending: Ending) -> None:
    if keys:
        db.execute(messages.update().where(messages.c.key.in_(keys)).values(state=ending))


def delete(db: Connection, keys: Collection[str]) -> None:
    """Delete messages that were never posted, and forget the slowdowns that they would announce."""
    db.execute(messages.delete().where(messages.c.key.in_(keys)))
    db.execute(announced_shifts.delete().where(announced_shifts.c.delivery_key.in_(keys)))


def to_message(row: RowMapping) -> Message:
    values = {each.name: row[each.name] for each in fields(Message)}
    read: dict[str, Any] = {
        "subject": _subjects().validate_json(row["subject"]),
        "unsure": bool(row["unsure"]),
    }
    return Message(**values | read)


def stored(subject: Subject) -> str:
    return _subjects().dump_json(subject).decode()


def _revise(db: Connection, key: str, subject: Subject | None, states: Collection[str]) -> None:
    changes: dict[str, Any] = {"state": "pending", "wanted": messages.c.wanted + 1}
    if subject:
        changes["subject"] = stored(subject)
    alive = messages.update().where(messages.c.state.in_(states))
    db.execute(alive.filter_by(key=key).values(changes | {"touched_at": int(time.time())}))


@functools.cache
def _subjects() -> TypeAdapter[Subject]:
    return TypeAdapter(Subject)
