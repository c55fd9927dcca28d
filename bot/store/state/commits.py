"""Each commit's message, and the failed jobs of runs that are still going."""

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
        """Note that a job of an attempt has failed, and tell whether it is the first."""
        row = {"repo_id": repo_id, "run_id": attempt[0], "attempt": attempt[1]}
        return bool(insert_missing(db, failed_jobs, [row | {"received_at": int(self.clock())}]))

    @reads
    def failing_attempts(self, db: Connection, repo_id: int) -> set[Attempt]:
        query = select(failed_jobs.c.run_id, failed_jobs.c.attempt).filter_by(repo_id=repo_id)
        return {(run_id, attempt) for run_id, attempt in db.execute(query)}

    @writes
    def request_edits(self, db: Connection, keys: Collection[str]) -> list[str]:
        """Have messages look again after their rest. List the channels that were not owed that."""
        own = select(messages.c.key, messages.c.channel, messages.c.state)
        rows = db.execute(own.where(messages.c.key.in_(keys))).all()
        for row in rows:
            request_edit(db, row.key, None, self.clock())
        return [row.channel for row in rows if row.state == "sent"]

    @writes
    def prune(self, db: Connection, before: int) -> None:
        db.execute(failed_jobs.delete().where(failed_jobs.c.received_at < before))


def upsert_commit_messages(db: Connection, commits: Iterable[Message], now: float) -> None:
    """Start each commit's message, or bring it up to the runs that it is given with."""
    commits = list(commits)
    known = find_messages(db, [message.key for message in commits]) if commits else {}
    for message in commits:
        before = known[message.key].subject if message.key in known else None
        subject = message.subject
        assert isinstance(subject, CommitNotice)
        if not isinstance(before, CommitNotice):
            enqueue(db, [message, *_failure_replies(message, subject, ())], now)
        elif (subject := before.merged_with(subject.runs)) != before:
            requeue(db, message.key, subject, now)
            enqueue(db, _failure_replies(message, subject, before.runs), now)


def _failure_replies(
    commit: Message, subject: CommitNotice, told: Collection[CommitRun]
) -> list[Message]:
    """Owe one when a job fails and one when its run has. Delivery posts those that add anything."""

    def key(run: CommitRun, over: bool) -> str:
        return f"{'failed' if over else 'failing'}-{run.notice.key(commit.channel)}"

    red = [run for run in subject.runs if run.red]
    rivals = tuple(key(run, over) for run in red for over in (False, True))
    return [
        Message(
            key(run, run.is_final),
            commit.channel,
            FirstFailure(run.notice, subject.sha, rivals),
            commit.subscription_id,
            commit.key,
        )
        for run in sorted(red, key=lambda run: run.notice.finished_at)
        if run not in told and run.notice.matches_trigger
    ]
