"""The commands that summarise one run: `run`, `jobs` and `slowest`."""

from bot.commands.context import Context
from bot.commands.handlers.reruns import with_commit_rerun_button
from bot.commands.resolve.repos import resolve_link, saved_page_path
from bot.commands.resolve.runs import (
    refers_to_commit,
    resolve_commit,
    resolve_linked_run,
    resolve_run_or_page,
)
from bot.features.failures.load_failures import find_failures
from bot.features.progress.load_time_left import find_time_left
from bot.features.runners.load_waits import mark_blocked_jobs
from bot.features.runs.load_baseline import find_baseline
from bot.features.runs.view_list import commit_report
from bot.features.summary.view_jobs import jobs_report, slowest_report
from bot.features.summary.view_summary import MAX_SLOWEST_JOBS, summary_report, with_rerun_button
from bot.github.links import Link
from bot.github.usage_page import read_usage_page
from bot.model.baseline import Baseline
from bot.model.failure import Failures
from bot.report.report import Report


async def run(ctx: Context) -> Report:
    if path := saved_page_path(ctx, "run"):
        return summary_report(Failures(read_usage_page(path)), Baseline())
    link = await resolve_link(ctx, "run")
    if refers_to_commit(ctx, link) and not ctx.request.text("workflow"):
        return await answer_for_commit(ctx, link)
    repo, workflow_run = await resolve_linked_run(ctx, link)
    time_left = await find_time_left(ctx.history, repo, workflow_run)
    # Blocked jobs are marked only now, because the estimate above needs every wait.
    (workflow_run,) = await mark_blocked_jobs(ctx.history, repo, [workflow_run])
    baseline = await find_baseline(ctx.history, repo, workflow_run)
    failures = (
        Failures(workflow_run)
        if workflow_run.succeeded
        else await find_failures(ctx.history, repo, workflow_run)
    )
    report = summary_report(failures, baseline, time_left)
    return with_rerun_button(report, workflow_run, ctx.settings.offers_rerun(ctx.caller.platform))


async def answer_for_commit(ctx: Context, link: Link) -> Report:
    commit = await resolve_commit(ctx, link)
    report = commit_report(commit.repo, commit.subject, commit.title, commit.runs)
    return await with_commit_rerun_button(ctx, report, commit.runs)


async def jobs(ctx: Context) -> Report:
    _, workflow_run = await resolve_run_or_page(ctx)
    sort = ctx.request.text("sort") or "time"
    return jobs_report(workflow_run, sort, ctx.paging, as_csv=ctx.request.flag("csv"))


async def slowest(ctx: Context) -> Report:
    _, workflow_run = await resolve_run_or_page(ctx)
    return await ctx.history.compute(
        slowest_report, workflow_run, ctx.request.number("top") or MAX_SLOWEST_JOBS
    )
