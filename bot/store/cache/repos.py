"""Caches repositories, their current and former names, and their workflows."""

from collections.abc import Iterable

from msgspec.structs import asdict, replace

from bot.model.run import Repo, Workflow
from bot.store.cache.database import Store, reads, writes

# The table API's upsert has no condition, and a late response must not undo a newer one.
_SAVE_REPO = """
    INSERT INTO repos (host, id, name, public, default_branch, checked_at)
    VALUES (:host, :id, :name, :public, :default_branch, :checked_at)
    ON CONFLICT DO UPDATE SET name = excluded.name, public = excluded.public,
        default_branch = excluded.default_branch, checked_at = excluded.checked_at
    WHERE excluded.checked_at >= checked_at
"""
MARK_PRIVATE_SQL = "UPDATE repos SET public = 0 WHERE host = ? AND id = ? AND public"


class RepoStore(Store):
    @reads
    def find(self, name_or_id: str | int) -> Repo | None:
        named = "id = (SELECT repo_id FROM repo_names WHERE host = repos.host AND name = ?)"
        clause = "id = ?" if isinstance(name_or_id, int) else named
        return next(iter(self._select(clause, name_or_id)), None)

    @reads
    def search_by_name(self, text: str) -> list[Repo]:
        """List repositories by part of their name, the most recently checked first."""
        return self._select("instr(lower(name), ?)", text.lower())

    @writes
    def save(self, repos: Iterable[Repo], alias: str | None = None) -> None:
        names = []
        for repo in repos:
            self.db.execute(_SAVE_REPO, {"host": self.host, **asdict(repo)})
            names += [
                {"host": self.host, "name": name, "repo_id": repo.id}
                for name in {repo.name, alias or repo.name}
            ]
        self.db.table("repo_names").insert_all(names, replace=True)

    @writes
    def mark_private(self, repo_id: int) -> None:
        self.db.execute(MARK_PRIVATE_SQL, [self.host, repo_id])

    @reads
    def listed_range(self, repo_id: int) -> tuple[int, int] | None:
        """Return how far back the last complete listing of runs went, and when it was made."""
        where = "host = ? AND id = ? AND listed_at"
        rows = self.db.table("repos").rows_where(where, [self.host, repo_id])
        return next(((row["listed_back_to"], row["listed_at"]) for row in rows), None)

    @writes
    def mark_listed(self, repo_id: int, back_to: int, at: int) -> None:
        columns = {"listed_back_to": back_to, "listed_at": at}
        self.db.table("repos").update((self.host, repo_id), columns)

    @reads
    def workflows(self, repo_id: int) -> list[Workflow]:
        rows = self.db.table("workflows").rows_where(
            "host = ? AND repo_id = ?", [self.host, repo_id], "name", select="id, name, path"
        )
        return [Workflow(**row) for row in rows]

    @writes
    def save_workflows(self, repo_id: int, workflows: Iterable[Workflow]) -> None:
        repo_key = {"host": self.host, "repo_id": repo_id}
        rows = (
            repo_key | {"id": workflow.id, "name": workflow.name, "path": workflow.path}
            for workflow in workflows
        )
        self.db.table("workflows").insert_all(rows, replace=True)

    def _select(self, clause: str, value: object) -> list[Repo]:
        rows = self.db.table("repos").rows_where(
            f"host = ? AND {clause}",
            [self.host, value],
            "checked_at DESC",
            select="id, name, public, default_branch, checked_at",
        )
        return [replace(Repo(**row), public=bool(row["public"])) for row in rows]
