"""Recommends a cache for slow installs. The saving is the whole install time, an upper bound."""

import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct

from bot.features.advice.recommendation import Recommendation
from bot.features.advice.rules.cache_steps import job_with_cache
from bot.features.advice.rules.installers import (
    Installer,
    installer_of,
    is_install_step_name,
    only_installs,
)
from bot.features.advice.rules.step_times import seconds_saved_without, shorten
from bot.features.advice.safety.caching import has_cache, may_add_cache
from bot.features.advice.workflow_history import JobHistory, WorkflowHistory, job_edits
from bot.features.advice.yaml_edits import Edit
from bot.features.runs.steps import is_setup
from bot.model.job import Job
from bot.model.workflow_file import FileRef, JobDefinition
from bot.model.yaml_node import Node

_MIN_INSTALL_SECONDS = 30


class _Install(Struct, frozen=True):
    history: JobHistory
    installer: Installer
    step_index: int
    """The index of the install step among the job's steps."""
    step_name: str
    seconds_by_job_id: dict[int, int]
    """The duration of the install step in each execution, by job id."""
    edited_job: Node | None
    """The job with a cache, or None if the right lines are not known."""


def cache(workflow: WorkflowHistory) -> Iterator[Recommendation]:
    """Yield one recommendation per package manager, covering all the jobs that run it."""
    groups: defaultdict[tuple[Installer, bool], list[_Install]] = defaultdict(list)
    for history in workflow.jobs:
        install = None if has_cache(history.node.job) else _find_slow_install(history)
        if install and may_add_cache(history.node, workflow):
            groups[install.installer, install.edited_job is None].append(install)
    for installs in groups.values():
        yield _recommend(workflow, installs)


def _find_slow_install(history: JobHistory) -> _Install | None:
    median_pass = history.longest_median_pass or history.executions[-1]
    # The median pass may have had a lucky install, or be so old that its steps have expired.
    recent = history.recent_passes.get(median_pass.name) or [median_pass]
    names = dict.fromkeys(step.name for job in recent for step in job.steps if step.seconds)
    medians = {
        name: statistics.median(_step_seconds_by_job_id(recent, name).values()) for name in names
    }
    for name in sorted(medians, key=lambda step_name: -medians[step_name]):
        if medians[name] < _MIN_INSTALL_SECONDS:
            break
        if install_step := _find_install_step(history.node.job, name):
            installer, index = install_step
            seconds = _step_seconds_by_job_id(history.executions, name)
            edited = job_with_cache(history, installer, index)
            return _Install(history, installer, index, name, seconds, edited)
    return None


def _find_install_step(job: JobDefinition, step_name: str) -> tuple[Installer, int] | None:
    """Find an observed step's installer and position."""
    steps = list(enumerate(job.steps))
    titled = [(index, step) for index, step in steps if step.title == step_name]
    if is_install_step_name(step_name):
        titled = titled or steps
    elif not is_setup(step_name):
        titled = [(index, step) for index, step in titled if only_installs(step)]
    return next(
        ((installer, index) for index, step in titled if (installer := installer_of(step))), None
    )


def _step_seconds_by_job_id(jobs: Sequence[Job], step_name: str) -> dict[int, int]:
    return {
        job.id: step.seconds
        for job in jobs
        for step in job.steps
        if step.name == step_name and step.seconds
    }


def _recommend(workflow: WorkflowHistory, installs: Sequence[_Install]) -> Recommendation:
    costliest = max(installs, key=lambda install: sum(install.seconds_by_job_id.values()))
    node = costliest.history.node
    times = {
        job_id: seconds
        for install in installs
        for job_id, seconds in install.seconds_by_job_id.items()
    }
    jobs = [
        execution
        for install in installs
        for execution in install.history.executions
        if execution.id in times
    ]
    names = {execution.name for execution in jobs}
    saved = {
        job_id: seconds
        for install in installs
        for job_id, seconds in seconds_saved_without(install.history, {install.step_name}).items()
    }
    return workflow.recommend(
        "cache",
        node,
        node.job.steps[costliest.step_index].line,
        edits=_cache_edits(installs),
        overrides=shorten(saved),
        upper_bound=True,
        complete=all(install.history.node.can_save_cache for install in installs),
        evidence={
            "step": costliest.step_name,
            "installer": costliest.installer.name,
            "median_seconds": round(statistics.median(times.values())),
            "jobs": len(names),
            "executions": len(times),
        },
    )


def _cache_edits(installs: Sequence[_Install]) -> list[Edit] | None:
    files = {install.history.node.file.ref: install.history.node.file for install in installs}
    jobs: defaultdict[FileRef, dict[str, Node]] = defaultdict(dict)
    for install in installs:
        if install.edited_job is None:
            return None
        node = install.history.node
        jobs[node.file.ref][node.job.id] = install.edited_job
    return [edit for ref, file in files.items() for edit in job_edits(file, jobs[ref])]
