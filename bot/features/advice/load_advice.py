"""Loads the current workflow files for some repositories' runs, and computes advice from them."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping, Sequence

from bot.features.advice.backtest import examined_graphs
from bot.features.advice.load_samples import load_samples
from bot.features.advice.load_test_times import load_test_times
from bot.features.advice.ranking import Advice, advise
from bot.features.advice.time_use import TimeUse, find_time_use
from bot.features.advice.workflow_history import WorkflowRuns
from bot.features.graph.load_graph import has_workflow_file, load_workflow_files
from bot.history.history import History
from bot.model.errors import LaptimeError, NotFound
from bot.model.run import Repo, Run
from bot.model.workflow_file import FileSet


async def load_advice(
    history: History, runs: Mapping[Repo, Sequence[Run]], since: int, prices: Mapping[str, float]
) -> Advice:
    """Compute advice for runs that were loaded with their steps.

    A workflow whose file cannot be read is listed as unreadable and does not affect the others.
    """
    workflows = await history.compute(_by_workflow, runs, since)
    unreadable: dict[str, str] = {}
    runs_without_file: list[list[Run]] = []

    async def with_files(repo: Repo, workflow_runs: list[Run]) -> WorkflowRuns | None:
        latest = max(workflow_runs, key=lambda run: run.sort_key)
        try:
            return WorkflowRuns(
                workflow_runs, await _load_current_files(history, repo, latest), repo.default_branch
            )
        except LaptimeError as error:
            unreadable[f"{repo.name} {latest.workflow}"] = str(error)
            runs_without_file.append(workflow_runs)
            return None

    loaded = await asyncio.gather(
        *(with_files(repo, workflow_runs) for (repo, _), workflow_runs in workflows.items())
    )
    repos = {run.repo: repo for (repo, _), group in workflows.items() for run in group}
    sampled = await load_samples(history, list(filter(None, loaded)), repos)
    timed = await load_test_times(history, sampled, repos, since)
    result = await history.compute(advise, timed, prices)
    time_use = await history.compute(_infer_time_use, runs_without_file)
    public = any(repo.public for repo in runs)
    return Advice(result, dict(sorted(unreadable.items())), public, time_use)


def _infer_time_use(workflows: Sequence[Sequence[Run]]) -> list[TimeUse]:
    busiest_first = sorted(workflows, key=lambda runs: -sum(run.executed_seconds for run in runs))
    return [find_time_use(runs, examined_graphs(runs, None), None) for runs in busiest_first]


def _by_workflow(
    runs: Mapping[Repo, Sequence[Run]], since: int
) -> dict[tuple[Repo, int], list[Run]]:
    workflows: defaultdict[tuple[Repo, int], list[Run]] = defaultdict(list)
    for repo, repo_runs in runs.items():
        for run in repo_runs:
            if (
                run.is_final
                and (run.ended_at or run.updated_at) >= since
                and has_workflow_file(run)
            ):
                workflows[repo, run.workflow_id].append(run)
    return workflows


async def _load_current_files(history: History, repo: Repo, latest: Run) -> FileSet:
    """Read a workflow from the default branch, or from its latest run if it is not merged yet."""
    try:
        return await load_workflow_files(history, repo, latest, repo.default_branch)
    except NotFound:
        if latest.branch == repo.default_branch:
            raise
        return await load_workflow_files(history, repo, latest, latest.sha)
