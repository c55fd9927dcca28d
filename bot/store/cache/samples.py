"""Cached results of the logs and commit ranges that advice samples."""

from collections.abc import Collection

from bot.store.cache.database import Store, reads, writes


class SampleStore(Store):
    @reads
    def find(self, repo_id: int, keys: Collection[str]) -> dict[str, bytes]:
        where = f"host = ? AND repo_id = ? AND key IN ({', '.join('?' * len(keys))})"
        rows = self.db.table("samples").rows_where(where, [self.host, repo_id, *keys])
        return {row["key"]: row["content"] for row in rows}

    @writes
    def save(self, repo_id: int, key: str, content: bytes) -> None:
        row = {"host": self.host, "repo_id": repo_id, "key": key, "content": content}
        self.db.table("samples").insert(row | {"stored_at": int(self.clock())}, replace=True)

    @writes
    def prune(self, before: int) -> None:
        self.db.table("samples").delete_where("stored_at < ?", [before])
