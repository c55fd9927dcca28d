"""`advise`: what to change, across the workflows of some repositories."""

from bot.commands.context import Context
from bot.commands.resolve.period import runs_of_period, timespan_of
from bot.commands.resolve.repos import named_repos
from bot.model.durations import typed_duration
from bot.model.errors import UsageError
from bot.queries.advice import gather_advice
from bot.queries.workflows import named_workflow
from bot.reports.advice import advice_report, yaml_report
from bot.reports.coverage import listed
from bot.reports.report import Report


async def advise(ctx: Context) -> Report:
    request, scope, span = ctx.request, await named_repos(ctx), timespan_of(ctx, 14)
    goal = typed_duration("goal:", request.text("goal")) if request.text("goal") else None
    only = None
    if name := request.text("workflow"):
        if len(scope.repos) > 1:
            raise UsageError("workflow: goes with one repository.")
        only = (await named_workflow(ctx.history, scope.repos[0], name)).id
    gathered = await runs_of_period(ctx, scope, span, steps=True)
    runs = {
        repo: [run for run in own if only in (None, run.workflow_id)]
        for repo, own in gathered.runs.items()
    }
    advice = await gather_advice(ctx.history, runs, span.since, ctx.settings.prices)
    if "item" in request.ids:
        return await ctx.history.compute(yaml_report, advice, request.ids["item"])
    again = None if ctx.caller.is_operator else await ctx.again()
    if not (again or request.flag("yaml")) and advice.findings.recommendations:
        ctx.notes.append("Add yaml:yes to see the lines to change.")
    subtitle = f"{listed(scope.named)} · {span.words}"
    return await ctx.history.compute(
        advice_report, advice, subtitle, goal, again, with_yaml=request.flag("yaml")
    )
