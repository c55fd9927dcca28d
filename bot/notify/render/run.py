"""A run's message: whether it is told, under what, and to whom, once it is known why it failed."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from bot.analysis.diagnosis import fails_anew
from bot.analysis.outcome import BAD
from bot.analysis.shifts import find_shifts
from bot.github.quota import LATE_DELIVERY
from bot.history.history import History
from bot.model.caller import platform_of
from bot.model.errors import Forbidden, NotFound, RateLimited, Unavailable
from bot.model.failure import Failures
from bot.model.messages import FirstFailure, Hit, RunNotice, run_key
from bot.model.query import RunQuery
from bot.model.run import Repo, Run
from bot.notify.render.draft import Draft
from bot.notify.render.slowdowns import unannounced, was_listening
from bot.queries.baseline import find_baseline
from bot.queries.failure import PATIENCE, find_failures
from bot.queries.held import with_holds
from bot.queries.outcomes import cached_streak
from bot.queries.trends import TREND_RUNS, trend_runs
from bot.reports.bad_day import with_mute_button
from bot.reports.failure import step_of
from bot.reports.notices import bare_notice, failure_notice, run_notice, with_slowdowns
from bot.reports.report import Report
from bot.reports.summary import with_rerun_button

_OUTAGES_IN_A_ROW = 2
_LEAST_PATIENCE = 1.5
"""Seconds for the logs of a message that has already waited its share behind others."""


async def render_run(draft: Draft, notice: RunNotice) -> Report | None:
    if notice.outcome == "passed" and notice.previous:
        draft.recovery = notice
    if not (notice.wanted or notice.watch_slow or notice.outcome in BAD):
        return None
    return await _or_bare(draft, notice, partial(_whole_run, draft, notice))


async def render_first_failure(draft: Draft, reply: FirstFailure) -> Report | None:
    """Reply once for a commit, and again only if all that was told so far had an excuse."""
    rivals = (await draft.app.state.messages.find({*reply.rivals} - {draft.message.key})).values()
    told = [m.subject for m in rivals if m.posted_id and isinstance(m.subject, FirstFailure)]
    if not all(each.excused for each in told):
        return None

    async def whole(history: History) -> Report | None:
        notice = reply.notice
        repo, run = await history.run(notice.repo_id, notice.run_id, notice.attempt)
        if not (run.finished or run.failed_jobs):
            raise Unavailable("GitHub's API does not show the failure yet.")
        if not (notice.outcome in BAD or (run.failed_jobs and not run.succeeded)):
            return None
        found = await _inquire(draft, history, repo, replace(run, cancelled_as=notice.outcome))
        _note_for_incidents(draft, notice, found)
        excused = found.excused or bool(draft.hit)
        if told and excused:
            return None
        draft.amended = replace(draft.message, subject=replace(reply, excused=excused))
        return _addressed(draft, failure_notice(found), notice, found)

    failed = replace(reply.notice, outcome="failed", wanted=not told)
    return await _or_bare(draft, failed, whole)


async def _or_bare(
    draft: Draft, notice: RunNotice, whole: Callable[[History], Awaitable[Report | None]]
) -> Report | None:
    if not draft.late:
        return await whole(draft.history())
    # Whatever else is missing, GitHub has to say that the channel may see the repository.
    repo = await draft.history().repo(notice.repo_id)
    try:
        return await whole(draft.history(LATE_DELIVERY))
    except RateLimited:
        raise
    except NotFound:
        why = "The run was deleted before Laptime could read its jobs."
    except (Unavailable, Forbidden) as error:
        why = f"Laptime could not read its jobs. {error}"
    return bare_notice(notice, repo.name, why) if notice.wanted else None


async def _whole_run(draft: Draft, notice: RunNotice, history: History) -> Report | None:
    repo, run = await history.run(notice.repo_id, notice.run_id, notice.attempt)
    if not run.finished:
        raise Unavailable("GitHub's API does not show the run as finished yet.")
    run, report = replace(run, cancelled_as=notice.outcome), None
    found, anew = Failures(run), False
    if notice.outcome in BAD and (notice.wanted or "changes" in notice.on):
        found, anew = await _place_failure(draft, history, repo, run, notice)
    if notice.wanted or anew:
        (run,) = await with_holds(history, repo, [run])
        report = run_notice(run, await find_baseline(history, repo, run), notice, found, anew=anew)
        report = _addressed(draft, report, notice, found)
    if notice.watch_slow:
        with history.optional():
            report = await _with_slowdowns(draft, history, repo, run, report)
    return report


async def _place_failure(
    draft: Draft, history: History, repo: Repo, run: Run, notice: RunNotice
) -> tuple[Failures, bool]:
    """Look into a failure and the one before it, and tell whether it fails in a new way."""
    state, channel = draft.app.state, draft.message.channel
    found, before = await asyncio.gather(
        _inquire(draft, history, repo, run), _inquire_before(draft, history, repo, notice)
    )
    anew = await _fails_anew(draft, history, repo, found, before)
    in_an_incident = bool(notice.previous) and await state.incidents.holds(channel, notice)
    if notice.wanted or anew or in_an_incident:
        _note_for_incidents(draft, notice, found)
    if notice.previous and "failures" in notice.on and _is_repeat(found, before):
        key = run_key(notice.repo_id, notice.previous, channel)
        last = (await state.messages.find([key])).get(key)
        if last and last.posted_id:
            draft.amended = replace(draft.message, parent=last.parent or key)
    # Nobody has heard of this one if the series went red in an incident.
    return found, anew or (in_an_incident and not draft.hit)


async def _fails_anew(
    draft: Draft, history: History, repo: Repo, found: Failures, before: Failures
) -> bool:
    """An outage says nothing of the code, so compare with any failure before it."""
    if found.outage or not before.outage:
        return fails_anew(found, before)
    with contextlib.suppress(Unavailable, Forbidden, NotFound):
        earlier = RunQuery.series_of(before.run, before.run.order)
        for run in (await cached_streak(history, repo, earlier))[:_OUTAGES_IN_A_ROW]:
            real = await _inquire(draft, history, repo, await history.loaded(repo, run))
            if not real.outage:
                return fails_anew(found, real)
    return bool(found.signature)


async def _inquire(draft: Draft, history: History, repo: Repo, run: Run) -> Failures:
    waiting_since = max(draft.message.created_at, draft.delivering_since)
    left = max(_LEAST_PATIENCE, waiting_since + PATIENCE - time.time())
    return await find_failures(history, repo, run, seconds=left)


async def _inquire_before(
    draft: Draft, history: History, repo: Repo, notice: RunNotice
) -> Failures:
    if notice.previous and {"changes", "failures"} & {*notice.on}:
        with contextlib.suppress(Unavailable, Forbidden, NotFound):
            _, run = await history.run(repo.id, *notice.previous)
            return await _inquire(draft, history, repo, run)
    return Failures(Run())


def _is_repeat(found: Failures, before: Failures) -> bool:
    """A job with no signature may be failing in any way."""
    is_clear = all(each.excerpt.signature for each in found.jobs)
    return is_clear and bool(found.signature) and found.signature == before.signature


def _note_for_incidents(draft: Draft, notice: RunNotice, found: Failures) -> None:
    if found.outage:
        step = step_of(found.jobs[0])
        # While a run goes on, its own time need not move.
        at = max(notice.finished_at, found.jobs[0].job.completed_at or 0)
        draft.hit = Hit(
            replace(notice, finished_at=at),
            found.jobs[0].excerpt.reason or (f"Failed at {step}" if step else ""),
        )
    else:
        draft.recovery = notice


def _addressed(draft: Draft, report: Report, notice: RunNotice, found: Failures) -> Report:
    """Add the buttons, and mention the actor only for what may be their doing."""
    spared = notice.actor_pings if found.excused or draft.hit else ()
    offered = draft.app.settings.offers_rerun(platform_of(draft.message.channel))
    report = with_rerun_button(report, found.run, offered and found.run.finished)
    pings = tuple(each for each in notice.pings if each not in spared)
    return replace(
        with_mute_button(report, found.run) if found.jobs or found.run.failed else report,
        pings=pings,
    )


async def _with_slowdowns(
    draft: Draft, history: History, repo: Repo, run: Run, report: Report | None
) -> Report | None:
    runs = await trend_runs(history, repo, RunQuery.series_of(run), TREND_RUNS)
    pushing = (each for each in find_shifts(runs) if each.worth_pushing)
    shifts = await unannounced(
        draft, [each for each in pushing if await was_listening(draft, each)]
    )
    return with_slowdowns(report, runs, shifts) if shifts else report
