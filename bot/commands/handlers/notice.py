"""The button that shows all of a notification."""

from dataclasses import replace

from bot.commands.context import Context
from bot.model.errors import NotFound
from bot.reports.report import Report


async def show(ctx: Context) -> Report:
    report = (
        await ctx.render_notice(ctx.caller.channel, ctx.request.text("key"))
        if ctx.render_notice
        else None
    )
    if report is None:
        raise NotFound("Laptime no longer has the rest of that message.")
    return replace(report, pings=(), repeat_action=await ctx.repeat_action())
