"""Mark the jobs that waited for an approval or a concurrency limit, not for a runner.

Once a job has started, the API no longer shows why it waited, so the workflow file decides. Every
report that shows a wait passes its runs through this module.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from more_itertools import map_reduce
from msgspec.structs import replace

from bot.features.graph.load_graph import has_workflow_file, load_workflow_files
from bot.features.graph.matcher import JobMatcher
from bot.features.graph.run_graph import build_graph
from bot.features.runners.arrivals import LONG_WAIT_SECONDS
from bot.history.history import History
from bot.model.errors import LaptimeError
from bot.model.job import Job
from bot.model.run import Repo, Run
from bot.model.workflow_file import FileSet, JobDefinition

log = logging.getLogger(__name__)

_Offload = Callable[..., Awaitable[Any]]


async def mark_blocked_jobs(
    history: History, repo: Repo, runs: Sequence[Run], offload: _Offload = asyncio.to_thread
) -> list[Run]:
    """Return the runs in order, with `blocked` set on jobs whose long wait the file explains.

    If a job's definition cannot be read, its long wait sets `maybe_blocked` instead.
    A workflow file is read only if one of its jobs had a long wait.
    """
    slow_by_workflow: dict[int, list[Run]] = await offload(_slow_by_workflow, runs)
    workflows = await asyncio.gather(
        *(_mark_workflow(history, repo, slow, offload) for slow in slow_by_workflow.values())
    )
    marked = {(run.id, run.attempt): run for workflow in workflows for run in workflow}
    return [marked.get((run.id, run.attempt), run) for run in runs]


async def mark_blocked_jobs_by_repo(
    history: History, runs: Mapping[Repo, Sequence[Run]]
) -> dict[Repo, list[Run]]:
    """Mark the blocked jobs of several repositories, using the queue for heavy computations."""
    marked = await asyncio.gather(
        *(
            mark_blocked_jobs(history, repo, repo_runs, history.compute)
            for repo, repo_runs in runs.items()
        )
    )
    return dict(zip(runs, marked, strict=True))


def _slow_by_workflow(runs: Sequence[Run]) -> dict[int, list[Run]]:
    slow = (run for run in runs if any(map(_waited_long, run.jobs)) and has_workflow_file(run))
    return map_reduce(slow, lambda run: run.workflow_id)


async def _mark_workflow(
    history: History, repo: Repo, runs: list[Run], offload: _Offload
) -> list[Run]:
    latest = max(runs, key=lambda run: run.sort_key)
    try:
        files = await load_workflow_files(history, repo, latest, latest.sha)
    except LaptimeError as error:
        log.debug("Could not read the workflow file that explains run %s: %s", latest.id, error)
        files = None
    marked: list[Run] = await offload(_mark_runs, runs, files)
    return marked


def _mark_runs(runs: list[Run], files: FileSet | None) -> list[Run]:
    if files is None:
        return [replace(run, jobs=tuple(map(_mark_unknown, run.jobs))) for run in runs]
    matcher = JobMatcher(files)
    limited = any(node.job.max_parallel for node in matcher.tree.by_key.values())
    marked = []
    for run in runs:
        throttled = build_graph(run, matcher).throttled if limited else {}
        jobs = (_mark_job(job, run, matcher, job.id in throttled) for job in run.jobs)
        marked.append(replace(run, jobs=tuple(jobs)))
    return marked


def _mark_job(job: Job, run: Run, matcher: JobMatcher, throttled: bool) -> Job:
    if not _waited_long(job):
        return job
    if _was_blocked(job, run, matcher, throttled):
        return replace(job, blocked=True, released_at=None)
    matches = matcher.candidates(job.name)
    # A job matches its caller only if the called workflow is unreadable or does not define it.
    if not matches or any(match.node.job.uses for match in matches):
        return _mark_unknown(job)
    return job


def _mark_unknown(job: Job) -> Job:
    """Mark the long wait of a job with no known definition, unless its status shows the cause."""
    if _waited_long(job) and job.status != "queued":
        return replace(job, maybe_blocked=True)
    return job


def _was_blocked(job: Job, run: Run, matcher: JobMatcher, throttled: bool) -> bool:
    if job.status == "queued":
        # An approval or a concurrency group would show in the status. Only `max-parallel` does
        # not, and it holds a job back only while another one runs.
        return throttled and any(other.status == "in_progress" for other in run.latest_jobs)
    nodes = (node for match in matcher.candidates(job.name) for node in match.node.path)
    return throttled or any(_can_be_blocked(node.job) for node in nodes)


def _waited_long(job: Job) -> bool:
    return (job.runner_wait or job.current_runner_wait or 0) >= LONG_WAIT_SECONDS


def _can_be_blocked(job: JobDefinition) -> bool:
    """Tell whether a job has an environment, or a concurrency group that queues its jobs."""
    return bool(job.environment or (job.concurrency and not job.concurrency.cancels))
