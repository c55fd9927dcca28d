"""Resolves the period that a request covers, and loads its runs."""

from bot.commands.context import Context
from bot.features.runs.load_period import PeriodRuns, RepoScope, load_period_runs
from bot.features.runs.period import Period
from bot.features.runs.view_coverage import (
    missing_jobs_note,
    missing_runs_note,
    unreadable_repos_note,
)
from bot.model.errors import UsageError
from bot.model.schedule import parse_zone
from bot.model.timespan import Timespan


def resolve_timespan(ctx: Context, days: int) -> Timespan:
    """Read `days:`, `month:` and `tz:`. The default period is the last `days` days."""
    request = ctx.request
    now = int(ctx.app.clock())
    tz = parse_zone(request.text("tz")) if request.text("tz") else "UTC"
    if not (month := request.text("month")):
        return Timespan.last_days(request.number("days") or days, now, tz)
    if request.number("days"):
        raise UsageError("That names two periods. Give either days: or month:.")
    return Timespan.month(month, now, tz)


async def load_requested_period(
    ctx: Context, scope: RepoScope, timespan: Timespan, *, steps: bool = False
) -> PeriodRuns:
    """Load the runs of a period, and add a note to the reply about any missing data."""
    since, until = timespan.since, timespan.until
    period_runs = await load_period_runs(ctx.history, scope, since, until, steps=steps)
    period = await ctx.history.compute(Period.of, period_runs.all_runs, since, until)
    ctx.notes += (
        missing_runs_note(period_runs.history_starts, timespan),
        unreadable_repos_note(period_runs.unreadable),
        missing_jobs_note(period),
    )
    return period_runs
