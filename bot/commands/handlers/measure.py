"""The commands that show where one run's time went."""

from bot.commands.context import Context
from bot.commands.resolve.runs import (
    run_or_page,
    the_run,
)
from bot.queries.files import run_graph
from bot.reports.jobs import jobs_report, slowest_report
from bot.reports.matrix import matrix_report
from bot.reports.report import Report
from bot.reports.summary import SLOWEST
from bot.reports.timeline import timeline_report


async def jobs(ctx: Context) -> Report:
    _, found = await run_or_page(ctx)
    sort = ctx.request.text("sort") or "time"
    return jobs_report(found, sort, ctx.paging, as_csv=ctx.request.flag("csv"))


async def slowest(ctx: Context) -> Report:
    _, found = await run_or_page(ctx)
    return await ctx.history.compute(slowest_report, found, ctx.request.number("top") or SLOWEST)


async def timeline(ctx: Context) -> Report:
    ctx.expect_chart()
    return timeline_report(*await run_graph(ctx.history, *await the_run(ctx)))


async def matrix(ctx: Context) -> Report:
    repo, found = await run_or_page(ctx)
    if repo is None:
        return matrix_report(found)
    return matrix_report(found, *await run_graph(ctx.history, repo, found))
