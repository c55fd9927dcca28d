"""Load test reports for a diagnosis, within a short time and only where reports are likely."""

import asyncio
import logging

from bot.features.failures.base_results import are_shards
from bot.features.failures.evidence import FailedJob
from bot.features.failures.reported_tests import (
    comparable,
    failed_in_reports,
    needs_report,
    with_report_flakes,
    with_report_tests,
)
from bot.features.test_reports.load_run_tests import load_run_uploads
from bot.features.test_reports.origin import uploads_reports
from bot.history.history import History
from bot.model.artifacts import Upload
from bot.model.excerpt import Excerpt
from bot.model.failure import FLAKE_WINDOW_SECONDS, Flake, LogResult
from bot.model.job import Job
from bot.model.query import RunQuery
from bot.model.run import Repo, Run

logger = logging.getLogger(__name__)

_MAX_SECONDS_PER_RUN = 3


class ReportLoader:
    """Reads each run's artifacts at most once. The deadline uses the event loop's clock."""

    def __init__(self, history: History, repo: Repo, deadline: float) -> None:
        self._history, self._repo, self._deadline = history, repo, deadline
        self._uploads: dict[int, list[Upload]] = {}
        self._locks: dict[int, asyncio.Lock] = {}

    async def with_tests(self, run: Run, job: Job, log: LogResult) -> LogResult:
        """Add the failed tests of a job's reports, if its log names none."""
        if not (needs_report(job, log.excerpt) and await self._expects_reports(run, job)):
            return log
        return with_report_tests(job, log, await self._uploads_of(run))

    async def to_compare(self, own: Excerpt, run: Run, job: Job, log: LogResult) -> FailedJob:
        """Prepare another failed job for comparison. Its report is read only if `own` used one."""
        if any(test.from_report for test in own.failed_tests):
            log = await self.with_tests(run, job, log)
        return comparable(own, FailedJob(run, job, log.excerpt))

    async def with_flakes(self, failed: FailedJob, flakes: list[Flake]) -> list[Flake]:
        """Add the flakes that stored reports show for the failed tests, in a job or its shards."""
        history, run = self._history, failed.run
        if history.artifacts.disabled_reason or not failed.excerpt.tests:
            return flakes
        since, until = run.created_at - FLAKE_WINDOW_SECONDS, history.now() + 1
        names = [job.name for job in run.jobs]
        uploads = [
            upload
            for upload in await history.artifacts.results.with_flakes(
                self._repo.id, RunQuery(run.workflow_id), since, until
            )
            if upload.job and are_shards(failed.job.name, upload.job.name, names)
        ]
        if not uploads:
            return flakes
        # A fork writes its own reports, so they excuse only that fork's failures.
        runs = {
            other.id: other
            for other in await history.cached_between(self._repo, since, until)
            if not other.from_fork or other.head_repo_id == run.head_repo_id
        }
        trusted = {
            upload: runs[upload.artifact.run_id]
            for upload in uploads
            if upload.artifact.run_id in runs
        }
        reported = failed_in_reports(failed.job, await self._uploads_of(run))
        return with_report_flakes(flakes, failed, reported, trusted)

    async def _expects_reports(self, run: Run, job: Job) -> bool:
        artifacts = self._history.artifacts
        if artifacts.disabled_reason:
            return False
        if uploads_reports(job):
            return True
        since = self._history.now() - FLAKE_WINDOW_SECONDS
        records = await artifacts.name_records(self._repo.id, since)
        return any(
            record.had_reports for workflow, record in records if workflow == run.workflow_id
        )

    async def _uploads_of(self, run: Run) -> list[Upload]:
        async with self._locks.setdefault(run.id, asyncio.Lock()):
            if run.id not in self._uploads:
                self._uploads[run.id] = await self._read(run)
        return self._uploads[run.id]

    async def _read(self, run: Run) -> list[Upload]:
        # Half of the remaining time is left for the other evidence.
        remaining = self._deadline - asyncio.get_running_loop().time()
        seconds = min(_MAX_SECONDS_PER_RUN, remaining / 2)
        try:
            async with asyncio.timeout(seconds):
                return await load_run_uploads(self._history, self._repo, run, 2 * seconds)
        except TimeoutError:
            logger.info("The test reports of run %s did not arrive in time", run.id)
            return []
