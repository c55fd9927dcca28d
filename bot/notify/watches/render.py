"""Renders watch messages and stuck alerts, after checking access."""

import asyncio
import logging

from msgspec.structs import replace

from bot.app import App
from bot.features.failures.load_failures import find_failures
from bot.features.runners.view_stuck import stuck_report
from bot.features.runs.load_outcomes import with_cancel_reasons
from bot.features.watches import view_watches as reports
from bot.features.watches.commit_status import first_failure
from bot.github.quota import DELIVERY, LATE_DELIVERY
from bot.history.history import History
from bot.model.caller import Caller
from bot.model.durations import DAY
from bot.model.errors import BadToken, ChannelClosed, NotFound, Refused
from bot.model.run import Repo, Run
from bot.model.watches import Attempt, StuckAlert, Watch, WatchNotice
from bot.notify.render.visibility import visible_repo_names
from bot.report.report import Report

logger = logging.getLogger(__name__)

_MAX_NOTICE_AGE_SECONDS = DAY
"""Older notices are dropped, so that a user who reopens direct messages gets no flood."""


async def render_watch(app: App, notice: WatchNotice, *, past_deadline: bool) -> Report | None:
    """Render a watch's direct message, with the access of the channel where it was created.

    With `past_deadline`, cached data is used for whatever GitHub does not return.
    """
    watch = notice.watch
    if app.clock() > notice.at + _MAX_NOTICE_AGE_SECONDS:
        return None
    if not notice.repo_id:
        return reports.watch_expired_report(notice, "")
    history = app.history(Caller(watch.channel), LATE_DELIVERY if past_deadline else DELIVERY)
    try:
        report = await _build_report(
            history, await _require_access(app, watch, notice.repo_id), notice
        )
        # Reading a log takes a while, and a run can say that its repository has turned private.
        repo = await _require_access(app, watch, notice.repo_id)
    except BadToken:
        raise
    except ChannelClosed as error:
        # Only the watch's channel is closed, so the user's other direct messages must not wait.
        raise Refused(str(error)) from None
    # No access rule covers a direct message, so a button there would only be refused.
    return report if repo.public or not report else replace(report, actions=())


async def render_stuck_alert(
    history: History, alert: StuckAlert, *, past_deadline: bool
) -> Report | None:
    repo_ids = {stall.repo_id for stall in alert.stalls}
    names = await visible_repo_names(history, repo_ids, past_deadline=past_deadline)
    return stuck_report(alert, names) if names else None


async def _require_access(app: App, watch: Watch, repo_id: int) -> Repo:
    repo = await app.history(Caller(watch.channel), DELIVERY).repo(repo_id)
    if not (repo.public or await app.chat_for(watch.channel).is_member(watch.channel, watch.user)):
        raise Refused(f"{watch.user} is no longer in {watch.channel}.")
    return repo


async def _build_report(history: History, repo: Repo, notice: WatchNotice) -> Report | None:
    async def load(attempt: Attempt) -> Run | None:
        try:
            return (await history.run(repo.id, *attempt))[1]
        except NotFound as error:
            logger.debug("Watched run %s of %s is gone: %s", attempt[0], repo.name, error)
        return None

    if not notice.attempts:
        return reports.watch_expired_report(notice, repo.name)
    if not (runs := [run for run in await asyncio.gather(*map(load, notice.attempts)) if run]):
        return None
    runs = await with_cancel_reasons(history, repo, runs)
    if notice.event == "ended":
        failed_runs = sorted(
            (run for run in runs if first_failure([run])), key=lambda run: run.approximate_end
        )
        diagnoses = await asyncio.gather(
            *(find_failures(history, repo, run) for run in failed_runs)
        )
        main_failure = min(diagnoses, key=lambda failures: failures.unrelated, default=None)
        return reports.runs_ended_report(runs, main_failure, notice.watch)
    failed_jobs = [job for job in runs[0].jobs if job.id == notice.job_id]
    return reports.first_failure_report(
        await find_failures(history, repo, runs[0], only=failed_jobs), notice.watch
    )
