"""Resolves the run, and the base run for a comparison, that a request refers to."""

import re

from msgspec.structs import replace

from bot.commands.context import Context
from bot.commands.resolve.repos import LINK_NOTE, resolve_link, saved_page_path
from bot.features.runners.load_waits import mark_blocked_jobs
from bot.features.runs.load_broken import broken_series
from bot.features.runs.load_commit import Commit, find_commit
from bot.features.runs.load_outcomes import with_cancel_reasons
from bot.features.runs.load_workflows import find_workflow_by_name, ranked_workflows
from bot.github.links import ID_PATTERN, Link, parse_link
from bot.github.usage_page import read_usage_page
from bot.history.lists import RERUN_WINDOW_SECONDS
from bot.model.errors import NotFound, UsageError, quoted
from bot.model.query import RunQuery
from bot.model.run import INDIRECT_EVENTS, PASS_OR_FAIL, Repo, Run
from bot.report.fitting import one_line, truncate
from bot.report.report import Action

_MAX_WORKFLOW_BUTTONS = 3
_RESULT_CONCLUSIONS = (*PASS_OR_FAIL, "startup_failure")


async def resolve_run_or_page(ctx: Context) -> tuple[Repo | None, Run]:
    """Return the requested run. A run read from a saved Usage page has no repository."""
    if path := saved_page_path(ctx, "run"):
        return None, read_usage_page(path)
    return await resolve_run(ctx)


async def resolve_run(ctx: Context) -> tuple[Repo, Run]:
    """Return the requested run with its jobs and steps."""
    if saved_page_path(ctx, "run"):
        name = ctx.request.command.name
        raise UsageError(f"A saved page has too little in it for {name}. Give the run's link.")
    repo, run = await resolve_linked_run(ctx, await resolve_link(ctx, "run"))
    (run,) = await mark_blocked_jobs(ctx.history, repo, [run])
    return repo, run


async def resolve_linked_run(ctx: Context, link: Link) -> tuple[Repo, Run]:
    if link.run_id:
        if ctx.request.number("number") or ctx.request.number("pr"):
            raise UsageError("That names two runs. Give a link or id, or else number: or pr:.")
        repo, run = await ctx.history.run(link.repo, link.run_id, link.attempt)
    else:
        repo, run = await _search_run(ctx, link)
    (run,) = await with_cancel_reasons(ctx.history, repo, [run])
    ctx.resolved_run = repo, run
    return ctx.resolved_run


async def resolve_base(ctx: Context, repo: Repo | None, run: Run) -> Run | None:
    """Return the run that `base:` or a button names for comparison, or None."""
    ids = ctx.request.ids
    text = ctx.request.text("base")
    if path := saved_page_path(ctx, "base"):
        return read_usage_page(path)
    if "base" in ids:
        link = Link(ids.get("base_repo", 0), ids["base"], ids.get("base_attempt"))
    elif not text:
        return None
    elif repo and re.fullmatch(f"#{ID_PATTERN}", text):
        link = Link(repo.id, (await find_run_by_number(ctx, repo, run, int(text[1:]))).id)
    elif repo and re.fullmatch(ID_PATTERN, text):
        link = Link(repo.id, int(text))
    else:
        link = parse_link(text, ctx.settings.link_hosts)
    if not link.run_id:
        raise UsageError("base: takes a link to a run, its id, or its number as in #161.")
    base_repo, base = await ctx.history.run(link.repo, link.run_id, link.attempt)
    (base,) = await mark_blocked_jobs(ctx.history, base_repo, [base])
    return base


def refers_to_commit(ctx: Context, link: Link) -> bool:
    return not link.run_id and bool(link.pr or link.sha or ctx.request.number("pr"))


async def resolve_commit(ctx: Context, link: Link) -> Commit:
    repo = await ctx.history.repo(link.repo)
    pr = ctx.request.number("pr") or link.pr
    query = await resolve_query(ctx, repo, link)
    return await find_commit(ctx.history, repo, query, sha=link.sha or "", pr=pr)


async def resolve_query(ctx: Context, repo: Repo, link: Link) -> RunQuery:
    """Build a run query from `workflow:`, `branch:` and `event:`, or else from the link."""
    request = ctx.request
    workflow_id = request.ids.get("workflow")
    if not workflow_id and (name := request.text("workflow") or link.workflow):
        workflow_id = (await find_workflow_by_name(ctx.history, repo, name)).id
    elif not workflow_id and link.run_id:
        _, run = await ctx.history.run(repo.id, link.run_id, None)
        workflow_id = run.workflow_id
    event = request.text("event").lower() or link.event
    return RunQuery(workflow_id, request.text("branch") or link.branch, event)


