"""The `cost` command, for one run or for a period."""

from msgspec.structs import replace

from bot.commands.context import Context
from bot.commands.resolve.period import load_requested_period, resolve_timespan
from bot.commands.resolve.repos import resolve_link, resolve_repos, saved_page_path
from bot.commands.resolve.runs import resolve_run
from bot.features.cost.billing import compute_bill
from bot.features.cost.view_cost import cost_report
from bot.features.runs import view_run
from bot.features.runs.period import Period
from bot.features.runs.view_coverage import join_names
from bot.github.quota import PERIOD
from bot.model.errors import UsageError
from bot.model.names import passes_globs
from bot.model.run import Run
from bot.report.report import Action, Report, pluralize

_FILTER_OPTIONS = ("workflow", "branch", "event")


async def cost(ctx: Context) -> Report:
    if await _is_single_run_request(ctx):
        repo, run = await resolve_run(ctx)
        heading = replace(
            view_run.base_report(run, "Cost"),
            repeat_action=Action("", "cost", view_run.action_ids(run)),
        )
        repos = [repo]
        jobs = [(run, run.executed_jobs)]
    else:
        ctx.history = ctx.app.history(ctx.caller, PERIOD)
        timespan = resolve_timespan(ctx, 7)
        scope = await resolve_repos(ctx, "run")
        runs = (await load_requested_period(ctx, scope, timespan)).all_runs
        filters = {key: text for key in _FILTER_OPTIONS if (text := ctx.request.text(key))}
        matching = await ctx.history.compute(_filter_runs, runs, filters)
        period = await ctx.history.compute(Period.of, matching, timespan.since, timespan.until)
        subtitle_parts = (
            join_names(scope.repos_by_pattern),
            timespan.label,
            *map(" ".join, filters.items()),
        )
        heading = Report(
            f"Cost of {pluralize(len(period.attempts), 'run')}", "", " · ".join(subtitle_parts)
        )
        repos = scope.repos
        jobs = await ctx.history.compute(lambda: period.jobs_by_run)
    bill = await ctx.history.compute(compute_bill, jobs, ctx.settings.prices)
    public = {repo.id for repo in repos if repo.public}
    return await ctx.history.compute(
        cost_report, heading, bill, public, as_csv=ctx.request.flag("csv")
    )


async def _is_single_run_request(ctx: Context) -> bool:
    """Return whether `cost` is asked about one run rather than about a period.

    Plain repositories, `days:` and `month:` mean a period. A run, a pull request, or a filter with
    no period means one run.
    """
    request = ctx.request
    if saved_page_path(ctx, "run") or "workflow" in request.ids:
        return True
    if not {",", "*"}.isdisjoint(request.text("run")):
        return False
    link = await resolve_link(ctx, "run")
    named = link.points_at_runs or bool(request.number("number") or request.number("pr"))
    period = next((key for key in ("days", "month") if request.text(key)), "")
    if period and (named or link.workflow):
        raise UsageError(f"{period}: goes with owner/repo, which workflow: or branch: can narrow.")
    narrowed = link.workflow or any(map(request.text, _FILTER_OPTIONS))
    return named or bool(narrowed and not period)


def _filter_runs(runs: list[Run], filters: dict[str, str]) -> list[Run]:
    """Apply the workflow, branch and event globs. A branch filter prefers non-fork runs."""
    for key, text in filters.items():
        runs = [
            run
            for run in runs
            if passes_globs(
                run.workflow_names if key == "workflow" else [getattr(run, key)], (text,)
            )
        ]
    branch = filters.get("branch", "*")
    non_fork_runs = [run for run in runs if not run.from_fork]
    return non_fork_runs if non_fork_runs and branch != "*" and "event" not in filters else runs
