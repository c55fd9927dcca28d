"""`sync`: filling the cache ahead of the questions."""

import asyncio
import itertools
import time

from bot.commands.context import Context
from bot.commands.resolve.repos import resolve_link
from bot.commands.resolve.runs import resolve_query
from bot.model.durations import DAY
from bot.reports.report import Report, pluralize


async def sync(ctx: Context) -> Report:
    link, history = await resolve_link(ctx, "repo"), ctx.history
    repo = await history.repo(link.repo)
    want = ctx.request.number("runs") or 50
    listing = history.search(
        repo, await resolve_query(ctx, repo, link), want, page_size=min(want, 100)
    )
    found, _ = await asyncio.gather(listing, history.workflows(repo))
    missing = [run for run in found if not run.jobs_cached]
    done = itertools.count(1)
    await history.cache_jobs(repo, missing, lambda: ctx.progress(next(done), len(missing)))
    # Without `serve`, nothing else prunes. What was asked for stays, however old.
    now, oldest = int(time.time()), min((run.created_at for run in found), default=0)
    kept_days = ctx.settings.retention_days, ctx.settings.step_retention_days
    await history.prune(*(min(oldest, now - days * DAY) for days in kept_days))
    return Report(
        f"{repo.name}: {pluralize(len(found), 'run')} cached, {len(missing):,} fetched now",
        data={"repo": repo.name, "runs": len(found), "fetched": len(missing)},
    )