async def resolve_main_series(ctx: Context, repo: Repo, link: Link) -> tuple[RunQuery, Run]:
    """Choose defaults for a missing workflow or branch. Return the query and its latest run."""
    requested = await resolve_query(ctx, repo, link)
    if link.pr or link.sha:
        ctx.notes.append(LINK_NOTE)
    default = await ctx.app.default_repo(ctx.caller.channel)
    default_repo_id, default_workflow_id = default or (None, None)
    if not requested.workflow_id and default_repo_id == repo.id:
        requested = replace(requested, workflow_id=default_workflow_id)
    for query in _fallback_queries(requested, repo):
        if query.workflow_id:
            ranked = await ctx.history.search(repo, query, 1)
        else:
            ranked = await ranked_workflows(ctx.history, repo, query)
        if ranked:
            _offer_other_workflows(ctx, repo, ranked)
            return replace(query, workflow_id=ranked[0].workflow_id), ranked[0]
    filters = (
        f" {key}:{quoted(value)}"
        for key in ("workflow", "branch", "event")
        if (value := ctx.request.text(key))
    )
    described = "".join(filters)
    suffix = f" with{described}" if described else ""
    raise NotFound(f"{repo.name} has no runs{suffix}.")


async def _search_run(ctx: Context, link: Link) -> tuple[Repo, Run]:
    if refers_to_commit(ctx, link):
        commit = await resolve_commit(ctx, link)
        _offer_other_workflows(ctx, commit.repo, commit.runs, by_run=True)
        return commit.repo, commit.runs[0]
    repo = await ctx.history.repo(link.repo)
    query, run = await resolve_main_series(ctx, repo, link)
    if number := ctx.request.number("number"):
        ctx.extra_actions.clear()
        run = await find_run_by_number(ctx, repo, run, number)
    else:
        run = await _latest_result(ctx, repo, query, run)
    return repo, await ctx.history.require_jobs(repo, run)


async def _latest_result(ctx: Context, repo: Repo, query: RunQuery, run: Run) -> Run:
    """Return the latest run with a result, counting timeouts and startup failures.

    Add a note and a button for each other event on which the workflow is failing.
    """
    query = replace(query, branch=run.branch, head_repo_id=run.head_repo_id)
    red = [streak.failures[0] for streak in await broken_series(ctx.history, repo, query)]
    results = [*red, run] if run.conclusion in _RESULT_CONCLUSIONS else red
    latest = max(results, key=lambda run: run.sort_key, default=run)
    for other in red:
        if other.id != latest.id and other.updated_at > latest.created_at - RERUN_WINDOW_SECONDS:
            ctx.notes.append(
                f"It is still broken: this run skipped what failed in run #{other.number}."
                if other.series == latest.series
                else f"On {other.event} it is broken: run #{other.number} did not pass."
            )
            ids = {"repo": repo.id, "run": other.id}
            ctx.extra_actions.append(Action(f"{other.event} #{other.number}", "run", ids))
    return latest


async def find_run_by_number(ctx: Context, repo: Repo, sibling: Run, number: int) -> Run:
    """Find the run with this number in the same workflow as `sibling`."""
    query = RunQuery(sibling.workflow_id, number=number)
    workflow = quoted(sibling.workflow)
    if found := await ctx.history.search(repo, query, 1, page_size=100):
        return found[0]
    raise NotFound(
        f"Run #{number} of {workflow} is deleted, or too far back to search for. Give its link."
        if number < sibling.number
        else f"{workflow} has no run #{number}. If it is another workflow's, name that one with "
        "workflow:"
    )


def _fallback_queries(requested: RunQuery, repo: Repo) -> list[RunQuery]:
    """List the queries to try in order, from the most likely meaning to the broadest."""
    if requested.event and requested.event.startswith("pull_request"):
        scopes = [requested]
    elif requested.branch and requested.branch != repo.default_branch:
        scopes = [replace(requested, head_repo_id=repo.id), requested]
    else:
        excluded = () if requested.event else INDIRECT_EVENTS
        on_default_branch = replace(
            requested, branch=repo.default_branch, head_repo_id=repo.id, excluded_events=excluded
        )
        scopes = [on_default_branch, requested]
    return [
        query
        for scope in scopes
        for query in (replace(scope, conclusions=_RESULT_CONCLUSIONS), scope)
    ]


def _offer_other_workflows(
    ctx: Context, repo: Repo, ranked: list[Run], *, by_run: bool = False
) -> None:
    """Add a note that names the chosen workflow, and buttons for the next ones in `ranked`."""
    chosen, *others = (truncate(one_line(run.workflow), 40) for run in ranked)
    if not others:
        return
    more = f" and {len(others) - 5} more" if len(others) > 5 else ""
    ctx.notes.append(
        f"{chosen} is the workflow that takes the most time. Choose another with workflow: "
        f"({', '.join(others[:5])}{more})."
    )
    if by_run or not (ctx.request.text("branch") or ctx.request.text("event")):
        for label, run in zip(others, ranked[1 : 1 + _MAX_WORKFLOW_BUTTONS], strict=False):
            ids = {"run": run.id} if by_run else {"workflow": run.workflow_id}
            ctx.extra_actions.append(
                Action(label, ctx.request.command.name, {"repo": repo.id, **ids})
            )
