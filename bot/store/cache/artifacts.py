"""The artifacts that GitHub listed, and which of them have been read."""

from collections.abc import Iterable

from msgspec.structs import astuple

from bot.model.artifacts import Artifact, NameRecord
from bot.store.cache.database import Store, reads, writes

_SAVE = """
    INSERT INTO artifacts (host, repo_id, id, name, run_id, created_at, size, expired)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT DO UPDATE SET expired = excluded.expired
"""


class ArtifactStore(Store):
    @writes
    def save(self, repo_id: int, artifacts: Iterable[Artifact]) -> None:
        rows = ((self.host, repo_id, *astuple(artifact)) for artifact in artifacts)
        self.db.conn.executemany(_SAVE, rows)

    @reads
    def unread(self, repo_id: int, since: int) -> list[Artifact]:
        """List the artifacts that have not been read, newest first."""
        sql = """
            SELECT id, name, run_id, created_at, size, expired FROM artifacts
            WHERE host = ? AND repo_id = ? AND created_at >= ? AND read_at IS NULL
            ORDER BY created_at DESC
        """
        return [Artifact(*row) for row in self.db.execute(sql, [self.host, repo_id, since])]

    @reads
    def name_records(self, repo_id: int, since: int) -> list[tuple[int, NameRecord]]:
        """Say which artifacts read since a time held reports, by workflow. Forks' are left out."""
        sql = """
            SELECT workflow_id, name, digests != '[]', run_passed FROM artifacts
            WHERE host = ? AND repo_id = ? AND read_at >= ? AND NOT from_fork
                AND (digests != '[]' OR problem = '')
        """
        rows = self.db.execute(sql, [self.host, repo_id, since])
        return [(workflow_id, NameRecord(*record)) for workflow_id, *record in rows]

    @reads
    def listed_range(self, repo_id: int) -> tuple[int, int] | None:
        """Return the period whose artifacts have all been listed."""
        sql = "SELECT since, until FROM artifact_lists WHERE host = ? AND repo_id = ?"
        rows = self.db.execute(sql, [self.host, repo_id])
        return next(((since, until) for since, until in rows), None)

    @writes
    def mark_listed(self, repo_id: int, since: int, until: int) -> None:
        row = {"host": self.host, "repo_id": repo_id, "since": since, "until": until}
        self.db.table("artifact_lists").insert(row, replace=True)

    @writes
    def prune_unread(self, before: int) -> None:
        self.db.execute("DELETE FROM artifacts WHERE read_at IS NULL AND created_at < ?", [before])
        self.db.execute("UPDATE artifact_lists SET since = max(since, ?)", [before])
