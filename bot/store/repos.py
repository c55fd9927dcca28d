"""Cached repositories, the names they have gone by, and their workflows."""

from collections.abc import Iterable

from bot.model.run import Repo, Workflow
from bot.store.database import Database, Store, reads, writes

_SELECT = "SELECT id, repos.name, public, default_branch, checked_at FROM repos"


class RepoStore(Store):
    def __init__(self, database: Database, host: str) -> None:
        super().__init__(database)
        self._host = host

    @reads
    def find(self, which: str | int) -> Repo | None:
        if isinstance(which, int):
            return next(iter(self._select("AND id = ?", which)), None)
        named = "AND id = (SELECT repo_id FROM repo_names WHERE host = repos.host AND name = ?)"
        return next(iter(self._select(named, which)), None)

    @reads
    def containing(self, text: str, limit: int = -1) -> list[Repo]:
        """List repositories by part of their name, the most recently checked first."""
        clause = "AND instr(lower(name), ?) ORDER BY checked_at DESC LIMIT ?"
        return self._select(clause, text.lower(), limit)

    @writes
    def save(self, repos: Iterable[Repo], asked_as: str | None = None) -> None:
        for repo in repos:
            self.db.execute(
                """
                INSERT INTO repos (host, id, name, public, default_branch, checked_at)
                VALUES (?, ?, ?, ?, ?, ?)
                ON CONFLICT DO UPDATE SET name = excluded.name, public = excluded.public,
                    default_branch = excluded.default_branch, checked_at = excluded.checked_at
                WHERE excluded.checked_at >= checked_at
                """,
                [self._host, repo.id, repo.name, repo.public, repo.default_branch, repo.checked_at],
            )
            for name in {repo.name, asked_as or repo.name}:
                sql = "INSERT OR REPLACE INTO repo_names VALUES (?, ?, ?)"
                self.db.execute(sql, [self._host, name, repo.id])

    @writes
    def end_public_status(self, repo_id: int) -> None:
        sql = "UPDATE repos SET public = 0 WHERE host = ? AND id = ?"
        self.db.execute(sql, [self._host, repo_id])

    @reads
    def listed(self, repo_id: int) -> tuple[int, int] | None:
        """Tell how far back every run was last listed, and when."""
        sql = "SELECT listed_back_to, listed_at FROM repos WHERE host = ? AND id = ? AND listed_at"
        row: tuple[int, int] | None = self.db.execute(sql, [self._host, repo_id]).fetchone()
        return row

    @writes
    def mark_listed(self, repo_id: int, back_to: int, at: int) -> None:
        sql = "UPDATE repos SET listed_back_to = ?, listed_at = ? WHERE host = ? AND id = ?"
        self.db.execute(sql, [back_to, at, self._host, repo_id])

    @reads
    def workflows(self, repo_id: int) -> list[Workflow]:
        sql = "SELECT id, name, path FROM workflows WHERE host = ? AND repo_id = ? ORDER BY name"
        return [Workflow(*row) for row in self.db.execute(sql, [self._host, repo_id])]

    @writes
    def save_workflows(self, repo_id: int, workflows: Iterable[Workflow]) -> None:
        rows = [(self._host, repo_id, each.id, each.name, each.path) for each in workflows]
        self.db.conn.executemany("INSERT OR REPLACE INTO workflows VALUES (?, ?, ?, ?, ?)", rows)

    def _select(self, clause: str, *values: object) -> list[Repo]:
        rows = self.db.execute(f"{_SELECT} WHERE host = ? {clause}", [self._host, *values])
        return [Repo(row[0], row[1], bool(row[2]), row[3], row[4]) for row in rows]
