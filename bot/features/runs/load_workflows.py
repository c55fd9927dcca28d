"""Find a workflow by name, or choose one when a command names none."""

import logging
from collections.abc import Sequence

from more_itertools import map_reduce

from bot.history.history import History
from bot.model.durations import MINUTE
from bot.model.errors import Forbidden, NotFound, UsageError, did_you_mean, quoted
from bot.model.names import normalize_name, spellings
from bot.model.query import RunQuery
from bot.model.run import Repo, Run, Workflow

logger = logging.getLogger(__name__)

_SEARCH_SIZES = (100, 500)
"""The larger search is needed when short scheduled runs fill the smaller one."""
_MAX_MEASURED_WORKFLOWS = 3


async def find_workflow_by_name(history: History, repo: Repo, text: str) -> Workflow:
    """Find a workflow by its name or file, or by a part of its name that only it has."""
    workflows = await history.workflows(repo)
    if not (matching := _matching_workflows(text, workflows)):
        # A workflow that a ruleset requires is known only through its runs.
        await history.search(repo, RunQuery(), 1, page_size=100)
        matching = _matching_workflows(text, await history.cached_workflows(repo))
    if len(matching) == 1:
        return matching[0]
    if matching:
        files = ", ".join(sorted(workflow.file or workflow.name for workflow in matching)[:8])
        raise UsageError(f"{quoted(text)} fits several workflows. Name one by its file: {files}.")
    names = [workflow.name for workflow in workflows]
    hint = did_you_mean(text, names + [workflow.file for workflow in workflows])
    hint = hint or (f" It has: {', '.join(sorted(names)[:8])}." if names else "")
    raise NotFound(f"{repo.name} has no workflow {quoted(text)}.{hint}")


def _matching_workflows(text: str, workflows: Sequence[Workflow]) -> list[Workflow]:
    wanted = spellings(text)
    matches = [
        ((rank, not workflow.active), workflow)
        for workflow in workflows
        for rank, name in enumerate((*workflow.names, workflow.path, str(workflow.id)))
        if normalize_name(name) in wanted
    ] or [
        ((0, not workflow.active), workflow)
        for workflow in workflows
        if any(part in normalize_name(workflow.name) for part in wanted)
    ]
    best_rank = min((rank for rank, _ in matches), default=None)
    return [workflow for rank, workflow in matches if rank == best_rank]


async def ranked_workflows(history: History, repo: Repo, query: RunQuery) -> list[Run]:
    """List each recent workflow's latest run, the most time-consuming workflow first."""
    for size in _SEARCH_SIZES:
        listed = await history.search(repo, query, size, page_size=100)
        recent = map_reduce(listed, lambda run: run.workflow_id)
        typical = [
            sorted(runs, key=_approximate_seconds)[len(runs) // 2] for runs in recent.values()
        ]
        if len(listed) < size or any(_approximate_seconds(run) > MINUTE for run in typical):
            break
    typical.sort(key=lambda run: -_approximate_seconds(run) * len(recent[run.workflow_id]))
    if len(typical) > 1:
        retired = await inactive_workflow_ids(history, repo)
        typical = [run for run in typical if run.workflow_id not in retired] or typical
        # A list has no job times, and `updated_at` can be far out, so measure the likeliest.
        measured = await history.with_jobs(repo, typical[:_MAX_MEASURED_WORKFLOWS])
        measured.sort(key=lambda run: -run.executed_seconds * len(recent[run.workflow_id]))
        typical[:_MAX_MEASURED_WORKFLOWS] = measured
    return [recent[run.workflow_id][0] for run in typical]


async def inactive_workflow_ids(history: History, repo: Repo) -> set[int]:
    """Return the ids of the workflows that are known to be deleted or disabled."""
    with history.tolerate_unavailable():
        try:
            workflows = await history.workflows(repo)
            return {workflow.id for workflow in workflows if not workflow.active}
        except (Forbidden, NotFound) as error:
            logger.debug("Could not list the workflows of %s: %s", repo.name, error)
    return set()


def _approximate_seconds(run: Run) -> int:
    return run.updated_at - (run.started_at or run.created_at)
