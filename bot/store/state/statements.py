"""SQL statements that the stores share and that work on both SQLite and PostgreSQL."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, Executable, Table
from sqlalchemy.dialects import postgresql, sqlite


def insert_missing(db: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> int:
    """Insert the rows whose keys are new, and count them."""
    if not rows:
        return 0
    statement = _insert(db, table).on_conflict_do_nothing().returning(*table.primary_key)
    return len(db.execute(statement, rows).all())


def upsert(db: Connection, table: Table, **row: Any) -> None:
    """Insert a row, or update the row that has the same primary key."""
    statement = _insert(db, table).values(row)
    db.execute(statement.on_conflict_do_update(index_elements=table.primary_key, set_=row))


def scalar_text(db: Connection, query: Executable) -> str | None:
    value: str | None = db.scalar(query)
    return value


def _insert(db: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    return (sqlite.insert if db.dialect.name == "sqlite" else postgresql.insert)(table)
