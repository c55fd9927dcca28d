"""The commands that look across runs."""

import asyncio
import itertools
import time
from collections.abc import Sequence

from bot.analysis.cost import bill_for
from bot.analysis.flakes import find_flaky
from bot.analysis.period import Period
from bot.analysis.shifts import find_shifts
from bot.commands import about_a_run
from bot.commands.context import Context
from bot.commands.digests import gaps_note, gather_digest, runs_in_period, scope_words
from bot.commands.places import distinct, link_of, named_repos, saved_page
from bot.commands.targets import main_line, names_a_commit, narrowing
from bot.history.trends import TREND_RUNS, trend_runs
from bot.model.durations import DAY
from bot.model.errors import NotFound, UsageError
from bot.model.names import selected
from bot.model.run import Repo, Run
from bot.reports.cost import cost_report
from bot.reports.digest import digest_report
from bot.reports.flaky import flaky_report
from bot.reports.report import Report, count
from bot.reports.runs import runs_report
from bot.reports.trend import trend_report

_NARROWING = ("workflow", "branch", "event")


async def runs(ctx: Context) -> Report:
    link = await link_of(ctx, "repo")
    if names_a_commit(ctx, link):
        return await about_a_run.workflows_of_commit(ctx, link)
    repo = await ctx.history.repos.find(link.repo)
    want = ctx.request.number("runs") or 10
    found = await ctx.history.lists.search(repo, await narrowing(ctx, repo, link), want)
    if not found and ctx.history.source.outage:
        raise ctx.history.source.outage
    return runs_report(repo, await ctx.history.lists.with_jobs(repo, found), int(time.time()))


async def trend(ctx: Context) -> Report:
    link = await link_of(ctx, "repo")
    repo = await ctx.history.repos.find(link.repo)
    query, _ = await main_line(ctx, repo, link)
    found = await trend_runs(ctx.history, repo, query, ctx.request.number("runs") or TREND_RUNS)
    if not found:
        raise ctx.history.source.outage or NotFound(f"{repo.name} has no finished runs there.")
    return trend_report(found, find_shifts(found))


async def flaky(ctx: Context) -> Report:
    repos, scope, since, until = await _period(ctx, "repos", days=7)
    found = await _runs_with_jobs(ctx, repos, since, until)
    ctx.notes.append(gaps_note(Period.of(found, since, until)))
    return flaky_report(scope, find_flaky(found, since), several_repos=len(repos) > 1)


async def cost(ctx: Context) -> Report:
    if await _means_one_run(ctx):
        return await about_a_run.cost(ctx)
    repos, scope, since, until = await _period(ctx, "run", days=7)
    found = await _runs_with_jobs(ctx, repos, since, until)
    for key in _NARROWING:
        if text := ctx.request.text(key):
            scope += f" · {key} {text}"
            found = [run for run in found if selected(_names(run, key), (text,))]
    period = Period.of(found, since, until)
    ctx.notes.append(gaps_note(period))
    bill = bill_for((job for _, job in period.executed), ctx.settings.prices)
    heading = Report(f"Cost of {count(len(period.attempts), 'run')}", subtitle=scope)
    return cost_report(heading, bill, public=any(repo.public for repo in repos))


async def digest(ctx: Context) -> Report:
    repos, scope, since, until = await _period(ctx, "repos", days=1)
    found = await gather_digest(ctx.history, repos, scope, since, until, ctx.settings.prices)
    ctx.notes.append(gaps_note(found.period))
    return digest_report(found)


async def sync(ctx: Context) -> Report:
    link, history = await link_of(ctx, "repo"), ctx.history
    history.source.patience = None
    repo = await history.repos.find(link.repo)
    want = ctx.request.number("runs") or 50
    listing = history.lists.search(
        repo, await narrowing(ctx, repo, link), want, page_size=min(want, 100)
    )
    found, _ = await asyncio.gather(listing, history.lists.workflows(repo))
    missing = [run for run in found if not run.settled]
    done = itertools.count(1)
    await history.lists.fill(repo, missing, lambda: ctx.progress(next(done), len(missing)))
    if history.source.outage:
        raise history.source.outage
    # Without `serve`, nothing else prunes. What was asked for stays, however old.
    now, oldest = int(time.time()), min((run.created_at for run in found), default=0)
    kept_days = ctx.settings.retention_days, ctx.settings.step_retention_days
    await ctx.stores.prune_history(now, *(min(oldest, now - days * DAY) for days in kept_days))
    return Report(
        f"{repo.name}: {count(len(found), 'run')} cached, {len(missing):,} fetched now",
        data={"repo": repo.name, "runs": len(found), "fetched": len(missing)},
    )


async def _means_one_run(ctx: Context) -> bool:
    """`cost` of repositories, or with `days:`, is for a period. Of anything narrower, for a run."""
    request = ctx.request
    if saved_page(ctx, "run") or "workflow" in request.ids:
        return True
    if not {",", "*"}.isdisjoint(request.text("run")):
        return False
    link = await link_of(ctx, "run")
    named = any((link.run_id, link.pr, link.sha, request.number("number"), request.number("pr")))
    if request.number("days") and (named or link.workflow):
        raise UsageError("days: goes with owner/repo, which workflow: or branch: can narrow.")
    narrowed = link.workflow or any(map(request.text, _NARROWING))
    return named or bool(narrowed and not request.number("days"))


def _names(run: Run, key: str) -> list[str]:
    if key == "workflow":
        return [run.workflow, run.workflow_file, run.workflow_file.rpartition(".")[0]]
    return [getattr(run, key)]


async def _runs_with_jobs(ctx: Context, repos: Sequence[Repo], since: int, until: int) -> list[Run]:
    """With no jobs to go on, "nothing" would read as an answer."""
    found = await runs_in_period(ctx.history, repos, since, until)
    if ctx.history.source.outage and not any(run.has_rows for run in found):
        raise ctx.history.source.outage
    return found


async def _period(ctx: Context, option: str, *, days: int) -> tuple[Sequence[Repo], str, int, int]:
    days = ctx.request.number("days") or days
    named, until = await named_repos(ctx, option), int(time.time()) + 1
    scope = f"{scope_words(named)} · last {'24 hours' if days == 1 else f'{days} days'}"
    return distinct(named.values()), scope, until - days * DAY, until
