"""The commands that report on a stretch of days."""

from dataclasses import replace

from bot.analysis.cost import bill_of
from bot.analysis.flakes import find_flaky
from bot.analysis.period import Period
from bot.commands.context import Context
from bot.commands.resolve.period import runs_of_period, timespan_of
from bot.commands.resolve.repos import link_of, named_repos, saved_page
from bot.commands.resolve.runs import the_run
from bot.github.quota import PERIOD
from bot.model.errors import UsageError
from bot.model.names import selected
from bot.model.run import Run
from bot.queries.digest import digest_of
from bot.queries.flakes import flaky_tests
from bot.reports import common
from bot.reports.cost import cost_report
from bot.reports.coverage import listed
from bot.reports.digest import digest_report
from bot.reports.flaky import flaky_report
from bot.reports.report import Action, Report, count

_NARROWING = ("workflow", "branch", "event")


async def flaky(ctx: Context) -> Report:
    timespan, scope = timespan_of(ctx, 7), await named_repos(ctx)
    runs = (await runs_of_period(ctx, scope, timespan)).all_runs
    found = await ctx.history.compute(find_flaky, runs, timespan.since, timespan.until)
    return await ctx.history.compute(
        flaky_report,
        f"{listed(scope.named)} · {timespan.words}",
        found,
        await flaky_tests(ctx.history, scope.repos, found),
        several_repos=len(scope.repos) > 1,
        as_csv=ctx.request.flag("csv"),
    )


async def digest(ctx: Context) -> Report:
    timespan, scope = timespan_of(ctx, 1), await named_repos(ctx)
    if timespan.is_long:
        ctx.expect_chart()
    found = await digest_of(ctx.history, scope, timespan, ctx.settings.prices)
    return await ctx.history.compute(digest_report, found, as_csv=ctx.request.flag("csv"))


async def cost(ctx: Context) -> Report:
    if await _means_one_run(ctx):
        repo, run = await the_run(ctx)
        heading = replace(common.about(run, "Cost"), again=Action("", "cost", common.ids_of(run)))
        repos, jobs = [repo], [(run, run.executed_jobs)]
    else:
        ctx.history = ctx.app.history(ctx.caller, PERIOD)
        timespan, scope = timespan_of(ctx, 7), await named_repos(ctx, "run")
        found = (await runs_of_period(ctx, scope, timespan)).all_runs
        narrowing = {key: text for key in _NARROWING if (text := ctx.request.text(key))}
        narrowed = await ctx.history.compute(_narrowed, found, narrowing)
        period = await ctx.history.compute(Period.of, narrowed, timespan.since, timespan.until)
        words = (listed(scope.named), timespan.words, *map(" ".join, narrowing.items()))
        heading = Report(f"Cost of {count(len(period.attempts), 'run')}", "", " · ".join(words))
        repos, jobs = scope.repos, await ctx.history.compute(lambda: period.jobs_by_run)
    bill = await ctx.history.compute(bill_of, jobs, ctx.settings.prices)
    public = {repo.id for repo in repos if repo.public}
    return await ctx.history.compute(
        cost_report, heading, bill, public, as_csv=ctx.request.flag("csv")
    )


async def _means_one_run(ctx: Context) -> bool:
    """`cost` of repositories, or with days, is for a period. Of anything narrower, for a run."""
    request = ctx.request
    if saved_page(ctx, "run") or "workflow" in request.ids:
        return True
    if not {",", "*"}.isdisjoint(request.text("run")):
        return False
    link = await link_of(ctx, "run")
    named = link.names_runs or bool(request.number("number") or request.number("pr"))
    period = next((key for key in ("days", "month") if request.text(key)), "")
    if period and (named or link.workflow):
        raise UsageError(f"{period}: goes with owner/repo, which workflow: or branch: can narrow.")
    narrowed = link.workflow or any(map(request.text, _NARROWING))
    return named or bool(narrowed and not period)


def _narrowed(runs: list[Run], narrowing: dict[str, str]) -> list[Run]:
    for key, text in narrowing.items():
        runs = [
            run
            for run in runs
            if selected(run.workflow_names if key == "workflow" else [getattr(run, key)], (text,))
        ]
    branch = narrowing.get("branch", "*")
    ours = [run for run in runs if not run.from_fork]
    return ours if ours and branch != "*" and "event" not in narrowing else runs
