"""Migrates the state to the current schema, and copies it between databases."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, Engine, Table, func, inspect, select
from sqlalchemy.schema import CreateColumn, CreateSchema

from bot.store.errors import newer_release_error
from bot.store.state import tables
from bot.store.state.engines import SCHEMA, transaction
from bot.store.state.plain_names import use_plain_names
from bot.store.state.statements import insert_missing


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
    """Copy all rows of `source` to `target`, unless that was done before. Both are migrated."""
    with source.connect() as old, transaction(target) as new:
        if source.name != "sqlite":
            old.execution_options(isolation_level="REPEATABLE READ")
        made_at = old.scalar(select(func.min(tables.migrations.c.applied_at)))
        if not insert_missing(new, tables.facts, [{"name": f"copied {made_at}", "value": ""}]):
            return
        for table in tables.metadata.sorted_tables:
            if table is not tables.migrations:
                rows = old.execute(select(table).order_by(*table.primary_key)).mappings()
                _copy_rows(new, table, list(map(dict, rows)))


def _copy_rows(db: Connection, table: Table, rows: list[dict[str, Any]]) -> None:
    if table.autoincrement_column is None:
        insert_missing(db, table, rows)
        return
    # People know these rows by their ids, which stay unless another node has taken them.
    taken = set(db.scalars(select(table.c.id)))
    insert_missing(db, table, [row for row in rows if not taken])
    if db.dialect.name != "sqlite":
        sequence = func.pg_get_serial_sequence(table.name, "id")
        db.execute(select(func.setval(sequence, func.max(table.c.id))))
    unnumbered = ({key: row[key] for key in row.keys() - {"id"}} for row in rows if taken)
    insert_missing(db, table, list(unnumbered))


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
