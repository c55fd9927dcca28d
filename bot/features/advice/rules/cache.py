"""Recommends a cache for slow installs. The saving is the whole install time, an upper bound."""

import re
import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence

from more_itertools import map_reduce
from msgspec import Struct

from bot.features.advice.recommendation import Recommendation
from bot.features.advice.rules.installers import (
    UNKNOWN_INSTALLER,
    Installer,
    has_cache,
    installer_of,
    is_install_step_name,
    only_installs,
)
from bot.features.advice.simulation import JobOverride
from bot.features.advice.workflow_history import JobHistory, WorkflowHistory, job_edits
from bot.features.advice.yaml_edits import Edit
from bot.features.graph.job_tree import JobNode
from bot.features.runs.steps import is_setup
from bot.model.job import Job
from bot.model.workflow_file import FileRef, JobDefinition
from bot.model.yaml_node import Node

_MIN_INSTALL_SECONDS = 30
_USES_SUBDIRECTORY = re.compile(r"working-directory|\bcd |--prefix|--cwd")


class _Install(Struct, frozen=True):
    history: JobHistory
    installer: Installer
    step_index: int
    """The index of the install step among the job's steps."""
    step_name: str
    seconds_by_job_id: dict[int, int]
    """The duration of the install step in each execution, by job id."""


def cache(workflow: WorkflowHistory) -> Iterator[Recommendation]:
    """Yield one recommendation per package manager, covering all the jobs that run it."""
    groups: defaultdict[Installer, list[_Install]] = defaultdict(list)
    for history in workflow.jobs:
        if not has_cache(history.node.job) and (install := _find_slow_install(history)):
            groups[install.installer].append(install)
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
            return _Install(
                history, *install_step, name, _step_seconds_by_job_id(history.executions, name)
            )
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
    first = max(installs, key=lambda install: sum(install.seconds_by_job_id.values()))
    node = first.history.node
    times = {
        job: seconds for install in installs for job, seconds in install.seconds_by_job_id.items()
    }
    jobs = [
        execution
        for install in installs
        for execution in install.history.executions
        if execution.id in times
    ]
    names = {execution.name for execution in jobs}
    ids_by_seconds = map_reduce(times, times.__getitem__)
    return workflow.recommend(
        "cache",
        node,
        node.job.steps[first.step_index].line,
        edits=_cache_edits(installs),
        overrides=[
            JobOverride(frozenset(job_ids), setup_seconds_saved=seconds)
            for seconds, job_ids in ids_by_seconds.items()
        ],
        upper_bound=True,
        complete=all(map(_is_cache_path_known, installs)),
        evidence={
            "step": first.step_name,
            "installer": first.installer.name,
            "median_seconds": round(statistics.median(times.values())),
            "jobs": len(names),
            "executions": len(times),
        },
    )


def _cache_edits(installs: Sequence[_Install]) -> list[Edit]:
    files = {install.history.node.file.ref: install.history.node.file for install in installs}
    jobs: defaultdict[FileRef, dict[str, Node]] = defaultdict(dict)
    for install in installs:
        node = install.history.node
        jobs[node.file.ref][node.job.id] = _job_with_cache(
            node, install.installer, install.step_index
        )
    return [edit for ref, file in files.items() for edit in job_edits(file, jobs[ref])]


def _job_with_cache(job_node: JobNode, installer: Installer, position: int) -> Node:
    job = job_node.job
    if (index := _find_setup_action(job, installer, position)) is not None:
        node = job.node.with_value([*job.steps[index].path, "with", "cache"], installer.name)
        # setup-node looks for a lock file in the root alone.
        if installer.setup_action == "setup-node" and _uses_subdirectory(job_node):
            lock = f"**/{installer.lock_files[0]}"
            return node.with_value([*job.steps[index].path, "with", "cache-dependency-path"], lock)
        return node
    locks = ", ".join(f"'**/{name}'" for name in installer.lock_files)
    key = f"{installer.name}-${{{{ runner.os }}}}-${{{{ hashFiles({locks}) }}}}"
    added = Node.of({"uses": "actions/cache@v4", "with": {"path": installer.path, "key": key}})
    return job.with_steps_before(job.steps[position], [added])


def _find_setup_action(job: JobDefinition, installer: Installer, position: int) -> int | None:
    """Return the index of the setup action that can cache for this installer, if any.

    An action that runs before the checkout cannot, because the lock file is not there yet.
    """
    actions = [step.uses.partition("@")[0].removeprefix("actions/") for step in job.steps]
    if not installer.setup_action or installer.setup_action not in actions[:position]:
        return None
    index = actions.index(installer.setup_action)
    return None if "checkout" in actions[index:] and "checkout" not in actions[:index] else index


def _is_cache_path_known(install: _Install) -> bool:
    """Return whether the suggested cache needs no editing.

    The built-in paths are for Linux only.
    """
    history, installer = install.history, install.installer
    if _find_setup_action(history.node.job, installer, install.step_index) is not None:
        return True
    labels = " ".join({label for job in history.executions for label in job.labels})
    return installer is not UNKNOWN_INSTALLER and not re.search("(?i)windows|macos", labels)


def _uses_subdirectory(node: JobNode) -> bool:
    by_default = node.file.root.get("defaults").get("run").get("working-directory").text
    return bool(by_default or _USES_SUBDIRECTORY.search(node.job.text))
