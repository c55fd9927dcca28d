"""Caches runs with their jobs, steps and annotations.

A late response must not overwrite a newer state. That needs raw SQL, because the table API's
upsert has no condition.
"""

import functools
import json
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any

from msgspec.json import decode, encode
from msgspec.structs import replace

from bot.model.clock import Clock
from bot.model.job import Job, Step, mark_carried_over
from bot.model.query import RunQuery
from bot.model.refs import ref_family
from bot.model.run import CalledWorkflow, PullRequest, Run
from bot.store.cache.database import Database, Store, reads, writes
from bot.store.cache.repos import MARK_PRIVATE_SQL

_RUN_COLUMNS = (
    "id", "repo_id", "repo", "number", "attempt", "workflow_id", "workflow", "workflow_file",
    "title", "branch", "head_repo_id", "sha", "event", "actor", "status", "conclusion", "url",
    "created_at", "started_at", "updated_at", "seen_at", "workflow_path", "commit_author",
)  # fmt: skip
_JOB_COLUMNS = (
    "id", "name", "attempt", "status", "conclusion", "created_at", "started_at", "completed_at",
    "seen_at", "ran", "runner_name", "runner_group",
)  # fmt: skip

# GitHub lists a run's pull requests only while they are open, and only if asked to.
_SAVE_RUN = f"""
    INSERT INTO runs (host, is_final, pull_requests, called_workflows, {", ".join(_RUN_COLUMNS)})
    VALUES (?, ?, ?, ?{", ?" * len(_RUN_COLUMNS)})
    ON CONFLICT DO UPDATE SET is_final = excluded.is_final,
        called_workflows = excluded.called_workflows,
        pull_requests = iif(excluded.pull_requests = '[]', pull_requests, excluded.pull_requests),
        {", ".join(f"{c} = excluded.{c}" for c in _RUN_COLUMNS if c not in ("id", "repo_id"))}
    WHERE (excluded.attempt, excluded.is_final, excluded.updated_at)
        >= (attempt, is_final, updated_at)
"""
_STATUS_RANK_SQL = "CASE {0} WHEN 'completed' THEN 2 WHEN 'in_progress' THEN 1 ELSE 0 END"
_SAVE_JOB = f"""
    INSERT INTO jobs (run_key, labels, blocked, {", ".join(_JOB_COLUMNS)})
    VALUES (?, ?, ?{", ?" * len(_JOB_COLUMNS)})
    ON CONFLICT DO UPDATE SET labels = excluded.labels, blocked = blocked OR excluded.blocked,
        released_at = CASE
            WHEN excluded.blocked THEN NULL
            WHEN blocked AND excluded.status = 'queued' THEN coalesce(released_at, excluded.seen_at)
            ELSE released_at
        END,
        {", ".join(f"{c} = excluded.{c}" for c in _JOB_COLUMNS[1:])}
    WHERE {_STATUS_RANK_SQL.format("excluded.status")} >= {_STATUS_RANK_SQL.format("status")}
"""
_SAVE_STEPS = """
    INSERT OR REPLACE INTO steps
    SELECT run_key, id, ? FROM jobs WHERE run_key = ? AND id = ? AND status = ?
"""
_SELECT_RUNS = f"""
    SELECT {", ".join(_RUN_COLUMNS)}, cached_attempt, has_jobs, pull_requests, called_workflows, (
        SELECT name FROM workflows w
        WHERE (w.host, w.repo_id, w.id) = (runs.host, runs.repo_id, runs.workflow_id)
    ) FROM runs WHERE host = ? AND repo_id = ?
"""
_RUN_KEY_SQL = "(SELECT key FROM runs WHERE host = ? AND repo_id = ? AND id = ?)"


