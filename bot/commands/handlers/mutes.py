"""Silencing a channel, or one workflow in it."""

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
    store, now, length = ctx.app.state.mutes, int(ctx.app.clock()), ctx.request.text("duration")
    asked, what = await _narrow_mute(ctx, Mute(target_channel(ctx), now, now))
    if length.lower() == "off":
        standing = await store.mutes(asked.channel)
        if not (ending := [m for m in standing if asked.covers(m.repo_id, m.workflow_id)]):
            raise NotFound(f"{what or 'Nothing'} is{' not' * bool(what)} muted here.")
        await store.end(ending, now)
        return view_mutes.unmuted_report(ending, ctx.caller.name)
    pressed = ctx.request.ids.get("hours", 0) * HOUR
    seconds = parse_mute_duration(length) if length else pressed or DEFAULT_MUTE_SECONDS
    await store.mute(asked := replace(asked, until=now + seconds))
    return view_mutes.muted_report(asked, what, ctx.caller.name, ctx.prefix)


async def _narrow_mute(ctx: Context, whole: Mute) -> tuple[Mute, str]:
    """Narrow a mute to the workflow that was asked for, if any, and name that."""
    request = ctx.request
    if not (request.text("repo") or request.text("workflow") or request.ids.get("workflow")):
        return whole, ""
    link = await resolve_link(ctx, "repo")
    repo = await ctx.history.repo(link.repo)
    if not (workflow_id := (await resolve_query(ctx, repo, link)).workflow_id):
        raise UsageError("Add workflow: to mute one workflow, or leave out repo: to mute all.")
    names = {workflow.id: workflow.name for workflow in await ctx.history.cached_workflows(repo)}
    what = view_mutes.workflow_name(repo.name, names.get(workflow_id, "A workflow"))
    return replace(whole, repo_id=repo.id, workflow_id=workflow_id), what
