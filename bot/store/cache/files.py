"""Cached workflow files."""

from msgspec import Struct

from bot.store.cache.database import Store, reads, writes


class StoredFile(Struct, frozen=True):
    content: bytes | None
    """The content is None if the file is missing or access to it was denied."""
    stored_at: int


class FileStore(Store):
    @reads
    def find(self, repo_id: int, ref: str, path: str) -> StoredFile | None:
        where = "host = ? AND repo_id = ? AND ref = ? AND path = ?"
        rows = self.db.table("files").rows_where(where, [self.host, repo_id, ref, path])
        return next((StoredFile(row["content"], row["stored_at"]) for row in rows), None)

    @writes
    def save(self, repo_id: int, ref: str, path: str, content: bytes | None) -> None:
        row = {"host": self.host, "repo_id": repo_id, "ref": ref, "path": path, "content": content}
        self.db.table("files").insert(row | {"stored_at": int(self.clock())}, replace=True)

    @writes
    def prune(self, before: int) -> None:
        self.db.table("files").delete_where("stored_at < ?", [before])
