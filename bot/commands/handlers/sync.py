"""The `sync` command, which fills the cache ahead of any question."""

import asyncio
import itertools

from bot.commands.context import Context
from bot.commands.resolve.repos import resolve_link
from bot.commands.resolve.runs import resolve_query
from bot.features.test_reports.load_uploads import read_missing
from bot.features.test_reports.view_artifacts import unread_note
from bot.model.durations import DAY, MINUTE
from bot.report.report import Report, pluralize

_SYNC_REPORTS_TIMEOUT_SECONDS = 10 * MINUTE


async def sync(ctx: Context) -> Report:
    link = await resolve_link(ctx, "repo")
    history = ctx.history
    repo = await history.repo(link.repo)
    limit = ctx.request.number("runs") or 50
    listing = history.search(
        repo, await resolve_query(ctx, repo, link), limit, page_size=min(limit, 100)
    )
    listed, _ = await asyncio.gather(listing, history.workflows(repo))
    missing = [run for run in listed if not run.jobs_cached]
    done = itertools.count(1)
    await history.cache_jobs(repo, missing, lambda: ctx.progress(next(done), len(missing)))
    now = int(ctx.app.clock())
    oldest = min((run.created_at for run in listed), default=0)
    coverage = await read_missing(
        history,
        repo,
        oldest or now,
        _SYNC_REPORTS_TIMEOUT_SECONDS,
        run_ids={run.id for run in listed},
        progress=ctx.progress,
    )
    # Nothing else prunes the cache without `serve`. The synced runs are kept, however old.
    kept_days = ctx.settings.retention_days, ctx.settings.step_retention_days
    await history.prune(*(min(oldest, now - days * DAY) for days in kept_days))
    return Report(
        f"{repo.name}: {pluralize(len(listed), 'run')} cached, {len(missing):,} fetched now",
        subtitle=f"Read {pluralize(coverage.read, 'artifact')} for test reports"
        if coverage.read
        else "",
        notes=(unread_note(coverage.unread, coverage.reason),),
        data={
            "repo": repo.name,
            "runs": len(listed),
            "fetched": len(missing),
            "artifacts": coverage.read,
        },
    )
