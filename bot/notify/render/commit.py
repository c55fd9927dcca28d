"""A commit's message, as its runs stand now."""

import asyncio
import contextlib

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

_MIN_EDIT_COOLDOWN_SECONDS = 5
_POST_ESTIMATE_TIMEOUT_SECONDS, _EDIT_ESTIMATE_TIMEOUT_SECONDS = 1.5, 10
"""Seconds, for an estimate. What it has fetched by then is kept for the next."""


async def render_commit(draft: RenderContext, notice: CommitNotice) -> Report | None:
    # A message that is edited for hours has to pass the access check each time.
    repo = await draft.history().repo(notice.repo_id)
    found = await asyncio.gather(*(_load_run(draft, repo, run) for run in notice.runs))
    if not (runs := [run for run in found if run]):
        return None
    if going := sum(not run.is_final for run in runs):
        app = draft.app
        a_round = await app.state.messages.edit_round_seconds(draft.message.channel)
        quotas, rest = app.github.client.auth.quotas, max(_MIN_EDIT_COOLDOWN_SECONDS, a_round)
        # Each message in a round is taken to cost what this one does.
        draft.edit_cooldown = poll_interval(
            rest, going * max(1, a_round), quotas, draft.app.clock()
        )
    if going and not draft.message.posted_id and any(run.red for run in notice.runs):
        # The failure's reply is waiting for this post.
        return live_report(repo, list(map(RunProgress, runs)))
    standings = (_load_run_status(draft, repo, run, all_final=not going) for run in runs)
    return live_report(repo, await asyncio.gather(*standings))


async def _load_run(draft: RenderContext, repo: Repo, known: CommitRun) -> Run | None:
    """Give a run with its rows, or None if it has been deleted."""
    notice, last = known.notice, LATE_DELIVERY if draft.past_deadline else DELIVERY
    history = draft.history(last if known.is_final else PROGRESS)
    run = next(iter(await history.cached_runs(repo, RunQuery(run_id=notice.run_id), 1)), None)
    # Another node may have been the one to hear of it.
    if not run or (run.attempt, run.is_final) < (notice.attempt, known.is_final):
        try:
            run = await history.fetch_run(repo, notice.run_id)
        except NotFound:
            return None
    with contextlib.suppress(*[Forbidden] * draft.past_deadline):
        (run,) = await history.with_jobs(repo, [run])
    if (
        known.is_final
        and run.attempt <= notice.attempt
        and not (run.jobs_cached or draft.past_deadline)
    ):
        raise Unavailable("GitHub's API does not show the run as finished yet.")
    return replace(run, workflow=notice.workflow, cancelled_as=notice.outcome)


async def _load_run_status(
    draft: RenderContext, repo: Repo, run: Run, *, all_final: bool
) -> RunProgress:
    history = draft.history(LATE_DELIVERY if all_final else PROGRESS)
    with contextlib.suppress(Unavailable, Forbidden, NotFound, TimeoutError):
        if all_final:
            return RunProgress(
                run, comparison=compare(run, (await find_baseline(history, repo, run)).base)
            )
        async with asyncio.timeout(
            _EDIT_ESTIMATE_TIMEOUT_SECONDS
            if draft.message.posted_id
            else _POST_ESTIMATE_TIMEOUT_SECONDS
        ):
            return RunProgress(run, await find_time_left(history, repo, run))
    return RunProgress(run)
