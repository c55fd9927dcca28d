"""Finds the lasting slowdowns that have not been announced in a channel."""

import json
from collections.abc import Sequence

from bot.features.trends.shifts import MIN_RUNS_PER_SIDE, JobShift
from bot.model.messages import RunNotice, Slowdown, run_key
from bot.notify.render.context import RenderContext


async def unannounced_slowdowns(
    context: RenderContext, shifts: Sequence[JobShift]
) -> list[JobShift]:
    """Return the shifts to announce, and add them to the context for delivery to record."""
    unannounced = []
    for shift in filter(lambda shift: shift.should_alert, shifts):
        first = shift.first_run
        last, _ = shift.after[-1]
        job = json.dumps([first.repo_id, first.workflow_id, first.series.branch, shift.name])
        slowdown = Slowdown(job, first.created_at, last.created_at)
        if await context.app.state.messages.is_new_slowdown(context.message, slowdown):
            context.slowdowns.append(slowdown)
            unannounced.append(shift)
    return unannounced


async def was_subscribed(context: RenderContext, shift: JobShift) -> bool:
    """Return whether the channel had `on:slow` during the first runs after a shift."""
    runs = (run for run, _ in shift.after[:MIN_RUNS_PER_SIDE])
    keys = [run_key(run.repo_id, (run.id, run.attempt), context.message.channel) for run in runs]
    subjects = (
        message.subject for message in (await context.app.state.messages.find(keys)).values()
    )
    return any(isinstance(subject, RunNotice) and subject.watch_slow for subject in subjects)