class RunStore(Store):
    def __init__(self, database: Database, host: str, clock: Clock) -> None:
        super().__init__(database, host, clock)
        self._parse_labels = functools.lru_cache(1024)(lambda text: tuple(json.loads(text)))
        # Replies about neighboring runs read mostly the same history.
        self._load_final_jobs = functools.lru_cache(128)(lambda run: self._load_jobs(run, False))

    @writes
    def save_runs(self, runs: Iterable[Run]) -> None:
        self._save_runs(runs)

    @writes
    def save(self, run: Run, jobs: Sequence[Job] | None) -> None:
        """Save a run and, if they were fetched with it, its jobs."""
        self._save_runs([run])
        if jobs is None:
            return
        (key,) = self.db.execute(f"SELECT {_RUN_KEY_SQL}", self._key_params(run)).fetchone()
        values = attrgetter(*_JOB_COLUMNS)
        rows = [(key, encode(job.labels).decode(), job.blocked, *values(job)) for job in jobs]
        self.db.conn.executemany(_SAVE_JOB, rows)
        texts = ((encode(job.steps).decode(), job) for job in jobs if job.steps)
        steps = [(text, key, job.id, job.status) for text, job in texts]
        self.db.conn.executemany(_SAVE_STEPS, steps)
        cached_attempt = _last_final_attempt(run, jobs)
        # GitHub can drop a placeholder job once the real jobs exist.
        self.db.execute(
            "DELETE FROM jobs WHERE run_key = ? AND attempt = ? AND status != 'completed'",
            [key, cached_attempt if cached_attempt == run.attempt else 0],
        )
        sql = "UPDATE runs SET has_jobs = 1, cached_attempt = max(cached_attempt, ?) WHERE key = ?"
        self.db.execute(sql, [cached_attempt, key])

    @reads
    def find(self, repo_id: int, run_id: int) -> Run | None:
        """Find a run, without its jobs."""
        return next(iter(self._select(repo_id, "AND id = ?", [run_id])), None)

    @reads
    def search(self, repo_id: int, query: RunQuery, limit: int) -> list[Run]:
        """List runs, newest first, without their jobs."""
        clauses: list[str] = []
        values: list[object] = []
        for column in ("workflow_id", "branch", "event", "head_repo_id", "sha", "number"):
            if (value := getattr(query, column)) is not None:
                clauses.append(f"AND {column} = ?")
                values.append(value)
        if query.run_id:
            clauses.append("AND id = ?")
            values.append(query.run_id)
        if query.actor:
            clauses.append("AND actor = ? COLLATE NOCASE")
            values.append(query.actor)
        if query.ref_family:
            self.db.register_function(ref_family, deterministic=True)
            clauses.append("AND ref_family(branch, event) = ?")
            values.append(query.ref_family)
        choices = {"conclusion": query.conclusions, "status": query.statuses, "event": query.events}
        for column, wanted in choices.items():
            if wanted:
                clauses.append(f"AND {column} IN ({', '.join('?' * len(wanted))})")
                values += wanted
        clauses += ["AND event NOT GLOB ?"] * len(query.excluded_events)
        values += query.excluded_events
        if query.before:
            clauses.append("AND (created_at, id) < (?, ?)")
            values += query.before
        clauses.append("ORDER BY created_at DESC, id DESC LIMIT ?")
        return self._select(repo_id, " ".join(clauses), [*values, limit])

    @reads
    def active_between(self, repo_id: int, since: int, until: int) -> list[Run]:
        """List every run that can have had an attempt end in a period, oldest first."""
        # The unary `+` makes SQLite use the index on `updated_at`, which limits the scan to the
        # period.
        runs = self._select(repo_id, "AND updated_at >= ? AND +created_at < ?", [since, until])
        return sorted(runs, key=lambda run: run.sort_key)

    @reads
    def oldest(self, repo_id: int) -> Run | None:
        return next(iter(self._select(repo_id, "ORDER BY created_at, id LIMIT 1", [])), None)

    @reads
    def workflow_ids(self, repo_id: int) -> list[int]:
        """List the workflows that have a cached run, in one index seek each."""
        sql = "SELECT min(workflow_id) FROM runs WHERE host = ? AND repo_id = ? AND workflow_id > ?"
        ids = [0]
        while next_id := self.db.execute(sql, [self.host, repo_id, ids[-1]]).fetchone()[0]:
            ids.append(next_id)
        return ids[1:]

    @reads
    def with_jobs(self, runs: Iterable[Run], *, steps: bool = False) -> list[Run]:
        def load(run: Run) -> Run:
            is_final = run.cached_attempt >= run.attempt and not (steps or run.jobs)
            return self._load_final_jobs(run) if is_final else self._load_jobs(run, steps)

        return list(map(load, runs))

    @reads
    def is_previous_known(self, run: Run) -> bool:
        sql = f"SELECT 1 FROM runs WHERE key = {_RUN_KEY_SQL} AND previous_known"
        return bool(self.db.execute(sql, self._key_params(run)).fetchone())

    @writes
    def mark_previous_known(self, run: Run) -> None:
        sql = f"UPDATE runs SET previous_known = 1 WHERE key = {_RUN_KEY_SQL}"
        self.db.execute(sql, self._key_params(run))

    @reads
    def annotations(self, run: Run, job_id: int) -> list[str] | None:
        where = f"run_key = {_RUN_KEY_SQL} AND job_id = ?"
        rows = self.db.table("annotations").rows_where(where, [*self._key_params(run), job_id])
        return next((json.loads(row["messages"]) for row in rows), None)

    @writes
    def save_annotations(self, run: Run, job_id: int, messages: Sequence[str]) -> None:
        (key,) = self.db.execute(f"SELECT {_RUN_KEY_SQL}", self._key_params(run)).fetchone()
        row = {"run_key": key, "job_id": job_id, "messages": list(messages)}
        self.db.table("annotations").insert(row, replace=True)

    @writes
    def prune(self, runs_before: int, steps_before: int, batch: int = 500) -> bool:
        """Delete one batch of expired runs and steps, and return whether more may remain."""
        runs = self.db.execute(
            "DELETE FROM runs WHERE key IN (SELECT key FROM runs WHERE created_at < ? LIMIT ?)",
            [runs_before, batch],
        )
        steps = self.db.execute(
            """
            DELETE FROM steps WHERE run_key IN (
                SELECT key FROM runs WHERE created_at < ?
                AND EXISTS (SELECT 1 FROM steps WHERE run_key = key) LIMIT ?
            )
            """,
            [steps_before, batch],
        )
        return bool(runs.rowcount or steps.rowcount)

    def _key_params(self, run: Run) -> list[object]:
        return [self.host, run.repo_id, run.id]

    def _save_runs(self, runs: Iterable[Run]) -> None:
        values = attrgetter(*_RUN_COLUMNS)
        rows = []
        for run in runs:
            lists = (encode(items).decode() for items in (run.pull_requests, run.called_workflows))
            rows.append((self.host, run.is_final, *lists, *values(run)))
            if run.private:
                self.db.execute(MARK_PRIVATE_SQL, [self.host, run.repo_id])
        self.db.conn.executemany(_SAVE_RUN, rows)

    def _select(self, repo_id: int, clause: str, values: Sequence[object]) -> list[Run]:
        runs = []
        for *row, cached_attempt, has_jobs, pulls, calls, name in self.db.execute(
            f"{_SELECT_RUNS} {clause}", [self.host, repo_id, *values]
        ):
            fields: dict[str, Any] = dict(zip(_RUN_COLUMNS, row, strict=True))
            fields["workflow"] = name or fields["workflow"]
            fields["pull_requests"] = decode(pulls, type=tuple[PullRequest, ...])
            fields["called_workflows"] = decode(calls, type=tuple[CalledWorkflow, ...])
            runs.append(Run(**fields, cached_attempt=cached_attempt, has_jobs=bool(has_jobs)))
        return runs

    def _load_jobs(self, run: Run, with_steps: bool) -> Run:
        identity = self._key_params(run)
        steps = {}
        if with_steps:
            sql = f"SELECT job_id, steps FROM steps WHERE run_key = {_RUN_KEY_SQL}"
            for job_id, text in self.db.execute(sql, identity):
                steps[job_id] = decode(text, type=tuple[Step, ...])
        columns = ", ".join(_JOB_COLUMNS)
        sql = (
            f"SELECT {columns}, labels, blocked, released_at FROM jobs "
            f"WHERE run_key = {_RUN_KEY_SQL} AND attempt <= ?"
        )
        rows = self.db.execute(sql, [*identity, run.attempt]).fetchall()
        jobs = [self._to_job(row, steps.get(row[0], ())) for row in rows]
        return replace(run, jobs=mark_carried_over(jobs))

    def _to_job(self, row: tuple[Any, ...], steps: tuple[Step, ...]) -> Job:
        ran, runner, group, labels, blocked, released_at = row[9:]
        values: Sequence[Any] = (
            *row[:9],
            bool(ran),
            self._parse_labels(labels),
            False,
            steps,
            runner,
            group,
            bool(blocked),
            released_at,
        )
        return Job(*values)


def _last_final_attempt(run: Run, jobs: Sequence[Job]) -> int:
    """Return the last attempt whose jobs cannot change. A run can finish before its jobs do."""
    if unfinished := [job.attempt for job in jobs if not job.finished]:
        return min(*unfinished, run.attempt) - 1
    listed = not jobs or any(job.attempt == run.attempt for job in jobs)
    jobs_are_complete = listed or run.conclusion not in ("success", "failure")
    return run.attempt if run.is_final and jobs_are_complete else run.attempt - 1
