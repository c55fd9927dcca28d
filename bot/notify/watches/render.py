"""Renders watch messages and stuck alerts, after checking access."""

import asyncio
import logging

from msgspec.structs import replace

from bot.app import App
from bot.features.failures.view_reruns import with_started_rerun
from bot.features.runners.view_stuck import stuck_report
from bot.features.runs.load_outcomes import with_cancel_reasons
from bot.features.subscriptions.view_notices import failure_notice, with_pending_diagnosis_note
from bot.features.watches import view_watches as reports
from bot.features.watches.commit_status import attempt_of, first_failure
from bot.github.quota import DELIVERY, LATE_DELIVERY
from bot.history.history import History
from bot.model.caller import Caller
from bot.model.durations import DAY
from bot.model.errors import BadToken, ChannelClosed, NotFound, Refused
from bot.model.failure import Failures
from bot.model.messages import diagnoses_for
from bot.model.run import Repo, Run
from bot.model.watches import Attempt, StuckAlert, Watch, WatchNotice
from bot.notify.render.context import RenderContext
from bot.notify.render.ejection import render_ejection
from bot.notify.render.reruns import started_rerun, with_rerun_all_button
from bot.notify.render.visibility import visible_repo_names
from bot.report.report import Report

logger = logging.getLogger(__name__)

_MAX_NOTICE_AGE_SECONDS = DAY
"""Older notices are dropped, so that a user who reopens direct messages gets no flood."""


async def render_watch(context: RenderContext, notice: WatchNotice) -> Report | None:
    """Render a watch's direct message, with the access of the channel where it was created.

    Past the deadline, cached data is used for whatever GitHub does not return.
    """
    app, watch = context.app, notice.watch
    if app.clock() > notice.at + _MAX_NOTICE_AGE_SECONDS:
        return None
    if not notice.repo_id:
        return reports.watch_expired_report(notice, "")
    history = app.history(
        Caller(watch.channel), LATE_DELIVERY if context.past_deadline else DELIVERY
    )
    try:
        report = await _build_report(
            context, history, await _require_access(app, watch, notice.repo_id), notice
        )
        # A run can say that its repository has turned private.
        repo = await _require_access(app, watch, notice.repo_id)
    except BadToken:
        raise
    except ChannelClosed as error:
        # Only the watch's channel is closed, so the user's other direct messages must not wait.
        raise Refused(str(error)) from None
    if not report:
        return None
    if repo.public:
        return await _with_reruns(context, notice, report, "")
    # No access rule covers a direct message, so the usual buttons would only be refused.
    return await _with_reruns(context, notice, replace(report, actions=()), watch.channel)


async def _with_reruns(
    context: RenderContext, notice: WatchNotice, report: Report, access_channel: str
) -> Report:
    """Show the automatic re-runs of a watch's failures, and offer to re-run the others."""
    if notice.event == "ejected":
        return report
    reruns = {key: await started_rerun(context, key) for key in diagnoses_for(notice)}
    started = [rerun for rerun in reruns.values() if rerun]
    others = [key for key, rerun in reruns.items() if not rerun]
    if started and not others:
        # The least favourable state stands for all the runs.
        return with_started_rerun(report, min(started, key=lambda rerun: rerun.state == "passed"))
    return await with_rerun_all_button(context, report, others, access_channel)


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


async def _build_report(
    context: RenderContext, history: History, repo: Repo, notice: WatchNotice
) -> Report | None:
    async def load(attempt: Attempt) -> Run | None:
        run_id, attempt_number = attempt
        try:
            _, run = await history.run(repo.id, run_id, attempt_number)
        except NotFound as error:
            logger.debug("Watched run %s of %s is gone: %s", run_id, repo.name, error)
            return None
        return run

    if not notice.attempts:
        return reports.watch_expired_report(notice, repo.name)
    if not (runs := [run for run in await asyncio.gather(*map(load, notice.attempts)) if run]):
        return None
    runs = await with_cancel_reasons(history, repo, runs)
    keys = {(key.run_id, key.attempt): key for key in diagnoses_for(notice)}
    failed_runs = [run for run in runs if attempt_of(run) in keys]
    diagnosed = [
        replace(diagnosis.failures, run=run)
        for run in sorted(failed_runs, key=lambda run: run.approximate_end)
        if (diagnosis := await context.diagnosis(keys[attempt_of(run)]))
    ]
    if notice.event == "ended":
        failed = (failures for failures in diagnosed if first_failure([failures.run]))
        main_failure = min(failed, key=lambda failures: failures.unrelated, default=None)
        report = reports.runs_ended_report(runs, main_failure, notice.watch)
    elif notice.event == "ejected":
        report = failure_notice(next(iter(diagnosed), Failures(runs[0])))
        report = reports.with_watch_note(report, notice.watch)
        report = await render_ejection(history, repo, runs[0], report)
    else:
        report = reports.first_failure_report(
            next(iter(diagnosed), Failures(runs[0])), notice.watch
        )
    return report if len(diagnosed) == len(failed_runs) else with_pending_diagnosis_note(report)
