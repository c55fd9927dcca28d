"""Recommends merging short jobs that each repeat the set-up and are billed a whole minute."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from bot.features.advice.recommendation import Recommendation, Saving, round_up_to_minutes
from bot.features.advice.safety.gates import is_gate
from bot.features.advice.safety.toolchains import selected_tools
from bot.features.advice.simulation import JobOverride
from bot.features.advice.workflow_history import JobHistory, WorkflowHistory, ids_of, job_edits
from bot.features.graph.deploy_detection import may_deploy
from bot.features.runs.steps import covered_seconds, is_setup, setup_seconds
from bot.model.job import Job
from bot.model.workflow_file import JobDefinition, WorkflowFile
from bot.model.yaml_node import Node

_MIN_JOBS = 4
_SHORT_JOB_SECONDS = 60
_MAX_DELAY_SECONDS = 300
_MIN_MINUTES_SAVED = 2
"""The fewest billable minutes that a merge must save per run."""
_MAX_REPEATED_STEPS = 100
_KEYS_THAT_MAY_DIFFER = ("name", "steps", "needs", "timeout-minutes")
_MATRIX_VALUE = re.compile(r"\$\{\{ *matrix\.(?P<axis>[\w-]+) *\}\}")
_NEEDS_OWN_WORKSPACE = re.compile(
    r"--(?:write|fix|in-place|omit|production|prod|no-dev)(?![\w-])|sparse-checkout|\bsed -i"
    r"|\brm -r|\b(?:prune|uninstall)\b|\bgit (?:diff|status|apply|reset|clean|stash)\b"
)
"""Matches steps that change the files which later steps would see, or check for changed files."""

_JobNodesById = dict[str, Node | None]


def merge_short_jobs(workflow: WorkflowHistory) -> Iterator[Recommendation]:
    compatible: defaultdict[object, list[JobHistory]] = defaultdict(list)
    for history in filter(lambda history: _is_short(workflow, history), workflow.jobs):
        job_node = history.node
        job = job_node.job
        if job.matrix is None:
            shared = (
                (key, value)
                for key, value in job.node.leaves()
                if key.partition(".")[0] not in _KEYS_THAT_MAY_DIFFER
            )
            compatible[
                job_node.scope, frozenset(job.needs), frozenset(shared), selected_tools(job)
            ].append(history)
        elif node := _without_matrix(job):
            yield from _recommend(workflow, [history], {job.id: node})
    for group in (histories for histories in compatible.values() if len(histories) >= _MIN_JOBS):
        file = group[0].node.file
        read = {need for job in file.jobs.values() for need in job.needs_read}
        mergeable = [history for history in group if history.node.job.id not in read]
        mergeable.sort(key=lambda history: history.node.job.line)
        if len(mergeable) >= _MIN_JOBS:
            yield from _recommend(
                workflow,
                mergeable,
                _merge_definitions(file, [history.node.job for history in mergeable]),
            )


def _is_short(workflow: WorkflowHistory, history: JobHistory) -> bool:
    """Return whether a job is short and can safely share a runner with other jobs.

    Short means up to one minute, or up to two minutes if at least half of the time is set-up.
    """
    job = history.node.job
    usual = history.longest_median_pass
    if usual is None or usual.listed_seconds > 2 * _SHORT_JOB_SECONDS:
        return False
    if usual.listed_seconds > max(_SHORT_JOB_SECONDS, 2 * setup_seconds(usual)):
        return False
    if job.outputs or job.concurrency or not job.steps or is_gate(job):
        return False
    if _NEEDS_OWN_WORKSPACE.search(job.text):
        return False
    # Ids would clash, and a background step would go on during the other jobs' steps.
    if any(step.id or step.background for step in job.steps):
        return False
    return not may_deploy(history.node, workflow.matcher.tree)


def _merge_definitions(file: WorkflowFile, jobs: Sequence[JobDefinition]) -> _JobNodesById:
    """Move all the jobs' steps into the first job, without repeated set-up, and update `needs`."""
    first = jobs[0]
    removed = {job.id for job in jobs[1:]}
    steps = list(first.node.get("steps").items)
    for job in jobs[1:]:
        work = {step.path[1] for step in job.steps if not is_setup(step.title)}
        items = enumerate(job.node.get("steps").items)
        steps += [node for index, node in items if index in work or node not in steps]
    changed: _JobNodesById = {
        first.id: _with_raised_timeout(first.node.with_value(["steps"], steps))
    }
    for job in file.jobs.values():
        if removed.intersection(job.needs):
            needs = dict.fromkeys(first.id if need in removed else need for need in job.needs)
            changed[job.id] = job.node.with_value(["needs"], list(needs))
    return changed | dict.fromkeys(removed)


