"""The `digest` command, which summarises a day, a week or a month."""

from msgspec.structs import replace

from bot.commands.context import Context
from bot.commands.handlers.reruns import rerun_counts
from bot.commands.resolve.period import resolve_timespan
from bot.commands.resolve.repos import resolve_repos
from bot.features.digest.load_digest import load_digest
from bot.features.digest.view_digest import digest_report
from bot.report.report import Report


async def digest(ctx: Context) -> Report:
    timespan = resolve_timespan(ctx, 1)
    scope = await resolve_repos(ctx)
    if timespan.is_week_or_longer:
        ctx.warm_up_charts()
    summary = await load_digest(
        ctx.history, ctx.app.known_diagnoses, scope, timespan, ctx.settings.prices
    )
    summary = replace(summary, retries=await rerun_counts(ctx, scope.repos, timespan))
    return await ctx.history.compute(digest_report, summary, as_csv=ctx.request.flag("csv"))
