"""Download the artifacts that may hold test reports, and add their results to the history."""

import asyncio
import itertools
import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence

from msgspec import Struct
from msgspec.structs import replace

from bot.features.test_reports.artifact_names import ReportNames
from bot.features.test_reports.origin import infer_attempt
from bot.features.test_reports.uploads import RunReports, combine, measure
from bot.history.artifacts import SkippedArtifact
from bot.history.history import History
from bot.model.artifacts import Artifact, NameRecord, Upload
from bot.model.durations import DAY, MINUTE
from bot.model.errors import Forbidden, LaptimeError, NotFound, RateLimited, Unavailable
from bot.model.query import RunQuery
from bot.model.run import Repo, Run
from bot.model.test_results import FoundReports

logger = logging.getLogger(__name__)

MAX_ARTIFACTS_PER_RUN = 300
MAX_TESTS_PER_RUN = 1_000_000
_NAME_MEMORY_SECONDS = 7 * DAY
"""A name that held no report is tried again after this long, in case the workflow has changed."""
_CONCURRENT_RUNS = 4
_MAX_ERRORS = 8
_PAGE_SIZE = 100
_MAX_SINGLE_LOOKUPS = 5
"""If more runs than this are missing from the cache, listing them takes fewer requests."""


class Coverage(Struct, frozen=True):
    """How far one call got with the artifacts that were waiting to be read."""

    read: int = 0
    unread: int = 0
    reason: str = ""
    """Why artifacts are still unread, or why none could be listed."""
    other_names: tuple[str, ...] = ()
    """The names of the artifacts that were not tried."""


