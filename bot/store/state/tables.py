"""Declares every table of the state, for both SQLite and PostgreSQL.

Declare tables only here: migrations and backups handle exactly the tables that this module has.

A new column needs a `server_default` or has to allow NULL, and any change to a table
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
    and_,
    text,
)

metadata = MetaData()


def _integer(name: str, default: int | None = None, **options: Any) -> Column[int]:
    fallback = None if default is None else str(default)
    return Column(name, BigInteger, server_default=fallback, **{"nullable": False, **options})


def _text(name: str, default: str | None = None, **options: Any) -> Column[str]:
    return Column(name, Text, server_default=default, **{"nullable": False, **options})


def _serial() -> Column[int]:
    return Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True)


def _integer_key(name: str) -> Column[int]:
    return _integer(name, primary_key=True, autoincrement=False)


# sqlite-utils records migrations in this table, so release 0.1 checks it before opening a file.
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
    _integer("repo_id"),
    _integer("workflow_id", nullable=True),
)
saved_requests = Table(
    "saved_requests", metadata, _integer_key("id"), _text("request"), _integer("saved_at")
)
logins = Table("logins", metadata, _text("account", primary_key=True), _text("login"))
conversations = Table(
    "conversations",
    metadata,
    _text("channel", primary_key=True),
    _text("message_id", primary_key=True),
    _text("run_ids", nullable=True),
    _integer("seen_at"),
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
    _integer("from_settings"),
    _integer("repo_id", nullable=True),
    _integer("since"),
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
    _integer("from_settings"),
    _integer("since"),
    _integer("covered_until", nullable=True),
    sqlite_autoincrement=True,
)
inbox = Table(
    "inbox",
    metadata,
    _integer_key("repo_id"),
    _integer_key("run_id"),
    _integer_key("attempt"),
    _text("run"),
    _integer("received_at"),
)
cursors = Table(
    "cursors",
    metadata,
    _integer_key("repo_id"),
    _integer("polled_at"),
    _integer("newest_run_id"),
    _text("unfinished"),
    _text("page", ""),
    _integer("following", 0),
)
poll_errors = Table(
    "poll_errors",
    metadata,
    _text("repo", primary_key=True),
    _text("reason"),
    _integer("failures"),
    _integer("retry_at"),
)
results = Table(
    "results",
    metadata,
    _integer_key("repo_id"),
    _integer_key("run_id"),
    _integer_key("attempt"),
    _text("series"),
    _integer("number"),
    _text("outcome"),
    _integer("finished_at"),
    _integer("recorded_at"),
    Index("results_by_series", "repo_id", "series", "number", "run_id", "attempt"),
)
messages = Table(
    "messages",
    metadata,
    _serial(),
    _text("key", unique=True),
    _text("channel"),
    _text("subject"),
    _text("state", "pending"),
    _integer("tries", 0),
    _integer("maybe_posted", 0),
    Column("due_at", Double, nullable=False, server_default="0"),
    _integer("created_at"),
    _integer("subscription_id", nullable=True),
    _text("parent", nullable=True),
    _text("posted_id", nullable=True),
    _integer("wanted_revision", 1),
    _integer("shown_revision", 0),
    _text("content_hash", ""),
    _integer("failing_since", nullable=True),
    _integer("touched_at", 0),
    Index(
        "pending_deliveries",
        "channel",
        "id",
        sqlite_where=text("state = 'pending'"),
        postgresql_where=text("state = 'pending'"),
    ),
)
pauses = Table(
    "pauses", metadata, _text("channel", primary_key=True), _text("reason"), _integer("retry_at")
)
announced_shifts = Table(
    "announced_shifts",
    metadata,
    _text("channel", primary_key=True),
    _text("job", primary_key=True),
    _integer("through"),
    _text("delivery_key"),
)
watches = Table(
    "watches",
    metadata,
    _serial(),
    _text("asker"),
    _integer("repo_id"),
    _text("watch"),
    sqlite_autoincrement=True,
)
watched_attempts = Table(
    "watched_attempts",
    metadata,
    _integer_key("watch_id"),
    _integer_key("repo_id"),
    _integer_key("run_id"),
    _integer_key("attempt"),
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
    "checks",
    metadata,
    _integer_key("repo_id"),
    _integer("due_at"),
    _integer("done_at"),
    _integer("cost"),
    _integer("scanned_at", 0),
)
failed_jobs = Table(
    "failed_jobs",
    metadata,
    _integer_key("repo_id"),
    _integer_key("run_id"),
    _integer_key("attempt"),
    _integer("received_at"),
)
edit_limits = Table(
    "edit_limits",
    metadata,
    _text("scope", primary_key=True),
    Column("open_at", Double, nullable=False),
)
mutes = Table(
    "mutes",
    metadata,
    _text("channel", primary_key=True),
    _integer_key("repo_id"),
    _integer_key("workflow_id"),
    _integer("since"),
    _integer("until"),
)
excerpts = Table(
    "excerpts",
    metadata,
    _integer_key("repo_id"),
    _integer_key("job_id"),
    _integer("workflow_id"),
    _text("name"),
    _text("url"),
    _integer("ended_at"),
    _text("log_result"),
    _integer("flaked", 0),
    _integer("read_at"),
)
diagnoses = Table(
    "diagnoses",
    metadata,
    _integer_key("repo_id"),
    _integer_key("run_id"),
    _integer_key("attempt"),
    _text("phase", primary_key=True),
    Column("requested_at", Double, nullable=False),
    Column("retry_at", Double, nullable=False, server_default="0"),
    _integer("tries", 0),
    _text("failures", nullable=True),
    # A diagnosis is pending until this is set.
    _text("novelty", nullable=True),
    Index("diagnoses_by_novelty", "novelty"),
)
diagnosis_readers = Table(
    "diagnosis_readers",
    metadata,
    _integer_key("repo_id"),
    _integer_key("run_id"),
    _integer_key("attempt"),
    _text("phase", primary_key=True),
    _text("message", primary_key=True),
    Index("diagnosis_readers_by_message", "message"),
)
reruns = Table(
    "reruns",
    metadata,
    _integer_key("repo_id"),
    _integer_key("run_id"),
    _integer("attempt"),
    _integer("failed_at"),
    _text("state", "pending"),
    _text("reason", nullable=True),
    _text("detail", ""),
    _integer("requests", 0),
    _integer("requested_at", 0),
    _integer("finished_at", 0),
    Column("due_at", Double, nullable=False, server_default="0"),
    Index("reruns_by_state", "state"),
)
READS_DIAGNOSIS = and_(*(diagnosis_readers.c[key.name] == key for key in diagnoses.primary_key))
"""The condition that joins a diagnosis with the keys of the messages that read it."""
