"""`whatif`: a run, or a workflow's recent runs, replayed with a change."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from bot.analysis.graph import Graph, graph_of
from bot.analysis.simulation import Change, jobs_named, replay
from bot.commands.context import Context
from bot.commands.definition import Request
from bot.commands.resolve.repos import link_of, saved_page
from bot.commands.resolve.runs import main_line, names_a_commit, the_run
from bot.model.durations import typed_duration
from bot.model.errors import NotFound, UsageError, quoted
from bot.model.run import Repo, Run
from bot.queries.files import run_graph
from bot.queries.held import with_holds
from bot.queries.jobs import job_with_id
from bot.queries.trends import whole_passes
from bot.reports.report import Report
from bot.reports.whatif import Trial, whatif_report

_RECENT_RUNS = 10
_CHANGES = ("time", "faster", "split", "needs")


async def whatif(ctx: Context) -> Report:
    ctx.expect_chart()
    repo, runs = await _runs(ctx)
    name = await _job_name(ctx, runs[0])
    change = _change(ctx.request, name)
    # One version of the files serves them all: the question is about the workflow as it is now.
    latest, why_inferred = await run_graph(ctx.history, repo, runs[0])
    asked = name, ctx.request.text("needs"), change, ctx.settings.prices
    trials = await asyncio.to_thread(_trials, latest, runs[1:], *asked)
    return whatif_report(trials, why_inferred, public=repo.public)


async def _runs(ctx: Context) -> tuple[Repo, list[Run]]:
    """Find the run that was named or, for a repository, the recent ones, newest first."""
    link = None if saved_page(ctx, "run") else await link_of(ctx, "run")
    if not link or link.run_id or ctx.request.number("number") or names_a_commit(ctx, link):
        repo, run = await the_run(ctx)
        return repo, [run]
    repo = await ctx.history.repo(link.repo)
    query, latest = await main_line(ctx, repo, link)
    # A button to another workflow would lose the change that was asked about.
    ctx.offers.clear()
    passes = await whole_passes(ctx.history, repo, query, _RECENT_RUNS, steps=True)
    runs = passes or [await ctx.history.loaded(repo, latest)]
    return repo, await with_holds(ctx.history, repo, runs)


async def _job_name(ctx: Context, run: Run) -> str:
    if (name := ctx.request.text("name")) or run.saved_page:
        return name
    job_id = (await link_of(ctx, "run")).job_id
    return job_with_id(run, job_id).name if job_id else ""


def _change(request: Request, name: str) -> Change:
    """Read what is to change, apart from the jobs, whose ids differ from run to run."""
    given, drop = [key for key in _CHANGES if request.text(key)], request.flag("drop")
    if not name or not (given or drop):
        raise UsageError(
            "Name a job and a change: name:JOB with time:5m, faster:30%, split:4, drop:yes or "
            "needs:JOB."
        )
    if drop and given:
        raise UsageError(f"A dropped job cannot change too. Leave out drop: or {given[0]}:.")
    time, faster = request.text("time"), request.text("faster") or "0"
    if not re.fullmatch(r"[0-9]{1,3}(\.[0-9]+)? ?%?", faster):
        raise UsageError(f"faster: takes a percentage such as 30%, not {quoted(faster)}.")
    return Change(
        frozenset(),
        seconds=typed_duration("time:", time) if time else None,
        faster_percent=float(faster.rstrip("%")),
        parts=request.number("split") or 1,
        drop=drop,
    )


def _trials(
    latest: Graph,
    earlier: Sequence[Run],
    name: str,
    needs: str,
    change: Change,
    prices: Mapping[str, float],
) -> list[Trial]:
    """Replay each run that has the jobs."""
    trials, missing = [], []
    for graph in (latest, *(graph_of(run, latest.matcher) for run in earlier)):
        try:
            jobs = jobs_named(graph, name)
            own = replace(change, jobs=jobs, needs=_needs(graph, needs))
        except NotFound as error:
            missing.append(error)
        else:
            trials.append(Trial(graph, own, replay(graph, [own], prices)))
    if not trials:
        raise missing[0]
    return trials


def _needs(graph: Graph, text: str) -> frozenset[int] | None:
    if not text or text.lower() == "none":
        return frozenset() if text else None
    # A comma within brackets belongs to a name, as in `test (linux, 3.12)`.
    names = filter(str.strip, re.split(r",(?![^()]*\))", text))
    return frozenset(job for name in names for job in jobs_named(graph, name))
