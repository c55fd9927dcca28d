"""The commands that say what to change: `advise` and `whatif`."""

import asyncio
import re
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from bot.commands.context import Context
from bot.commands.definition import Request
from bot.commands.resolve.jobs import find_job_by_id
from bot.commands.resolve.period import load_requested_period, resolve_timespan
from bot.commands.resolve.repos import resolve_link, resolve_repos, saved_page_path
from bot.commands.resolve.runs import refers_to_commit, resolve_main_series, resolve_run
from bot.features.advice.goal import parse_goal
from bot.features.advice.load_advice import load_advice
from bot.features.advice.simulation import JobOverride, find_job_ids, replay
from bot.features.advice.view_advice import advice_report, yaml_report
from bot.features.advice.view_whatif import ReplayedRun, whatif_report
from bot.features.graph.load_graph import load_run_graph
from bot.features.graph.run_graph import JobGraph, build_graph
from bot.features.runners.load_waits import mark_blocked_jobs
from bot.features.runs.load_workflows import find_workflow_by_name
from bot.features.runs.view_coverage import join_names
from bot.features.trends.load_series import load_full_passes
from bot.model.durations import parse_duration_option
from bot.model.errors import NotFound, UsageError, quoted
from bot.model.run import Repo, Run
from bot.report.report import Report

_RECENT_RUNS = 10
_CHANGE_OPTIONS = ("time", "faster", "split", "needs")


async def advise(ctx: Context) -> Report:
    request = ctx.request
    scope = await resolve_repos(ctx)
    timespan = resolve_timespan(ctx, 14)
    goal = parse_goal(request.text("goal")) if request.text("goal") else None
    workflow_id = None
    if name := request.text("workflow"):
        if len(scope.repos) > 1:
            raise UsageError("workflow: goes with one repository.")
        workflow_id = (await find_workflow_by_name(ctx.history, scope.repos[0], name)).id
    period_runs = await load_requested_period(ctx, scope, timespan, steps=True)
    runs = {
        repo: [run for run in repo_runs if workflow_id in (None, run.workflow_id)]
        for repo, repo_runs in period_runs.runs.items()
    }
    advice = await load_advice(ctx.history, runs, timespan.since, ctx.settings.prices)
    if "item" in request.ids:
        return await ctx.history.compute(yaml_report, advice, request.ids["item"])
    repeat = None if ctx.caller.in_terminal else await ctx.repeat_action()
    if not (repeat or request.flag("yaml")) and any(
        change.edits for change in advice.result.recommendations
    ):
        ctx.notes.append("Add yaml:yes to see the lines to change.")
    subtitle = f"{join_names(scope.repos_by_pattern)} · {timespan.label}"
    return await ctx.history.compute(
        advice_report, advice, subtitle, goal, repeat, with_yaml=request.flag("yaml")
    )


async def whatif(ctx: Context) -> Report:
    ctx.warm_up_charts()
    repo, runs = await _runs_to_replay(ctx)
    name = await _job_name(ctx, runs[0])
    change = _parse_override(ctx.request, name)
    # Every run is replayed with the newest workflow files, since those are what would be edited.
    latest, why_inferred = await load_run_graph(ctx.history, repo, runs[0])
    needs = ctx.request.text("needs")
    replays = await asyncio.to_thread(
        _replay_runs, latest, runs[1:], name, needs, change, ctx.settings.prices
    )
    return whatif_report(replays, why_inferred, public=repo.public)


async def _runs_to_replay(ctx: Context) -> tuple[Repo, list[Run]]:
    """Return the requested run or, for a repository, its recent passing runs, newest first."""
    link = None if saved_page_path(ctx, "run") else await resolve_link(ctx, "run")
    if not link or link.run_id or ctx.request.number("number") or refers_to_commit(ctx, link):
        repo, run = await resolve_run(ctx)
        return repo, [run]
    repo = await ctx.history.repo(link.repo)
    query, latest = await resolve_main_series(ctx, repo, link)
    # A button to another workflow would lose the change that was asked about.
    ctx.extra_actions.clear()
    passes = await load_full_passes(ctx.history, repo, query, _RECENT_RUNS, steps=True)
    runs = passes or [await ctx.history.require_jobs(repo, latest)]
    return repo, await mark_blocked_jobs(ctx.history, repo, runs)


async def _job_name(ctx: Context, run: Run) -> str:
    if (name := ctx.request.text("name")) or run.is_saved_page:
        return name
    job_id = (await resolve_link(ctx, "run")).job_id
    return find_job_by_id(run, job_id).name if job_id else ""


def _parse_override(request: Request, name: str) -> JobOverride:
    """Parse the requested change. Job ids differ between runs, so they are filled in later."""
    given = [key for key in _CHANGE_OPTIONS if request.text(key)]
    drop = request.flag("drop")
    if not name or not (given or drop):
        raise UsageError(
            "Name a job and a change: name:JOB with time:5m, faster:30%, split:4, drop:yes or "
            "needs:JOB."
        )
    if drop and given:
        raise UsageError(f"A dropped job cannot change too. Leave out drop: or {given[0]}:.")
    time = request.text("time")
    faster = request.text("faster") or "0"
    if not re.fullmatch(r"[0-9]{1,3}(\.[0-9]+)? ?%?", faster):
        raise UsageError(f"faster: takes a percentage such as 30%, not {quoted(faster)}.")
    return JobOverride(
        frozenset(),
        seconds=parse_duration_option("time:", time) if time else None,
        faster_percent=float(faster.rstrip("%")),
        parts=request.number("split") or 1,
        drop=drop,
    )


def _replay_runs(
    latest: JobGraph,
    earlier: Sequence[Run],
    name: str,
    needs: str,
    change: JobOverride,
    prices: Mapping[str, float],
) -> list[ReplayedRun]:
    """Replay each run that has the named jobs, or raise NotFound if no run has them."""
    replays, errors = [], []
    for graph in (latest, *(build_graph(run, latest.matcher) for run in earlier)):
        try:
            jobs = find_job_ids(graph, name)
            override = replace(change, job_ids=jobs, needs=_parse_needs(graph, needs))
        except NotFound as error:
            errors.append(error)
        else:
            replays.append(ReplayedRun(graph, override, replay(graph, [override], prices)))
    if not replays:
        raise errors[0]
    return replays


def _parse_needs(graph: JobGraph, text: str) -> frozenset[int] | None:
    """Parse `needs:` into job ids. `none` gives an empty set, and no value gives None."""
    if not text:
        return None
    if text.lower() == "none":
        return frozenset()
    # A comma within brackets belongs to a name, as in `test (linux, 3.12)`.
    names = filter(str.strip, re.split(r",(?![^()]*\))", text))
    return frozenset(job for name in names for job in find_job_ids(graph, name))
