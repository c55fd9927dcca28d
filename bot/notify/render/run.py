"""Renders a run's message. Its diagnosis decides the thread, the pings and whether to post."""

from collections.abc import Awaitable, Callable
from functools import partial

from msgspec.structs import replace

from bot.features.failures.novelty import signature_hash
from bot.features.failures.view_failure import failed_step_name
from bot.features.failures.view_reruns import with_started_rerun
from bot.features.runners.load_waits import mark_blocked_jobs
from bot.features.runs.load_baseline import find_baseline
from bot.features.subscriptions.view_mutes import with_mute_button
from bot.features.subscriptions.view_notices import (
    failure_notice,
    fallback_notice,
    late_mention_notice,
    run_notice,
    shows_timings,
    with_pending_diagnosis_note,
    with_slowdowns,
)
from bot.features.subscriptions.view_people import with_unknown_people_note
from bot.features.subscriptions.view_routes import (
    partial_fix_notice,
    with_partial_fix,
    with_unknown_owners_note,
)
from bot.features.summary.view_summary import with_rerun_button
from bot.features.trends.load_series import TREND_RUNS, load_trend_runs
from bot.features.trends.shifts import find_job_shifts
from bot.github.quota import LATE_DELIVERY
from bot.history.history import History
from bot.model.caller import platform_of
from bot.model.diagnoses import Novelty, StoredDiagnosis
from bot.model.errors import Forbidden, NotFound, RateLimited, Unavailable
from bot.model.failure import Failures
from bot.model.messages import (
    FirstFailure,
    IncidentFailure,
    LateMention,
    Message,
    RunNotice,
    diagnoses_for,
    run_key,
)
from bot.model.query import RunQuery
from bot.model.run import Repo, Run
from bot.notify.mentions import diagnosed_pings
from bot.notify.people import load_people, unknown_suspects
from bot.notify.render.context import RenderContext
from bot.notify.render.ejection import render_ejection
from bot.notify.render.reruns import adjust_for_rerun, started_rerun
from bot.notify.render.routes import Routing, apply_routing, route_run
from bot.notify.render.slowdowns import unannounced_slowdowns, was_subscribed
from bot.report.report import Report

_ALWAYS_POSTED = ("new", "persistent")
"""These failures are posted although their workflow was already broken."""


async def render_run(context: RenderContext, notice: RunNotice) -> Report | None:
    if notice.outcome == "passed" and notice.previous:
        context.recovery = notice
    notice = await adjust_for_rerun(context, notice)
    if not (notice.matches_trigger or notice.watch_slow or notice.failed or notice.routes):
        return None
    render_full = partial(_render_full_run, context, notice)
    report = await _render_with_fallback(context, notice, render_full)
    return await _with_rerun(context, report, notice)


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
        # A reply that has been posted is edited, whatever was posted after it.
        if not context.message.posted_id
    ]
    if not all(failure.unrelated for failure in reported):
        return None

    async def render_full(history: History) -> Report | None:
        notice = reply.notice
        _, run = await history.run(notice.repo_id, notice.run_id, notice.attempt)
        if not (run.finished or run.failed_jobs):
            raise Unavailable("GitHub's API does not show the failure yet.")
        if not (notice.failed or (run.failed_jobs and not run.succeeded)):
            return None
        diagnosis = await context.diagnosis(notice.diagnosis_key)
        if diagnosis:
            _record_incident_effect(context, notice, diagnosis.failures)
        unrelated = bool(diagnosis and diagnosis.is_excused)
        if reported and unrelated:
            return None
        context.amended = replace(context.message, subject=replace(reply, unrelated=unrelated))
        failures = _failures_of(replace(run, cancelled_as=notice.outcome), diagnosis)
        report = _with_buttons(context, failure_notice(failures), failures)
        return await _with_pings(context, report, notice, diagnosis)

    failed = replace(reply.notice, outcome="failed", matches_trigger=not reported)
    report = await _render_with_fallback(context, failed, render_full)
    return await _with_rerun(context, report, failed)


