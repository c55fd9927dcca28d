"""Stores the inbox of finished runs and their results, which give each series its state."""

import json
from collections.abc import Callable, Collection, Iterable, Sequence

import msgspec
from more_itertools import map_reduce
from msgspec.structs import replace
from sqlalchemy import Connection, exists, func, select, tuple_

from bot.model.messages import Message
from bot.model.polls import Cursor
from bot.model.run import Result, Run, Series
from bot.model.watches import Attempt
from bot.store.state import reruns
from bot.store.state.commits import upsert_commit_messages
from bot.store.state.database import Store, reads, writes
from bot.store.state.outbox import enqueue
from bot.store.state.polls import cursor_row
from bot.store.state.statements import insert_missing, upsert
from bot.store.state.tables import cursors, inbox, results

MessageFactory = Callable[[Sequence[Result]], Iterable[Message]]
"""Builds the messages for a result, given its series' results since the last pass."""
_MAX_EARLIER_RESULTS = 100


class ResultStore(Store):
    @writes
    def add_to_inbox(self, db: Connection, runs: Sequence[Run]) -> bool:
        """Save finished attempts for the next ingest, and return whether any is new."""
        recorded = _recorded_attempts(db, runs[0].repo_id, [run.id for run in runs])
        now = int(self.clock())
        rows = [
            _key(run) | {"run": msgspec.json.encode(run).decode(), "received_at": now}
            for run in runs
            if (run.id, run.attempt) not in recorded
        ]
        return bool(insert_missing(db, inbox, rows))

    @reads
    def inbox(self, db: Connection, repo_id: int) -> dict[Attempt, Run]:
        rows = db.execute(select(inbox).filter_by(repo_id=repo_id))
        return {
            (row.run_id, row.attempt): replace(msgspec.json.decode(row.run, type=Run), jobs=())
            for row in rows
        }

    @reads
    def repos_with_inbox(self, db: Connection, received_before: float) -> list[int]:
        waiting = select(inbox.c.repo_id).where(inbox.c.received_at <= received_before)
        return list(db.scalars(waiting.distinct()))

    @writes
    def discard_inbox(self, db: Connection, repo_id: int, attempt: Attempt | None = None) -> None:
        statement = inbox.delete().filter_by(repo_id=repo_id)
        if attempt:
            run_id, attempt_number = attempt
            statement = statement.filter_by(run_id=run_id, attempt=attempt_number)
        db.execute(statement)

    @reads
    def recorded_attempts(
        self, db: Connection, repo_id: int, run_ids: Sequence[int]
    ) -> set[Attempt]:
        """List the attempts that have a result, within the range of these run ids."""
        return _recorded_attempts(db, repo_id, run_ids)

    @reads
    def has_passed(self, db: Connection, repo_id: int, series: Series) -> bool:
        """Return whether a series has a recorded pass, and so a known state."""
        return any(result.outcome == "passed" for result in _since_last_pass(db, repo_id, series))

    @reads
    def before(self, db: Connection, run: Run) -> list[Result]:
        """List the latest results that precede an attempt in its series."""
        order = results.c.number, results.c.run_id, results.c.attempt
        query = (
            select(*(results.c[name] for name in Result._fields))
            .filter_by(repo_id=run.repo_id, series=json.dumps(run.streak_series))
            .where(tuple_(*order) < (run.number, run.id, run.attempt))
            .order_by(*(column.desc() for column in order))
        )
        return list(map(Result._make, db.execute(query.limit(_MAX_EARLIER_RESULTS))))

    @reads
    def since_last_pass(self, db: Connection, repo_id: int, series: Series) -> list[Result]:
        return _since_last_pass(db, repo_id, series)

    @reads
    def by_series(self, db: Connection, repo_id: int) -> list[list[Result]]:
        """List a repository's results, grouped by series."""
        query = select(results.c.series, *(results.c[name] for name in Result._fields))
        rows = db.execute(query.filter_by(repo_id=repo_id))
        grouped = map_reduce(rows, lambda row: row.series, lambda row: Result._make(row[1:]))
        return list(grouped.values())

    @writes
    def record(
        self,
        db: Connection,
        repo_id: int,
        ended: Iterable[tuple[Run, Result, MessageFactory | None]],
        cursor: Cursor | None,
        commits: Iterable[Message] = (),
        rerun_candidates: Collection[Run] = (),
    ) -> None:
        """Record results, the work that follows them and the polling cursor in one transaction."""
        to_decide = {(run.id, run.attempt) for run in rerun_candidates}
        for run, result, build_messages in ended:
            before = _since_last_pass(db, repo_id, run.streak_series) if build_messages else []
            row = {"repo_id": repo_id, "series": json.dumps(run.streak_series), **result._asdict()}
            if not insert_missing(db, results, [row | {"recorded_at": int(self.clock())}]):
                continue
            if build_messages:
                enqueue(db, build_messages(before), self.clock())
            if run.attempt > 1:
                reruns.record_result(db, run, result, self.clock())
            if (run.id, run.attempt) in to_decide:
                reruns.request_decision(db, run)
        upsert_commit_messages(db, commits, self.clock())
        recorded = exists().where(*(results.c[key.name] == key for key in inbox.primary_key))
        db.execute(inbox.delete().where(inbox.c.repo_id == repo_id, recorded))
        if cursor:
            upsert(db, cursors, **cursor_row(repo_id, cursor))

    @writes
    def prune(self, db: Connection, before: int) -> None:
        db.execute(results.delete().where(results.c.recorded_at < before))
        db.execute(inbox.delete().where(inbox.c.received_at < before))


def _key(run: Run) -> dict[str, object]:
    return {"repo_id": run.repo_id, "run_id": run.id, "attempt": run.attempt}


def _recorded_attempts(db: Connection, repo_id: int, run_ids: Sequence[int]) -> set[Attempt]:
    query = select(results.c.run_id, results.c.attempt).filter_by(repo_id=repo_id)
    in_range = results.c.run_id.between(min(run_ids, default=0), max(run_ids, default=0))
    return {(run_id, attempt) for run_id, attempt in db.execute(query.where(in_range))}


def _since_last_pass(db: Connection, repo_id: int, series: Series) -> list[Result]:
    in_series = results.c.repo_id == repo_id, results.c.series == json.dumps(series)
    last_pass = select(func.max(results.c.number)).where(*in_series, results.c.outcome == "passed")
    floor = func.coalesce(last_pass.correlate(None).scalar_subquery(), 0)
    query = select(*(results.c[name] for name in Result._fields))
    return list(map(Result._make, db.execute(query.where(*in_series, results.c.number >= floor))))
