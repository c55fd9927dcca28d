"""The migrations of history.db. Add to the end; never change or rename a released one."""

import re

from sqlite_utils import Database

from bot.store.cache.database import execute_schema


def create_history(db: Database) -> None:
    execute_schema(
        db,
        """
        CREATE TABLE repos (
            host TEXT NOT NULL,
            id INTEGER NOT NULL,
            name TEXT NOT NULL,
            public INTEGER NOT NULL,
            default_branch TEXT NOT NULL,
            checked_at INTEGER NOT NULL,
            listed_back_to INTEGER,
            listed_at INTEGER,
            PRIMARY KEY (host, id)
        );
        CREATE TABLE repo_names (
            host TEXT NOT NULL,
            name TEXT NOT NULL COLLATE NOCASE,
            repo_id INTEGER NOT NULL,
            PRIMARY KEY (host, name)
        );
        CREATE TABLE workflows (
            host TEXT NOT NULL,
            repo_id INTEGER NOT NULL,
            id INTEGER NOT NULL,
            name TEXT NOT NULL,
            path TEXT NOT NULL,
            PRIMARY KEY (host, repo_id, id)
        );
        CREATE TABLE runs (
            key INTEGER PRIMARY KEY,
            host TEXT NOT NULL,
            id INTEGER NOT NULL,
            repo_id INTEGER NOT NULL,
            repo TEXT NOT NULL,
            number INTEGER NOT NULL,
            attempt INTEGER NOT NULL,
            workflow_id INTEGER NOT NULL,
            workflow TEXT NOT NULL,
            workflow_file TEXT NOT NULL,
            title TEXT NOT NULL,
            branch TEXT NOT NULL,
            head_repo_id INTEGER NOT NULL,
            sha TEXT NOT NULL,
            event TEXT NOT NULL,
            actor TEXT NOT NULL,
            status TEXT NOT NULL,
            conclusion TEXT,
            url TEXT NOT NULL,
            created_at INTEGER NOT NULL,
            started_at INTEGER,
            updated_at INTEGER NOT NULL,
            seen_at INTEGER NOT NULL,
            over INTEGER NOT NULL,
            settled_attempt INTEGER NOT NULL DEFAULT 0,
            has_rows INTEGER NOT NULL DEFAULT 0,
            previous_known INTEGER NOT NULL DEFAULT 0,
            UNIQUE (host, repo_id, id)
        );
        CREATE INDEX runs_by_creation ON runs (host, repo_id, created_at, id);
        CREATE INDEX runs_by_workflow ON runs (host, repo_id, workflow_id, created_at, id);
        CREATE INDEX runs_by_branch ON runs (host, repo_id, workflow_id, branch, created_at, id);
        CREATE INDEX runs_by_update ON runs (host, repo_id, updated_at);
        CREATE INDEX runs_by_commit ON runs (host, repo_id, sha);
        CREATE TABLE jobs (
            run_key INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
            id INTEGER NOT NULL,
            name TEXT NOT NULL,
            attempt INTEGER NOT NULL,
            status TEXT NOT NULL,
            conclusion TEXT,
            created_at INTEGER,
            started_at INTEGER,
            completed_at INTEGER,
            seen_at INTEGER NOT NULL,
            ran INTEGER NOT NULL,
            labels TEXT NOT NULL,
            PRIMARY KEY (run_key, id)
        ) WITHOUT ROWID;
        CREATE TABLE steps (
            run_key INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
            job_id INTEGER NOT NULL,
            steps TEXT NOT NULL,
            PRIMARY KEY (run_key, job_id)
        );
        CREATE TABLE etags (
            url TEXT PRIMARY KEY,
            etag TEXT NOT NULL,
            next_url TEXT,
            stored_at INTEGER NOT NULL,
            body TEXT NOT NULL
        )
        """,
    )


def keep_runners_and_calls(db: Database) -> None:
    for table, column, kind, default in (
        ("jobs", "runner_name", str, ""),
        ("jobs", "runner_group", str, ""),
        ("jobs", "held", int, 0),
        ("runs", "workflow_path", str, ""),
        ("runs", "pull_requests", str, "[]"),
        ("runs", "called_workflows", str, "[]"),
        ("etags", "layout", str, ""),
    ):
        db.table(table).add_column(column, kind, not_null_default=default)
    execute_schema(
        db,
        """
        CREATE TABLE annotations (
            run_key INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
            job_id INTEGER NOT NULL,
            messages TEXT NOT NULL,
            PRIMARY KEY (run_key, job_id)
        );
        CREATE TABLE files (
            host TEXT NOT NULL,
            repo_id INTEGER NOT NULL,
            ref TEXT NOT NULL,
            path TEXT NOT NULL,
            stored_at INTEGER NOT NULL,
            content BLOB,
            PRIMARY KEY (host, repo_id, ref, path)
        )
        """,
    )
    # Release 0.1 trusted a list that can be stale, and timed a skipped step from the year 1.
    db.execute("UPDATE runs SET previous_known = 0")
    db.register_function(lambda steps: re.sub(r"[0-9]{11}\]", "null]", steps), name="untimed")
    db.execute(f"UPDATE steps SET steps = untimed(steps) WHERE steps GLOB '*,{'[0-9]' * 11}]*'")


