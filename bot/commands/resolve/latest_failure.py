"""Resolves the run that `why` explains when it is asked about several repositories."""

from bot.commands.context import Context
from bot.commands.resolve.channel import max_list_age, resolve_channel_repos
from bot.features.failures.load_latest import find_latest_failure_across
from bot.features.runs.view_coverage import join_names, unreadable_repos_note
from bot.model.errors import UsageError
from bot.model.names import passes_globs
from bot.model.run import Repo, Run
from bot.model.subscription import Subscription, parse_list


def spans_repos(ctx: Context, subscriptions: list[Subscription]) -> bool:
    """Tell whether a request is for the latest failure of a pattern, a list or subscriptions."""
    text = ctx.request.text("run")
    names = {subscription.repo for subscription in subscriptions} or {text}
    is_several = len(names) > 1 or any(
        "://" not in name and ("*" in name or "," in name) for name in names
    )
    if is_several and (ctx.request.number("pr") or ctx.request.number("number")):
        raise UsageError("Which repository? pr: and number: take one, as in why owner/repo pr:12.")
    is_narrowed = any(key in ctx.request.values for key in ("pr", "number", "workflow"))
    return is_several or bool(subscriptions and not is_narrowed)


async def resolve_latest_failure(
    ctx: Context, subscriptions: list[Subscription]
) -> tuple[str, tuple[Repo, Run] | None]:
    """Return the repositories' names as one text, and their latest failure, if there is one.

    The request's filters decide which runs count. Without any, the channel's subscriptions do.
    """
    request = ctx.request
    scope = await resolve_channel_repos(ctx, "run", subscriptions)
    workflows, branches, events = (
        parse_list(request.text(key)) for key in ("workflow", "branch", "event")
    )

    def wanted(run: Run, repo: Repo) -> bool:
        if subscriptions and not (workflows or branches or events):
            return any(
                subscription.covers(repo.id, repo.name) and subscription.filters.allow(run, repo)
                for subscription in subscriptions
            )
        return (
            passes_globs(run.workflow_names, workflows)
            and passes_globs([run.branch], branches)
            and passes_globs([run.event], events)
        )

    latest, unreadable = await find_latest_failure_across(
        ctx.history, scope.repos, wanted, max_list_age(ctx, scope)
    )
    names = join_names(scope.repos_by_pattern)
    if latest and len(scope.repos) > 1:
        hint = f"{ctx.prefix} status lists what is broken now."
        ctx.notes.append(f"This is the latest failure in {names}. {hint}")
    ctx.notes.append(
        unreadable_repos_note([*scope.unreadable, *(repo.name for repo in unreadable)])
    )
    return names, latest
