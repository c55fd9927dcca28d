"""The commands that show where one run's time went."""

from bot.commands.context import Context
from bot.commands.resolve.runs import (
    resolve_run,
    resolve_run_or_page,
)
from bot.queries.files import load_run_graph
from bot.reports.jobs import jobs_report, slowest_report
from bot.reports.matrix import matrix_report
from bot.reports.report import Report
from bot.reports.summary import MAX_SLOWEST_JOBS
from bot.reports.timeline import timeline_report


async def jobs(ctx: Context) -> Report:
    _, found = await resolve_run_or_page(ctx)
    sort = ctx.request.text("sort") or "time"
    return jobs_report(found, sort, ctx.paging, as_csv=ctx.request.flag("csv"))


async def slowest(ctx: Context) -> Report:
    _, found = await resolve_run_or_page(ctx)
    return await ctx.history.compute(
        slowest_report, found, ctx.request.number("top") or MAX_SLOWEST_JOBS
    )


async def timeline(ctx: Context) -> Report:
    ctx.warm_up_charts()
    return timeline_report(*await load_run_graph(ctx.history, *await resolve_run(ctx)))


async def matrix(ctx: Context) -> Report:
    repo, found = await resolve_run_or_page(ctx)
    if repo is None:
        return matrix_report(found)
    return matrix_report(found, *await load_run_graph(ctx.history, repo, found))
