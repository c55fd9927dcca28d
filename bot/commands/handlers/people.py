"""The `me` command, which links the caller's chat account to a GitHub login."""

import re

from bot.commands.context import Context
from bot.commands.resolve.people import account_of, own_login
from bot.model.errors import UsageError, quoted
from bot.model.names import OWNER_PATTERN
from bot.report.report import Report


async def me(ctx: Context) -> Report:
    word = ctx.request.text("login").removeprefix("@")
    account = account_of(ctx.caller)
    if word.lower() == "off":
        await ctx.app.state.people.unlink(account)
    elif word:
        if word.lower() == "me" or not re.fullmatch(OWNER_PATTERN, word):
            raise UsageError(
                f"me takes your GitHub login, as in {ctx.prefix} me octocat, not {quoted(word)}."
            )
        await ctx.app.state.people.link(account, word)
    if not (login := await own_login(ctx)):
        return Report(
            "You have no GitHub login here",
            subtitle=f"Set it with {ctx.prefix} me LOGIN.",
            data={"login": None},
        )
    uses = "actor:me means this login."
    if not ctx.caller.in_terminal:
        uses = f"Channels with mention:actor mention you when your change fails, and {uses}"
    note = (
        f"To remove it, type {ctx.prefix} me off."
        if account in await ctx.app.state.people.logins()
        else "This comes from [people] in the settings, so only whoever runs Laptime can remove it."
    )
    return Report(f"You are {login} on GitHub", subtitle=uses, notes=(note,), data={"login": login})
