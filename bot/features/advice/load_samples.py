"""Chooses a few logs and commit ranges as evidence for advice, and loads them."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from more_itertools import map_reduce
from msgspec.structs import replace

from bot.features.advice.rules.build_steps import is_dependency_update
from bot.features.advice.workflow_history import WorkflowRuns
from bot.features.graph.matcher import JobMatcher
from bot.history.history import History
from bot.history.samples import CommitRange
from bot.model.job import Job
from bot.model.run import Repo, Run

_MAX_LOGGED_JOBS = 6
_LOGS_PER_JOB = 6
_MIN_JOB_SECONDS = 60
_MAX_RANGES = 40
_MIN_RUNS_FOR_RANGES = 10
_HAS_BUILD_LINES = re.compile(
    r"cache|setup-(?:go|uv)|gradle|docker|cargo|make|ninja|meson|\bapt|build|uses: [.$]/"
)


async def load_samples(
    history: History, workflows: Sequence[WorkflowRuns], repos: Mapping[str, Repo]
) -> list[WorkflowRuns]:
    """Add sampled logs and changed files to the workflows. The limits hold for the whole answer."""
    job_ids = await history.compute(_choose_logs, workflows)
    ranges = await history.compute(_choose_ranges, workflows)
    logs, files = await asyncio.gather(
        asyncio.gather(*(history.build_logs(repos[name], ids) for name, ids in job_ids.items())),
        asyncio.gather(
            *(
                history.changed_files(repos[name], repo_ranges)
                for name, repo_ranges in ranges.items()
            ),
        ),
    )
    log_by_job_id = {job_id: log for repo_logs in logs for job_id, log in repo_logs.items()}
    files_by_run_id = {
        run.id: paths
        for runs_by_range, paths_by_range in zip(ranges.values(), files, strict=True)
        for commits, paths in paths_by_range.items()
        for run in runs_by_range[commits]
    }
    return [
        replace(workflow, build_logs=log_by_job_id, changed_files=files_by_run_id)
        for workflow in workflows
    ]


def _choose_logs(workflows: Sequence[WorkflowRuns]) -> dict[str, list[int]]:
    """Choose the latest passes of the costliest jobs, by repository."""
    candidates = [
        (seconds, workflow.runs[0].repo, passes)
        for workflow in workflows
        for seconds, passes in _passes_by_definition(workflow)
    ]
    candidates.sort(key=lambda candidate: -candidate[0])
    job_ids: defaultdict[str, list[int]] = defaultdict(list)
    for _, repo, passes in candidates[:_MAX_LOGGED_JOBS]:
        job_ids[repo] += [job.id for job in passes[-_LOGS_PER_JOB:]]
    return job_ids


def _passes_by_definition(workflow: WorkflowRuns) -> Iterator[tuple[int, list[Job]]]:
    """Yield each job definition's total time, with the passes of its costliest matrix job."""
    in_order = sorted(workflow.runs, key=lambda run: run.sort_key)
    runs = (run for run in in_order if not is_dependency_update(run))
    passed = (job for run in runs for job in run.executed_jobs if job.succeeded)
    passes = map_reduce(passed, lambda job: job.name)
    seconds = {name: sum(job.listed_seconds for job in jobs) for name, jobs in passes.items()}
    matcher = JobMatcher(workflow.files)
    names_by_key: defaultdict[str, list[str]] = defaultdict(list)
    for name, jobs in passes.items():
        if len(jobs) > 1 and seconds[name] >= _MIN_JOB_SECONDS * len(jobs):
            for match in matcher.candidates(name)[:1]:
                names_by_key[match.node.key].append(name)
    for key, names in names_by_key.items():
        if _HAS_BUILD_LINES.search(matcher.tree.by_key[key].job.text):
            yield sum(seconds[name] for name in names), passes[max(names, key=seconds.__getitem__)]


def _choose_ranges(workflows: Sequence[WorkflowRuns]) -> dict[str, dict[CommitRange, list[Run]]]:
    """Choose the latest commit ranges, with the runs that tested them, by repository."""
    runs_by_range: defaultdict[tuple[str, CommitRange], list[Run]] = defaultdict(list)
    for workflow in workflows:
        if len(workflow.runs) >= _MIN_RUNS_FOR_RANGES:
            for commits, runs in _ranges(workflow):
                runs_by_range[runs[0].repo, commits] += runs
    latest = sorted(runs_by_range, key=lambda key: runs_by_range[key][-1].sort_key, reverse=True)
    chosen: defaultdict[str, dict[CommitRange, list[Run]]] = defaultdict(dict)
    for repo, commits in latest[:_MAX_RANGES]:
        chosen[repo][commits] = runs_by_range[repo, commits]
    return chosen


def _ranges(workflow: WorkflowRuns) -> Iterator[tuple[CommitRange, list[Run]]]:
    """Yield the ranges that a path filter could skip. A pull request's latest stands for all."""
    triggers = workflow.files.top.root.get("on")
    in_order = sorted(workflow.runs, key=lambda run: run.sort_key)
    for runs in map_reduce(in_order, lambda run: run.series).values():
        last = runs[-1]
        if {"paths", "paths-ignore"} & triggers.get(last.event).entries.keys():
            continue
        if last.event == "pull_request":
            bases = (pull.base_branch for pull in last.pull_requests)
            yield (next(bases, workflow.default_branch), last.sha), runs
        elif last.event == "push" and last.branch == workflow.default_branch:
            yield from (((before.sha, run.sha), [run]) for before, run in pairwise(runs))
