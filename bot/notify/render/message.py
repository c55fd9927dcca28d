"""A message as it should look now, by the same access check as a command. It writes no state."""

import contextlib
from collections.abc import Iterable

from msgspec.structs import replace

from bot.app import App
from bot.features.digest.load_digest import load_digest
from bot.features.digest.view_digest import digest_report
from bot.features.runs.load_period import resolve_scope
from bot.features.runs.view_coverage import stale_notes, unreadable_note
from bot.features.subscriptions.view_incidents import incident_report
from bot.features.subscriptions.view_notices import catch_up_report
from bot.github.quota import DELIVERY, LATE_DELIVERY
from bot.model.errors import Forbidden, NotFound, Refused, Unavailable
from bot.model.messages import (
    CatchUp,
    CommitNotice,
    DigestNotice,
    FirstFailure,
    Incident,
    MuteEnded,
    RunNotice,
)
from bot.model.timespan import Timespan
from bot.model.watches import StuckAlert, WatchNotice
from bot.notify.render.commit import render_commit
from bot.notify.render.context import RenderContext
from bot.notify.render.mute import render_mute_ended
from bot.notify.render.run import render_first_failure, render_run
from bot.notify.render.slowdowns import unannounced_slowdowns
from bot.notify.watches.render import render_stuck_alert, render_watch
from bot.report.report import Report


async def render(draft: RenderContext) -> Report | None:
    """Give None if there turns out to be nothing to say. Raise Refused if it may not be said."""
    match subject := draft.message.subject:
        case RunNotice():
            return await render_run(draft, subject)
        case CommitNotice():
            return await render_commit(draft, subject)
        case FirstFailure():
            return await render_first_failure(draft, subject)
        case Incident():
            return await _render_incident(draft, subject)
        case MuteEnded():
            return await render_mute_ended(draft, subject.mute)
        case CatchUp():
            return await _render_catch_up(draft, subject)
        case DigestNotice():
            return await _render_digest(draft, subject)
        case WatchNotice():
            return await render_watch(draft.app, subject, past_deadline=draft.past_deadline)
        case StuckAlert():
            return await render_stuck_alert(
                draft.history(), subject, past_deadline=draft.past_deadline
            )


async def render_again(app: App, channel: str, key: str) -> Report | None:
    """Make a channel's message again, for someone there who asks for all of it."""
    message = (await app.state.messages.find([key])).get(key)
    return (
        await render(RenderContext(app, message, app.clock()))
        if message and message.channel == channel
        else None
    )


async def _render_catch_up(draft: RenderContext, backlog: CatchUp) -> Report | None:
    names = await _visible_repo_names(draft, backlog.notices)
    visible = [notice for notice in backlog.notices if notice.repo_id in names]
    if len(visible) == 1:
        return await render_run(draft, visible[0])
    return catch_up_report(visible, names) if visible else None


async def _render_incident(draft: RenderContext, incident: Incident) -> Report | None:
    # The log patterns are slow to load, and most messages do not need them.
    from bot.logs import mask

    names = await _visible_repo_names(draft, (hit.notice for hit in incident.failures))
    # An older release may have stored a reason with a secret that it did not recognise.
    visible = [
        replace(hit, reason=mask(hit.reason))
        for hit in incident.failures
        if hit.notice.repo_id in names
    ]
    return incident_report(visible, names) if visible else None


async def _visible_repo_names(draft: RenderContext, notices: Iterable[RunNotice]) -> dict[int, str]:
    """Name the repositories that the channel may see now."""
    history, names = draft.history(LATE_DELIVERY if draft.past_deadline else DELIVERY), {}
    for repo_id in {notice.repo_id for notice in notices}:
        with contextlib.suppress(Refused, *[NotFound, Forbidden] * draft.past_deadline):
            names[repo_id] = (await history.repo(repo_id)).name
    return names


async def _render_digest(draft: RenderContext, notice: DigestNotice) -> Report | None:
    history = draft.history(LATE_DELIVERY)
    scope = await resolve_scope(history, notice.repos, lenient=True)
    timespan = Timespan.between(notice.since, notice.until, notice.tz)
    digest = await load_digest(history, scope, timespan, draft.app.settings.prices)
    stale = history.stale
    # With GitHub failing for every repository, a short wait may give the whole of it.
    nothing_is_whole = {staleness.repo for staleness in stale} >= {
        r.name.lower() for r in scope.repos
    }
    spent = any(staleness.rate_limited for staleness in stale)
    if stale and (
        not digest.period.attempts or (nothing_is_whole and not (draft.past_deadline or spent))
    ):
        raise Unavailable(stale[0].reason)
    if not digest.period.attempts:
        return None
    digest = replace(digest, slowdowns=await unannounced_slowdowns(draft, digest.slowdowns))
    report = await history.compute(digest_report, digest)
    quota = ["GitHub's quota ran low, so the figures have gaps."]
    gaps = quota if spent else stale_notes(stale, draft.app.clock())
    return replace(report, notes=(*gaps, unreadable_note(history.unreadable), *report.notes))
