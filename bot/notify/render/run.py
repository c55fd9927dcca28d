"""Renders a run's message. Its diagnosis decides the thread, the mentions and whether to post."""

import asyncio
import logging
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

logger = logging.getLogger(__name__)

_MAX_OUTAGES_SKIPPED = 2
_MIN_DIAGNOSIS_SECONDS = 1.5
"""The minimum time for reading logs, even if the message has used up its time in the queue."""


async def render_run(context: RenderContext, notice: RunNotice) -> Report | None:
    if notice.outcome == "passed" and notice.previous:
        context.recovery = notice
    if not (notice.matches_trigger or notice.watch_slow or notice.outcome in FAILED_OUTCOMES):
        return None
    return await _render_with_fallback(context, notice, partial(_render_full_run, context, notice))


async def render_first_failure(context: RenderContext, reply: FirstFailure) -> Report | None:
    """Render the reply to a commit's first failure.

    A later failure gets a reply only if it may be caused by the commit, and all the failures
    reported so far were unrelated to it.
    """
    siblings = (
        await context.app.state.messages.find({*reply.sibling_keys} - {context.message.key})
    ).values()
    reported = [
        message.subject
        for message in siblings
        if message.posted_id and isinstance(message.subject, FirstFailure)
    ]
    if not all(failure.unrelated for failure in reported):
        return None

    async def render_full(history: History) -> Report | None:
        notice = reply.notice
        repo, run = await history.run(notice.repo_id, notice.run_id, notice.attempt)
        if not (run.finished or run.failed_jobs):
            raise Unavailable("GitHub's API does not show the failure yet.")
        if not (notice.outcome in FAILED_OUTCOMES or (run.failed_jobs and not run.succeeded)):
            return None
        failures = await _diagnose(
            context, history, repo, replace(run, cancelled_as=notice.outcome)
        )
        _record_incident_effect(context, notice, failures)
        unrelated = failures.unrelated or bool(context.incident_failure)
        if reported and unrelated:
            return None
        context.amended = replace(context.message, subject=replace(reply, unrelated=unrelated))
        return _with_buttons_and_pings(context, failure_notice(failures), notice, failures)

    failed = replace(reply.notice, outcome="failed", matches_trigger=not reported)
    return await _render_with_fallback(context, failed, render_full)


async def _render_with_fallback(
    context: RenderContext,
    notice: RunNotice,
    render_full: Callable[[History], Awaitable[Report | None]],
) -> Report | None:
    """Render the full message or, if GitHub still fails after the deadline, a brief one."""
    if not context.past_deadline:
        return await render_full(context.history())
    # Whatever else is missing, GitHub has to say that the channel may see the repository.
    repo = await context.history().repo(notice.repo_id)
    try:
        return await render_full(context.history(LATE_DELIVERY))
    except RateLimited:
        raise
    except NotFound:
        reason = "The run was deleted before Laptime could read its jobs."
    except (Unavailable, Forbidden) as error:
        reason = f"Laptime could not read its jobs. {error}"
    return fallback_notice(notice, repo.name, reason) if notice.matches_trigger else None


async def _render_full_run(
    context: RenderContext, notice: RunNotice, history: History
) -> Report | None:
    repo, run = await history.run(notice.repo_id, notice.run_id, notice.attempt)
    if not run.finished:
        raise Unavailable("GitHub's API does not show the run as finished yet.")
    run = replace(run, cancelled_as=notice.outcome)
    report = None
    failures, is_new = Failures(run), False
    if notice.outcome in FAILED_OUTCOMES and (notice.matches_trigger or "changes" in notice.on):
        failures, is_new = await _classify_failure(context, history, repo, run, notice)
    if notice.matches_trigger or is_new:
        (run,) = await mark_blocked_jobs(history, repo, [run])
        report = run_notice(
            run, await find_baseline(history, repo, run), notice, failures, has_new_failure=is_new
        )
        report = _with_buttons_and_pings(context, report, notice, failures)
    if notice.watch_slow:
        with history.tolerate_unavailable():
            report = await _with_slowdowns(context, history, repo, run, report)
    return report


