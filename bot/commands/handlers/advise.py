"""`advise`: what to change, across the workflows of some repositories."""

from bot.commands.context import Context
from bot.commands.resolve.period import load_requested_period, resolve_timespan
from bot.commands.resolve.repos import resolve_repos
from bot.model.durations import parse_duration_option
from bot.model.errors import UsageError
from bot.queries.advice import load_advice
from bot.queries.workflows import find_workflow_by_name
from bot.reports.advice import advice_report, yaml_report
from bot.reports.coverage import join_names
from bot.reports.report import Report


async def advise(ctx: Context) -> Report:
    request, scope, span = ctx.request, await resolve_repos(ctx), resolve_timespan(ctx, 14)
    goal = parse_duration_option("goal:", request.text("goal")) if request.text("goal") else None
    only = None
    if name := request.text("workflow"):
        if len(scope.repos) > 1:
            raise UsageError("workflow: goes with one repository.")
        only = (await find_workflow_by_name(ctx.history, scope.repos[0], name)).id
    gathered = await load_requested_period(ctx, scope, span, steps=True)
    runs = {
        repo: [run for run in own if only in (None, run.workflow_id)]
        for repo, own in gathered.runs.items()
    }
    advice = await load_advice(ctx.history, runs, span.since, ctx.settings.prices)
    if "item" in request.ids:
        return await ctx.history.compute(yaml_report, advice, request.ids["item"])
    again = None if ctx.caller.is_operator else await ctx.repeat_action()
    if not (again or request.flag("yaml")) and advice.result.recommendations:
        ctx.notes.append("Add yaml:yes to see the lines to change.")
    subtitle = f"{join_names(scope.repos_by_pattern)} · {span.label}"
    return await ctx.history.compute(
        advice_report, advice, subtitle, goal, again, with_yaml=request.flag("yaml")
    )