async def _with_rerun(
    context: RenderContext, report: Report | None, notice: RunNotice
) -> Report | None:
    if report and notice.failed and (rerun := await started_rerun(context, notice.diagnosis_key)):
        return with_started_rerun(report, rerun)
    return report


async def render_late_mention(context: RenderContext, notice: RunNotice) -> Report | None:
    """Render the reply that pings a failure's suspects, if the late diagnosis names any."""
    _, run = await context.history().run(notice.repo_id, notice.run_id, notice.attempt)
    if not (diagnosis := await context.diagnosis(notice.diagnosis_key)):
        return None
    _record_incident_effect(context, notice, diagnosis.failures)
    people = await load_people(context.app)
    pings = diagnosed_pings(notice, diagnosis, context.message.channel, people)
    report = late_mention_notice(_failures_of(run, diagnosis))
    return replace(report, pings=pings) if pings else None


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
    # Nothing shows whose failure this is, so every route hears of it.
    is_posted = notice.matches_trigger or (notice.routes and notice.failed)
    return fallback_notice(notice, repo.name, reason) if is_posted else None


async def _render_full_run(
    context: RenderContext, notice: RunNotice, history: History
) -> Report | None:
    repo, run = await history.run(notice.repo_id, notice.run_id, notice.attempt)
    if not run.finished:
        raise Unavailable("GitHub's API does not show the run as finished yet.")
    run = replace(run, cancelled_as=notice.outcome)
    diagnosis = await context.diagnosis(notice.diagnosis_key) if diagnoses_for(notice) else None
    routing = await route_run(context, notice, run, diagnosis)
    notice, diagnosis = apply_routing(notice, diagnosis, routing)
    report = await _render_result(context, notice, history, repo, run, diagnosis)
    if notice.failed:
        report = _with_routing(context, report, notice, _failures_of(run, diagnosis), routing)
    if notice.watch_slow:
        with history.tolerate_unavailable():
            report = await _with_slowdowns(context, history, repo, run, report)
    return report


async def _render_result(
    context: RenderContext,
    notice: RunNotice,
    history: History,
    repo: Repo,
    run: Run,
    diagnosis: StoredDiagnosis | None,
) -> Report | None:
    novelty: Novelty = "unclear"
    if diagnosis and notice.follows_failures:
        novelty = await _place_failure(context, notice, diagnosis)
    # A failure that was routed before its owners were known is edited, whoever they turn out to be.
    is_shown = notice.failed and context.message.posted_id and not notice.watch_slow
    if not (notice.matches_trigger or novelty in _ALWAYS_POSTED or is_shown):
        return None
    baseline = None
    if shows_timings(notice):
        (run,) = await mark_blocked_jobs(history, repo, [run])
        baseline = await find_baseline(history, repo, run)
    failures = _failures_of(run, diagnosis)
    report = run_notice(run, baseline, notice, failures, novelty=novelty)
    if notice.failed and run.queued_pr and "ejections" in notice.on:
        report = await render_ejection(history, repo, run, report)
    report = _with_buttons(context, report, failures)
    return await _with_pings(context, report, notice, diagnosis) if notice.failed else report


def _with_routing(
    context: RenderContext,
    report: Report | None,
    notice: RunNotice,
    failures: Failures,
    routing: Routing,
) -> Report | None:
    """Add what the routes need to know about a failed run: a fix, or that its owner is unknown."""
    if report and routing.owners_unknown:
        report = with_unknown_owners_note(report)
    if not routing.fixed:
        return report
    if routing.failing or (report and notice.follows_failures):
        return with_partial_fix(report, routing.fixed) if report else None
    context.recovery = notice
    return partial_fix_notice(failures, routing.fixed, routing.broken_for)


