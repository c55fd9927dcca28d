"""Stores each commit's message, and the failed jobs of runs that are in progress."""

from collections.abc import Collection, Iterable

from sqlalchemy import Connection, select

from bot.model.messages import CommitNotice, CommitRun, FirstFailure, Message
from bot.model.watches import Attempt
from bot.store.state.database import Store, reads, writes
from bot.store.state.outbox import enqueue, find_messages, request_edit, requeue
from bot.store.state.statements import insert_missing
from bot.store.state.tables import failed_jobs, messages


class CommitStore(Store):
    @writes
    def record_job_failure(self, db: Connection, repo_id: int, attempt: Attempt) -> bool:
        """Record that a job of an attempt failed, and return whether it is the first failure."""
        run_id, attempt_number = attempt
        row = {"repo_id": repo_id, "run_id": run_id, "attempt": attempt_number}
        return bool(insert_missing(db, failed_jobs, [row | {"received_at": int(self.clock())}]))

    @reads
    def failing_attempts(self, db: Connection, repo_id: int) -> set[Attempt]:
        query = select(failed_jobs.c.run_id, failed_jobs.c.attempt).filter_by(repo_id=repo_id)
        return {(run_id, attempt) for run_id, attempt in db.execute(query)}

    @writes
    def request_edits(self, db: Connection, keys: Collection[str]) -> list[str]:
        """Request edits of messages, and list the channels of those that were not yet pending."""
        query = select(messages.c.key, messages.c.channel, messages.c.state)
        rows = db.execute(query.where(messages.c.key.in_(keys))).all()
        for row in rows:
            request_edit(db, row.key, None, self.clock())
        return [row.channel for row in rows if row.state == "sent"]

    @writes
    def prune(self, db: Connection, before: int) -> None:
        db.execute(failed_jobs.delete().where(failed_jobs.c.received_at < before))


def upsert_commit_messages(db: Connection, commits: Iterable[Message], now: float) -> None:
    """Enqueue each commit's message, or merge the given runs into its existing message."""
    commits = list(commits)
    stored = find_messages(db, [message.key for message in commits]) if commits else {}
    for message in commits:
        before = stored[message.key].subject if message.key in stored else None
        subject = message.subject
        assert isinstance(subject, CommitNotice)
        if not isinstance(before, CommitNotice):
            enqueue(db, [message, *_failure_replies(message, subject, ())], now)
        elif (subject := before.merged_with(subject.runs)) != before:
            requeue(db, message.key, subject, now)
            enqueue(db, _failure_replies(message, subject, before.runs), now)


def _failure_replies(
    commit: Message, subject: CommitNotice, reported: Collection[CommitRun]
) -> list[Message]:
    """Build one reply for a run's first failed job and one for its final failure.

    Delivery posts only the replies that add information.
    """

    def key(run: CommitRun, is_final: bool) -> str:
        return f"{'failed' if is_final else 'failing'}-{run.notice.key(commit.channel)}"

    failing = [run for run in subject.runs if run.red]
    sibling_keys = tuple(key(run, is_final) for run in failing for is_final in (False, True))
    return [
        Message(
            key(run, run.is_final),
            commit.channel,
            FirstFailure(run.notice, subject.sha, sibling_keys),
            commit.subscription_id,
            commit.key,
        )
        for run in sorted(failing, key=lambda run: run.notice.finished_at)
        if run not in reported and run.notice.matches_trigger
    ]
