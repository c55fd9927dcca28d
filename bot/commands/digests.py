"""Gathering a period's runs, and all that a digest says of them."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence

from bot.analysis.cost import bill_for
from bot.analysis.flakes import find_flaky
from bot.analysis.period import Broken, Period, broken, failing_streak
from bot.analysis.shifts import Shift, find_shifts
from bot.history.history import History
from bot.history.lists import RERUN_WINDOW
from bot.history.trends import TREND_RUNS, default_branch_runs
from bot.model.run import Repo, Run
from bot.reports.digest import Digest
from bot.reports.report import count

_LONGEST_STREAK = 1000
_RESERVE = 0.1
"""A period can take thousands of requests, so it leaves this share for quicker questions."""


def scope_words(names: Iterable[str]) -> str:
    names = list(names)
    return ", ".join(names[:3]) + f" and {len(names) - 3} more" * (len(names) > 3)


def gaps_note(period: Period) -> str:
    if not period.gaps:
        return ""
    return f"The times have gaps: GitHub did not give the jobs of {count(period.gaps, 'run')}."


async def runs_in_period(
    history: History, repos: Sequence[Repo], since: int, until: int
) -> list[Run]:
    source = history.source
    source.github = source.github.leaving(max(_RESERVE, source.github.reserve))
    slots = asyncio.Semaphore(4)

    async def one(repo: Repo) -> list[Run]:
        async with slots:
            return await history.lists.period(repo, since, until)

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
    for repo in repos:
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
    query, store = default_branch_runs(repo, workflow_id), history.cache.runs
    latest = await store.search(repo.id, query, 1)
    # A workflow that has not run for a month is retired, not broken.
    if not latest or not latest[0].failed or latest[0].updated_at < since - RERUN_WINDOW:
        return []
    streak = failing_streak(await store.search(repo.id, query, _LONGEST_STREAK))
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
