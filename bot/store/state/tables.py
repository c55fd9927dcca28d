"""Every table of state, for SQLite and PostgreSQL alike.

Declare tables only here: migrations and backups handle exactly the tables that this module has.

They only ever grow. A new column needs a `server_default` or has to allow NULL, and any change
needs a new name at the end of `migrations.MIGRATIONS`.
"""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Column,
    Double,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    text,
)

metadata = MetaData()


def _number(name: str, default: int | None = None, **how: Any) -> Column[int]:
    fallback = None if default is None else str(default)
    return Column(name, BigInteger, server_default=fallback, **{"nullable": False, **how})


def _text(name: str, default: str | None = None, **how: Any) -> Column[str]:
    return Column(name, Text, server_default=default, **{"nullable": False, **how})


def _serial() -> Column[int]:
    return Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True)


def _key(name: str) -> Column[int]:
    return _number(name, primary_key=True, autoincrement=False)


# This is where sqlite-utils keeps them, and so where release 0.1 looks before it opens a file.
migrations = Table(
    "_sqlite_migrations",
    metadata,
    _serial(),
    _text("migration_set", nullable=True),
    _text("name", nullable=True),
    _text("applied_at", nullable=True),
)
facts = Table("facts", metadata, _text("name", primary_key=True), _text("value"))
channel_repos = Table(
    "channel_repos",
    metadata,
    _text("channel", primary_key=True),
    _number("repo_id"),
    _number("workflow_id", nullable=True),
)
saved_requests = Table(
    "saved_requests", metadata, _key("id"), _text("request"), _number("saved_at")
)
subscriptions = Table(
    "subscriptions",
    metadata,
    _serial(),
    _text("channel"),
    _text("repo"),
    _text("triggers"),
    _text("filters"),
    _text("mentions"),
    _number("from_settings"),
    _number("repo_id", nullable=True),
    _number("since"),
    sqlite_autoincrement=True,
)
schedules = Table(
    "schedules",
    metadata,
    _serial(),
    _text("channel"),
    _text("repos"),
    _text("at"),
    _text("tz"),
    _text("every"),
    _number("from_settings"),
    _number("since"),
    _number("covered_until", nullable=True),
    sqlite_autoincrement=True,
)
inbox = Table(
    "inbox",
    metadata,
    _key("repo_id"),
    _key("run_id"),
    _key("attempt"),
    _text("run"),
    _number("heard_at"),
)
cursors = Table(
    "cursors",
    metadata,
    _key("repo_id"),
    _number("polled_at"),
    _number("newest_run_id"),
    _text("unfinished"),
    _text("page", ""),
    _number("following", 0),
)
faults = Table(
    "faults",
    metadata,
    _text("repo", primary_key=True),
    _text("reason"),
    _number("failures"),
    _number("retry_at"),
)
results = Table(
    "results",
    metadata,
    _key("repo_id"),
    _key("run_id"),
    _key("attempt"),
    _text("lane"),
    _number("number"),
    _text("outcome"),
    _number("finished_at"),
    _number("recorded_at"),
    Index("results_by_lane", "repo_id", "lane", "number", "run_id", "attempt"),
)
messages = Table(
    "messages",
    metadata,
    _serial(),
    _text("key", unique=True),
    _text("channel"),
    _text("subject"),
    _text("state", "pending"),
    _number("tries", 0),
    _number("unsure", 0),
    Column("due_at", Double, nullable=False, server_default="0"),
    _number("created_at"),
    _number("subscription_id", nullable=True),
    _text("parent", nullable=True),
    _text("posted_id", nullable=True),
    _number("wanted", 1),
    _number("shown", 0),
    _text("look", ""),
    _number("failing_since", nullable=True),
    _number("touched_at", 0),
    Index(
        "pending_deliveries",
        "channel",
        "id",
        sqlite_where=text("state = 'pending'"),
        postgresql_where=text("state = 'pending'"),
    ),
)
pauses = Table(
    "pauses", metadata, _text("channel", primary_key=True), _text("reason"), _number("retry_at")
)
announced_shifts = Table(
    "announced_shifts",
    metadata,
    _text("channel", primary_key=True),
    _text("job", primary_key=True),
    _number("through"),
    _text("delivery_key"),
)
watches = Table(
    "watches",
    metadata,
    _serial(),
    _text("asker"),
    _number("repo_id"),
    _text("watch"),
    sqlite_autoincrement=True,
)
watched_attempts = Table(
    "watched_attempts",
    metadata,
    _key("watch_id"),
    _key("repo_id"),
    _key("run_id"),
    _key("attempt"),
    _text("stage"),
)
alerts = Table(
    "alerts",
    metadata,
    _text("channel", primary_key=True),
    _text("topic", primary_key=True),
    _text("message"),
)
checks = Table(
    "checks", metadata, _key("repo_id"), _number("due_at"), _number("done_at"), _number("cost")
)
failed_jobs = Table(
    "failed_jobs", metadata, _key("repo_id"), _key("run_id"), _key("attempt"), _number("heard_at")
)
paces = Table(
    "paces", metadata, _text("place", primary_key=True), Column("open_at", Double, nullable=False)
)
mutes = Table(
    "mutes",
    metadata,
    _text("channel", primary_key=True),
    _key("repo_id"),
    _key("workflow_id"),
    _number("since"),
    _number("until"),
)
excerpts = Table(
    "excerpts",
    metadata,
    _key("repo_id"),
    _key("job_id"),
    _number("workflow_id"),
    _text("name"),
    _text("url"),
    _number("ended_at"),
    _text("reading"),
    _number("flaked", 0),
    _number("read_at"),
)
