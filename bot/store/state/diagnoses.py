"""Stores each failed attempt's diagnosis. The first write wins, so all nodes read the same one."""

from typing import Any

import msgspec
from more_itertools import map_reduce
from msgspec import Struct
from msgspec.structs import asdict, replace
from sqlalchemy import Connection, Select, func, select

from bot.model.diagnoses import DiagnosisKey, Novelty, StoredDiagnosis
from bot.model.durations import HOUR
from bot.model.failure import Failures
from bot.model.run import Run
from bot.store.state.database import Store, reads, writes
from bot.store.state.outbox import request_diagnoses, request_edit
from bot.store.state.tables import READS_DIAGNOSIS, diagnoses, diagnosis_readers, messages

_LATE_EDIT_SECONDS = HOUR
"""For how long a failing diagnosis is retried once its messages have been posted without it."""


class DiagnosisStore(Store):
    @reads
    def find(self, db: Connection, key: DiagnosisKey) -> StoredDiagnosis | None:
        return _find(db, key)

    @reads
    def failures(self, db: Connection, key: DiagnosisKey) -> Failures | None:
        """Return an attempt's verdicts, which are stored before the comparison is."""
        return _failures(db, key)

    @reads
    def is_reader(self, db: Connection, key: DiagnosisKey, message_key: str) -> bool:
        return db.scalar(_reader_keys(key).filter_by(message=message_key)) is not None

    @reads
    def due(self, db: Connection, repo_id: int | None = None) -> dict[DiagnosisKey, set[str]]:
        """Map the pending diagnoses that a message needs to the channels of those messages."""
        now = self.clock()
        recently_sent = (messages.c.state == "sent") & (
            messages.c.created_at > now - _LATE_EDIT_SECONDS
        )
        query = (
            select(messages.c.channel, *diagnoses.primary_key)
            .select_from(diagnoses)
            .join(diagnosis_readers, READS_DIAGNOSIS)
            .join(messages, messages.c.key == diagnosis_readers.c.message)
            .where(diagnoses.c.novelty.is_(None), diagnoses.c.retry_at <= now)
            .where((messages.c.state == "pending") | recently_sent)
        )
        if repo_id is not None:
            query = query.where(diagnoses.c.repo_id == repo_id)
        rows = db.execute(query.order_by(messages.c.id))
        return dict(
            map_reduce(rows, lambda row: DiagnosisKey._make(row[1:]), lambda row: row.channel, set)
        )

    @reads
    def tries(self, db: Connection, key: DiagnosisKey) -> int:
        return db.scalar(select(diagnoses.c.tries).filter_by(**key._asdict())) or 0

    @reads
    def channels(self, db: Connection, key: DiagnosisKey) -> set[str]:
        """List the channels whose messages read a diagnosis."""
        query = select(messages.c.channel).where(messages.c.key.in_(_reader_keys(key)))
        return set(db.scalars(query))

    @writes
    def save_failures(self, db: Connection, key: DiagnosisKey, failures: Failures) -> Failures:
        """Store an attempt's verdicts unless it has some, and return the stored ones."""
        request_diagnoses(db, [key], self.clock())
        text = msgspec.json.encode(_without_run_jobs(failures)).decode()
        unwritten = diagnoses.update().filter_by(**key._asdict(), failures=None)
        db.execute(unwritten.values(failures=text))
        stored = _failures(db, key)
        assert stored
        return stored

    @writes
    def finish(self, db: Connection, key: DiagnosisKey, novelty: Novelty) -> StoredDiagnosis:
        """Save whether a diagnosed failure is new, and return the whole stored diagnosis.

        The first call also queues the work that waited for it, such as edits and re-runs.
        """
        pending = diagnoses.update().filter_by(**key._asdict(), novelty=None)
        is_first = db.execute(pending.values(novelty=novelty)).rowcount
        diagnosis = _find(db, key)
        assert diagnosis
        if is_first:
            _queue_dependent_work(db, key, self.clock())
        return diagnosis

    @writes
    def postpone(
        self, db: Connection, key: DiagnosisKey, retry_at: float, *, rate_limited: bool
    ) -> None:
        """Schedule a retry after a GitHub error."""
        row = diagnoses.update().filter_by(**key._asdict())
        db.execute(row.values(tries=diagnoses.c.tries + 1, retry_at=retry_at))
        if rate_limited:
            # No message can be rendered before the quota is back, so the wait starts then.
            db.execute(row.values(requested_at=retry_at))
            return
        # The messages need the same data, so this error starts their deadline for GitHub too.
        since = func.coalesce(messages.c.failing_since, int(self.clock()))
        waiting = messages.update().where(messages.c.key.in_(_reader_keys(key)))
        db.execute(waiting.filter_by(posted_id=None).values(failing_since=since))

    @writes
    def prune(self, db: Connection, before: int) -> None:
        db.execute(diagnoses.delete().where(diagnoses.c.requested_at < before))
        has_diagnosis = select(diagnoses).where(READS_DIAGNOSIS).exists()
        db.execute(diagnosis_readers.delete().where(~has_diagnosis))


def _queue_dependent_work(db: Connection, key: DiagnosisKey, now: float) -> None:
    """Queue all the work that acts on a diagnosis.

    This runs exactly once for a diagnosis, in the transaction that completes it.
    """
    # A message that was posted without the diagnosis, or is being posted now, needs an edit.
    for message_key in db.scalars(_reader_keys(key)).all():
        request_edit(db, message_key, None, now)


def _find(db: Connection, key: DiagnosisKey) -> StoredDiagnosis | None:
    row = db.execute(select(diagnoses).filter_by(**key._asdict())).first()
    if not (row and row.novelty):
        return None
    return StoredDiagnosis(msgspec.json.decode(row.failures, type=Failures), row.novelty)


def _failures(db: Connection, key: DiagnosisKey) -> Failures | None:
    text = db.scalar(select(diagnoses.c.failures).filter_by(**key._asdict()))
    return msgspec.json.decode(text, type=Failures) if text else None


def _reader_keys(key: DiagnosisKey) -> Select[Any]:
    return select(diagnosis_readers.c.message).filter_by(**key._asdict())


def _without_run_jobs(value: Any) -> Any:
    """Reduce every run in a value to its ids and plain values, such as its number and branch."""
    if isinstance(value, Run):
        return replace(value, jobs=(), called_workflows=())
    if isinstance(value, Struct):
        return replace(value, **_without_run_jobs(asdict(value)))
    if isinstance(value, dict):
        return {name: _without_run_jobs(item) for name, item in value.items()}
    if isinstance(value, tuple | list):
        return tuple(map(_without_run_jobs, value))
    return value
