"""`cache`: a costly install in jobs that have no cache. The saving is all of it: an upper bound."""

import re
import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence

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
    """Of its step, among the job's."""
    step_name: str
    seconds_by_job_id: dict[int, int]
    """By the id of each execution."""


def cache(seen: WorkflowHistory) -> Iterator[Recommendation]:
    """Give one item for each package manager, across the jobs that run it."""
    groups: defaultdict[Installer, list[_Install]] = defaultdict(list)
    for history in seen.jobs:
        if not has_cache(history.node.job) and (install := _find_slow_install(history)):
            groups[install.installer].append(install)
    for installs in groups.values():
        yield _recommend(seen, installs)


def _find_slow_install(history: JobHistory) -> _Install | None:
    usual = history.longest_median_pass or history.executions[-1]
    # The median pass may have had a lucky install, or be so old that its steps have expired.
    recent = history.recent_passes.get(usual.name) or [usual]
    names = dict.fromkeys(step.name for row in recent for step in row.steps if step.seconds)
    medians = {
        name: statistics.median(_step_seconds_by_job_id(recent, name).values()) for name in names
    }
    for name in sorted(medians, key=lambda each: -medians[each]):
        if medians[name] < _MIN_INSTALL_SECONDS:
            break
        if found := _find_install_step(history.node.job, name):
            return _Install(
                history, *found, name, _step_seconds_by_job_id(history.executions, name)
            )
    return None


def _find_install_step(job: JobDefinition, step_name: str) -> tuple[Installer, int] | None:
    """Find an observed step's installer and position."""
    steps = list(enumerate(job.steps))
    titled = [(at, step) for at, step in steps if step.title == step_name]
    if is_install_step_name(step_name):
        titled = titled or steps
    elif not is_setup(step_name):
        titled = [(at, step) for at, step in titled if only_installs(step)]
    return next(((found, at) for at, step in titled if (found := installer_of(step))), None)


def _step_seconds_by_job_id(rows: Sequence[Job], step_name: str) -> dict[int, int]:
    return {
        row.id: step.seconds
        for row in rows
        for step in row.steps
        if step.name == step_name and step.seconds
    }


def _recommend(seen: WorkflowHistory, installs: Sequence[_Install]) -> Recommendation:
    first = max(installs, key=lambda install: sum(install.seconds_by_job_id.values()))
    place = first.history.node
    times = {job: took for install in installs for job, took in install.seconds_by_job_id.items()}
    rows = [row for install in installs for row in install.history.executions if row.id in times]
    names = {row.name for row in rows}
    typical = (job for job in seen.typical_job_ids(names) if job in times)
    return seen.recommend(
        "cache",
        place,
        place.job.steps[first.step_index].line,
        edits=_cache_edits(installs),
        savings=[
            seen.saving_for(row, max(0, seen.seconds_by_job_id[row.id] - times[row.id]))
            for row in rows
        ],
        overrides=[
            JobOverride(frozenset([job]), setup_seconds_saved=times[job]) for job in typical
        ],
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
    for each in installs:
        place = each.history.node
        jobs[place.file.ref][place.job.id] = _job_with_cache(place, each.installer, each.step_index)
    return [edit for ref, file in files.items() for edit in job_edits(file, jobs[ref])]


def _job_with_cache(place: JobNode, installer: Installer, position: int) -> Node:
    job = place.job
    if (at := _find_setup_action(job, installer, position)) is not None:
        node = job.node.with_value(["steps", at, "with", "cache"], installer.name)
        # setup-node looks for a lock file in the root alone.
        if installer.setup_action == "setup-node" and _uses_subdirectory(place):
            lock = f"**/{installer.lock_files[0]}"
            return node.with_value(["steps", at, "with", "cache-dependency-path"], lock)
        return node
    locks = ", ".join(f"'**/{name}'" for name in installer.lock_files)
    key = f"{installer.name}-${{{{ runner.os }}}}-${{{{ hashFiles({locks}) }}}}"
    added = Node.of({"uses": "actions/cache@v4", "with": {"path": installer.path, "key": key}})
    steps = job.node.get("steps").items
    return job.node.with_value(["steps"], [*steps[:position], added, *steps[position:]])


def _find_setup_action(job: JobDefinition, installer: Installer, position: int) -> int | None:
    """Find the action that can do the caching. Before the checkout, it fails for want of a lock."""
    actions = [step.uses.partition("@")[0].removeprefix("actions/") for step in job.steps]
    if not installer.setup_action or installer.setup_action not in actions[:position]:
        return None
    at = actions.index(installer.setup_action)
    return None if "checkout" in actions[at:] and "checkout" not in actions[:at] else at


def _is_cache_path_known(install: _Install) -> bool:
    """The paths are those of Linux."""
    history, installer = install.history, install.installer
    if _find_setup_action(history.node.job, installer, install.step_index) is not None:
        return True
    labels = " ".join({label for row in history.executions for label in row.labels})
    return installer is not UNKNOWN_INSTALLER and not re.search("(?i)windows|macos", labels)


def _uses_subdirectory(place: JobNode) -> bool:
    by_default = place.file.root.get("defaults").get("run").get("working-directory").text
    return bool(by_default or _USES_SUBDIRECTORY.search(place.job.text))
