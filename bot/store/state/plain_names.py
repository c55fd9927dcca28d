"""The migration that renames the tables, columns and JSON fields of releases 0.1 and 0.2."""

import json
from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, inspect, text

_TABLES = (("faults", "poll_errors"), ("paces", "edit_limits"))
_COLUMNS = (
    ("messages", "unsure", "maybe_posted"),
    ("messages", "wanted", "wanted_revision"),
    ("messages", "shown", "shown_revision"),
    ("messages", "look", "content_hash"),
    ("inbox", "heard_at", "received_at"),
    ("failed_jobs", "heard_at", "received_at"),
    ("results", "lane", "series"),
    ("edit_limits", "place", "scope"),
    ("excerpts", "reading", "log_result"),
)


def use_plain_names(db: Connection) -> None:
    """Rename what exists. Release 0.1 lacks some of it, which is created with its new name."""
    for old, new in _TABLES:
        if inspect(db).has_table(old):
            db.exec_driver_sql(f"ALTER TABLE {old} RENAME TO {new}")
    for table, old, new in _COLUMNS:
        if _has_column(db, table, old):
            db.exec_driver_sql(f"ALTER TABLE {table} RENAME COLUMN {old} TO {new}")
    db.exec_driver_sql("DROP INDEX results_by_lane")
    db.exec_driver_sql(
        "CREATE INDEX results_by_series ON results (repo_id, series, number, run_id, attempt)"
    )
    subject_fields = {
        "turn": "transition",
        "wanted": "matches_trigger",
        "over": "is_final",
        "rivals": "sibling_keys",
        "excused": "unrelated",
        "hits": "failures",
    }
    _rename_fields(db, "messages", ("id",), "subject", subject_fields)
    run_fields = {"settled_attempt": "cached_attempt", "has_rows": "has_jobs"}
    _rename_fields(db, "inbox", ("repo_id", "run_id", "attempt"), "run", run_fields)


def _has_column(db: Connection, table: str, name: str) -> bool:
    schema = inspect(db)
    return schema.has_table(table) and any(c["name"] == name for c in schema.get_columns(table))


def _rename_fields(
    db: Connection, table: str, key: tuple[str, ...], column: str, names: Mapping[str, str]
) -> None:
    """Rename the fields of a JSON column, at every depth."""

    def rename(fields: dict[str, Any]) -> dict[str, Any]:
        return {names.get(name, name): value for name, value in fields.items()}

    stored = db.execute(text(f"SELECT {', '.join(key)}, {column} FROM {table}")).mappings()
    rows = [
        {**row, column: json.dumps(json.loads(row[column], object_hook=rename))} for row in stored
    ]
    same_row = " AND ".join(f"{name} = :{name}" for name in key)
    if rows:
        db.execute(text(f"UPDATE {table} SET {column} = :{column} WHERE {same_row}"), rows)
