"""Resolves the repositories of `status` and `why`, which fall back on a channel's subscriptions."""

from bot.commands.context import Context
from bot.commands.resolve.repos import resolve_repos
from bot.features.runs.load_period import RepoScope, gather_partial
from bot.github.quota import MAX_IN_FLIGHT
from bot.model.errors import LaptimeError
from bot.model.run import Repo
from bot.model.subscription import Subscription

_MAX_AGE_POLLS = 3


async def implied_subscriptions(ctx: Context, option: str) -> list[Subscription]:
    """List the channel's subscriptions, if neither the request nor a default names a repository."""
    if ctx.request.text(option) or "repo" in ctx.request.ids or ctx.caller.in_terminal:
        return []
    if await ctx.app.default_repo(ctx.caller.channel):
        return []
    return await ctx.app.state.subscriptions.subscriptions(ctx.caller.channel)


async def resolve_channel_repos(
    ctx: Context, option: str, subscriptions: list[Subscription]
) -> RepoScope:
    """Resolve the repositories of the subscriptions, or of the request if there are none."""
    if not subscriptions:
        return await resolve_repos(ctx, option)
    history = ctx.history
    repo_ids = {subscription.repo: subscription.repo_id for subscription in subscriptions}

    async def expand(name: str) -> list[Repo]:
        if not (repo_id := repo_ids[name]):
            return await history.expand_pattern(name)
        # Polling looks a repository up again every ten intervals.
        cached = await history.cached_repo(repo_id, 12 * ctx.settings.poll_seconds)
        return [cached or await history.repo(repo_id)]

    repos_by_pattern, failed = await gather_partial(
        list(repo_ids), expand, tolerate=(LaptimeError,)
    )
    named = {
        name if "*" in name else repos[0].name: repos for name, repos in repos_by_pattern.items()
    }
    return RepoScope(named, tuple(failed))


def max_list_age(ctx: Context, scope: RepoScope) -> float:
    """Return how old a cached list of runs may be. A few repositories are always listed again."""
    return _MAX_AGE_POLLS * ctx.settings.poll_seconds if len(scope.repos) > MAX_IN_FLIGHT else 0