async def _classify_failure(
    context: RenderContext, history: History, repo: Repo, run: Run, notice: RunNotice
) -> tuple[Failures, bool]:
    """Diagnose a failure and the previous one, and also return whether this failure is new.

    This also notes the effect on an incident, and puts a repeated failure in the earlier thread.
    """
    state, channel = context.app.state, context.message.channel
    failures, previous = await asyncio.gather(
        _diagnose(context, history, repo, run), _diagnose_previous(context, history, repo, notice)
    )
    is_new = await _differs_from_previous(context, history, repo, failures, previous)
    in_an_incident = bool(notice.previous) and await state.incidents.covers_series(channel, notice)
    if notice.matches_trigger or is_new or in_an_incident:
        _record_incident_effect(context, notice, failures)
    if notice.previous and "failures" in notice.on and _is_repeat(failures, previous):
        key = run_key(notice.repo_id, notice.previous, channel)
        last = (await state.messages.find([key])).get(key)
        if last and last.posted_id:
            context.amended = replace(context.message, parent=last.parent or key)
    # If the series began failing in an incident, this failure has not been announced yet.
    return failures, is_new or (in_an_incident and not context.incident_failure)


async def _differs_from_previous(
    context: RenderContext, history: History, repo: Repo, failures: Failures, previous: Failures
) -> bool:
    """Return whether a run fails in a new way.

    An outage says nothing about the code, so the comparison skips back to an earlier failure.
    """
    if failures.is_outage or not previous.is_outage:
        return has_new_failure(failures, previous)
    try:
        earlier = RunQuery.series_of(previous.run, previous.run.sort_key)
        for run in (await cached_streak(history, repo, earlier))[:_MAX_OUTAGES_SKIPPED]:
            candidate = await _diagnose(
                context, history, repo, await history.require_jobs(repo, run)
            )
            if not candidate.is_outage:
                return has_new_failure(failures, candidate)
    except (Unavailable, Forbidden, NotFound) as error:
        logger.info("Could not diagnose the runs before an outage in %s: %s", repo.name, error)
    return bool(failures.signature)


async def _diagnose(context: RenderContext, history: History, repo: Repo, run: Run) -> Failures:
    waiting_since = max(context.message.created_at, context.delivery_started_at)
    seconds_left = max(
        _MIN_DIAGNOSIS_SECONDS, waiting_since + DIAGNOSIS_TIMEOUT_SECONDS - context.app.clock()
    )
    return await find_failures(history, repo, run, timeout_seconds=seconds_left)


async def _diagnose_previous(
    context: RenderContext, history: History, repo: Repo, notice: RunNotice
) -> Failures:
    if notice.previous and {"changes", "failures"} & {*notice.on}:
        try:
            _, run = await history.run(repo.id, *notice.previous)
            return await _diagnose(context, history, repo, run)
        except (Unavailable, Forbidden, NotFound) as error:
            logger.info("Could not diagnose the failure before run %s: %s", notice.run_id, error)
    return Failures(Run())


def _is_repeat(failures: Failures, previous: Failures) -> bool:
    """Return whether two runs failed in the same way. A job with no signature never matches."""
    all_have_signatures = all(failure.excerpt.signature for failure in failures.jobs)
    return (
        all_have_signatures
        and bool(failures.signature)
        and failures.signature == previous.signature
    )


def _record_incident_effect(context: RenderContext, notice: RunNotice, failures: Failures) -> None:
    """Note that an outage may join an incident, or that any other failure leaves one."""
    if failures.is_outage:
        step = failed_step_name(failures.jobs[0])
        # A run's `updated_at` may not change while it is in progress, so use the job's end too.
        at = max(notice.finished_at, failures.jobs[0].job.completed_at or 0)
        context.incident_failure = IncidentFailure(
            replace(notice, finished_at=at),
            failures.jobs[0].excerpt.reason or (f"Failed at {step}" if step else ""),
        )
    else:
        context.recovery = notice


def _with_buttons_and_pings(
    context: RenderContext, report: Report, notice: RunNotice, failures: Failures
) -> Report:
    """Add buttons and mentions. The actor is not mentioned for a failure they did not cause."""
    skipped_pings = notice.actor_pings if failures.unrelated or context.incident_failure else ()
    offered = context.app.settings.offers_rerun(platform_of(context.message.channel))
    report = with_rerun_button(report, failures.run, offered and failures.run.finished)
    pings = tuple(ping for ping in notice.pings if ping not in skipped_pings)
    return replace(
        with_mute_button(report, failures.run) if failures.jobs or failures.run.failed else report,
        pings=pings,
    )


async def _with_slowdowns(
    context: RenderContext, history: History, repo: Repo, run: Run, report: Report | None
) -> Report | None:
    runs = await load_trend_runs(history, repo, RunQuery.series_of(run), TREND_RUNS)
    significant = (shift for shift in find_job_shifts(runs) if shift.should_alert)
    shifts = await unannounced_slowdowns(
        context, [shift for shift in significant if await was_subscribed(context, shift)]
    )
    return with_slowdowns(report, runs, shifts) if shifts else report
