"""The migrations of state.db. Add to the end; never change or rename a released one."""

from sqlite_utils import Database

from bot.store.database import create


def create_state(db: Database) -> None:
    create(
        db,
        """
        CREATE TABLE channel_repos (
            channel TEXT PRIMARY KEY,
            repo_id INTEGER NOT NULL,
            workflow_id INTEGER
        );
        CREATE TABLE saved_requests (
            id INTEGER PRIMARY KEY,
            request TEXT NOT NULL,
            saved_at INTEGER NOT NULL
        );
        CREATE TABLE subscriptions (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            channel TEXT NOT NULL,
            repo TEXT NOT NULL COLLATE NOCASE,
            triggers TEXT NOT NULL,
            filters TEXT NOT NULL,
            mentions TEXT NOT NULL,
            from_settings INTEGER NOT NULL,
            repo_id INTEGER,
            since INTEGER NOT NULL,
            UNIQUE (channel, repo, triggers, filters, mentions, from_settings)
        );
        CREATE TABLE schedules (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            channel TEXT NOT NULL,
            repos TEXT NOT NULL COLLATE NOCASE,
            at TEXT NOT NULL,
            tz TEXT NOT NULL,
            every TEXT NOT NULL,
            from_settings INTEGER NOT NULL,
            since INTEGER NOT NULL,
            covered_until INTEGER,
            UNIQUE (channel, repos, at, tz, every, from_settings)
        );
        CREATE TABLE inbox (
            repo_id INTEGER NOT NULL,
            run_id INTEGER NOT NULL,
            attempt INTEGER NOT NULL,
            run TEXT NOT NULL,
            heard_at INTEGER NOT NULL,
            PRIMARY KEY (repo_id, run_id, attempt)
        );
        CREATE TABLE cursors (
            repo_id INTEGER PRIMARY KEY,
            polled_at INTEGER NOT NULL,
            newest_run_id INTEGER NOT NULL,
            unfinished TEXT NOT NULL
        );
        CREATE TABLE results (
            repo_id INTEGER NOT NULL,
            run_id INTEGER NOT NULL,
            attempt INTEGER NOT NULL,
            lane TEXT NOT NULL,
            number INTEGER NOT NULL,
            outcome TEXT NOT NULL,
            finished_at INTEGER NOT NULL,
            recorded_at INTEGER NOT NULL,
            PRIMARY KEY (repo_id, run_id, attempt)
        );
        CREATE INDEX results_by_lane ON results (repo_id, lane, number, run_id, attempt);
        CREATE TABLE deliveries (
            id INTEGER PRIMARY KEY,
            key TEXT NOT NULL UNIQUE,
            channel TEXT NOT NULL,
            notice TEXT NOT NULL,
            state TEXT NOT NULL DEFAULT 'pending',
            tries INTEGER NOT NULL DEFAULT 0,
            unsure INTEGER NOT NULL DEFAULT 0,
            due_at REAL NOT NULL DEFAULT 0,
            created_at INTEGER NOT NULL
        );
        CREATE INDEX pending_deliveries ON deliveries (channel, id) WHERE state = 'pending';
        CREATE TABLE pauses (
            channel TEXT PRIMARY KEY,
            reason TEXT NOT NULL,
            retry_at INTEGER NOT NULL
        );
        CREATE TABLE announced_shifts (
            channel TEXT NOT NULL,
            job TEXT NOT NULL,
            through INTEGER NOT NULL,
            delivery_key TEXT NOT NULL,
            PRIMARY KEY (channel, job)
        )
        """,
    )


MIGRATIONS = (create_state,)
