"""What the watcher has heard and decided. A lane's state is read from its results."""

import json
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass

from bot.model.notice import Delivery, Outcome, Standing
from bot.model.run import Run
from bot.store.database import Database, Store, reads, writes
from bot.store.outbox import Outbox

_IN_LANE = "FROM results WHERE repo_id = ? AND lane = ?"
_LATEST = "ORDER BY number DESC, run_id DESC, attempt DESC LIMIT 1"


@dataclass(frozen=True)
class Cursor:
    """Where the last poll of a repository left off."""

    polled_at: int
    newest_run_id: int
    unfinished: frozenset[int]


@dataclass(frozen=True)
class Result:
    run: Run
    outcome: Outcome
    tell: Callable[[Standing], Iterable[Delivery]]
    """Decide who hears of it, given how its lane stood."""


class ResultStore(Store):
    def __init__(self, database: Database, outbox: Outbox) -> None:
        super().__init__(database)
        self._outbox = outbox

    @writes
    def receive(self, run: Run) -> None:
        """Keep a finished attempt from a webhook, unless it has been dealt with."""
        key = [run.repo_id, run.id, run.attempt]
        sql = """
            INSERT OR IGNORE INTO inbox SELECT ?, ?, ?, ?, ?
            WHERE NOT EXISTS (SELECT 1 FROM results WHERE (repo_id, run_id, attempt) = (?, ?, ?))
        """
        self.db.execute(sql, [*key, json.dumps(asdict(run)), int(time.time()), *key])

    @reads
    def inbox(self) -> list[Run]:
        rows = self.db.execute("SELECT run FROM inbox")
        return [Run(**json.loads(run) | {"jobs": ()}) for (run,) in rows]

    @writes
    def discard(self, repo_ids: Iterable[int]) -> None:
        self.db.conn.executemany("DELETE FROM inbox WHERE repo_id = ?", [(n,) for n in repo_ids])

    @reads
    def cursor(self, repo_id: int) -> Cursor | None:
        sql = "SELECT polled_at, newest_run_id, unfinished FROM cursors WHERE repo_id = ?"
        row = self.db.execute(sql, [repo_id]).fetchone()
        return Cursor(row[0], row[1], frozenset(json.loads(row[2]))) if row else None

    @reads
    def decided(self, repo_id: int, run_ids: Iterable[int]) -> set[tuple[int, int]]:
        """List the ids and attempts, among these runs, that have a result."""
        sql = """
            SELECT run_id, attempt FROM results
            WHERE repo_id = ? AND run_id IN (SELECT value FROM json_each(?))
        """
        return set(self.db.execute(sql, [repo_id, json.dumps(list(run_ids))]))

    @reads
    def has_passed(self, run: Run) -> bool:
        """Tell whether a run's lane has a recorded pass, and so a known state."""
        sql = f"SELECT 1 {_IN_LANE} AND outcome = 'passed' LIMIT 1"
        return bool(self.db.execute(sql, _lane(run)).fetchone())

    @writes
    def record(self, results: Iterable[Result], cursors: Mapping[int, Cursor]) -> None:
        """Record results, the messages they call for and the polls' progress: all or nothing."""
        for each in results:
            run, standing = each.run, self._standing(each.run)
            key = [run.repo_id, run.id, run.attempt]
            row = [*key, _lane(run)[1], run.number, each.outcome, run.updated_at, int(time.time())]
            if self.db.execute(
                "INSERT OR IGNORE INTO results VALUES (?,?,?,?,?,?,?,?)", row
            ).rowcount:
                self._outbox.add(each.tell(standing))
        self.db.execute(
            """
            DELETE FROM inbox WHERE EXISTS (
                SELECT 1 FROM results
                WHERE (repo_id, run_id, attempt) = (inbox.repo_id, inbox.run_id, inbox.attempt)
            )
            """
        )
        rows = [
            (repo_id, each.polled_at, each.newest_run_id, json.dumps(sorted(each.unfinished)))
            for repo_id, each in cursors.items()
        ]
        self.db.conn.executemany("INSERT OR REPLACE INTO cursors VALUES (?, ?, ?, ?)", rows)

    @writes
    def prune(self, before: int) -> None:
        self.db.execute("DELETE FROM results WHERE recorded_at < ?", [before])
        self.db.execute("DELETE FROM inbox WHERE heard_at < ?", [before])

    def _standing(self, run: Run) -> Standing:
        select = f"SELECT number, run_id, attempt {_IN_LANE}"
        decisive = "AND outcome IN ('passed', 'failed', 'timeout')"
        latest = self.db.execute(f"{select} {decisive} {_LATEST}", _lane(run)).fetchone()
        if latest and latest > (run.number, run.id, run.attempt):
            return Standing(overtaken=True)
        passed = self.db.execute(
            f"{select} AND outcome = 'passed' {_LATEST}", _lane(run)
        ).fetchone()
        since = (
            f"SELECT min(finished_at) {_IN_LANE} {decisive} AND (number, run_id, attempt) > (?,?,?)"
        )
        return Standing(self.db.execute(since, [*_lane(run), *(passed or (0, 0, 0))]).fetchone()[0])


def _lane(run: Run) -> list[object]:
    return [run.repo_id, json.dumps(run.lane)]