def _failures_of(run: Run, diagnosis: StoredDiagnosis | None) -> Failures:
    """Join the stored verdicts with the current state of their run, which has its jobs."""
    return replace(diagnosis.failures, run=run) if diagnosis else Failures(run)


async def _place_failure(
    context: RenderContext, notice: RunNotice, diagnosis: StoredDiagnosis
) -> Novelty:
    """Note a failure's thread and its effect on an incident, and return how new it is here."""
    state = context.app.state
    channel = context.message.channel
    if not notice.previous:
        if notice.matches_trigger:
            _record_incident_effect(context, notice, diagnosis.failures)
        return "unclear"
    novelty = diagnosis.novelty
    incident = await state.incidents.covering_series(channel, notice)
    if notice.matches_trigger or novelty in _ALWAYS_POSTED or incident:
        _record_incident_effect(context, notice, diagnosis.failures)
    if novelty == "repeat" and "failures" in notice.on and not context.message.posted_id:
        key = run_key(notice.repo_id, notice.previous, channel)
        last = (await state.messages.find([key])).get(key)
        if last and last.posted_id:
            context.amended = replace(context.message, parent=last.parent or key)
    # If the series began failing in an incident, its own failure has not been announced yet.
    joining = context.incident_failure
    stays = joining and incident and joining.signature in ("", incident.signature)
    return "new" if incident and not stays else novelty


def _record_incident_effect(context: RenderContext, notice: RunNotice, failures: Failures) -> None:
    """Note that a failure may join an incident, or that one with no known cause leaves it."""
    signature = "" if failures.is_outage else signature_hash(failures)
    if not (failures.is_outage or signature):
        context.recovery = notice
        return
    cause = next(failure for failure in failures.jobs if not failure.is_gate)
    step = failed_step_name(cause)
    # A run's `updated_at` may not change while it is in progress, so use the job's end too.
    at = max(notice.finished_at, cause.job.completed_at or 0)
    context.incident_failure = IncidentFailure(
        replace(notice, finished_at=at),
        cause.excerpt.reason or (f"Failed at {step}" if step else ""),
        signature=signature,
    )


def _with_buttons(context: RenderContext, report: Report, failures: Failures) -> Report:
    run = failures.run
    offered = context.app.settings.offers_rerun(platform_of(context.message.channel))
    report = with_rerun_button(report, run, offered and run.finished)
    return with_mute_button(report, run) if failures.jobs or run.failed else report


async def _with_pings(
    context: RenderContext, report: Report, notice: RunNotice, diagnosis: StoredDiagnosis | None
) -> Report:
    """Add a failure's pings. If its diagnosis is late, a reply pings the suspects."""
    message = context.message
    pings = notice.explicit_pings
    if not diagnosis:
        report = with_pending_diagnosis_note(report)
        if notice.has_diagnosed_mentions and not message.posted_id:
            thread = (context.amended or message).parent or message.key
            reply = Message(f"late-{message.key}", message.channel, LateMention(notice))
            context.replies.append(
                replace(reply, subscription_id=message.subscription_id, parent=thread)
            )
    else:
        people = await load_people(context.app)
        pings += diagnosed_pings(notice, diagnosis, message.channel, people)
        unknown = unknown_suspects(notice, diagnosis, message.channel, people)
        report = with_unknown_people_note(report, unknown, context.app.settings.command)
    return replace(report, pings=tuple(dict.fromkeys(pings)))


async def _with_slowdowns(
    context: RenderContext, history: History, repo: Repo, run: Run, report: Report | None
) -> Report | None:
    runs = await load_trend_runs(history, repo, RunQuery.series_of(run), TREND_RUNS)
    significant = (shift for shift in find_job_shifts(runs) if shift.should_alert)
    shifts = await unannounced_slowdowns(
        context, [shift for shift in significant if await was_subscribed(context, shift)]
    )
    return with_slowdowns(report, runs, shifts) if shifts else report
