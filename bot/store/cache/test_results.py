"""The history of test results, in a form that does not grow with the number of passes.

Each test of a repository has a small index. `test_counts` has one array of counts, by that index,
for each branch and hour. `test_times` has a few samples of each test's time for each job and day.
Failures are listed on their artifact's row.
"""

import itertools
import zlib
from array import array
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from msgspec.json import decode, encode
from msgspec.structs import replace

from bot.model.artifacts import Artifact, Measurements, StoredTests, TimeSample, Upload
from bot.model.durations import DAY, HOUR
from bot.model.excerpt import FailedTest
from bot.model.job import Job
from bot.model.query import RunQuery
from bot.model.run import INDIRECT_EVENTS, Repo, Run
from bot.model.test_results import CaseResult
from bot.store.cache.database import Store, reads, writes

_DAILY_SAMPLE_BUDGET = 60_000
_MIN_DAILY_SAMPLES, _MAX_DAILY_SAMPLES = 3, 10
"""How many times are kept for a test in one job on one day. A larger suite keeps fewer."""
_MAX_MILLISECONDS = 2**32 - 1
_IN_REPO = "host = :host AND repo_id = :repo_id"
_IN_WORKFLOW = "(:workflow_id IS NULL OR workflow_id = :workflow_id)"
_ON_BRANCH = "(:branch IS NULL OR branch = :branch)"