def use_plain_names(db: Database) -> None:
    for table, old, new in (
        ("runs", "over", "is_final"),
        ("runs", "settled_attempt", "cached_attempt"),
        ("runs", "has_rows", "has_jobs"),
        ("jobs", "held", "blocked"),
    ):
        db.execute(f'ALTER TABLE {table} RENAME COLUMN "{old}" TO {new}')


def add_job_release_time(db: Database) -> None:
    db.execute("ALTER TABLE jobs ADD COLUMN released_at INTEGER")


def add_samples(db: Database) -> None:
    execute_schema(
        db,
        """
        CREATE TABLE samples (
            host TEXT NOT NULL,
            repo_id INTEGER NOT NULL,
            key TEXT NOT NULL,
            stored_at INTEGER NOT NULL,
            content BLOB NOT NULL,
            PRIMARY KEY (host, repo_id, key)
        )
        """,
    )


def add_test_results(db: Database) -> None:
    execute_schema(
        db,
        """
        CREATE TABLE artifact_lists (
            host TEXT NOT NULL,
            repo_id INTEGER NOT NULL,
            since INTEGER NOT NULL,
            until INTEGER NOT NULL,
            PRIMARY KEY (host, repo_id)
        );
        CREATE TABLE artifacts (
            host TEXT NOT NULL,
            repo_id INTEGER NOT NULL,
            id INTEGER NOT NULL,
            name TEXT NOT NULL,
            run_id INTEGER NOT NULL,
            created_at INTEGER NOT NULL,
            size INTEGER NOT NULL,
            expired INTEGER NOT NULL,
            read_at INTEGER,
            workflow_id INTEGER,
            branch TEXT,
            from_fork INTEGER,
            run_passed INTEGER,
            attempt INTEGER,
            job TEXT,
            digests TEXT,
            reports INTEGER,
            problem TEXT,
            hides_retries INTEGER,
            failures TEXT,
            details TEXT,
            PRIMARY KEY (host, repo_id, id)
        );
        CREATE INDEX artifacts_by_creation ON artifacts (host, repo_id, created_at);
        CREATE INDEX artifacts_by_run ON artifacts (host, repo_id, run_id, created_at);
        CREATE TABLE tests (
            host TEXT NOT NULL,
            repo_id INTEGER NOT NULL,
            number INTEGER NOT NULL,
            id TEXT NOT NULL,
            file TEXT NOT NULL,
            classname TEXT NOT NULL,
            name TEXT NOT NULL,
            last_day INTEGER NOT NULL,
            PRIMARY KEY (host, repo_id, number)
        ) WITHOUT ROWID;
        CREATE TABLE test_counts (
            host TEXT NOT NULL,
            repo_id INTEGER NOT NULL,
            created_at INTEGER NOT NULL,
            workflow_id INTEGER NOT NULL,
            branch TEXT NOT NULL,
            runs BLOB NOT NULL,
            skips BLOB NOT NULL,
            PRIMARY KEY (host, repo_id, created_at, workflow_id, branch)
        );
        CREATE TABLE test_times (
            host TEXT NOT NULL,
            repo_id INTEGER NOT NULL,
            on_default_branch INTEGER NOT NULL,
            workflow_id INTEGER NOT NULL,
            leg TEXT NOT NULL,
            created_at INTEGER NOT NULL,
            run_id INTEGER NOT NULL,
            tests BLOB NOT NULL,
            milliseconds BLOB NOT NULL
        );
        CREATE INDEX test_times_by_day ON test_times (host, repo_id, on_default_branch, created_at)
        """,
    )


def add_commit_author(db: Database) -> None:
    db.execute("ALTER TABLE runs ADD COLUMN commit_author TEXT NOT NULL DEFAULT ''")


MIGRATIONS = (
    create_history,
    keep_runners_and_calls,
    use_plain_names,
    add_job_release_time,
    add_samples,
    add_test_results,
    add_commit_author,
)
