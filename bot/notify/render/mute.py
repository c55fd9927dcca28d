"""Renders the message that ends a mute, listing the subscribed workflows that still fail."""

import logging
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
from bot.model.subscription import Subscription, on_default_branch, subscriptions_covering
from bot.notify.render.context import RenderContext
from bot.notify.render.routes import concerns
from bot.report.report import Report

logger = logging.getLogger(__name__)

_MAX_SERIES = 100
"""At most this many series are checked per repository, starting with the latest failure."""


async def render_mute_ended(context: RenderContext, mute: Mute) -> Report | None:
    history = context.history(LATE_DELIVERY if context.past_deadline else DELIVERY)
    muted_name = ""
    subscriptions = await context.app.state.subscriptions.subscriptions(mute.channel)
    if not subscriptions:
        return None
    if mute.workflow_id:
        repos = [await history.repo(mute.repo_id)]
        complete = True
        names = {workflow.id: workflow.name for workflow in await history.workflows(repos[0])}
        muted_name = workflow_name(repos[0].name, names.get(mute.workflow_id, "a workflow"))
    else:
        patterns = sorted({subscription.repo for subscription in subscriptions})
        scope = await resolve_scope(history, patterns, lenient=True)
        repos = scope.repos
        complete = not scope.unreadable
    broken = []
    for repo in repos:
        covering = subscriptions_covering(subscriptions, repo.id, repo.name)
        broken += await _find_still_broken(context, history, repo, covering, mute)
    broken.sort(key=lambda broken: (broken.run.repo, broken.run.workflow, broken.seconds))
    return mute_ended_report(muted_name, broken, complete=complete and not history.stale)


async def _find_still_broken(
    context: RenderContext,
    history: History,
    repo: Repo,
    covering: Sequence[Subscription],
    mute: Mute,
) -> list[StillBroken]:
    streaks = filter(None, map(failure_streak, await context.app.state.results.by_series(repo.id)))
    latest_first = sorted(streaks, key=lambda streak: -streak[0].finished_at)[:_MAX_SERIES]
    tolerated = (NotFound, Unavailable) if context.past_deadline else (NotFound,)
    still_broken = []
    for latest, *earlier in latest_first:
        try:
            cached = await history.cached_runs(repo, RunQuery(run_id=latest.run_id), 1)
            run = cached[0] if cached else await history.fetch_run(repo, latest.run_id)
            # A branch that was left red has usually been merged or given up.
            current = on_default_branch(run, repo) or latest.finished_at > mute.since - DAY
            if not (current and mute.covers(repo.id, run.workflow_id)):
                continue
            matching = (entry for entry in covering if entry.filters.allow(run, repo))
            concerned = [await concerns(context, run, entry) for entry in matching]
            if any(concerned):
                since = min(result.finished_at for result in (latest, *earlier))
                still_broken.append(StillBroken(run, mute.until - since))
        except tolerated as error:
            logger.info("Could not check whether run %s still fails: %s", latest.run_id, error)
    inactive_ids = await inactive_workflow_ids(history, repo) if still_broken else set()
    return [broken for broken in still_broken if broken.run.workflow_id not in inactive_ids]
