"""The `runs` command, which lists the latest runs."""

import asyncio
import itertools
from types import MappingProxyType
from typing import Any

from msgspec.structs import replace

from bot.commands.context import Context
from bot.commands.handlers.summary import answer_for_commit
from bot.commands.resolve.repos import resolve_link, resolve_repos
from bot.commands.resolve.runs import refers_to_commit, resolve_query
from bot.features.runs.load_period import RepoScope, gather_partial
from bot.features.runs.view_coverage import unreadable_repos_note
from bot.features.runs.view_list import runs_report
from bot.github.links import Link
from bot.model.errors import Forbidden, NotFound, Unavailable, UsageError, did_you_mean, quoted
from bot.model.job import FAILED_CONCLUSIONS
from bot.model.query import RunQuery
from bot.model.run import Repo, Run
from bot.report.report import Report

_STATUS_QUERIES = MappingProxyType(
    {
        "failed": RunQuery(conclusions=tuple(sorted(FAILED_CONCLUSIONS))),
        "passed": RunQuery(conclusions=("success",)),
        "cancelled": RunQuery(conclusions=("cancelled",)),
        "skipped": RunQuery(conclusions=("skipped",)),
        "running": RunQuery(statuses=("in_progress",)),
        "queued": RunQuery(statuses=("queued", "requested", "pending")),
        "waiting": RunQuery(statuses=("waiting",)),
        "completed": RunQuery(statuses=("completed",)),
    }
)
_STATUS_ALIASES = MappingProxyType(
    {"failure": "failed", "success": "passed", "canceled": "cancelled", "in_progress": "running"}
)


async def runs(ctx: Context) -> Report:
    filters = _status_and_actor_filters(ctx)
    limit = ctx.request.number("runs") or 10
    if {",", "*"}.isdisjoint(ctx.request.text("repo")):
        link = await resolve_link(ctx, "repo")
        if refers_to_commit(ctx, link):
            return await answer_for_commit(ctx, link)
        repo = await ctx.history.repo(link.repo)
        scope = RepoScope({repo.name: [repo]})
    else:
        scope = await resolve_repos(ctx, "repo")
        link = Link("")

    async def search(repo: Repo) -> list[Run]:
        query = replace(await resolve_query(ctx, repo, link), **filters)
        non_fork_query = (
            replace(query, head_repo_id=repo.id) if query.branch and not query.event else query
        )
        matches = await ctx.history.search(repo, non_fork_query, limit)
        return matches or await ctx.history.cached_runs(repo, query, limit)

    # Among several repositories, not every one has the workflow.
    matches, failed = await gather_partial(
        scope.repos, search, tolerate=(Unavailable, Forbidden, NotFound)
    )
    if not ctx.request.text("workflow"):
        ctx.notes.append(
            unreadable_repos_note([*scope.unreadable, *(repo.name for repo in failed)])
        )
    newest = sorted(
        (run.sort_key for repo_runs in matches.values() for run in repo_runs), reverse=True
    )[:limit]
    shown = (
        (repo, [run for run in repo_runs if run.sort_key in newest])
        for repo, repo_runs in matches.items()
    )
    loaded = await asyncio.gather(
        *(ctx.history.with_jobs(repo, repo_runs) for repo, repo_runs in shown)
    )
    latest = sorted(itertools.chain(*loaded), key=lambda run: run.sort_key, reverse=True)
    return await ctx.history.compute(
        runs_report, ", ".join(scope.repos_by_pattern), latest, int(ctx.app.clock())
    )


def _status_and_actor_filters(ctx: Context) -> dict[str, Any]:
    word = "_".join(ctx.request.text("status").lower().replace("-", " ").split())
    status = _STATUS_QUERIES.get(_STATUS_ALIASES.get(word, word)) if word else RunQuery()
    if status is None:
        hint = did_you_mean(word, _STATUS_QUERIES)
        raise UsageError(f"status: takes {', '.join(_STATUS_QUERIES)}, not {quoted(word)}.{hint}")
    actor = ctx.request.text("actor").removeprefix("@") or None
    return {"conclusions": status.conclusions, "statuses": status.statuses, "actor": actor}
