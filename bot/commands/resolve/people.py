"""Resolves `me` to the caller's GitHub login."""

import re

from msgspec.structs import replace

from bot.commands.context import Context
from bot.commands.definition import Request
from bot.model.caller import Caller
from bot.model.errors import UsageError

_ME_PATTERN = r"(?i)(?<![^,!\s])me(?![^,\s])"


def account_of(caller: Caller) -> str:
    """Return the key that the caller's login is stored under. A terminal has one user."""
    return caller.user or caller.channel


async def own_login(ctx: Context) -> str | None:
    """Return the login that the caller gave with `me`, or else the one in `[people]`."""
    account = account_of(ctx.caller)
    listed = (
        login.removeprefix("@")
        for login, accounts in ctx.settings.people.items()
        if account in accounts and "/" not in login
    )
    return (await ctx.app.state.people.logins()).get(account) or next(listed, None)


async def with_own_login(ctx: Context) -> Request:
    """Replace `me` in the request's `actor:` list with the caller's login."""
    request = ctx.request
    actors = request.text("actor")
    if not re.search(_ME_PATTERN, actors):
        return request
    if not (login := await own_login(ctx)):
        raise UsageError(
            f"Laptime does not know your GitHub login. Set it with {ctx.prefix} me LOGIN."
        )
    return replace(request, values={**request.values, "actor": re.sub(_ME_PATTERN, login, actors)})
