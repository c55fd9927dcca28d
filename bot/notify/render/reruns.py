"""Adds automatic re-runs, and the button for several runs, to the messages about failures."""

from collections.abc import Sequence

from msgspec.structs import replace

from bot.features.failures.view_reruns import with_saved_rerun_button
from bot.model.caller import platform_of
from bot.model.diagnoses import DiagnosisKey
from bot.model.messages import RunNotice, run_key
from bot.model.reruns import Rerun, saved_attempts
from bot.notify.render.context import RenderContext
from bot.report.report import Report


async def started_rerun(context: RenderContext, key: DiagnosisKey) -> Rerun | None:
    """Find the automatic re-run of a failed attempt, if one was started."""
    rerun = await context.app.state.reruns.find(key.repo_id, key.run_id)
    return rerun if rerun and rerun.has_started and rerun.attempt == key.attempt else None


async def adjust_for_rerun(context: RenderContext, notice: RunNotice) -> RunNotice:
    """Adjust the notice of an automatic re-run's own attempt to the message that announced it.

    That message is edited with a pass, so a pass needs no message of its own. It pinged nobody,
    so a failure is reported as the first failure would have been.
    """
    if notice.attempt <= 1:
        return notice
    failed = notice.run_id, notice.attempt - 1
    if not await started_rerun(context, DiagnosisKey(notice.repo_id, *failed)):
        return notice
    key = run_key(notice.repo_id, failed, context.message.channel)
    message = (await context.app.state.messages.find([key])).get(key)
    if not (message and message.posted_id and isinstance(first := message.subject, RunNotice)):
        return notice
    if notice.failed:
        return replace(
            notice,
            transition=first.transition,
            matches_trigger=notice.matches_trigger or first.matches_trigger,
            previous=first.previous if notice.routes else notice.previous,
        )
    # A workflow that was broken before this run had a real fix, which gets its own message.
    if first.transition == "broke" and "all" not in notice.on:
        routes = tuple(route for route in notice.routes if "all" in route.on)
        return replace(notice, matches_trigger=False, routes=routes)
    return notice


async def with_rerun_all_button(
    context: RenderContext, report: Report, attempts: Sequence[DiagnosisKey], channel: str = ""
) -> Report:
    """Offer to re-run several attempts. A direct message uses the access rules of `channel`."""
    app = context.app
    if not (attempts and app.settings.offers_rerun(platform_of(context.message.channel))):
        return report
    saved = await app.state.channels.save_request(saved_attempts(attempts, channel))
    return with_saved_rerun_button(report, saved)
