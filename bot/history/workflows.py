"""Lists a repository's workflows and resolves their names."""

import logging
from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from bot.history.source import Source
from bot.model.errors import Forbidden, NotFound
from bot.model.query import RunQuery
from bot.model.run import Repo, Run, Workflow

logger = logging.getLogger(__name__)


async def workflows(source: Source, repo: Repo) -> list[Workflow]:
    """List the workflows that GitHub returns, followed by those that are only in the cache."""
    cached = await cached_workflows(source, repo)
    fetch = partial(source.github.workflows, repo.name)
    if (fresh := await source.fetch(repo.name, fetch, has_fallback=bool(cached))) is None:
        return cached
    await source.cache.repos.save_workflows(repo.id, fresh)
    listed = {workflow.id for workflow in fresh}
    # A workflow that a ruleset requires is active but never listed. Its file is in another
    # repository.
    unlisted = (
        replace(workflow, active=not workflow.path.startswith(".github/"))
        for workflow in cached
        if workflow.id not in listed
    )
    return [*fresh, *unlisted]


async def cached_workflows(source: Source, repo: Repo) -> list[Workflow]:
    """List the cached workflows, including those that are known only from their runs."""
    cache = source.cache
    listed = {workflow.id: workflow for workflow in await cache.repos.workflows(repo.id)}
    for workflow_id in set(await cache.runs.workflow_ids(repo.id)) - listed.keys():
        for run in await cache.runs.search(repo.id, RunQuery(workflow_id), 1):
            path = run.workflow_path or run.workflow_file
            listed[workflow_id] = Workflow(workflow_id, run.workflow, path)
    return list(listed.values())


async def with_workflow_names(source: Source, repo: Repo, runs: Sequence[Run]) -> list[Run]:
    """Return the runs with their workflows' real names, which a `run-name` can replace."""
    uncertain_ids = {run.workflow_id for run in runs if _may_have_run_name(run)}
    if not uncertain_ids:
        return list(runs)
    if uncertain_ids <= {workflow.id for workflow in await source.cache.repos.workflows(repo.id)}:
        return list(runs)
    names = {}
    try:
        with source.tolerate_unavailable():
            names = {workflow.id: workflow.name for workflow in await workflows(source, repo)}
    except (Forbidden, NotFound) as error:
        logger.info("Could not list the workflows of %s: %s", repo.name, error)
    return [replace(run, workflow=names.get(run.workflow_id, run.workflow)) for run in runs]


def _may_have_run_name(run: Run) -> bool:
    named_as_its_file = run.workflow.lower() == run.workflow_file.lower().rpartition(".")[0]
    return run.workflow in (run.title, run.workflow_file) and not named_as_its_file
