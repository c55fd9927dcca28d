"""The `mute` command, which silences a channel or one workflow in it."""

from msgspec.structs import replace

from bot.commands.context import Context
from bot.commands.handlers.subscriptions import target_channel
from bot.commands.resolve.repos import resolve_link
from bot.commands.resolve.runs import resolve_query
from bot.features.subscriptions import view_mutes
from bot.model.durations import HOUR
from bot.model.errors import NotFound, UsageError
from bot.model.mutes import DEFAULT_MUTE_SECONDS, Mute, parse_mute_duration
from bot.report.report import Report


async def mute(ctx: Context) -> Report:
    store = ctx.app.state.mutes
    now = int(ctx.app.clock())
    duration = ctx.request.text("duration")
    requested, label = await _narrow_mute(ctx, Mute(target_channel(ctx), now, now))
    if duration.lower() == "off":
        active = await store.mutes(requested.channel)
        ending = [
            existing
            for existing in active
            if requested.covers(existing.repo_id, existing.workflow_id)
        ]
        if not ending:
            raise NotFound(f"{label} is not muted here." if label else "Nothing is muted here.")
        await store.end(ending, now)
        return view_mutes.unmuted_report(ending, ctx.caller.name)
    button_seconds = ctx.request.ids.get("hours", 0) * HOUR
    seconds = parse_mute_duration(duration) if duration else button_seconds or DEFAULT_MUTE_SECONDS
    requested = replace(requested, until=now + seconds)
    await store.mute(requested)
    return view_mutes.muted_report(requested, label, ctx.caller.name, ctx.channel_prefix)


async def _narrow_mute(ctx: Context, channel_mute: Mute) -> tuple[Mute, str]:
    """Limit a mute to the requested workflow, if any. Return it with the workflow's label."""
    request = ctx.request
    if not (request.text("repo") or request.text("workflow") or request.ids.get("workflow")):
        return channel_mute, ""
    link = await resolve_link(ctx, "repo")
    repo = await ctx.history.repo(link.repo)
    if not (workflow_id := (await resolve_query(ctx, repo, link)).workflow_id):
        raise UsageError("Add workflow: to mute one workflow, or leave out repo: to mute all.")
    names = {workflow.id: workflow.name for workflow in await ctx.history.cached_workflows(repo)}
    label = view_mutes.workflow_name(repo.name, names.get(workflow_id, "A workflow"))
    return replace(channel_mute, repo_id=repo.id, workflow_id=workflow_id), label
