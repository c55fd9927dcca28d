"""Which lasting slowdowns a channel has yet to hear of."""

import json
from collections.abc import Sequence

from bot.features.trends.shifts import MIN_RUNS_PER_SIDE, JobShift
from bot.model.messages import RunNotice, Slowdown, run_key
from bot.notify.render.context import RenderContext


async def unannounced_slowdowns(draft: RenderContext, shifts: Sequence[JobShift]) -> list[JobShift]:
    fresh = []
    for shift in filter(lambda shift: shift.should_alert, shifts):
        first, last = shift.first_run, shift.after[-1][0]
        job = json.dumps([first.repo_id, first.workflow_id, first.series.branch, shift.name])
        slowdown = Slowdown(job, first.created_at, last.created_at)
        if await draft.app.state.messages.is_new_slowdown(draft.message, slowdown):
            draft.slowdowns.append(slowdown)
            fresh.append(shift)
    return fresh


async def was_subscribed(draft: RenderContext, shift: JobShift) -> bool:
    """Tell whether a channel had asked for slowdowns by the time that a shift had lasted."""
    runs = (run for run, _ in shift.after[:MIN_RUNS_PER_SIDE])
    keys = [run_key(run.repo_id, (run.id, run.attempt), draft.message.channel) for run in runs]
    heard = (message.subject for message in (await draft.app.state.messages.find(keys)).values())
    return any(isinstance(each, RunNotice) and each.watch_slow for each in heard)
