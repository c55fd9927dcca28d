"""What commands remember: a channel's default repository, and the requests behind buttons."""

import hashlib
import time

from bot.store.database import Store, reads, writes


class ChannelStore(Store):
    @reads
    def default_repo(self, channel: str) -> tuple[int, int | None] | None:
        """Find the ids of a channel's repository and, if it has one, its workflow."""
        sql = "SELECT repo_id, workflow_id FROM channel_repos WHERE channel = ?"
        row: tuple[int, int | None] | None = self.db.execute(sql, [channel]).fetchone()
        return row

    @writes
    def set_default_repo(self, channel: str, repo_id: int, workflow_id: int | None) -> None:
        sql = "INSERT OR REPLACE INTO channel_repos VALUES (?, ?, ?)"
        self.db.execute(sql, [channel, repo_id, workflow_id])

    @writes
    def save_request(self, request: str) -> int:
        """Keep a request that numbers alone cannot express, and give it a number."""
        number = int.from_bytes(hashlib.sha256(request.encode()).digest()[:7])
        sql = "INSERT OR REPLACE INTO saved_requests VALUES (?, ?, ?)"
        self.db.execute(sql, [number, request, int(time.time())])
        return number

    @reads
    def saved_request(self, number: int) -> str | None:
        sql = "SELECT request FROM saved_requests WHERE id = ?"
        return next((str(request) for (request,) in self.db.execute(sql, [number])), None)

    @writes
    def prune(self, before: int) -> None:
        self.db.execute("DELETE FROM saved_requests WHERE saved_at < ?", [before])
