"""Stores excerpts of failed jobs' logs. They are state because signatures decide messages."""

import msgspec
from sqlalchemy import Connection, select

from bot.model.excerpt import PARSER_VERSION
from bot.model.failure import Flake, LogResult
from bot.model.job import Job
from bot.model.run import Run
from bot.store.state.database import Store, reads, writes
from bot.store.state.statements import insert_missing, scalar_text
from bot.store.state.tables import excerpts


class ExcerptStore(Store):
    @reads
    def find(self, db: Connection, run: Run, job: Job) -> LogResult | None:
        text = scalar_text(db, select(excerpts.c.log_result).filter_by(**_key(run, job)))
        return msgspec.json.decode(text, type=LogResult) if text else None

    @writes
    def save(self, db: Connection, run: Run, job: Job, log_result: LogResult) -> None:
        columns = {
            "workflow_id": run.workflow_id,
            "name": _strip_nul(job.name),
            "url": run.job_url(job),
            "ended_at": job.completed_at or run.updated_at,
            "log_result": msgspec.json.encode(log_result).decode(),
            "read_at": int(self.clock()),
        }
        insert_missing(db, excerpts, [_key(run, job) | columns])
        # The first result is kept so that all nodes agree, unless an older parser produced it.
        text = scalar_text(db, select(excerpts.c.log_result).filter_by(**_key(run, job)))
        stored = msgspec.json.decode(text or "{}", type=LogResult)
        if stored.excerpt.parser_version < log_result.excerpt.parser_version:
            db.execute(excerpts.update().filter_by(**_key(run, job)).values(columns))

    @writes
    def mark_flake(self, db: Connection, run: Run, job: Job) -> None:
        db.execute(excerpts.update().filter_by(**_key(run, job)).values(flaked=1))

    @reads
    def flakes(self, db: Connection, run: Run, job: Job, since: int) -> list[Flake]:
        """List the flaky failures of jobs with this name in the run's workflow."""
        query = select(excerpts).filter_by(
            repo_id=run.repo_id, workflow_id=run.workflow_id, name=_strip_nul(job.name), flaked=1
        )
        decode = msgspec.json.Decoder(LogResult).decode
        flakes = []
        for row in db.execute(query.where(excerpts.c.ended_at >= since)):
            log = decode(row.log_result)
            excerpt = log.excerpt
            # An older parser's signatures cannot be compared with today's.
            if excerpt.parser_version >= PARSER_VERSION:
                failure = excerpt.signature, excerpt.failed_tests, log.step_names
                flakes.append(Flake(row.job_id, row.url, row.ended_at, *failure))
        return flakes

    @writes
    def prune(self, db: Connection, before: int) -> None:
        db.execute(excerpts.delete().where(excerpts.c.read_at < before))


def _key(run: Run, job: Job) -> dict[str, object]:
    return {"repo_id": run.repo_id, "job_id": job.id}


def _strip_nul(name: str) -> str:
    """Remove NUL characters, which PostgreSQL cannot store in text."""
    return name.replace("\0", "")
