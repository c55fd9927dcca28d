"""The commands that look at one run."""

from bot.commands.context import Context
from bot.commands.resolve.repos import link_of, saved_page
from bot.commands.resolve.runs import (
    names_a_commit,
    run_at,
    the_commit,
)
from bot.github.links import Link
from bot.github.usage_page import read_usage_page
from bot.model.baseline import Baseline
from bot.model.failure import Failures
from bot.queries.baseline import find_baseline
from bot.queries.failure import find_failures
from bot.queries.held import with_holds
from bot.queries.remaining import find_time_left
from bot.reports.report import Report
from bot.reports.runs import commit_report
from bot.reports.summary import summary, with_rerun_button


async def run(ctx: Context) -> Report:
    if path := saved_page(ctx, "run"):
        return summary(Failures(read_usage_page(path)), Baseline())
    link = await link_of(ctx, "run")
    if names_a_commit(ctx, link) and not ctx.request.text("workflow"):
        return await workflows_of_commit(ctx, link)
    repo, found = await run_at(ctx, link)
    left = await find_time_left(ctx.history, repo, found)
    # The estimate above needs every wait, whatever its cause.
    (found,) = await with_holds(ctx.history, repo, [found])
    baseline = await find_baseline(ctx.history, repo, found)
    failures = Failures(found) if found.succeeded else await find_failures(ctx.history, repo, found)
    report = summary(failures, baseline, left)
    return with_rerun_button(report, found, ctx.settings.offers_rerun(ctx.caller.platform))


async def workflows_of_commit(ctx: Context, link: Link) -> Report:
    commit = await the_commit(ctx, link)
    return commit_report(commit.repo, commit.subject, commit.title, commit.runs)
