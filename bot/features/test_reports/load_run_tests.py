"""Load the test results of one run from its artifacts."""

import logging

from msgspec import Struct
from msgspec.structs import replace

from bot.features.test_reports.load_uploads import ArtifactReader
from bot.features.test_reports.origin import infer_attempt
from bot.features.test_reports.uploads import final_reports
from bot.history.history import History
from bot.model.artifacts import Upload
from bot.model.errors import Forbidden, NotFound, Unavailable
from bot.model.query import RunQuery
from bot.model.run import Repo, Run
from bot.model.test_results import ReportFile

logger = logging.getLogger(__name__)


class RunTests(Struct, frozen=True):
    reports: list[ReportFile]
    uploads: list[Upload]
    unread: int
    """The number of artifacts that may be readable on another try."""
    reason: str
    other_names: list[str]
    """The names of the artifacts that were not tried."""


async def load_run_tests(history: History, repo: Repo, run: Run, max_seconds: float) -> RunTests:
    """Download the reports of an attempt and of the attempts before it."""
    reader = ArtifactReader(history, repo, max_seconds)
    latest = await _latest_state(history, repo, run)
    listed = [
        artifact
        for artifact in await history.artifacts.of_run(repo, run)
        if (infer_attempt(artifact, latest) or 1) <= run.attempt
    ]
    wanted = reader.wanted(listed, run)
    combined = await reader.read_run(latest, wanted, again=True)
    reports = await history.compute(final_reports, combined)
    uploads = [
        replace(upload, problem="It has expired or was deleted.")
        if upload.reports and upload.artifact.id in reader.lost
        else upload
        for upload in combined.uploads
        if (upload.attempt or 1) <= run.attempt
    ]
    done = reader.lost | combined.reports.keys()
    unread = sum(artifact.id not in done for artifact in wanted)
    others = [artifact.name for artifact in listed if artifact not in wanted]
    return RunTests(reports, uploads, unread, reader.last_error, others)


async def load_run_uploads(
    history: History, repo: Repo, run: Run, max_seconds: float
) -> list[Upload]:
    """List what is known of all of a run's artifacts, after reading those that are new.

    If GitHub cannot answer, the result has only the artifacts that were read earlier.
    """
    if history.artifacts.disabled_reason:
        return []
    reader = ArtifactReader(history, repo, max_seconds)
    try:
        if listed := await history.artifacts.of_run(repo, run):
            await reader.recall_names()
        if wanted := reader.wanted(listed, run):
            latest = await _latest_state(history, repo, run)
            return list((await reader.read_run(latest, wanted)).uploads)
    except (Unavailable, Forbidden, NotFound) as error:
        logger.info("Could not list the artifacts of run %s: %s", run.id, error)
    return await history.artifacts.results.run_uploads(repo.id, run.id)


async def _latest_state(history: History, repo: Repo, run: Run) -> Run:
    """Load a run's last attempt, so that its artifacts are not taken for an earlier attempt's."""
    await history.fetch_run(repo, run.id)
    cached = await history.cached_runs(repo, RunQuery(run_id=run.id), 1)
    return (await history.with_jobs(repo, cached or [run], steps=True))[0]
