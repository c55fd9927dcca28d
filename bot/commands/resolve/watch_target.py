"""Resolves the run, commit or pull request that `watch` refers to."""

from msgspec.structs import replace

from bot.commands.context import Context
from bot.commands.resolve.runs import refers_to_commit, resolve_linked_run, resolve_query
from bot.features.runs.load_current import load_newest_runs
from bot.features.runs.view_run import run_name
from bot.features.watches.load_watched import WatchedRuns, load_watched_runs
from bot.github.links import Link
from bot.model.errors import NotFound
from bot.model.run import Repo, Run
from bot.model.watches import WatchTarget

_MAX_RUNS_SEARCHED = 100


async def resolve_watch_target(
    ctx: Context, link: Link
) -> tuple[Repo, WatchTarget, str, WatchedRuns] | None:
    """Return the repository, target, display name and current runs of the requested watch.

    A repository alone means its newest unfinished run. Return None if it has no such run.
    """
    history = ctx.history
    if not refers_to_commit(ctx, link):
        if not (link.run_id or ctx.request.number("number")):
            if not (newest := await _newest_unfinished(ctx, link)):
                return None
            link = Link(newest.repo_id, newest.id)
        repo, run = await resolve_linked_run(ctx, replace(link, attempt=None))
        return repo, WatchTarget(repo.id, run.id), run_name(run), WatchedRuns([run])
    repo = await history.repo(link.repo)
    pr = ctx.request.number("pr") or link.pr or 0
    name = f"pull request {pr}" if pr else f"commit {(link.sha or '')[:7]}"
    workflow_id = (await resolve_query(ctx, repo, link)).workflow_id
    try:
        sha = "" if pr else await history.full_sha(repo, link.sha or "")
        target = WatchTarget(repo.id, sha=sha, pr=pr, workflow_id=workflow_id)
        return repo, target, name, await load_watched_runs(history, repo, target)
    except NotFound:
        raise NotFound(f"{repo.name} has no {name}.") from None


async def _newest_unfinished(ctx: Context, link: Link) -> Run | None:
    repo = await ctx.history.repo(link.repo)
    query = await resolve_query(ctx, repo, link)
    unfinished_ids = {
        run.id for run in await load_newest_runs(ctx.history, repo) if not run.is_final
    }
    matching = await ctx.history.cached_runs(repo, query, _MAX_RUNS_SEARCHED)
    return next((run for run in matching if run.id in unfinished_ids), None)
