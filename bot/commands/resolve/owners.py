"""Checks a new subscription's `owner:` and `mention:owners` against CODEOWNERS and `[people]`."""

from collections.abc import Sequence

from bot.commands.context import Context
from bot.features.owners.codeowners import CodeOwners
from bot.features.runs.load_period import gather_partial
from bot.model.errors import Forbidden, LaptimeError, did_you_mean
from bot.model.owners import NO_OWNER
from bot.model.run import Repo
from bot.model.subscription import Subscription

_MAX_REPOS_LOOKED_UP = 30


async def owner_notes(ctx: Context, repos: Sequence[Repo], subscription: Subscription) -> list[str]:
    """Warn of anything that keeps a subscription from reaching the right owners."""
    mentions_owners = "owners" in subscription.mentions
    if not (subscription.filters.owner or mentions_owners):
        return []

    async def read_owners(repo: Repo) -> set[str] | None:
        try:
            text = await ctx.history.codeowners(repo, fresh=True)
        except Forbidden:
            return None
        return (await ctx.history.compute(CodeOwners, text)).all_owners

    by_repo, _ = await gather_partial(
        repos[:_MAX_REPOS_LOOKED_UP], read_owners, tolerate=(LaptimeError,)
    )
    if None in by_repo.values():
        return [
            "Laptime needs the permission Contents: read to read CODEOWNERS. Until it has that, "
            "every failure is posted here and no owner is mentioned."
        ]
    known = {owner.lower() for owners in by_repo.values() for owner in owners or ()}
    wanted = [owner for owner in subscription.filters.owner if owner != NO_OWNER]
    notes = []
    if len(by_repo) == len(repos) and not known:
        notes.append(
            "No CODEOWNERS file on the default branch names an owner, so no failure has one yet. "
            "To select failures by job name, use job:."
        )
    elif len(by_repo) == len(repos):
        notes += (
            f"CODEOWNERS does not name {owner}.{did_you_mean(owner, known)}"
            for owner in wanted
            if owner not in known
        )
    linked = (await ctx.app.state.people.logins()).values()
    listed = {name.lower().removeprefix("@") for name in (*ctx.settings.people, *linked)}
    owners = wanted or sorted(known)
    if mentions_owners and owners and listed.isdisjoint(name.lstrip("@") for name in owners):
        notes.append(
            f"No owner, such as {owners[0]}, is listed under [people] in the settings, so none "
            "is mentioned yet."
        )
    return notes
