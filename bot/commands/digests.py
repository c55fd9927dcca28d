"""Gathering a period's runs, and all that a digest says of them."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from bot.analysis.cancellation import why_cancelled
from bot.analysis.cost import bill_for
from bot.analysis.flakes import find_flaky
from bot.analysis.period import Broken, Period, broken, since_last_pass
from bot.analysis.shifts import Shift, find_shifts
from bot.github.client import Forbidden
from bot.history.history import History
from bot.history.lists import RERUN_WINDOW
from bot.history.trends import TREND_RUNS, default_branch_runs
from bot.model.job import FAILED
from bot.model.run import Repo, Run
from bot.reports.digest import Digest
from bot.reports.report import count

_TELLING = ("success", "cancelled", *sorted(FAILED))
"""A run that hit its time limit is among the cancelled."""
_LONGEST_STREAK = 1000
_CANCELLATIONS_READ = 20
_RESERVE = 0.1
"""A period can take thousands of requests, so it leaves this share for quicker questions."""


def scope_words(names: Iterable[str]) -> str:
    names = list(names)
    return ", ".join(names[:3]) + f" and {len(names) - 3} more" * (len(names) > 3)


def gaps_note(period: Period) -> str:
    if not period.gaps:
        return ""
    return f"The times have gaps: GitHub did not give the jobs of {count(period.gaps, 'run')}."


def left_out_note(names: Sequence[str]) -> str:
    words = f"Left out, as Laptime cannot read it or may not show it here: {scope_words(names)}."
    return words if names else ""


async def runs_in_period(
    history: History, repos: Sequence[Repo], since: int, until: int
) -> list[Run]:
    source = history.source
    source.github = source.github.leaving(max(_RESERVE, source.github.reserve))
    slots = asyncio.Semaphore(4)

    async def one(repo: Repo) -> list[Run]:
        try:
            async with slots:
                return await history.lists.period(repo, since, until)
        except Forbidden:
            if len(repos) == 1:
                raise
            source.left_out.append(repo.name)
            return []

    runs = [run for found in await asyncio.gather(*map(one, repos)) for run in found]
    if source.outage and not runs:
        raise source.outage
    return runs


async def gather_digest(
    history: History,
    repos: Sequence[Repo],
    scope: str,
    since: int,
    until: int,
    prices: Mapping[str, float],
) -> Digest:
    # With 60 requests an hour, the period before is a luxury.
    earlier = since if history.source.github.anonymous else since - (until - since)
    runs = await runs_in_period(history, repos, earlier, until)
    period = Period.of(runs, since, until)
    active = {(run.repo_id, run.workflow_id) for run in period.attempts}
    red: list[Broken] = []
    slowdowns: list[Shift] = []
    for repo in (each for each in repos if each.name not in history.source.left_out):
        for workflow_id in await history.cache.runs.workflow_ids(repo.id):
            red += await _broken(history, repo, workflow_id, since)
            if (repo.id, workflow_id) in active:
                slowdowns += await _slowdowns(history, repo, workflow_id)
    return Digest(
        scope=scope,
        until=until,
        period=period,
        before=Period.of(runs, earlier, since) if earlier < since else None,
        broken=red,
        slowdowns=sorted(slowdowns, key=lambda shift: -shift.seconds),
        flaky=find_flaky(runs, since),
        bill=bill_for((job for _, job in period.executed), prices),
        public=any(repo.public for repo in repos),
    )


async def _broken(history: History, repo: Repo, workflow_id: int, since: int) -> list[Broken]:
    query = replace(default_branch_runs(repo, workflow_id), conclusions=_TELLING)
    latest = await history.cache.runs.search(repo.id, query, 1)
    # A workflow that has not run for a month is retired, not broken.
    if not latest or latest[0].succeeded or latest[0].updated_at < since - RERUN_WINDOW:
        return []
    runs = since_last_pass(await history.cache.runs.search(repo.id, query, _LONGEST_STREAK))
    cancelled = [run for run in runs if not run.failed][:_CANCELLATIONS_READ]
    timeouts = {
        run.id
        for run in await history.lists.with_jobs(repo, cancelled)
        if why_cancelled(run, (each for each in runs if each.order > run.order), ()) == "timeout"
    }
    if not (streak := [run for run in runs if run.failed or run.id in timeouts]):
        return []
    before = [run for run in streak if run.updated_at < since][:1]
    wanted = {run.id: run for run in (streak[0], streak[-1], *before)}
    loaded = {run.id: run for run in await history.lists.with_jobs(repo, list(wanted.values()))}
    return [
        broken(
            loaded[streak[0].id], loaded[streak[-1].id], loaded[before[0].id] if before else None
        )
    ]


async def _slowdowns(history: History, repo: Repo, workflow_id: int) -> list[Shift]:
    query = default_branch_runs(repo, workflow_id)
    found = await history.cache.runs.search(repo.id, query, TREND_RUNS)
    if history.source.github.anonymous:
        found = [run for run in found if run.settled]
    runs = await history.lists.with_jobs(repo, found[::-1])
    return [shift for shift in find_shifts(runs) if shift.worth_pushing]
