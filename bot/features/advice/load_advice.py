"""Advice on some repositories' runs, against their workflows' files as they are now."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping, Sequence

from bot.features.advice.ranking import Advice, advise
from bot.features.advice.workflow_history import WorkflowRuns
from bot.features.graph.load_graph import has_workflow_file, load_workflow_files
from bot.history.history import History
from bot.model.errors import LaptimeError, NotFound
from bot.model.run import Repo, Run
from bot.model.workflow_file import FileSet


async def load_advice(
    history: History, runs: Mapping[Repo, Sequence[Run]], since: int, prices: Mapping[str, float]
) -> Advice:
    """The runs need their steps. A workflow whose file cannot be read spoils no other."""
    workflows = await history.compute(_by_workflow, runs, since)
    unread: dict[str, str] = {}

    async def with_files(repo: Repo, own: list[Run]) -> WorkflowRuns | None:
        latest = max(own, key=lambda run: run.sort_key)
        try:
            return WorkflowRuns(
                own, await _load_current_files(history, repo, latest), repo.default_branch
            )
        except LaptimeError as error:
            unread[f"{repo.name} {latest.workflow}"] = str(error)
            return None

    found = await asyncio.gather(*(with_files(repo, own) for (repo, _), own in workflows.items()))
    findings = await history.compute(advise, filter(None, found), prices)
    return Advice(findings, dict(sorted(unread.items())), any(repo.public for repo in runs))


def _by_workflow(
    runs: Mapping[Repo, Sequence[Run]], since: int
) -> dict[tuple[Repo, int], list[Run]]:
    workflows: defaultdict[tuple[Repo, int], list[Run]] = defaultdict(list)
    for repo, own in runs.items():
        for run in own:
            if (
                run.is_final
                and (run.ended_at or run.updated_at) >= since
                and has_workflow_file(run)
            ):
                workflows[repo, run.workflow_id].append(run)
    return workflows


async def _load_current_files(history: History, repo: Repo, latest: Run) -> FileSet:
    """Read the default branch's, unless the workflow has yet to be merged."""
    try:
        return await load_workflow_files(history, repo, latest, repo.default_branch)
    except NotFound:
        if latest.branch == repo.default_branch:
            raise
        return await load_workflow_files(history, repo, latest, latest.sha)
