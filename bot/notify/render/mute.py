"""The message that ends a mute: what is still broken, of all that the channel hears of."""

import contextlib
from collections.abc import Sequence

from bot.features.runs.load_period import resolve_scope
from bot.features.runs.load_workflows import inactive_workflow_ids
from bot.features.runs.outcome import failure_streak
from bot.features.subscriptions.view_mutes import StillBroken, mute_ended_report, workflow_name
from bot.github.quota import DELIVERY, LATE_DELIVERY
from bot.history.history import History
from bot.model.durations import DAY
from bot.model.errors import NotFound, Unavailable
from bot.model.mutes import Mute
from bot.model.query import RunQuery
from bot.model.run import Repo
from bot.model.subscription import Subscription, on_default_branch
from bot.notify.render.context import RenderContext
from bot.report.report import Report

_MAX_SERIES = 100
"""Of one repository, the latest to fail."""


async def render_mute_ended(draft: RenderContext, mute: Mute) -> Report | None:
    history, what = draft.history(LATE_DELIVERY if draft.past_deadline else DELIVERY), ""
    subscriptions = await draft.app.state.subscriptions.subscriptions(mute.channel)
    if not subscriptions:
        return None
    if mute.workflow_id:
        repos, whole = [await history.repo(mute.repo_id)], True
        names = {workflow.id: workflow.name for workflow in await history.workflows(repos[0])}
        what = workflow_name(repos[0].name, names.get(mute.workflow_id, "a workflow"))
    else:
        scope = await resolve_scope(history, sorted({s.repo for s in subscriptions}), lenient=True)
        repos, whole = scope.repos, not scope.unreadable
    broken = []
    for repo in repos:
        own = [
            subscription
            for subscription in subscriptions
            if subscription.covers(repo.id, repo.name)
        ]
        broken += await _find_still_broken(draft, history, repo, own, mute)
    broken.sort(key=lambda broken: (broken.run.repo, broken.run.workflow, broken.seconds))
    return mute_ended_report(what, broken, complete=whole and not history.stale)


async def _find_still_broken(
    draft: RenderContext, history: History, repo: Repo, own: Sequence[Subscription], mute: Mute
) -> list[StillBroken]:
    streaks = filter(None, map(failure_streak, await draft.app.state.results.by_series(repo.id)))
    latest_first = sorted(streaks, key=lambda streak: -streak[0].finished_at)[:_MAX_SERIES]
    found = []
    for latest, *earlier in latest_first:
        with contextlib.suppress(NotFound, *[Unavailable] * draft.past_deadline):
            cached = await history.cached_runs(repo, RunQuery(run_id=latest.run_id), 1)
            run = cached[0] if cached else await history.fetch_run(repo, latest.run_id)
            # A branch that was left red has usually been merged or given up.
            current = on_default_branch(run, repo) or latest.finished_at > mute.since - DAY
            heard = any(subscription.filters.allow(run, repo) for subscription in own)
            if current and heard and mute.covers(repo.id, run.workflow_id):
                since = min(result.finished_at for result in (latest, *earlier))
                found.append(StillBroken(run, mute.until - since))
    retired = await inactive_workflow_ids(history, repo) if found else set()
    return [broken for broken in found if broken.run.workflow_id not in retired]
