"""Migrates the state to the current schema, and copies it between databases."""

from collections.abc import Callable, Hashable, Mapping
from datetime import UTC, datetime
from typing import Any

import msgspec
from sqlalchemy import Connection, Engine, Table, func, inspect, select
from sqlalchemy.schema import CreateColumn, CreateSchema

from bot.model.watches import Watch
from bot.store.errors import newer_release_error
from bot.store.state import tables
from bot.store.state.engines import SCHEMA, transaction
from bot.store.state.plain_names import use_plain_names
from bot.store.state.statements import insert_missing

_Row = dict[str, Any]


def create_state(db: Connection) -> None:
    """Mark release 0.1's schema. Missing tables are created after the migrations."""


def keep_messages(db: Connection) -> None:
    db.exec_driver_sql("ALTER TABLE deliveries RENAME TO messages")
    db.exec_driver_sql("ALTER TABLE messages RENAME COLUMN notice TO subject")


MIGRATIONS: tuple[Callable[[Connection], None], ...] = (
    create_state,
    keep_messages,
    use_plain_names,
)
"""These steps change old data. Missing tables and columns need none. Add only to the end."""


def migrate(engine: Engine, name: str) -> None:
    known = [migration.__name__ for migration in MIGRATIONS]
    with engine.connect() as db:
        if not _applied_names(db) <= set(known):
            raise newer_release_error(name)
        if engine.name == "sqlite":
            db.exec_driver_sql("PRAGMA journal_mode = WAL")
        # Release 0.2 could record every migration and still leave out the `excerpts` table.
        missing_tables = tables.metadata.tables.keys() - inspect(db).get_table_names()
        if _applied_names(db) == set(known) and not missing_tables:
            return
    with transaction(engine) as db:
        if engine.name != "sqlite":
            db.execute(CreateSchema(SCHEMA, if_not_exists=True))
        applied = _applied_names(db)
        due = [migration for migration in MIGRATIONS if migration.__name__ not in applied]
        for migration in due if applied else ():
            migration(db)
        _add_missing_tables_and_columns(db)
        stamp = {"migration_set": "laptime", "applied_at": str(datetime.now(UTC))}
        insert_missing(
            db, tables.migrations, [stamp | {"name": migration.__name__} for migration in due]
        )


def copy_once(source: Engine, target: Engine) -> None:
    """Add the rows of `source` that `target` lacks, only once. Both must be migrated already."""
    with source.connect() as old, transaction(target) as new:
        if source.name != "sqlite":
            old.execution_options(isolation_level="REPEATABLE READ")
        made_at = old.scalar(select(func.min(tables.migrations.c.applied_at)))
        if not insert_missing(new, tables.facts, [{"name": f"copied {made_at}", "value": ""}]):
            return

        def read(table: Table) -> list[_Row]:
            rows = old.execute(select(table).order_by(*table.primary_key)).mappings()
            return list(map(dict, rows))

        subscription_ids = _merge_rows(new, tables.subscriptions, read(tables.subscriptions))
        watch_ids = _merge_rows(new, tables.watches, read(tables.watches))
        _merge_rows(new, tables.schedules, read(tables.schedules))
        messages = _remap(read(tables.messages), "subscription_id", subscription_ids)
        _merge_rows(new, tables.messages, messages)
        attempts = _remap(read(tables.watched_attempts), "watch_id", watch_ids)
        insert_missing(new, tables.watched_attempts, attempts)
        for table in tables.metadata.sorted_tables:
            if table.autoincrement_column is None and table is not tables.watched_attempts:
                insert_missing(new, table, read(table))


def _merge_rows(db: Connection, table: Table, rows: list[_Row]) -> dict[int, int]:
    """Add the rows that a table with serial ids lacks, and return the ids that changed."""
    existing = {
        _identity(table, dict(row)): row["id"] for row in db.execute(select(table)).mappings()
    }
    if not existing:
        # Users refer to these rows by id, so the ids are kept when none can be taken.
        insert_missing(db, table, rows)
        if db.dialect.name != "sqlite":
            sequence = func.pg_get_serial_sequence(table.name, "id")
            db.execute(select(func.setval(sequence, func.max(table.c.id))))
        return {}
    new_ids = {}
    for row in rows:
        identity = _identity(table, row)
        if identity not in existing:
            values = {name: value for name, value in row.items() if name != "id"}
            insert = table.insert().values(values).returning(table.c.id)
            existing[identity] = db.execute(insert).scalar_one()
        new_ids[row["id"]] = existing[identity]
    return new_ids


def _identity(table: Table, row: _Row) -> Hashable:
    """Return the values that identify a row in any database, whatever its id and its progress."""
    if table is tables.messages:
        return str(row["key"])
    if table is tables.watches:
        return row["asker"], msgspec.json.decode(row["watch"], type=Watch).target
    # Only the channel is case-sensitive, as it is when a subscription or a schedule is added.
    ignored = {"id", "channel", "repo_id", "since", "covered_until"}
    settings = (str(row[column.name]).lower() for column in table.c if column.name not in ignored)
    return row["channel"], *settings


def _remap(rows: list[_Row], column: str, new_ids: Mapping[int, int]) -> list[_Row]:
    return [row | {column: new_ids.get(row[column], row[column])} for row in rows]


def _applied_names(db: Connection) -> set[str]:
    exists = inspect(db).has_table(tables.migrations.name)
    return set(db.scalars(select(tables.migrations.c.name))) if exists else set()


def _add_missing_tables_and_columns(db: Connection) -> None:
    tables.metadata.create_all(db)
    for table in tables.metadata.sorted_tables:
        present = {column["name"] for column in inspect(db).get_columns(table.name)}
        for column in (column for column in table.columns if column.name not in present):
            definition = CreateColumn(column).compile(db)
            db.exec_driver_sql(f"ALTER TABLE {table.name} ADD COLUMN {definition}")
