"""Stores the last response for each URL, with only the fields in use, for conditional requests."""

from bot.model.durations import DAY
from bot.store.cache.database import Store, reads, writes

_SMALL_PAGES_LAYOUT = "small pages"


class ETagStore(Store):
    @reads
    def find(self, url: str, layout: str) -> tuple[str, str, str | None] | None:
        rows = self.db.table("etags").rows_where("url = ? AND layout = ?", [url, layout])
        return next(((row["etag"], row["body"], row["next_url"]) for row in rows), None)

    @writes
    def save(self, url: str, layout: str, etag: str, body: str, next_url: str | None) -> None:
        row = {"url": url, "layout": layout, "etag": etag, "body": body, "next_url": next_url}
        self.db.table("etags").insert(row | {"stored_at": int(self.clock())}, replace=True)

    @writes
    def prune(self, before: int) -> None:
        self.db.table("etags").delete_where("stored_at < ?", [before])

    async def needs_small_pages(self, kind: str) -> bool:
        """Return whether large pages of this kind of list failed to load in the last day."""
        entry = await self.find(f"{self.host}/{kind}", _SMALL_PAGES_LAYOUT)
        if entry is None:
            return False
        _, recorded_at, _ = entry
        return float(recorded_at) > self.clock() - DAY

    async def record_small_pages(self, kind: str) -> None:
        await self.save(f"{self.host}/{kind}", _SMALL_PAGES_LAYOUT, "", str(self.clock()), None)
