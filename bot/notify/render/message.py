"""Renders any message, with the same access check as a command."""

from collections.abc import Iterable

from msgspec.structs import replace

from bot.app import App
from bot.features.approvals.view_approvals import approval_report
from bot.features.digest.load_digest import load_digest
from bot.features.digest.view_digest import digest_report
from bot.features.missed_runs.view_missed import missed_report
from bot.features.runs.load_period import resolve_scope
from bot.features.runs.view_coverage import reruns_note, stale_notes, unreadable_note
from bot.features.subscriptions.view_incidents import incident_report
from bot.features.subscriptions.view_notices import catch_up_report
from bot.github.quota import DELIVERY, LATE_DELIVERY
from bot.model.approvals import ApprovalAlert
from bot.model.errors import Unavailable
from bot.model.messages import (
    CatchUp,
    CommitNotice,
    DigestNotice,
    FirstFailure,
    Incident,
    LateMention,
    MuteEnded,
    RunNotice,
)
from bot.model.missed_runs import MissedAlert
from bot.model.timespan import Timespan
from bot.model.watches import StuckAlert, WatchNotice
from bot.notify.render.commit import render_commit
from bot.notify.render.context import RenderContext
from bot.notify.render.mute import render_mute_ended
from bot.notify.render.reruns import with_rerun_all_button
from bot.notify.render.run import render_first_failure, render_late_mention, render_run
from bot.notify.render.slowdowns import unannounced_slowdowns
from bot.notify.render.visibility import visible_repo_names
from bot.notify.watches.render import render_stuck_alert, render_watch
from bot.report.report import Report


async def render(context: RenderContext) -> Report | None:  # noqa: C901 (one case for each subject)
    """Render a message, or return None if there is nothing to report.

    Raises Refused if the channel may not see the repository.
    """
    match subject := context.message.subject:
        case RunNotice():
            return await render_run(context, subject)
        case CommitNotice():
            return await render_commit(context, subject)
        case FirstFailure():
            return await render_first_failure(context, subject)
        case LateMention():
            return await render_late_mention(context, subject.notice)
        case Incident():
            return await _render_incident(context, subject)
        case MuteEnded():
            return await render_mute_ended(context, subject.mute)
        case CatchUp():
            return await _render_catch_up(context, subject)
        case DigestNotice():
            return await _render_digest(context, subject)
        case WatchNotice():
            return await render_watch(context, subject)
        case ApprovalAlert():
            repo = await context.history().repo(subject.repo_id)
            return approval_report(subject, repo.name)
        case MissedAlert():
            return missed_report(subject, (await context.history().repo(subject.repo_id)).name)
        case StuckAlert():
            return await render_stuck_alert(
                context.history(), subject, past_deadline=context.past_deadline
            )


async def render_again(app: App, channel: str, key: str) -> Report | None:
    """Render a stored message again, for a user in its channel who asks to see all of it."""
    message = (await app.state.messages.find([key])).get(key)
    return (
        await render(RenderContext(app, message))
        if message and message.channel == channel
        else None
    )


async def _render_catch_up(context: RenderContext, backlog: CatchUp) -> Report | None:
    names = await _visible_repo_names(context, backlog.notices)
    visible = [notice for notice in backlog.notices if notice.repo_id in names]
    if len(visible) == 1:
        return await render_run(context, visible[0])
    return catch_up_report(visible, names) if visible else None


async def _render_incident(context: RenderContext, incident: Incident) -> Report | None:
    # The log patterns are slow to load, and most messages do not need them.
    from bot.logs import mask

    names = await _visible_repo_names(context, (failure.notice for failure in incident.failures))
    # An older release may have stored a reason with a secret that it did not recognise.
    visible = [
        replace(failure, reason=mask(failure.reason))
        for failure in incident.failures
        if failure.notice.repo_id in names
    ]
    if not visible:
        return None
    still_red = [failure.notice.diagnosis_key for failure in visible if not failure.ending]
    return await with_rerun_all_button(context, incident_report(visible, names), still_red)


async def _visible_repo_names(
    context: RenderContext, notices: Iterable[RunNotice]
) -> dict[int, str]:
    history = context.history(LATE_DELIVERY if context.past_deadline else DELIVERY)
    repo_ids = {notice.repo_id for notice in notices}
    return await visible_repo_names(history, repo_ids, past_deadline=context.past_deadline)


async def _render_digest(context: RenderContext, notice: DigestNotice) -> Report | None:
    history = context.history(LATE_DELIVERY)
    scope = await resolve_scope(history, notice.repos, lenient=True)
    timespan = Timespan.between(notice.since, notice.until, notice.tz)
    digest = await load_digest(
        history, context.app.known_diagnoses, scope, timespan, context.app.settings.prices
    )
    stale = history.stale
    # With GitHub failing for every repository, a short wait may give a complete digest.
    all_stale = {staleness.repo for staleness in stale} >= {
        repo.name.lower() for repo in scope.repos
    }
    rate_limited = any(staleness.rate_limited for staleness in stale)
    if stale and (
        not digest.period.attempts or (all_stale and not (context.past_deadline or rate_limited))
    ):
        raise Unavailable(stale[0].reason)
    # A period can have no runs because a schedule has stopped, and that is worth a message.
    if not (digest.period.attempts or digest.status.missed):
        return None
    digest = replace(digest, slowdowns=await unannounced_slowdowns(context, digest.slowdowns))
    digest = replace(digest, retries=await context.app.state.reruns.counts(scope.repos, timespan))
    report = await history.compute(digest_report, digest)
    quota_notes = ["GitHub's quota ran low, so the figures have gaps."]
    gaps = quota_notes if rate_limited else stale_notes(stale, context.app.clock())
    return replace(
        report,
        notes=(
            *gaps,
            unreadable_note(history.unreadable),
            reruns_note(history.reruns_checked_at, history.now()),
            *report.notes,
        ),
    )
