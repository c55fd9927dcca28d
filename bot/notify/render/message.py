"""A message as it should look now, by the same access check as a command. It writes no state."""

import contextlib
import time
from collections.abc import Iterable
from dataclasses import replace

from bot.app import App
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
from bot.notify.render.draft import Draft
from bot.notify.render.mute import render_mute_ended
from bot.notify.render.run import render_first_failure, render_run
from bot.notify.render.slowdowns import unannounced
from bot.notify.watches.render import stuck_alert, watch_message
from bot.queries.digest import digest_of
from bot.queries.period import scope_of
from bot.reports.bad_day import incident_report
from bot.reports.coverage import stale_notes, unreadable_note
from bot.reports.digest import digest_report
from bot.reports.notices import catch_up
from bot.reports.report import Report


async def render(draft: Draft) -> Report | None:
    """Give None if there turns out to be nothing to say. Raise Refused if it may not be said."""
    match subject := draft.message.subject:
        case RunNotice():
            return await render_run(draft, subject)
        case CommitNotice():
            return await render_commit(draft, subject)
        case FirstFailure():
            return await render_first_failure(draft, subject)
        case Incident():
            return await _incident(draft, subject)
        case MuteEnded():
            return await render_mute_ended(draft, subject.mute)
        case CatchUp():
            return await _catch_up(draft, subject)
        case DigestNotice():
            return await _digest(draft, subject)
        case WatchNotice():
            return await watch_message(draft.app, subject, late=draft.late)
        case StuckAlert():
            return await stuck_alert(draft.history(), subject, late=draft.late)


async def render_again(app: App, channel: str, key: str) -> Report | None:
    """Make a channel's message again, for someone there who asks for all of it."""
    message = (await app.state.messages.find([key])).get(key)
    return await render(Draft(app, message)) if message and message.channel == channel else None


async def _catch_up(draft: Draft, backlog: CatchUp) -> Report | None:
    names = await _visible(draft, backlog.notices)
    visible = [each for each in backlog.notices if each.repo_id in names]
    if len(visible) == 1:
        return await render_run(draft, visible[0])
    return catch_up(visible, names) if visible else None


async def _incident(draft: Draft, incident: Incident) -> Report | None:
    # The log patterns are slow to load, and most messages do not need them.
    from bot.analysis.logs import mask

    names = await _visible(draft, (hit.notice for hit in incident.hits))
    # An older release may have stored a reason with a secret that it did not recognise.
    visible = [
        replace(hit, reason=mask(hit.reason))
        for hit in incident.hits
        if hit.notice.repo_id in names
    ]
    return incident_report(visible, names) if visible else None


async def _visible(draft: Draft, notices: Iterable[RunNotice]) -> dict[int, str]:
    """Name the repositories that the channel may see now."""
    history, names = draft.history(LATE_DELIVERY if draft.late else DELIVERY), {}
    for repo_id in {each.repo_id for each in notices}:
        with contextlib.suppress(Refused, *[NotFound, Forbidden] * draft.late):
            names[repo_id] = (await history.repo(repo_id)).name
    return names


async def _digest(draft: Draft, notice: DigestNotice) -> Report | None:
    history = draft.history(LATE_DELIVERY)
    scope = await scope_of(history, notice.repos, lenient=True)
    timespan = Timespan.between(notice.since, notice.until, notice.tz)
    digest = await digest_of(history, scope, timespan, draft.app.settings.prices)
    stale = history.stale
    # With GitHub failing for every repository, a short wait may give the whole of it.
    nothing_is_whole = {each.repo for each in stale} >= {r.name.lower() for r in scope.repos}
    spent = any(each.rate_limited for each in stale)
    if stale and (not digest.period.attempts or (nothing_is_whole and not (draft.late or spent))):
        raise Unavailable(stale[0].reason)
    if not digest.period.attempts:
        return None
    digest = replace(digest, slowdowns=await unannounced(draft, digest.slowdowns))
    report = await history.compute(digest_report, digest)
    quota = ["GitHub's quota ran low, so the figures have gaps."]
    gaps = quota if spent else stale_notes(stale, time.time())
    return replace(report, notes=(*gaps, unreadable_note(history.unreadable), *report.notes))
