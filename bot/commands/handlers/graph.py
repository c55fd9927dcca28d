"""The commands that show how a run's jobs relate: `timeline` and `matrix`."""

from bot.commands.context import Context
from bot.commands.resolve.runs import resolve_run, resolve_run_or_page
from bot.features.graph.load_graph import load_run_graph
from bot.features.graph.view_matrix import matrix_report
from bot.features.graph.view_timeline import timeline_report
from bot.report.report import Report


async def timeline(ctx: Context) -> Report:
    ctx.warm_up_charts()
    return timeline_report(*await load_run_graph(ctx.history, *await resolve_run(ctx)))


async def matrix(ctx: Context) -> Report:
    repo, run = await resolve_run_or_page(ctx)
    if repo is None:
        return matrix_report(run)
    return matrix_report(run, *await load_run_graph(ctx.history, repo, run))
