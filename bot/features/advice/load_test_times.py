"""Loads the measured times of each job's test files, for advice about shards."""

import asyncio
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from bot.features.advice.workflow_history import WorkflowRuns
from bot.features.test_reports.file_times import file_times_by_job
from bot.features.test_reports.load_uploads import read_missing
from bot.features.test_reports.origin import uploads_reports
from bot.history.history import History
from bot.model.query import RunQuery
from bot.model.run import Repo

_READ_TIMEOUT_SECONDS = 5
_RUNS_READ = 3


async def load_test_times(
    history: History, workflows: Sequence[WorkflowRuns], repos: Mapping[str, Repo], since: int
) -> Sequence[WorkflowRuns]:
    """Add stored test times to the workflows, after reading the latest reports if they have any."""
    if history.artifacts.disabled_reason:
        return workflows
    store, until = history.artifacts.results, history.now() + 1

    async def load(workflow: WorkflowRuns) -> WorkflowRuns:
        repo, query = repos[workflow.runs[0].repo], RunQuery(workflow.runs[0].workflow_id)
        passes = [
            run for run in workflow.runs if run.succeeded and run.branch == repo.default_branch
        ]
        latest = sorted(passes, key=lambda run: run.sort_key)[-_RUNS_READ:]
        if any(uploads_reports(job) for run in latest for job in run.jobs):
            ids = {run.id for run in latest}
            await read_missing(
                history, repo, latest[0].created_at, _READ_TIMEOUT_SECONDS, run_ids=ids
            )
        samples = await store.times(repo.id, query, since, until, on_default_branch=True)
        if not samples:
            return workflow
        times = await history.compute(file_times_by_job, samples, await store.tests(repo.id))
        return replace(workflow, file_times=times)

    return await asyncio.gather(*map(load, workflows))
