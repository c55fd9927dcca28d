"""Stores each repository's polling cursor and polling error."""

import json
from collections.abc import Iterable
from typing import Any

from msgspec.structs import asdict
from sqlalchemy import Connection, Row, select

from bot.model.polls import Cursor, PollError
from bot.store.state.database import Store, reads, writes
from bot.store.state.statements import insert_missing, upsert
from bot.store.state.tables import cursors, facts, poll_errors


class PollStore(Store):
    @reads
    def cursor(self, db: Connection, repo_id: int) -> Cursor | None:
        row = db.execute(select(cursors).filter_by(repo_id=repo_id)).first()
        return _to_cursor(row) if row else None

    @reads
    def cursors(self, db: Connection) -> dict[int, Cursor]:
        return {row.repo_id: _to_cursor(row) for row in db.execute(select(cursors))}

    @writes
    def record_pattern_repos(
        self, db: Connection, pattern: str, repo_ids: Iterable[int], now: int
    ) -> None:
        """Record a listing of a pattern. A new repository is polled from the previous listing."""
        name = f"listed {pattern}"
        if listed_at := db.scalar(select(facts.c.value).filter_by(name=name)):
            rows = [cursor_row(repo_id, Cursor(int(listed_at))) for repo_id in repo_ids]
            insert_missing(db, cursors, rows)
        upsert(db, facts, name=name, value=str(now))

    @reads
    def errors(self, db: Connection) -> dict[str, PollError]:
        """Map repositories and patterns, in lower case, to their polling errors."""
        return {row.repo: PollError(*row[1:]) for row in db.execute(select(poll_errors))}

    @writes
    def set_error(self, db: Connection, repo: str, error: PollError | None) -> None:
        if error:
            upsert(db, poll_errors, repo=repo.lower(), **asdict(error))
        else:
            db.execute(poll_errors.delete().filter_by(repo=repo.lower()))


def cursor_row(repo_id: int, cursor: Cursor) -> dict[str, Any]:
    unfinished = json.dumps(sorted(cursor.unfinished))
    return asdict(cursor) | {"repo_id": repo_id, "unfinished": unfinished}


def _to_cursor(row: Row[Any]) -> Cursor:
    unfinished = frozenset(json.loads(row.unfinished))
    return Cursor(row.polled_at, row.newest_run_id, unfinished, row.page, row.following)
