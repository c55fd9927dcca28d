"""Which days a request means."""

import time

from bot.analysis.period import Period
from bot.commands.context import Context
from bot.model.errors import UsageError
from bot.model.schedule import parse_zone
from bot.model.timespan import Timespan
from bot.queries.period import Gathered, Scope, runs_in_period
from bot.reports.coverage import gaps_note, left_out_note, lost_runs_note


def timespan_of(ctx: Context, days: int) -> Timespan:
    """Read `days:`, `month:` and `tz:`. With neither of the first two, take the last `days`."""
    request, now = ctx.request, int(time.time())
    tz = parse_zone(request.text("tz")) if request.text("tz") else "UTC"
    if not (month := request.text("month")):
        return Timespan.last_days(request.number("days") or days, now, tz)
    if request.number("days"):
        raise UsageError("That names two periods. Give either days: or month:.")
    return Timespan.month(month, now, tz)


async def runs_of_period(
    ctx: Context, scope: Scope, timespan: Timespan, *, steps: bool = False
) -> Gathered:
    """Gather the runs, and note under the answer whatever they do not cover."""
    since, until = timespan.since, timespan.until
    gathered = await runs_in_period(ctx.history, scope, since, until, steps=steps)
    period = await ctx.history.compute(Period.of, gathered.all_runs, since, until)
    ctx.notes += (
        lost_runs_note(gathered.begins, timespan),
        left_out_note(gathered.left_out),
        gaps_note(period),
    )
    return gathered