def _with_raised_timeout(job: Node) -> Node:
    limit = job.get("timeout-minutes").text
    enough = 3 * _MAX_DELAY_SECONDS // 60
    tight = limit.isdecimal() and len(limit) < 4 and int(limit) < enough
    return job.with_value(["timeout-minutes"], enough) if tight else job


def _without_matrix(job: JobDefinition) -> Node | None:
    """Rewrite a one-axis matrix job as one job that repeats its steps for each value.

    The steps from the first use of the matrix onwards are repeated. Return None if that is not
    possible, for example because the matrix selects a runner or a tool.
    """
    if job.matrix is None or not job.matrix.is_plain or len(job.matrix.axes) > 1:
        return None
    (axis,) = job.matrix.axes
    steps = job.node.get("steps").items
    using = [step for step in job.steps if _uses_matrix(step.node)]
    if not using or any(step.uses or is_setup(step.title) for step in using):
        return None
    first = int(using[0].path[1])
    shared, leg_steps = steps[:first], steps[first:]
    if len(axis.values) * len(leg_steps) > _MAX_REPEATED_STEPS:
        return None
    legs = itertools.product(axis.values, leg_steps)
    repeated = [_substitute_matrix_values(step, {axis.name: value}) for value, step in legs]
    node = job.node.with_value(["strategy"], None).with_value(["steps"], [*shared, *repeated])
    node = node.with_value(["name"], None) if "matrix." in job.name else node
    return None if _uses_matrix(node) else _with_raised_timeout(node)


def _uses_matrix(node: Node) -> bool:
    return any(re.search(r"\b(?:matrix|strategy)[.\[)]", text) for _, text in node.leaves())


def _substitute_matrix_values(node: Node, values: Mapping[str, str]) -> Node:
    if node.entries:
        return Node.of(
            {key: _substitute_matrix_values(child, values) for key, child in node.entries.items()}
        )
    if isinstance(node.value, tuple):
        return Node.of([_substitute_matrix_values(item, values) for item in node.value])
    text = _MATRIX_VALUE.sub(lambda match: values.get(match["axis"], match[0]), node.text)
    return node if text == node.text else Node(text)


def _merged_seconds(jobs: Sequence[Job]) -> int:
    """Estimate the duration of the merged job, counting each set-up step once."""
    done: set[str] = set()
    seconds = sum([job.listed_seconds for job in jobs])
    for job in jobs:
        seconds -= covered_seconds([step for step in job.work_steps if step.name in done])
        done.update([step.name for step in job.steps if is_setup(step.name)])
    return max(0, seconds)


def _savings(workflow: WorkflowHistory, jobs: Sequence[Job], merged_seconds: int) -> list[Saving]:
    return [
        workflow.saving_for(jobs[0], merged_seconds),
        *(workflow.saving_for(job, 0) for job in jobs[1:]),
    ]


def _recommend(
    workflow: WorkflowHistory, group: Sequence[JobHistory], jobs: _JobNodesById
) -> Iterator[Recommendation]:
    median_passes = {name: job for history in group for name, job in history.median_passes.items()}
    legs: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
    for name in median_passes:
        if (match := workflow.exact_match(name)) and name in workflow.current_names:
            legs[match.name_parts[:-1]].append(name)
    executions = [median_passes[name] for name in max(legs.values(), key=len, default=[])]
    if len(executions) < _MIN_JOBS:
        return
    separate_minutes = sum(round_up_to_minutes(job.listed_seconds) for job in executions)
    minutes = separate_minutes - round_up_to_minutes(_merged_seconds(executions))
    if minutes < _MIN_MINUTES_SAVED:
        return
    attempts = [
        (merged_jobs, _merged_seconds(merged_jobs))
        for names in legs.values()
        for merged_jobs in workflow.executions_by_attempt(names)
    ]
    overrides = [JobOverride(ids_of(merged_jobs), seconds) for merged_jobs, seconds in attempts]
    if -workflow.backtest.saving(overrides).mean > _MAX_DELAY_SECONDS:
        return
    node = group[0].node
    yield workflow.recommend(
        "merge_short_jobs",
        node,
        node.job.line,
        edits=job_edits(node.file, jobs),
        savings=[saving for attempt in attempts for saving in _savings(workflow, *attempt)],
        overrides=overrides,
        evidence={
            "jobs": tuple(job.name for job in executions),
            "mean_seconds": sum(job.listed_seconds for job in executions) // len(executions),
            "setup_seconds": max(map(setup_seconds, executions)),
            "merged_seconds": _merged_seconds(executions),
        },
    )