async def read_missing(
    history: History,
    repo: Repo,
    since: int,
    max_seconds: float,
    *,
    query: RunQuery = RunQuery(),  # noqa: B008
    run_ids: Collection[int] | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Coverage:
    """Read a period's unread artifacts, newest first, until the time or the quota runs out."""
    if history.artifacts.disabled_reason:
        return Coverage()
    reader = ArtifactReader(history, repo, max_seconds)
    try:
        async with asyncio.timeout(max_seconds):
            listed, is_complete = await history.artifacts.unread(repo, since)
            listed = [item for item in listed if run_ids is None or item.run_id in run_ids]
            waiting = await reader.find_runs(listed, query, since)
    except (TimeoutError, Unavailable, Forbidden) as error:
        logger.info("Could not list the artifacts of %s: %r", repo.name, error)
        return Coverage(reason=f"Laptime could not list the artifacts. {error}".strip())
    await reader.read_runs(waiting, progress)
    unread = sum(
        artifact.id not in reader.settled
        for run, artifacts in waiting
        for artifact in reader.wanted(artifacts, run)
    )
    reason = "" if is_complete else "There are too many artifacts to list the oldest."
    others = tuple(sorted(reader.other_names))
    return Coverage(reader.downloads, unread, reader.last_error if unread else reason, others)


class ArtifactReader:
    """Reads artifacts of one repository until a deadline. A bad artifact spoils no other."""

    def __init__(self, history: History, repo: Repo, max_seconds: float) -> None:
        self._history, self._repo = history, repo
        self._deadline = asyncio.get_running_loop().time() + max_seconds
        self._errors = 0
        self._names = ReportNames(history.artifacts.patterns)
        self.other_names: set[str] = set()
        """The names of the artifacts that `wanted` left out."""
        self.settled: set[int] = set()
        """The ids of the artifacts that need not be read again."""
        self.lost: set[int] = set()
        """The ids of the artifacts that were read earlier, and gave no report this time."""
        self.downloads = 0
        self.last_error = ""

    async def recall_names(self) -> None:
        since = self._history.now() - _NAME_MEMORY_SECONDS
        for workflow_id, record in await self._history.artifacts.name_records(self._repo.id, since):
            self._names.remember(record, workflow_id)

    def wanted(self, artifacts: Sequence[Artifact], run: Run | None = None) -> list[Artifact]:
        """Keep the artifacts that may hold reports, given what the run's workflow held before."""
        workflow_id = run.workflow_id if run else None
        others = {item.name for item in artifacts if not self._names.wants(item.name, workflow_id)}
        self.other_names |= others
        return [artifact for artifact in artifacts if artifact.name not in others]

    async def find_runs(
        self, artifacts: Sequence[Artifact], query: RunQuery, since: int
    ) -> list[tuple[Run, list[Artifact]]]:
        """Group the wanted artifacts of ended attempts by run, for the runs that match a query."""
        if artifacts:
            await self.recall_names()
        by_run: defaultdict[int, list[Artifact]] = defaultdict(list)
        for artifact in self.wanted(artifacts):
            by_run[artifact.run_id].append(artifact)
        runs = await self._current_runs(by_run, since) if by_run else {}
        waiting = []
        for run_id, run_artifacts in by_run.items():
            if not (run := runs.get(run_id)):
                continue
            wanted = self.wanted(run_artifacts, run)
            ended = [item for item in wanted if _has_ended(run, infer_attempt(item, run))]
            in_workflow = query.workflow_id in (None, run.workflow_id)
            if ended and in_workflow and query.branch in (None, "", run.branch):
                waiting.append((run, ended))
        return waiting

    async def read_runs(
        self, runs: Sequence[tuple[Run, list[Artifact]]], progress: Callable[[int, int], None]
    ) -> None:
        queue, done = iter(runs), itertools.count(1)

        async def work(limit: int | None) -> None:
            for run, artifacts in itertools.islice(queue, limit):
                if self._should_stop():
                    return
                try:
                    await self._read_listed_run(run, artifacts)
                except (Unavailable, Forbidden) as error:
                    self._record(error)
                progress(next(done), len(runs))

        # The first run shows which names hold reports, so that the others skip the rest.
        await work(1)
        await asyncio.gather(*(work(None) for _ in range(_CONCURRENT_RUNS)))

    async def read_run(
        self, run: Run, artifacts: Sequence[Artifact], *, again: bool = False
    ) -> RunReports:
        """Read some artifacts of a run in its latest state. `again` includes those read before."""
        store = self._history.artifacts.results
        async with self._history.artifacts.lock_for(run):
            stored = await store.run_uploads(run.repo_id, run.id)
            known = {upload.artifact.id for upload in stored}
            self.settled |= known
            wanted = [artifact for artifact in artifacts if again or artifact.id not in known]
            downloaded = await self._download_all(wanted, MAX_ARTIFACTS_PER_RUN - len(known), known)
            found = {
                artifact: content
                for artifact, content in downloaded.items()
                if content.reports or artifact.id not in known
            }
            self.lost |= {artifact.id for artifact in downloaded if artifact not in found}
            combined = await self._history.compute(combine, run, stored, found)
            # Attempts are stored in order, because a pass is compared with the earlier failures.
            postponed = (item for item in wanted if item not in downloaded and item.id not in known)
            last = min((infer_attempt(item, run) or 1 for item in postponed), default=run.attempt)
            storable = [
                upload
                for upload in combined.uploads
                if upload.artifact.id in known
                or (_has_ended(run, upload.attempt) and (upload.attempt or 1) <= last)
            ]
            if new := [upload for upload in storable if upload.artifact.id not in known]:
                measured = await self._history.compute(
                    lambda: [measure(combined, upload) for upload in new]
                )
                await store.save(self._repo, run, storable, measured)
                self._remember(run, new)
            return combined

    async def _read_listed_run(self, run: Run, artifacts: Sequence[Artifact]) -> None:
        if run.attempt > 1:
            # A re-run's artifact can have a low id, which puts it far down the repository's list.
            current = await self._history.artifacts.of_run(self._repo, run)
            ids = {artifact.id for artifact in current}
            removed = (replace(item, expired=True) for item in artifacts if item.id not in ids)
            artifacts = [*removed, *current]
        if wanted := self.wanted(artifacts, run):
            (run,) = await self._history.with_jobs(self._repo, [run], steps=True)
            await self.read_run(run, wanted)

    async def _current_runs(self, by_run: dict[int, list[Artifact]], since: int) -> dict[int, Run]:
        """Load each run, in a state that is at least as new as its artifacts."""
        history, repo = self._history, self._repo

        def outdated() -> list[int]:
            return [
                run_id
                for run_id, artifacts in by_run.items()
                if not (run := runs.get(run_id))
                or not run.is_final
                or run.updated_at + MINUTE < artifacts[0].created_at
            ]

        runs = {run.id: run for run in await history.cached_between(repo, since, history.now() + 1)}
        listed: set[int] = set()
        if len(outdated()) > _MAX_SINGLE_LOOKUPS:
            async for page in history.pages(repo, RunQuery(), _PAGE_SIZE):
                listed.update(run.id for run in page)
                if page[-1].created_at < since or listed.issuperset(outdated()):
                    break
        for run_id in set(outdated()) - listed:
            try:
                await history.fetch_run(repo, run_id)
            except NotFound:
                logger.debug("GitHub has deleted run %s of %s", run_id, repo.name)
        cached = await history.cached_between(repo, since - DAY, history.now() + 1)
        return {run.id: run for run in cached}

    async def _download_all(
        self, artifacts: Sequence[Artifact], room: int, known: Collection[int]
    ) -> dict[Artifact, FoundReports]:
        """Download and parse artifacts. Those that may work on a later try are left out."""
        found: dict[Artifact, FoundReports] = {}
        excess = [artifact for artifact in artifacts if artifact.id not in known][max(room, 0) :]
        queue = iter(artifacts)
        tests = 0

        async def work() -> None:
            nonlocal tests
            for artifact in queue:
                if artifact in excess or tests > MAX_TESTS_PER_RUN:
                    limits = f"{MAX_ARTIFACTS_PER_RUN} artifacts or {MAX_TESTS_PER_RUN:,} tests"
                    found[artifact] = FoundReports(notes=(f"Its run has over {limits}.",))
                elif not self._should_stop() and (content := await self._download(artifact)):
                    found[artifact] = content
                    tests += sum(len(report.cases) for report in content.reports)

        await asyncio.gather(*(work() for _ in range(_CONCURRENT_RUNS)))
        return found

    async def _download(self, artifact: Artifact) -> FoundReports | None:
        # The parsers are slow to import, and most repositories have nothing new to read.
        from bot.test_formats.reader import read_reports

        try:
            download = self._history.artifacts.download(self._repo, artifact, self._deadline)
            async with download as file:
                self.downloads += 1
                return await self._history.compute(read_reports, artifact.name, file)
        except SkippedArtifact as error:
            logger.info("Skipped artifact %s of %s: %s", artifact.id, self._repo.name, error)
            return FoundReports(notes=(str(error),))
        except LaptimeError as error:
            self._record(error)
            return None

    def _remember(self, run: Run, uploads: Sequence[Upload]) -> None:
        for upload in uploads:
            self.settled.add(upload.artifact.id)
            if not run.from_fork and (upload.digests or not upload.problem):
                passed = run.succeeded and upload.attempt == run.attempt
                record = NameRecord(upload.artifact.name, bool(upload.digests), passed)
                self._names.remember(record, run.workflow_id)

    def _record(self, error: LaptimeError) -> None:
        logger.info("Could not read an artifact of %s: %s", self._repo.name, error)
        self.last_error = str(error)
        self._errors += _MAX_ERRORS if isinstance(error, RateLimited | Forbidden) else 1

    def _should_stop(self) -> bool:
        if asyncio.get_running_loop().time() >= self._deadline:
            self.last_error = "The time for one answer ran out."
            return True
        return self._errors >= _MAX_ERRORS


def _has_ended(run: Run, attempt: int | None) -> bool:
    return run.is_final or (attempt or 0) < run.attempt
