"""Loads the workflow files that a run used, and builds the run's job graph from them."""

import asyncio
import logging
from collections.abc import Iterator
from typing import NamedTuple

from bot.features.graph.run_graph import JobGraph, build_graph
from bot.history.history import History
from bot.model.errors import LaptimeError, NotFound
from bot.model.run import Repo, Run
from bot.model.workflow_file import MAX_CALLED_BYTES, FileRef, FileSet, WorkflowFile

logger = logging.getLogger(__name__)

_MERGE_COMMIT_EVENTS = ("pull_request", "pull_request_review", "pull_request_review_comment")


class RunGraph(NamedTuple):
    graph: JobGraph
    why_inferred: str = ""
    """A sentence that explains why the graph was inferred. It is empty if the file was used."""


async def load_run_graph(history: History, repo: Repo, run: Run) -> RunGraph:
    """Build a run's graph from the version of its workflow files that best matches its jobs.

    If no version can be read or none matches, the graph is inferred from the jobs' times.
    """
    partial_matches = []
    reason = ""
    for ref, is_guess in _candidate_refs(repo, run):
        try:
            files = await load_workflow_files(history, repo, run, ref)
        except LaptimeError as error:
            _log_unreadable(f"the workflow file of run {run.id} at {ref}", repo, error)
            reason = reason or str(error)
            if isinstance(error, NotFound):
                continue
            break
        if is_guess and not _has_local_call_at(files, run, ref):
            continue
        graph = await asyncio.to_thread(build_graph, run, files)
        if graph.source == "inferred":
            reason = f"{files.top.ref.path} does not fit this run's jobs."
        elif graph.mismatch_count:
            partial_matches.append(graph)
        else:
            return RunGraph(graph)
    if partial_matches:
        return RunGraph(min(partial_matches, key=lambda graph: graph.mismatch_count))
    return RunGraph(build_graph(run), reason)


async def load_workflow_files(history: History, repo: Repo, run: Run, ref: str) -> FileSet:
    """Read a run's workflow file at a ref, with the called workflows that the user may see."""
    # PyYAML is slow to load, and most answers read no file.
    from bot.model.workflow_parser import parse_workflow_file

    if (top := _workflow_file_ref(run)) is None:
        raise NotFound("This workflow has no file.")
    # The default branch means the current workflow, so its calls are not pinned to the run's SHAs.
    calls = () if ref == repo.default_branch else run.called_workflows
    pinned = {_repo_and_ref(workflow.path): workflow.sha for workflow in calls}
    owners: dict[str, asyncio.Task[Repo]] = {}
    bytes_left = MAX_CALLED_BYTES

    async def read(file: FileRef) -> bytes:
        if not file.repo:
            return await history.file(repo, file.path, ref)
        if file.repo not in owners:
            owners[file.repo] = asyncio.create_task(history.repo(file.repo))
        commit = pinned.get(_repo_and_ref(str(file)), file.ref)
        return await history.file(await owners[file.repo], file.path, commit)

    async def called(file: FileRef) -> WorkflowFile | None:
        nonlocal bytes_left
        try:
            content = await read(file)
            if len(content) > bytes_left:
                return None
            bytes_left -= len(content)
            return await asyncio.to_thread(parse_workflow_file, content, file)
        except LaptimeError as error:
            _log_unreadable(f"the called workflow {file}", repo, error)
            return None

    files = FileSet(await asyncio.to_thread(parse_workflow_file, await read(top), top))
    while wanted := files.unfetched:
        fetched = await asyncio.gather(*map(called, wanted))
        files = files.with_files(dict(zip(wanted, fetched, strict=True)))
    return files


def has_workflow_file(run: Run) -> bool:
    """Return whether a run has a workflow file. Built-in workflows such as Dependabot do not."""
    return _workflow_file_ref(run) is not None


def _log_unreadable(description: str, repo: Repo, error: LaptimeError) -> None:
    level = logging.DEBUG if isinstance(error, NotFound) else logging.INFO
    logger.log(level, "Could not read %s for %s: %s", description, repo.name, error)


def _workflow_file_ref(run: Run) -> FileRef | None:
    """Locate a run's workflow file, which a ruleset may take from another repository."""
    path = run.workflow_path or f".github/workflows/{run.workflow_file}"
    here = FileRef("")
    if path.lower().startswith((".github/", f"{run.repo.lower()}/")):
        return here.resolve(f"./{path[path.find('.github/workflows/') :].partition('@')[0]}")
    return here.resolve(path)


def _candidate_refs(repo: Repo, run: Run) -> Iterator[tuple[str, bool]]:
    """Yield the refs that may hold the file that ran, most likely first.

    Each ref comes with a flag that is true if the ref is only a guess and must be verified.
    """
    on_target = run.event == "pull_request_target"
    if not (on_target or run.event in _MERGE_COMMIT_EVENTS):
        yield run.sha, False
        return
    # The commit that ran is not the head commit. Only local workflow calls reveal its SHA.
    calls = (
        workflow
        for workflow in run.called_workflows
        if _repo_and_ref(workflow.path) == (run.repo.lower(), workflow.sha)
    )
    yield from ((sha, True) for sha in dict.fromkeys(workflow.sha for workflow in calls))
    if not on_target:
        yield run.sha, False
    bases = (pull.base_branch for pull in run.pull_requests if not on_target)
    yield next(bases, repo.default_branch), False


def _has_local_call_at(files: FileSet, run: Run, sha: str) -> bool:
    """Return whether the run resolved a local workflow call at this commit.

    This distinguishes the commit that ran from a commit that a call is only pinned to.
    """
    named = {workflow.path.lower() for workflow in run.called_workflows}
    return any(f"{run.repo}/{call}@{sha}".lower() in named for call in files.top.calls)


def _repo_and_ref(called: str) -> tuple[str, str]:
    """Return the repository and ref of `owner/repo/path@ref`."""
    path, _, ref = called.partition("@")
    return "/".join(path.lower().split("/")[:2]), ref
