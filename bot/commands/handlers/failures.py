"""The command that looks into one job."""

from bot.commands.context import Context
from bot.commands.resolve.repos import resolve_link, saved_page_path
from bot.commands.resolve.runs import resolve_run
from bot.model.errors import UsageError
from bot.model.failure import Failures
from bot.queries.baseline import find_baseline
from bot.queries.failure import find_failures
from bot.queries.jobs import failed_among, find_job_by_id, find_job_by_name
from bot.reports.job import job_report
from bot.reports.report import Report


async def job(ctx: Context) -> Report:
    name = ctx.request.text("name")
    job_id = None if saved_page_path(ctx, "run") else (await resolve_link(ctx, "run")).job_id
    if not (name or job_id):
        raise UsageError("Which job? Give part of its name, as in name:lint, or a link to it.")
    repo, run = await resolve_run(ctx)
    chosen = find_job_by_id(run, job_id) if job_id and not name else find_job_by_name(run, name)
    baseline = await find_baseline(ctx.history, repo, run, base=run, thorough=True)
    found = Failures(run)
    if await failed_among(ctx.history, repo, run, [chosen]):
        found = await find_failures(ctx.history, repo, run, only=[chosen])
    return job_report(found, chosen, baseline)
