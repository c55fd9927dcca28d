"""A run's message: whether it is told, under what, and to whom, once it is known why it failed."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from functools import partial

from msgspec.structs import replace

from bot.features.failures.diagnosis import has_new_failure
from bot.features.failures.load_failures import DIAGNOSIS_TIMEOUT_SECONDS, find_failures
from bot.features.failures.view_failure import failed_step_name
from bot.features.runners.load_waits import mark_blocked_jobs
from bot.features.runs.load_baseline import find_baseline
from bot.features.runs.load_outcomes import cached_streak
from bot.features.runs.outcome import FAILED_OUTCOMES
from bot.features.subscriptions.view_mutes import with_mute_button
from bot.features.subscriptions.view_notices import (
    failure_notice,
    fallback_notice,
    run_notice,
    with_slowdowns,
)
from bot.features.summary.view_summary import with_rerun_button
from bot.features.trends.load_series import TREND_RUNS, load_trend_runs
from bot.features.trends.shifts import find_job_shifts
from bot.github.quota import LATE_DELIVERY
from bot.history.history import History
from bot.model.caller import platform_of
from bot.model.errors import Forbidden, NotFound, RateLimited, Unavailable
from bot.model.failure import Failures
from bot.model.messages import FirstFailure, IncidentFailure, RunNotice, run_key
from bot.model.query import RunQuery
from bot.model.run import Repo, Run
from bot.notify.render.context import RenderContext
from bot.notify.render.slowdowns import unannounced_slowdowns, was_subscribed
from bot.report.report import Report

_MAX_OUTAGES_SKIPPED = 2
_MIN_DIAGNOSIS_SECONDS = 1.5
"""Seconds for the logs of a message that has already waited its share behind others."""


async def render_run(draft: RenderContext, notice: RunNotice) -> Report | None:
    if notice.outcome == "passed" and notice.previous:
        draft.recovery = notice
    if not (notice.matches_trigger or notice.watch_slow or notice.outcome in FAILED_OUTCOMES):
        return None
    return await _render_with_fallback(draft, notice, partial(_render_full_run, draft, notice))


async def render_first_failure(draft: RenderContext, reply: FirstFailure) -> Report | None:
    """Reply once for a commit, and again only if all that was told so far had an excuse."""
    rivals = (
        await draft.app.state.messages.find({*reply.sibling_keys} - {draft.message.key})
    ).values()
    told = [m.subject for m in rivals if m.posted_id and isinstance(m.subject, FirstFailure)]
    if not all(failure.unrelated for failure in told):
        return None

    async def whole(history: History) -> Report | None:
        notice = reply.notice
        repo, run = await history.run(notice.repo_id, notice.run_id, notice.attempt)
        if not (run.finished or run.failed_jobs):
            raise Unavailable("GitHub's API does not show the failure yet.")
        if not (notice.outcome in FAILED_OUTCOMES or (run.failed_jobs and not run.succeeded)):
            return None
        found = await _diagnose(draft, history, repo, replace(run, cancelled_as=notice.outcome))
        _record_incident_effect(draft, notice, found)
        excused = found.unrelated or bool(draft.incident_failure)
        if told and excused:
            return None
        draft.amended = replace(draft.message, subject=replace(reply, unrelated=excused))
        return _with_buttons_and_pings(draft, failure_notice(found), notice, found)

    failed = replace(reply.notice, outcome="failed", matches_trigger=not told)
    return await _render_with_fallback(draft, failed, whole)


async def _render_with_fallback(
    draft: RenderContext, notice: RunNotice, whole: Callable[[History], Awaitable[Report | None]]
) -> Report | None:
    if not draft.past_deadline:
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
    return fallback_notice(notice, repo.name, why) if notice.matches_trigger else None


async def _render_full_run(
    draft: RenderContext, notice: RunNotice, history: History
) -> Report | None:
    repo, run = await history.run(notice.repo_id, notice.run_id, notice.attempt)
    if not run.finished:
        raise Unavailable("GitHub's API does not show the run as finished yet.")
    run, report = replace(run, cancelled_as=notice.outcome), None
    found, anew = Failures(run), False
    if notice.outcome in FAILED_OUTCOMES and (notice.matches_trigger or "changes" in notice.on):
        found, anew = await _classify_failure(draft, history, repo, run, notice)
    if notice.matches_trigger or anew:
        (run,) = await mark_blocked_jobs(history, repo, [run])
        report = run_notice(
            run, await find_baseline(history, repo, run), notice, found, has_new_failure=anew
        )
        report = _with_buttons_and_pings(draft, report, notice, found)
    if notice.watch_slow:
        with history.tolerate_unavailable():
            report = await _with_slowdowns(draft, history, repo, run, report)
    return report


async def _classify_failure(
    draft: RenderContext, history: History, repo: Repo, run: Run, notice: RunNotice
) -> tuple[Failures, bool]:
    """Look into a failure and the one before it, and tell whether it fails in a new way."""
    state, channel = draft.app.state, draft.message.channel
    found, before = await asyncio.gather(
        _diagnose(draft, history, repo, run), _diagnose_previous(draft, history, repo, notice)
    )
    anew = await _differs_from_previous(draft, history, repo, found, before)
    in_an_incident = bool(notice.previous) and await state.incidents.covers_series(channel, notice)
    if notice.matches_trigger or anew or in_an_incident:
        _record_incident_effect(draft, notice, found)
    if notice.previous and "failures" in notice.on and _is_repeat(found, before):
        key = run_key(notice.repo_id, notice.previous, channel)
        last = (await state.messages.find([key])).get(key)
        if last and last.posted_id:
            draft.amended = replace(draft.message, parent=last.parent or key)
    # Nobody has heard of this one if the series went red in an incident.
    return found, anew or (in_an_incident and not draft.incident_failure)


async def _differs_from_previous(
    draft: RenderContext, history: History, repo: Repo, found: Failures, before: Failures
) -> bool:
    """An outage says nothing of the code, so compare with any failure before it."""
    if found.is_outage or not before.is_outage:
        return has_new_failure(found, before)
    with contextlib.suppress(Unavailable, Forbidden, NotFound):
        earlier = RunQuery.series_of(before.run, before.run.sort_key)
        for run in (await cached_streak(history, repo, earlier))[:_MAX_OUTAGES_SKIPPED]:
            real = await _diagnose(draft, history, repo, await history.require_jobs(repo, run))
            if not real.is_outage:
                return has_new_failure(found, real)
    return bool(found.signature)


async def _diagnose(draft: RenderContext, history: History, repo: Repo, run: Run) -> Failures:
    waiting_since = max(draft.message.created_at, draft.delivery_started_at)
    left = max(
        _MIN_DIAGNOSIS_SECONDS, waiting_since + DIAGNOSIS_TIMEOUT_SECONDS - draft.app.clock()
    )
    return await find_failures(history, repo, run, timeout_seconds=left)


async def _diagnose_previous(
    draft: RenderContext, history: History, repo: Repo, notice: RunNotice
) -> Failures:
    if notice.previous and {"changes", "failures"} & {*notice.on}:
        with contextlib.suppress(Unavailable, Forbidden, NotFound):
            _, run = await history.run(repo.id, *notice.previous)
            return await _diagnose(draft, history, repo, run)
    return Failures(Run())


def _is_repeat(found: Failures, before: Failures) -> bool:
    """A job with no signature may be failing in any way."""
    is_clear = all(failure.excerpt.signature for failure in found.jobs)
    return is_clear and bool(found.signature) and found.signature == before.signature


def _record_incident_effect(draft: RenderContext, notice: RunNotice, found: Failures) -> None:
    if found.is_outage:
        step = failed_step_name(found.jobs[0])
        # While a run goes on, its own time need not move.
        at = max(notice.finished_at, found.jobs[0].job.completed_at or 0)
        draft.incident_failure = IncidentFailure(
            replace(notice, finished_at=at),
            found.jobs[0].excerpt.reason or (f"Failed at {step}" if step else ""),
        )
    else:
        draft.recovery = notice


def _with_buttons_and_pings(
    draft: RenderContext, report: Report, notice: RunNotice, found: Failures
) -> Report:
    """Add the buttons, and mention the actor only for what may be their doing."""
    spared = notice.actor_pings if found.unrelated or draft.incident_failure else ()
    offered = draft.app.settings.offers_rerun(platform_of(draft.message.channel))
    report = with_rerun_button(report, found.run, offered and found.run.finished)
    pings = tuple(each for each in notice.pings if each not in spared)
    return replace(
        with_mute_button(report, found.run) if found.jobs or found.run.failed else report,
        pings=pings,
    )


async def _with_slowdowns(
    draft: RenderContext, history: History, repo: Repo, run: Run, report: Report | None
) -> Report | None:
    runs = await load_trend_runs(history, repo, RunQuery.series_of(run), TREND_RUNS)
    pushing = (shift for shift in find_job_shifts(runs) if shift.should_alert)
    shifts = await unannounced_slowdowns(
        draft, [shift for shift in pushing if await was_subscribed(draft, shift)]
    )
    return with_slowdowns(report, runs, shifts) if shifts else report
