"""Load the deployments that wait for a reviewer, and find out how a wait ended."""

import asyncio
import logging
from collections.abc import Iterable

from msgspec.structs import replace

from bot.features.runs.load_current import RUNS_PER_PAGE, load_newest_runs
from bot.features.runs.view_run import byline, run_name
from bot.history.history import History
from bot.model.approvals import Approval, ApprovalAlert
from bot.model.errors import NotFound
from bot.model.query import RunQuery
from bot.model.run import Repo, Run

logger = logging.getLogger(__name__)


async def load_possibly_waiting(history: History, repo: Repo, also: Iterable[int]) -> list[Run]:
    """List the runs that may have a waiting job, including old ones and those named in `also`."""
    pages = history.pages(repo, RunQuery(statuses=("waiting",)), RUNS_PER_PAGE)
    waiting: list[Run] = await anext(pages, [])
    runs = await load_newest_runs(history, repo, {*also, *(run.id for run in waiting)})
    # One job can wait while the run's other jobs are in progress.
    return [run for run in runs if run.status in ("waiting", "in_progress")]


async def load_approvals(history: History, repo: Repo, runs: Iterable[Run]) -> list[Approval]:
    """List the approvals that these runs wait for. Each run takes a conditional request."""
    per_run = await asyncio.gather(*(_approvals_of(history, repo, run) for run in runs))
    return [approval for approvals in per_run for approval in approvals]


async def with_ending(history: History, repo: Repo, alert: ApprovalAlert) -> ApprovalAlert:
    """Close the alert of a deployment that no longer waits, with the reason if it is certain."""
    approval = alert.approval
    try:
        run = await history.fetch_run(repo, approval.run_id)
        reviews = await history.deployment_reviews(repo, approval.run_id)
    except NotFound:
        logger.debug("Run %s of %s has been deleted", approval.run_id, repo.name)
        return replace(alert, ending="ended")
    if run.conclusion == "cancelled":
        return replace(alert, ending="cancelled")
    # A review has no time or attempt, so one of several cannot be matched to this wait.
    matching = {review for review in reviews if review.environment == approval.environment}
    if len(matching) != 1:
        return replace(alert, ending="ended")
    (review,) = matching
    return replace(
        alert, ending="approved" if review.approved else "rejected", reviewer=review.reviewer
    )


async def _approvals_of(history: History, repo: Repo, run: Run) -> list[Approval]:
    try:
        pending = await history.pending_deployments(repo, run.id)
    except NotFound:
        logger.debug("Run %s of %s has been deleted", run.id, repo.name)
        return []
    if not (reviewed := [deployment for deployment in pending if deployment.reviewers]):
        return []
    (with_jobs,) = await history.with_jobs(repo, [run])
    # GitHub does not say which job waits for which environment.
    began = (job.created_at for job in with_jobs.latest_jobs if job.status == "waiting")
    since = min(filter(None, began), default=run.updated_at)
    identity = repo.id, run.workflow_id, run.id, run.attempt, run_name(run), byline(run), run.url
    return [
        Approval(*identity, deployment.environment, deployment.reviewers, since)
        for deployment in reviewed
    ]
