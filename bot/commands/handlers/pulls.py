"""The `pulls` command, which reports the time from push to green and the merge queue's failures."""

from bot.commands.context import Context
from bot.commands.resolve.period import load_requested_period, resolve_timespan
from bot.commands.resolve.repos import resolve_repos
from bot.features.pulls.load_pulls import load_pushes, load_queue
from bot.features.pulls.view_pulls import pulls_report
from bot.features.runners.load_waits import mark_blocked_jobs_by_repo
from bot.features.runs.view_coverage import join_names
from bot.report.report import Report


async def pulls(ctx: Context) -> Report:
    ctx.warm_up_charts()
    history = ctx.history
    timespan = resolve_timespan(ctx, 14)
    scope = await resolve_repos(ctx)
    period_runs = await load_requested_period(ctx, scope, timespan)
    by_repo = await mark_blocked_jobs_by_repo(history, period_runs.runs)
    return await history.compute(
        pulls_report,
        join_names(scope.repos_by_pattern),
        timespan,
        await load_pushes(history, by_repo, timespan),
        await load_queue(history, ctx.app.known_diagnoses, by_repo, timespan),
        as_csv=ctx.request.flag("csv"),
    )
