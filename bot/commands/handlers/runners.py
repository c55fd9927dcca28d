"""The `queues` command, which reports how long jobs wait for each runner pool."""

from zoneinfo import ZoneInfo

from bot.commands.context import Context
from bot.commands.resolve.period import load_requested_period, resolve_timespan
from bot.commands.resolve.repos import resolve_repos
from bot.features.runners.load_shared_runners import runs_on_shared_runners
from bot.features.runners.load_waits import mark_blocked_jobs_by_repo
from bot.features.runners.pools import find_pools, with_other_repos
from bot.features.runners.view_queues import queues_report
from bot.features.runs.view_coverage import join_names
from bot.github.quota import PERIOD
from bot.model.caller import SYSTEM
from bot.model.errors import NotFound, did_you_mean, quoted
from bot.model.runner_labels import normalize_label
from bot.model.subscription import parse_list
from bot.report.report import Report


async def queues(ctx: Context) -> Report:
    ctx.warm_up_charts()
    scope = await resolve_repos(ctx)
    timespan = resolve_timespan(ctx, 14)
    by_repo = await mark_blocked_jobs_by_repo(
        ctx.history, (await load_requested_period(ctx, scope, timespan)).runs
    )
    runs = [run for repo_runs in by_repo.values() for run in repo_runs]
    pools = await ctx.history.compute(
        find_pools, runs, ZoneInfo(timespan.tz), timespan.since, timespan.until
    )
    # Filter only after measuring every pool, since a plan's limit is shared among them.
    if pools and (text := ctx.request.text("label")):
        known = sorted({label for pool in pools for label in pool.labels})
        for part in map(normalize_label, parse_list(text)):
            exact = [pool for pool in pools if part in pool.labels]
            pools = exact or [
                pool for pool in pools if any(part in pool_label for pool_label in pool.labels)
            ]
        if not pools:
            hint = did_you_mean(text, known) or f" The labels in use: {join_names(known, 8)}."
            raise NotFound(f"No job asked for a runner labelled {quoted(text)}.{hint}")
    waits = [wait for pool in pools if not pool.hosted for wait in pool.long_waits]
    other_repo_runs = await runs_on_shared_runners(
        ctx.app.history(SYSTEM, PERIOD), scope.repos, waits
    )
    pools = await ctx.history.compute(
        lambda: [with_other_repos(pool, other_repo_runs) for pool in pools]
    )
    subtitle = f"{join_names(scope.repos_by_pattern)} · {timespan.label}"
    return await ctx.history.compute(
        queues_report, subtitle, pools, timespan.tz, as_csv=ctx.request.flag("csv")
    )
