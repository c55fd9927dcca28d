"""`runs`: the latest runs of one repository or several."""

import asyncio
import itertools
import time
from dataclasses import replace
from types import MappingProxyType
from typing import Any

from bot.commands.context import Context
from bot.commands.handlers import run as one_run
from bot.commands.resolve.repos import link_of, named_repos
from bot.commands.resolve.runs import names_a_commit, narrowing
from bot.github.links import Link
from bot.model.errors import Forbidden, NotFound, Unavailable, UsageError, did_you_mean, quoted
from bot.model.job import FAILED
from bot.model.query import RunQuery
from bot.model.run import Repo, Run
from bot.queries.period import Scope, each_of
from bot.reports.coverage import left_out_note
from bot.reports.report import Report
from bot.reports.runs import runs_report

_STATUSES = MappingProxyType(
    {
        "failed": RunQuery(conclusions=tuple(sorted(FAILED))),
        "passed": RunQuery(conclusions=("success",)),
        "cancelled": RunQuery(conclusions=("cancelled",)),
        "skipped": RunQuery(conclusions=("skipped",)),
        "running": RunQuery(statuses=("in_progress",)),
        "queued": RunQuery(statuses=("queued", "requested", "pending")),
        "waiting": RunQuery(statuses=("waiting",)),
        "completed": RunQuery(statuses=("completed",)),
    }
)
_GITHUBS_WORDS = MappingProxyType(
    {"failure": "failed", "success": "passed", "canceled": "cancelled", "in_progress": "running"}
)


async def runs(ctx: Context) -> Report:
    wanted, want = _wanted(ctx), ctx.request.number("runs") or 10
    if {",", "*"}.isdisjoint(ctx.request.text("repo")):
        link = await link_of(ctx, "repo")
        if names_a_commit(ctx, link):
            return await one_run.workflows_of_commit(ctx, link)
        repo = await ctx.history.repo(link.repo)
        scope = Scope({repo.name: [repo]})
    else:
        scope, link = await named_repos(ctx, "repo"), Link("")

    async def search(repo: Repo) -> list[Run]:
        query = replace(await narrowing(ctx, repo, link), **wanted)
        ours = replace(query, head_repo_id=repo.id) if query.branch and not query.event else query
        found = await ctx.history.search(repo, ours, want)
        return found or await ctx.history.cached(repo, query, want)

    # Among several repositories, not every one has the workflow.
    found, failed = await each_of(scope.repos, search, borne=(Unavailable, Forbidden, NotFound))
    if not ctx.request.text("workflow"):
        ctx.notes.append(left_out_note([*scope.left_out, *(repo.name for repo in failed)]))
    newest = sorted((run.order for each in found.values() for run in each), reverse=True)[:want]
    shown = ((repo, [r for r in each if r.order in newest]) for repo, each in found.items())
    loaded = await asyncio.gather(*(ctx.history.with_jobs(*each) for each in shown))
    latest = sorted(itertools.chain(*loaded), key=lambda run: run.order, reverse=True)
    return await ctx.history.compute(runs_report, ", ".join(scope.named), latest, int(time.time()))


def _wanted(ctx: Context) -> dict[str, Any]:
    word = "_".join(ctx.request.text("status").lower().replace("-", " ").split())
    status = _STATUSES.get(_GITHUBS_WORDS.get(word, word)) if word else RunQuery()
    if status is None:
        hint = did_you_mean(word, _STATUSES)
        raise UsageError(f"status: takes {', '.join(_STATUSES)}, not {quoted(word)}.{hint}")
    actor = ctx.request.text("actor").removeprefix("@") or None
    return {"conclusions": status.conclusions, "statuses": status.statuses, "actor": actor}
