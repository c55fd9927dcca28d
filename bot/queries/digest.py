"""All that a digest says of a period."""

import asyncio
import contextlib
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from bot.analysis.advice.recommendation import Recommendation
from bot.analysis.cost import bill_of
from bot.analysis.diagnosis import is_outage
from bot.analysis.flakes import find_flaky, gates
from bot.analysis.headlines import Headlines
from bot.analysis.outcome import culprits
from bot.analysis.period import Broken, Fix, Period, broken, fixes
from bot.analysis.shifts import Shift, find_shifts
from bot.analysis.workflow_shifts import WorkflowShift
from bot.history.history import History
from bot.history.lists import RERUN_WINDOW
from bot.model.errors import Forbidden, NotFound, Unavailable
from bot.model.excerpt import Excerpt
from bot.model.job import Job
from bot.model.query import RunQuery
from bot.model.run import Repo, Run, Series
from bot.model.subscription import on_default_branch
from bot.model.timespan import Timespan
from bot.queries.advice import gather_advice
from bot.queries.file_changes import changes_that_showed
from bot.queries.held import with_holds_by_repo
from bot.queries.outcomes import broken_series, cached_streak
from bot.queries.period import Gathered, Scope, judged_period, runs_in_period
from bot.queries.trends import TREND_RUNS, default_branch_runs
from bot.queries.workflows import retired_workflows
from bot.reports.digest import Digest

_EXPLAINED = 10
_ADVISED = 3
_FOR_THE_LOGS = 4
"""Seconds."""


async def digest_of(
    history: History, scope: Scope, timespan: Timespan, prices: Mapping[str, float]
) -> Digest:
    since, until = days = timespan.since, timespan.until
    before = timespan.before
    # With 60 requests an hour, the period before is a luxury.
    earlier = since if history.anonymous else before.since
    gathered = await runs_in_period(history, scope, earlier, until, steps=timespan.is_long)
    gathered = replace(gathered, runs=await with_holds_by_repo(history, gathered.runs))
    now = await _headlines(history, gathered, timespan, prices)
    active = {(run.repo_id, run.workflow_id) for run in now.period.attempts}
    red: list[tuple[Repo, Broken]] = []
    slowdowns: list[Shift] = []
    changes: list[WorkflowShift] = []
    for repo in gathered.runs:
        for workflow in await history.cached_workflows(repo):
            red += ((repo, each) for each in await _broken(history, repo, workflow.id, since))
            if (repo.id, workflow.id) in active:
                slowdowns += await _slowdowns(history, repo, workflow.id)
                changes += await changes_that_showed(history, repo, workflow.id, days, prices)
    red.sort(key=lambda pair: pair[1].since)
    explained = await asyncio.gather(*(_explained(history, *each) for each in red[:_EXPLAINED]))
    return Digest(
        names=tuple(scope.named),
        timespan=timespan,
        made_at=max(until, int(time.time())),
        now=now,
        before=await _headlines(history, gathered, before, prices) if earlier < since else None,
        broken=[*explained, *(each for _, each in red[_EXPLAINED:])],
        slowdowns=sorted(slowdowns, key=lambda shift: -shift.seconds),
        flaky=await history.compute(find_flaky, gathered.all_runs, since, until),
        changes=changes,
        advice=await _advice(history, gathered, timespan, prices),
        public={repo.id for repo in gathered.runs if repo.public},
        left_out=gathered.left_out,
        begins=gathered.begins,
    )


async def _headlines(
    history: History, gathered: Gathered, timespan: Timespan, prices: Mapping[str, float]
) -> Headlines:
    period = await judged_period(history, gathered.runs.items(), timespan.since, timespan.until)
    fixed = [fix for repo in gathered.runs for fix in await _fixes(history, repo, period)]
    bill = await history.compute(lambda: bill_of(period.jobs_by_run, prices))
    return Headlines(period, bill, fixed)


async def _advice(
    history: History, gathered: Gathered, timespan: Timespan, prices: Mapping[str, float]
) -> Sequence[Recommendation]:
    if not timespan.is_long or history.anonymous:
        return ()
    runs = {
        repo: [run for run in own if run.over_at < timespan.until]
        for repo, own in gathered.runs.items()
    }
    advice = await gather_advice(history, runs, timespan.since, prices)
    return advice.findings.recommendations[:_ADVISED]


async def _fixes(history: History, repo: Repo, period: Period) -> list[Fix]:
    by_series: defaultdict[Series, list[Run]] = defaultdict(list)
    for run in period.attempts:
        if run.repo_id == repo.id and on_default_branch(run, repo):
            by_series[run.series].append(run)
    found: list[Fix] = []
    for attempts in by_series.values():
        first = min(attempts, key=lambda run: (run.order, run.attempt))
        streak = await cached_streak(history, repo, RunQuery.series_of(first, first.order))
        # Its own earlier attempts ended before the period.
        *own, _ = first.attempts()
        ended = await history.compute(fixes, [*own, *attempts], streak)
        found += (fix for fix in ended if fix.run not in own)
    return found


async def _explained(history: History, repo: Repo, each: Broken) -> Broken:
    deadline = asyncio.get_running_loop().time() + _FOR_THE_LOGS
    with contextlib.suppress(TimeoutError, Unavailable, Forbidden, NotFound):
        async with asyncio.timeout_at(deadline):
            if latest := await _first_to_fail(history, repo, each.run, deadline):
                each = replace(each, reason=latest[1].reason)
            first = latest
            if each.first != each.run:
                first = await _first_to_fail(history, repo, each.first, deadline)
            if first:
                each = replace(each, began_in_an_outage=is_outage(*first))
    return each


async def _first_to_fail(
    history: History, repo: Repo, run: Run, deadline: float
) -> tuple[Job, Excerpt] | None:
    (run,) = await history.with_jobs(repo, [run], steps=True)
    jobs = [job for job in culprits(run) if job not in gates(run)]
    if not jobs or history.anonymous:
        return None
    job = min(jobs, key=lambda job: job.completed_at or 0)
    return job, (await history.reading(repo, run, job, deadline)).excerpt


async def _broken(history: History, repo: Repo, workflow_id: int, since: int) -> list[Broken]:
    found = []
    for streak in await broken_series(history, repo, default_branch_runs(repo, workflow_id)):
        # A workflow that has not run for a month is retired, not broken.
        if streak[0].updated_at >= since - RERUN_WINDOW:
            before = [run for run in streak if run.updated_at < since][:1]
            latest, first, *old = await history.with_jobs(repo, [streak[0], streak[-1], *before])
            found.append(broken(latest, first, old[0] if old else None))
    return [] if found and workflow_id in await retired_workflows(history, repo) else found


async def _slowdowns(history: History, repo: Repo, workflow_id: int) -> list[Shift]:
    found = await history.cached(repo, default_branch_runs(repo, workflow_id), TREND_RUNS)
    if history.anonymous:
        found = [run for run in found if run.settled]
    runs = await history.with_jobs(repo, found[::-1])
    return [shift for shift in await history.compute(find_shifts, runs) if shift.worth_pushing]
