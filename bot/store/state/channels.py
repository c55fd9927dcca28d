"""Stores each channel's default repository, and the requests that buttons refer to."""

import hashlib

from sqlalchemy import Connection, select

from bot.store.state.database import Store, reads, writes
from bot.store.state.statements import scalar_text, upsert
from bot.store.state.tables import channel_repos, saved_requests


class ChannelStore(Store):
    @reads
    def default_repo(self, db: Connection, channel: str) -> tuple[int, int | None] | None:
        """Find the ids of a channel's repository and, if it has one, its workflow."""
        row = db.execute(select(channel_repos).filter_by(channel=channel)).first()
        return (row.repo_id, row.workflow_id) if row else None

    @writes
    def set_default_repo(
        self, db: Connection, channel: str, repo_id: int, workflow_id: int | None
    ) -> None:
        upsert(db, channel_repos, channel=channel, repo_id=repo_id, workflow_id=workflow_id)

    @writes
    def save_request(self, db: Connection, request: str) -> int:
        """Save a request that does not fit in a button's numeric fields, and return its id."""
        number = int.from_bytes(hashlib.sha256(request.encode()).digest()[:7])
        upsert(db, saved_requests, id=number, request=request, saved_at=int(self.clock()))
        return number

    @reads
    def saved_request(self, db: Connection, number: int) -> str | None:
        return scalar_text(db, select(saved_requests.c.request).filter_by(id=number))

    @writes
    def prune(self, db: Connection, before: int) -> None:
        db.execute(saved_requests.delete().where(saved_requests.c.saved_at < before))
