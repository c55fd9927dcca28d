"""Resolves the filters of a new subscription."""

from collections.abc import Sequence

from bot.commands.context import Context
from bot.commands.resolve.repos import LINK_NOTE, parse_links
from bot.features.runs.load_period import gather_partial
from bot.model.errors import LaptimeError, UsageError
from bot.model.owners import parse_owners
from bot.model.run import Repo
from bot.model.subscription import Filters, parse_job_globs, parse_list, parse_names

_MAX_REPOS_LOOKED_UP = 30


async def resolve_filters(ctx: Context, repos: Sequence[Repo]) -> Filters:
    """Read the filter options. A link's workflow, branch or event fills in any that are missing."""
    request = ctx.request
    workflow, branch, event = map(request.text, ("workflow", "branch", "event"))
    links = parse_links(ctx, request.text("repos"))
    if any(link.pr or link.sha for link in links):
        raise UsageError(
            "A subscription is to a repository, not to one pull request or commit. To follow that "
            f"one, use {ctx.prefix} watch and its link. For every pull request, subscribe to "
            "owner/repo with event:pull_request."
        )
    if len(repos) == 1 and links and (links[0].workflow or links[0].branch or links[0].event):
        event = event or links[0].event or ""
        workflow = workflow or links[0].workflow or ""
        branch = branch or links[0].branch or ""
        ctx.notes.remove(LINK_NOTE)
    workflow_names: list[str] = []
    if "," in workflow:
        by_repo, _ = await gather_partial(
            repos[:_MAX_REPOS_LOOKED_UP], ctx.history.workflows, tolerate=(LaptimeError,)
        )
        workflow_names = [workflow.name for workflows in by_repo.values() for workflow in workflows]
    return Filters(
        parse_names(workflow, workflow_names),
        parse_list(branch),
        parse_list(event),
        parse_list(request.text("actor")),
        parse_owners(request.text("owner")),
        parse_job_globs(request.text("job")),
    )