class TestResultStore(Store):
    @reads
    def run_uploads(self, repo_id: int, run_id: int) -> list[Upload]:
        """List the artifacts of a run that have been read, oldest first."""
        params = {"host": self.host, "repo_id": repo_id, "run_id": run_id}
        return self._uploads("run_id = :run_id", params)

    @reads
    def period(self, repo_id: int, query: RunQuery, since: int, until: int) -> StoredTests:
        """Read the results of the query's workflow and branch, from the start of `since`'s hour."""
        params = self._params(repo_id, query, since, until)
        where = f"{_IN_WORKFLOW} AND {_ON_BRANCH} AND created_at >= :since AND created_at < :until"
        tests = self._tests(repo_id)
        size = max(tests, default=-1) + 1
        runs, skips = (
            _sum_counts(
                self.db.execute(
                    f"SELECT {column}, count(*) FROM test_counts WHERE {_IN_REPO} AND {where} "
                    f"GROUP BY {column}",
                    params,
                ),
                size,
            )
            for column in ("runs", "skips")
        )
        return StoredTests(tests, runs, skips, self._uploads(where, params, tests))

    @reads
    def with_flakes(self, repo_id: int, query: RunQuery, since: int, until: int) -> list[Upload]:
        """List the artifacts in which a test failed and then passed, oldest first."""
        where = f"""
            {_IN_WORKFLOW} AND created_at >= :since AND created_at < :until
            AND json_array_length(failures, '$[1]') + json_array_length(failures, '$[2]') > 0
        """
        return self._uploads(where, self._params(repo_id, query, since, until) | {"since": since})

    @reads
    def tests(self, repo_id: int) -> dict[int, tuple[str, str, str, str]]:
        """Return each test's id, file, class and name, by its index."""
        return self._tests(repo_id)

    @reads
    def times(
        self, repo_id: int, query: RunQuery, since: int, until: int, on_default_branch: bool
    ) -> list[TimeSample]:
        """List the samples of the default branch, or of all other branches, oldest first."""
        sql = f"""
            SELECT run_id, created_at, workflow_id, leg, tests, milliseconds FROM test_times
            WHERE {_IN_REPO} AND on_default_branch = :on_default_branch AND {_IN_WORKFLOW}
                AND created_at >= :since AND created_at < :until
            ORDER BY created_at
        """
        params = self._params(repo_id, query, since, until)
        rows = self.db.execute(sql, params | {"on_default_branch": on_default_branch})
        return [
            TimeSample(run_id, created_at, workflow_id, leg, _unpack(tests), _unpack(times))
            for run_id, created_at, workflow_id, leg, tests, times in rows
        ]

    @writes
    def save(
        self, repo: Repo, run: Run, uploads: Sequence[Upload], measured: Sequence[Measurements]
    ) -> None:
        """Save all of a run's uploads, and add the results of the ones that are new."""
        sql = "SELECT id FROM artifacts WHERE host = ? AND repo_id = ? AND run_id = ? AND read_at"
        read = {
            artifact_id for (artifact_id,) in self.db.execute(sql, [self.host, repo.id, run.id])
        }
        if any(results.artifact_id in read for results in measured):
            return  # Another process has just read the same artifacts.
        created = {upload.artifact.id: upload.artifact.created_at for upload in uploads}
        cases = {test: case for results in measured for test, case in results.cases.items()}
        indexes = self._index_tests(run, cases, max(created.values()) // DAY)
        for upload in uploads:
            self._save_upload(run, upload, indexes)
        for results in measured:
            if results.cases:
                self._add_counts(run, results, created[results.artifact_id], indexes)
                self._add_times(repo, run, results, created[results.artifact_id], indexes)

    @writes
    def prune(self, before: int) -> None:
        day = before // DAY
        for table in ("artifacts", "test_counts", "test_times"):
            self.db.execute(f"DELETE FROM {table} WHERE created_at < ?", [day * DAY])
        self.db.execute("DELETE FROM tests WHERE last_day < ?", [day])

    def _params(self, repo_id: int, query: RunQuery, since: int, until: int) -> dict[str, Any]:
        filters = {"workflow_id": query.workflow_id, "branch": query.branch or None}
        period = {"since": since - since % HOUR, "until": until}
        return {"host": self.host, "repo_id": repo_id, **filters, **period}

    def _tests(self, repo_id: int) -> dict[int, tuple[str, str, str, str]]:
        sql = "SELECT number, id, file, classname, name FROM tests WHERE host = ? AND repo_id = ?"
        rows = self.db.execute(sql, [self.host, repo_id]).fetchall()
        return {row[0]: row[1:] for row in rows}

    def _uploads(
        self, where: str, params: dict[str, Any], tests: Mapping[int, Sequence[str]] | None = None
    ) -> list[Upload]:
        sql = f"""
            SELECT id, name, run_id, created_at, size, attempt, job, digests, reports, problem,
                hides_retries, failures, details
            FROM artifacts WHERE {_IN_REPO} AND read_at AND {where} ORDER BY created_at, id
        """
        uploads = []
        for row in self.db.execute(sql, params).fetchall():
            attempt, job, digests, reports, problem, hides_retries, failures, details = row[5:]
            lists = decode(failures)
            if any(lists):
                tests = tests or self._tests(params["repo_id"])
                lists = [[tests[index][0] for index in indexes] for indexes in lists]
            failed, retried, recovered = map(tuple, lists)
            upload = Upload(
                Artifact(*row[:5]),
                attempt=attempt,
                job=decode(job, type=Job | None),
                digests=tuple(decode(digests)),
                reports=reports,
                problem=problem,
                hides_retries=bool(hides_retries),
                failed=failed,
                retried=retried,
                recovered=recovered,
                tests=decode(details, type=tuple[FailedTest, ...]),
            )
            uploads.append(upload)
        return uploads

    def _index_tests(self, run: Run, cases: Mapping[str, CaseResult], day: int) -> dict[str, int]:
        """Return the index of every known test, after giving the new tests the lowest free ones."""
        key = self.host, run.repo_id
        sql = (
            "SELECT id, number, last_day, file, classname FROM tests WHERE host = ? AND repo_id = ?"
        )
        known = {row[0]: row for row in self.db.execute(sql, key).fetchall()}
        indexes = {test: index for test, index, _, _, _ in known.values()}
        used = set(indexes.values())
        free = (index for index in itertools.count() if index not in used)
        changed: list[tuple[object, ...]] = []
        for test, case in cases.items():
            if test not in known:
                indexes[test] = next(free)
                changed.append(
                    (*key, indexes[test], test, case.file, case.classname, case.name, day)
                )
                continue
            _, _, last_day, file, classname = known[test]
            if day > last_day:
                # The file and the class decide a test's owners, so a fork may not change them.
                kept = (file, classname) if run.from_fork else (case.file, case.classname)
                changed.append((*key, indexes[test], test, *kept, case.name, day))
        sql = "INSERT OR REPLACE INTO tests VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
        self.db.conn.executemany(sql, changed)
        return indexes

    def _save_upload(self, run: Run, upload: Upload, indexes: Mapping[str, int]) -> None:
        artifact = upload.artifact
        lists = upload.failed, upload.retried, upload.recovered
        row = {
            "host": self.host,
            "repo_id": run.repo_id,
            "id": artifact.id,
            "name": artifact.name,
            "run_id": run.id,
            "created_at": artifact.created_at,
            "size": artifact.size,
            "expired": artifact.expired,
            "read_at": int(self.clock()),
            "workflow_id": run.workflow_id,
            "branch": _branch_of(run),
            "from_fork": run.from_fork,
            "run_passed": run.succeeded and upload.attempt == run.attempt,
            "attempt": upload.attempt,
            "job": encode(upload.job and replace(upload.job, steps=())).decode(),
            "digests": encode(upload.digests).decode(),
            "reports": upload.reports,
            "problem": upload.problem,
            "hides_retries": upload.hides_retries,
            "failures": encode([[indexes[test] for test in tests] for tests in lists]).decode(),
            "details": encode(upload.tests).decode(),
        }
        self.db.table("artifacts").insert(row, replace=True)

    def _add_counts(
        self, run: Run, results: Measurements, created_at: int, indexes: Mapping[str, int]
    ) -> None:
        key = [self.host, run.repo_id, created_at // HOUR * HOUR, run.workflow_id, _branch_of(run)]
        sql = """
            SELECT runs, skips FROM test_counts
            WHERE (host, repo_id, created_at, workflow_id, branch) = (?, ?, ?, ?, ?)
        """
        stored = self.db.execute(sql, key).fetchone() or (_pack(()), _pack(()))
        size = max(indexes.values()) + 1
        packed = []
        for blob, tests in zip(stored, (results.ran, results.skipped), strict=True):
            counts = _unpack(blob)
            counts.extend([0] * (size - len(counts)))
            for test in tests:
                counts[indexes[test]] += 1
            packed.append(_pack(counts))
        sql = "INSERT OR REPLACE INTO test_counts VALUES (?, ?, ?, ?, ?, ?, ?)"
        self.db.execute(sql, key + packed)

    def _add_times(
        self, repo: Repo, run: Run, results: Measurements, at: int, indexes: Mapping[str, int]
    ) -> None:
        """Keep the times of the tests that do not have enough samples for the day yet."""
        indirect = any(fnmatchcase(run.event, pattern) for pattern in INDIRECT_EVENTS)
        on_default_branch = _branch_of(run) == repo.default_branch and not indirect
        key = [self.host, repo.id, on_default_branch, run.workflow_id, results.leg]
        sql = """
            SELECT tests FROM test_times
            WHERE (host, repo_id, on_default_branch, workflow_id, leg) = (?, ?, ?, ?, ?)
                AND created_at >= ? AND created_at < ?
        """
        midnight = at - at % DAY
        rows = self.db.execute(sql, [*key, midnight, midnight + DAY])
        samples = Counter(itertools.chain.from_iterable(_unpack(blob) for (blob,) in rows))
        limit = _DAILY_SAMPLE_BUDGET // len(indexes)
        limit = min(max(limit, _MIN_DAILY_SAMPLES), _MAX_DAILY_SAMPLES)
        times = sorted(
            (index, round(min(seconds * 1000, _MAX_MILLISECONDS)))
            for test, seconds in results.seconds.items()
            if samples.get(index := indexes[test], 0) < limit
        )
        if times:
            columns = map(_pack, zip(*times, strict=True))
            sql = "INSERT INTO test_times VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
            self.db.execute(sql, [*key, at, run.id, *columns])


def _branch_of(run: Run) -> str:
    """Name a run's branch so that a fork's `main` is not taken for the repository's."""
    return f"{run.head_repo_id}:{run.branch}" if run.from_fork else run.branch


def _pack(numbers: Iterable[int]) -> bytes:
    return zlib.compress(array("I", numbers))


def _unpack(blob: bytes) -> "array[int]":
    return array("I", zlib.decompress(blob))


def _sum_counts(rows: Iterable[tuple[bytes, int]], size: int) -> "array[int]":
    """Add up packed arrays, each given with the number of times that it occurs."""
    # Read as one large integer, a whole array is added in a single operation.
    total = sum(int.from_bytes(zlib.decompress(blob), "little") * times for blob, times in rows)
    return array("I", total.to_bytes(size * 4, "little"))
