"""GitHub's last answer at each address, cut down to the fields in use, for conditional requests."""

import time

from bot.store.database import Store, reads, writes


class ETagStore(Store):
    @reads
    def recall(self, url: str) -> tuple[str, str, str | None] | None:
        sql = "SELECT etag, body, next_url FROM etags WHERE url = ?"
        row: tuple[str, str, str | None] | None = self.db.execute(sql, [url]).fetchone()
        return row

    @writes
    def remember(self, url: str, etag: str, body: str, next_url: str | None) -> None:
        row = [url, etag, next_url, int(time.time()), body]
        self.db.execute("INSERT OR REPLACE INTO etags VALUES (?, ?, ?, ?, ?)", row)

    @writes
    def prune(self, before: int) -> None:
        self.db.execute("DELETE FROM etags WHERE stored_at < ?", [before])
