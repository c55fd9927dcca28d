"""Stores one decision for each run that a `[[retry]]` table covers."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, func, select

from bot.model.diagnoses import DiagnosisKey
from bot.model.durations import DAY
from bot.model.reruns import STARTED_STATES, UNDECIDED_STATES, Rerun, RerunCounts, RerunState, Skip
from bot.model.run import Repo, Result, Run
from bot.model.timespan import Timespan
from bot.store.state.database import Store, reads, writes
from bot.store.state.outbox import request_edit
from bot.store.state.statements import insert_missing
from bot.store.state.tables import diagnosis_readers, reruns

_IS_UNDECIDED = reruns.c.state.in_(UNDECIDED_STATES)


class RerunStore(Store):
    @reads
    def find(self, db: Connection, repo_id: int, run_id: int) -> Rerun | None:
        return next(iter(_load(db, _select().filter_by(repo_id=repo_id, run_id=run_id))), None)

    @reads
    def due(self, db: Connection, repo_id: int | None = None) -> dict[DiagnosisKey, Rerun]:
        """List the undecided re-runs to work on now, by the attempt that failed."""
        query = _select().where(_IS_UNDECIDED, reruns.c.due_at <= self.clock())
        if repo_id is not None:
            query = query.filter_by(repo_id=repo_id)
        return {
            DiagnosisKey(rerun.repo_id, rerun.run_id, rerun.attempt): rerun
            for rerun in _load(db, query)
        }

    @reads
    def counts(self, db: Connection, repos: Iterable[Repo], timespan: Timespan) -> RerunCounts:
        """Count the automatic re-runs of the failures in a period."""
        query = select(func.count(), func.count().filter(reruns.c.state == "passed")).where(
            reruns.c.repo_id.in_([repo.id for repo in repos]),
            reruns.c.state.in_(STARTED_STATES),
            reruns.c.failed_at.between(timespan.since, timespan.until - 1),
        )
        return RerunCounts(*db.execute(query).one())

    @writes
    def claim(
        self,
        db: Connection,
        rerun: Rerun,
        check_limits: Callable[[Sequence[Rerun]], Skip | None],
        retry_at: float,
    ) -> Skip | bool:
        """Record the intent to ask GitHub, unless the repository's other re-runs forbid it.

        False means that the row has changed since it was read, so the request must not be sent.
        """
        now = int(self.clock())
        others = _select().where(
            reruns.c.repo_id == rerun.repo_id,
            reruns.c.run_id != rerun.run_id,
            reruns.c.state != "skipped",
            reruns.c.requested_at > now - DAY,
        )
        if skip := check_limits(_load(db, others)):
            return skip
        unchanged = reruns.update().where(*_while_undecided(rerun))
        claimed = unchanged.filter_by(requests=rerun.requests).values(
            state="requesting", requests=rerun.requests + 1, requested_at=now, due_at=retry_at
        )
        return bool(db.execute(claimed).rowcount)

    @writes
    def decide(self, db: Connection, rerun: Rerun, skip: Skip | None) -> None:
        """Record that a re-run has started, or why it was skipped."""
        values = {"state": "skipped", **skip._asdict()} if skip else {"state": "started"}
        update = reruns.update().where(*_while_undecided(rerun)).values(values)
        if db.execute(update).rowcount and not skip:
            _edit_messages(db, rerun, self.clock())

    @writes
    def postpone(self, db: Connection, rerun: Rerun, retry_at: float) -> None:
        db.execute(reruns.update().where(*_while_undecided(rerun)).values(due_at=retry_at))

    @writes
    def prune(self, db: Connection, before: int) -> None:
        db.execute(reruns.delete().where(reruns.c.failed_at < before))


def request_decision(db: Connection, run: Run) -> None:
    """Queue a failed attempt. It replaces an earlier attempt only if GitHub was never asked."""
    ids = {"repo_id": run.repo_id, "run_id": run.id}
    db.execute(reruns.delete().filter_by(**ids, requests=0).where(reruns.c.attempt < run.attempt))
    insert_missing(db, reruns, [ids | {"attempt": run.attempt, "failed_at": run.updated_at}])


def record_result(db: Connection, run: Run, result: Result, now: float) -> None:
    """Record how an automatic re-run ended, if this attempt is one or follows one."""
    awaits_result = (
        reruns.c.repo_id == run.repo_id,
        reruns.c.run_id == run.id,
        reruns.c.attempt < run.attempt,
        reruns.c.state.in_(("requesting", "started")),
    )
    for rerun in _load(db, _select().where(*awaits_result)):
        state: RerunState = "failed"
        # If the re-run's own result was missed, somebody re-ran it, so it probably failed.
        if run.attempt == rerun.attempt + 1 and result.outcome not in ("failed", "timeout"):
            state = "passed" if run.succeeded else "cancelled"
        db.execute(reruns.update().where(*awaits_result).values(state=state, finished_at=int(now)))
        _edit_messages(db, rerun, now)


def _edit_messages(db: Connection, rerun: Rerun, now: float) -> None:
    """Request an edit of every message about the failed attempt."""
    readers = select(diagnosis_readers.c.message).filter_by(
        repo_id=rerun.repo_id, run_id=rerun.run_id, attempt=rerun.attempt
    )
    for message_key in set(db.scalars(readers)):
        request_edit(db, message_key, None, now)


def _while_undecided(rerun: Rerun) -> tuple[ColumnElement[bool], ...]:
    return (
        reruns.c.repo_id == rerun.repo_id,
        reruns.c.run_id == rerun.run_id,
        reruns.c.attempt == rerun.attempt,
        _IS_UNDECIDED,
    )


def _select() -> Select[Any]:
    return select(*(reruns.c[name] for name in Rerun.__struct_fields__))


def _load(db: Connection, query: Select[Any]) -> list[Rerun]:
    return [Rerun(**row) for row in db.execute(query).mappings()]
