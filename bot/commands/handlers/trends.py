"""The commands that compare runs with earlier runs: `compare` and `trend`."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime

from msgspec.structs import replace

from bot.commands.context import Context
from bot.commands.resolve.repos import resolve_link, saved_page_path
from bot.commands.resolve.runs import (
    find_run_by_number,
    resolve_base,
    resolve_main_series,
    resolve_run_or_page,
)
from bot.features.runners.load_waits import mark_blocked_jobs
from bot.features.runs.load_baseline import find_baseline
from bot.features.runs.usual_range import HISTORY_RUNS
from bot.features.trends.before_after import RunSample, comparable_event
from bot.features.trends.load_file_changes import with_file_changes
from bot.features.trends.load_series import TREND_RUNS, load_full_passes, load_trend_runs
from bot.features.trends.shifts import find_job_shifts
from bot.features.trends.view_before_after import price_note
from bot.features.trends.view_compare import compare_report
from bot.features.trends.view_since import since_report
from bot.features.trends.view_trend import trend_report
from bot.features.trends.workflow_shifts import find_workflow_shifts
from bot.model.baseline import Baseline
from bot.model.errors import NotFound, UsageError, quoted
from bot.model.query import RunQuery
from bot.model.run import Repo, Run
from bot.report.report import Report


async def compare(ctx: Context) -> Report:
    if ctx.request.text("since"):
        return await _compare_since(ctx)
    repo, run = await resolve_run_or_page(ctx)
    base = await resolve_base(ctx, repo, run)
    if repo:
        baseline = await find_baseline(ctx.history, repo, run, base=base, thorough=True)
        if baseline.base and not base:
            (previous,) = await mark_blocked_jobs(ctx.history, repo, [baseline.base])
            baseline = replace(baseline, base=previous)
    elif base:
        baseline = Baseline(base)
    else:
        raise UsageError("A saved page has no previous run. Name a second file or a run's link.")
    return compare_report(run, baseline, ctx.paging)


async def trend(ctx: Context) -> Report:
    ctx.warm_up_charts()
    link = await resolve_link(ctx, "repo")
    repo = await ctx.history.repo(link.repo)
    query, _ = await resolve_main_series(ctx, repo, link)
    size = ctx.request.number("runs") or TREND_RUNS
    runs = await load_trend_runs(ctx.history, repo, query, size)
    if narrower := await _single_event_query(ctx, query, runs):
        runs = await load_trend_runs(ctx.history, repo, narrower, size)
    if not runs:
        raise NotFound(f"{repo.name} has no finished runs there.")
    passes = await ctx.history.compute(RunSample.of, runs, ctx.settings.prices)
    shifts = await ctx.history.compute(
        lambda: find_workflow_shifts(runs, passes, find_job_shifts(runs))
    )
    explained = await with_file_changes(ctx.history, repo, runs, shifts)
    report = await ctx.history.compute(trend_report, runs, explained, sum(passes.unpriced_minutes))
    ctx.notes.append(
        price_note(public=repo.public and any("usd" in shift.metrics for shift in shifts))
    )
    return report


async def _compare_since(ctx: Context) -> Report:
    ctx.warm_up_charts()
    request, history = ctx.request, ctx.history
    if other := next((key for key in ("base", "number", "pr") if request.text(key)), None):
        raise UsageError(f"since: compares many runs, so it does not go with {other}:.")
    if saved_page_path(ctx, "run"):
        raise UsageError("A saved page has no runs before it. Name its repository.")
    link = await resolve_link(ctx, "run")
    repo = await history.repo(link.repo)
    query, latest = await resolve_main_series(ctx, repo, link)
    # A button to another workflow would lose the point that was asked about.
    ctx.extra_actions.clear()
    since_label, point = await _parse_since(ctx, repo, latest)

    async def load_sides(series: RunQuery) -> dict[str, list[Run]]:
        return {
            "since": await load_full_passes(history, repo, series, HISTORY_RUNS, since=point),
            "before": await load_full_passes(
                history, repo, replace(series, before=point), HISTORY_RUNS
            ),
        }

    sides = await load_sides(query)
    if narrower := await _single_event_query(ctx, query, *sides.values()):
        sides = await load_sides(narrower)
    for side, runs in sides.items():
        if not runs:
            where = f" on {query.branch}" if query.branch else ""
            when = f"run {since_label}" if since_label.startswith("#") else since_label
            raise NotFound(f"{quoted(latest.workflow)} has no passing run{where} {side} {when}.")
    after, before = [
        await history.compute(RunSample.of, runs[::-1], ctx.settings.prices)
        for runs in sides.values()
    ]
    return await history.compute(since_report, before, after, since_label, public=repo.public)


async def _single_event_query(
    ctx: Context, query: RunQuery, *sides: Sequence[Run]
) -> RunQuery | None:
    """Return the query limited to one event, or None if the runs are already comparable.

    Otherwise a change in the mix of events could look like a change in speed.
    """
    if not (event := await ctx.history.compute(comparable_event, *sides)):
        return None
    ctx.notes.append(f"Only {event} runs count, as the others do other work. event: picks another.")
    return replace(query, event=event)


async def _parse_since(ctx: Context, repo: Repo, sibling: Run) -> tuple[str, tuple[int, int]]:
    """Parse `since:` into a label and the first `Run.sort_key` that counts as after it."""
    text = ctx.request.text("since")
    if number := re.fullmatch(r"#?(?P<digits>[0-9]{1,15})", text):
        run = await find_run_by_number(ctx, repo, sibling, int(number["digits"]))
        return f"#{run.number}", run.sort_key
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        forms = "a run's number, as in #162, or a date, as in 2026-11-30"
        raise UsageError(f"since: takes {forms}, not {quoted(text)}.") from None
    return text, (int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()), 0)
