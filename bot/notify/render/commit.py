"""Renders a commit's live message from the current state of its runs."""

import asyncio
import logging

from msgspec.structs import replace

from bot.features.progress.load_time_left import find_time_left
from bot.features.progress.view_commit import RunProgress, live_report
from bot.features.runs.comparison import compare
from bot.features.runs.load_baseline import find_baseline
from bot.github.quota import DELIVERY, LATE_DELIVERY, PROGRESS, poll_interval
from bot.model.errors import Forbidden, NotFound, Unavailable
from bot.model.messages import CommitNotice, CommitRun
from bot.model.query import RunQuery
from bot.model.run import Repo, Run
from bot.notify.render.context import RenderContext
from bot.report.report import Report

logger = logging.getLogger(__name__)

_MIN_EDIT_COOLDOWN_SECONDS = 5
# When an estimate times out, the data that it has fetched stays cached for the next one.
_POST_ESTIMATE_TIMEOUT_SECONDS = 1.5
_EDIT_ESTIMATE_TIMEOUT_SECONDS = 10


async def render_commit(context: RenderContext, notice: CommitNotice) -> Report | None:
    # A message that is edited for hours has to pass the access check each time.
    repo = await context.history().repo(notice.repo_id)
    loaded = await asyncio.gather(*(_load_run(context, repo, run) for run in notice.runs))
    if not (runs := [run for run in loaded if run]):
        return None
    if unfinished_count := sum(not run.is_final for run in runs):
        app = context.app
        round_seconds = await app.state.messages.edit_round_seconds(context.message.channel)
        quotas = app.github.client.auth.quotas
        cooldown = max(_MIN_EDIT_COOLDOWN_SECONDS, round_seconds)
        # Each message in a round of edits is assumed to cost as much as this one.
        context.edit_cooldown = poll_interval(
            cooldown, unfinished_count * max(1, round_seconds), quotas, context.app.clock()
        )
    if unfinished_count and not context.message.posted_id and any(run.red for run in notice.runs):
        # The failure's reply is waiting for this post.
        return live_report(repo, list(map(RunProgress, runs)))
    statuses = (
        _load_run_status(context, repo, run, all_final=not unfinished_count) for run in runs
    )
    return live_report(repo, await asyncio.gather(*statuses))


async def _load_run(context: RenderContext, repo: Repo, commit_run: CommitRun) -> Run | None:
    """Load a run with its jobs, or return None if it has been deleted."""
    notice = commit_run.notice
    final_priority = LATE_DELIVERY if context.past_deadline else DELIVERY
    history = context.history(final_priority if commit_run.is_final else PROGRESS)
    run = next(iter(await history.cached_runs(repo, RunQuery(run_id=notice.run_id), 1)), None)
    # Another node may have received the update, so this node's cache can be behind.
    if not run or (run.attempt, run.is_final) < (notice.attempt, commit_run.is_final):
        try:
            run = await history.fetch_run(repo, notice.run_id)
        except NotFound:
            logger.debug("Run %s of %s is gone", notice.run_id, repo.name)
            return None
    tolerated = (Forbidden,) if context.past_deadline else ()
    try:
        (run,) = await history.with_jobs(repo, [run])
    except tolerated as error:
        logger.warning("Could not load the jobs of run %s: %s", run.id, error)
    if (
        commit_run.is_final
        and run.attempt <= notice.attempt
        and not (run.jobs_cached or context.past_deadline)
    ):
        raise Unavailable("GitHub's API does not show the run as finished yet.")
    return replace(run, workflow=notice.workflow, cancelled_as=notice.outcome)


async def _load_run_status(
    context: RenderContext, repo: Repo, run: Run, *, all_final: bool
) -> RunProgress:
    history = context.history(LATE_DELIVERY if all_final else PROGRESS)
    try:
        if all_final:
            return RunProgress(
                run, comparison=compare(run, (await find_baseline(history, repo, run)).base)
            )
        async with asyncio.timeout(
            _EDIT_ESTIMATE_TIMEOUT_SECONDS
            if context.message.posted_id
            else _POST_ESTIMATE_TIMEOUT_SECONDS
        ):
            return RunProgress(run, await find_time_left(history, repo, run))
    except (Unavailable, Forbidden, NotFound, TimeoutError) as error:
        logger.info("Could not estimate or compare run %s: %r", run.id, error)
    return RunProgress(run)
