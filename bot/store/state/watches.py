"""Stores users' watches, the stages already reported, and each repository's next check."""

from collections.abc import Collection, Mapping

import msgspec
from msgspec.structs import asdict, replace
from sqlalchemy import Connection, select

from bot.model.messages import Message
from bot.model.watches import Attempt, CheckSchedule, Stage, Watch, is_within_watch_limit
from bot.store.state.database import Store, reads, writes
from bot.store.state.outbox import enqueue
from bot.store.state.statements import upsert
from bot.store.state.tables import checks, watched_attempts, watches


class WatchStore(Store):
    @writes
    def add(self, db: Connection, watch: Watch, stages: Mapping[Attempt, Stage]) -> Watch | None:
        """Start or renew a watch of a target. Return None if the user has too many watches."""
        user_watches = _select_watches(db, watch.user)
        text = msgspec.json.encode(watch).decode()
        row = {"asker": watch.user, "repo_id": watch.target.repo_id, "watch": text}
        if same := next((other for other in user_watches if other.target == watch.target), None):
            upsert(db, watches, id=same.id, **row)
            return replace(watch, id=same.id)
        if not is_within_watch_limit(user_watches, watch.target):
            return None
        watch_id = db.execute(watches.insert().values(row).returning(watches.c.id)).scalar_one()
        _save_stages(db, watch_id, watch.target.repo_id, stages)
        return replace(watch, id=watch_id)

    @reads
    def watches(self, db: Connection, user: str | None = None) -> list[Watch]:
        return _select_watches(db, user)

    @reads
    def has_watch_for(self, db: Connection, repo_id: int, *, include_actor_watches: bool) -> bool:
        """Return whether a watch names this repository or, optionally, follows a user's pushes."""
        # A watch of a user's pushes is stored with repository id 0.
        named = watches.c.repo_id.in_([repo_id, 0] if include_actor_watches else [repo_id])
        return bool(db.scalar(select(watches.c.id).where(named).limit(1)))

    @writes
    def remove(self, db: Connection, ids: Collection[int]) -> None:
        _remove(db, ids)

    @reads
    def stages(self, db: Connection, watch: Watch, repo_id: int) -> dict[Attempt, Stage]:
        rows = db.execute(select(watched_attempts).filter_by(watch_id=watch.id, repo_id=repo_id))
        return {(row.run_id, row.attempt): row.stage for row in rows}

    @writes
    def record(
        self,
        db: Connection,
        watch: Watch,
        repo_id: int,
        stages: Mapping[Attempt, Stage],
        messages: Collection[Message],
        *,
        finished: bool,
    ) -> None:
        """Record a check's stages and messages atomically, unless the watch has been removed."""
        if db.scalar(select(watches.c.id).filter_by(id=watch.id)):
            enqueue(db, messages, self.clock())
            _save_stages(db, watch.id, repo_id, stages)
            if finished:
                _remove(db, [watch.id])

    @reads
    def checks(self, db: Connection) -> dict[int, CheckSchedule]:
        return {row.repo_id: CheckSchedule(*row[1:]) for row in db.execute(select(checks))}

    @writes
    def save_check(self, db: Connection, repo_id: int, check: CheckSchedule) -> None:
        upsert(db, checks, repo_id=repo_id, **asdict(check))


def _select_watches(db: Connection, user: str | None) -> list[Watch]:
    query = select(watches).order_by(watches.c.id)
    if user:
        query = query.filter_by(asker=user)
    return [
        replace(msgspec.json.decode(row.watch, type=Watch), id=row.id) for row in db.execute(query)
    ]


def _save_stages(
    db: Connection, watch_id: int, repo_id: int, stages: Mapping[Attempt, Stage]
) -> None:
    for (run_id, attempt), stage in stages.items():
        key = {"watch_id": watch_id, "repo_id": repo_id, "run_id": run_id, "attempt": attempt}
        upsert(db, watched_attempts, stage=stage, **key)


def _remove(db: Connection, ids: Collection[int]) -> None:
    db.execute(watches.delete().where(watches.c.id.in_(ids)))
    db.execute(watched_attempts.delete().where(watched_attempts.c.watch_id.in_(ids)))
