"""Which workflow a person means."""

import contextlib
from collections import defaultdict
from collections.abc import Sequence

from bot.history.history import History
from bot.model.durations import MINUTE
from bot.model.errors import Forbidden, NotFound, UsageError, did_you_mean, quoted
from bot.model.names import normalize_name, spellings
from bot.model.query import RunQuery
from bot.model.run import Repo, Run, Workflow

_SEARCH_SIZES = (100, 500)
"""The second is for when a quick cron has filled the first over a quiet weekend."""
_MAX_MEASURED_WORKFLOWS = 3


async def find_workflow_by_name(history: History, repo: Repo, text: str) -> Workflow:
    """Find a workflow by its name or file, or by a part of its name that only it has."""
    workflows = await history.workflows(repo)
    if not (found := _matching_workflows(text, workflows)):
        # One that a ruleset requires is known only through its runs.
        await history.search(repo, RunQuery(), 1, page_size=100)
        found = _matching_workflows(text, await history.cached_workflows(repo))
    if len(found) == 1:
        return found[0]
    if found:
        files = ", ".join(sorted(workflow.file or workflow.name for workflow in found)[:8])
        raise UsageError(f"{quoted(text)} fits several workflows. Name one by its file: {files}.")
    names = [workflow.name for workflow in workflows]
    hint = did_you_mean(text, names + [workflow.file for workflow in workflows])
    hint = hint or (f" It has: {', '.join(sorted(names)[:8])}." if names else "")
    raise NotFound(f"{repo.name} has no workflow {quoted(text)}.{hint}")


def _matching_workflows(text: str, workflows: Sequence[Workflow]) -> list[Workflow]:
    wanted = spellings(text)
    places = [
        ((place, not workflow.active), workflow)
        for workflow in workflows
        for place, name in enumerate((*workflow.names, workflow.path, str(workflow.id)))
        if normalize_name(name) in wanted
    ] or [
        ((0, not workflow.active), workflow)
        for workflow in workflows
        if any(part in normalize_name(workflow.name) for part in wanted)
    ]
    surest = min((place for place, _ in places), default=None)
    return [workflow for place, workflow in places if place == surest]


async def ranked_workflows(history: History, repo: Repo, query: RunQuery) -> list[Run]:
    """List each recent workflow's latest run, from the workflow that takes the most time."""
    for size in _SEARCH_SIZES:
        found = await history.search(repo, query, size, page_size=100)
        recent: defaultdict[int, list[Run]] = defaultdict(list)
        for run in found:
            recent[run.workflow_id].append(run)
        typical = [
            sorted(runs, key=_approximate_seconds)[len(runs) // 2] for runs in recent.values()
        ]
        if len(found) < size or any(_approximate_seconds(run) > MINUTE for run in typical):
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
    """List those that are known to be deleted or disabled."""
    with contextlib.suppress(Forbidden, NotFound), history.tolerate_unavailable():
        return {workflow.id for workflow in await history.workflows(repo) if not workflow.active}
    return set()


def _approximate_seconds(run: Run) -> int:
    return run.updated_at - (run.started_at or run.created_at)
