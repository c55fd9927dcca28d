"""The commands that look at one run."""

from bot.commands.context import Context
from bot.commands.resolve.repos import resolve_link, saved_page_path
from bot.commands.resolve.runs import (
    refers_to_commit,
    resolve_commit,
    resolve_linked_run,
)
from bot.github.links import Link
from bot.github.usage_page import read_usage_page
from bot.model.baseline import Baseline
from bot.model.failure import Failures
from bot.queries.baseline import find_baseline
from bot.queries.failure import find_failures
from bot.queries.held import mark_blocked_jobs
from bot.queries.remaining import find_time_left
from bot.reports.report import Report
from bot.reports.runs import commit_report
from bot.reports.summary import summary_report, with_rerun_button


async def run(ctx: Context) -> Report:
    if path := saved_page_path(ctx, "run"):
        return summary_report(Failures(read_usage_page(path)), Baseline())
    link = await resolve_link(ctx, "run")
    if refers_to_commit(ctx, link) and not ctx.request.text("workflow"):
        return await answer_for_commit(ctx, link)
    repo, found = await resolve_linked_run(ctx, link)
    left = await find_time_left(ctx.history, repo, found)
    # The estimate above needs every wait, whatever its cause.
    (found,) = await mark_blocked_jobs(ctx.history, repo, [found])
    baseline = await find_baseline(ctx.history, repo, found)
    failures = Failures(found) if found.succeeded else await find_failures(ctx.history, repo, found)
    report = summary_report(failures, baseline, left)
    return with_rerun_button(report, found, ctx.settings.offers_rerun(ctx.caller.platform))


async def answer_for_commit(ctx: Context, link: Link) -> Report:
    commit = await resolve_commit(ctx, link)
    return commit_report(commit.repo, commit.subject, commit.title, commit.runs)
