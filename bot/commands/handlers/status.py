"""The `status` command, which says what needs attention now."""

from msgspec.structs import replace

from bot.commands.context import Context
from bot.commands.resolve.channel import implied_subscriptions, max_list_age, resolve_channel_repos
from bot.features.digest.load_status import MaxAge, load_status
from bot.features.digest.view_status import status_report
from bot.features.runs.view_coverage import join_names
from bot.model.durations import HOUR
from bot.report.report import Report

_SCHEDULE_MAX_AGE_SECONDS = 2 * HOUR
"""A schedule is missed after 13 hours at the earliest, so a check this old is good enough."""


async def status(ctx: Context) -> Report:
    scope = await resolve_channel_repos(ctx, "repos", await implied_subscriptions(ctx, "repos"))
    list_age = max_list_age(ctx, scope)
    max_age = MaxAge(list_age, _SCHEDULE_MAX_AGE_SECONDS if list_age else 0)
    current = await load_status(ctx.history, ctx.app.known_diagnoses, scope.repos, max_age)
    stale = (staleness.repo for staleness in ctx.history.stale)
    unchecked = {name.lower(): name for name in (*stale, *scope.unreadable, *current.unchecked)}
    current = replace(current, unchecked=list(unchecked.values()))
    return status_report(current, join_names(scope.repos_by_pattern))
