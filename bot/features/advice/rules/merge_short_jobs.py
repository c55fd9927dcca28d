"""`merge_short_jobs`: many short jobs that each pay for set-up, and for a whole minute."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from bot.features.advice.recommendation import Recommendation, Saving, round_up_to_minutes
from bot.features.advice.rules.deploy_detection import may_deploy
from bot.features.advice.simulation import JobOverride
from bot.features.advice.workflow_history import JobHistory, WorkflowHistory, job_edits
from bot.features.runs.steps import is_setup, setup_seconds
from bot.model.job import Job
from bot.model.workflow_file import JobDefinition, WorkflowFile
from bot.model.yaml_node import Node

_MIN_JOBS = 4
_SHORT_JOB_SECONDS = 60
_MAX_DELAY_SECONDS = 300
_MIN_MINUTES_SAVED = 2
"""In a run."""
_MAX_REPEATED_STEPS = 100
_KEYS_THAT_MAY_DIFFER = ("name", "steps", "needs", "timeout-minutes")
_MATRIX_VALUE = re.compile(r"\$\{\{ *matrix\.([\w-]+) *\}\}")

_JobNodesById = dict[str, Node | None]


def merge_short_jobs(seen: WorkflowHistory) -> Iterator[Recommendation]:
    alike: defaultdict[object, list[JobHistory]] = defaultdict(list)
    for history in filter(lambda history: _is_short(seen, history), seen.jobs):
        place, job = history.node, history.node.job
        if job.matrix is None:
            shared = (
                pair
                for pair in job.node.leaves()
                if pair[0].split(".")[0] not in _KEYS_THAT_MAY_DIFFER
            )
            alike[place.scope, frozenset(job.needs), frozenset(shared), _tool_versions(job)].append(
                history
            )
        elif node := _without_matrix(job):
            yield from _recommend(seen, [history], {job.id: node})
    for group in (each for each in alike.values() if len(each) >= _MIN_JOBS):
        file = group[0].node.file
        read = {need for job in file.jobs.values() for need in job.needs_read}
        free = [history for history in group if history.node.job.id not in read]
        free.sort(key=lambda history: history.node.job.line)
        if len(free) >= _MIN_JOBS:
            yield from _recommend(
                seen, free, _merge_definitions(file, [history.node.job for history in free])
            )


def _is_short(seen: WorkflowHistory, history: JobHistory) -> bool:
    """Take a job under a minute, or under two if half of it is set-up, that can share a runner."""
    job, usual = history.node.job, history.longest_median_pass
    if usual is None or usual.listed_seconds > 2 * _SHORT_JOB_SECONDS:
        return False
    if usual.listed_seconds > max(_SHORT_JOB_SECONDS, 2 * setup_seconds(usual)):
        return False
    if job.outputs or job.concurrency or "steps.id:" in job.text or not job.steps:
        return False
    return not may_deploy(history.node, seen.matcher.tree)


def _tool_versions(job: JobDefinition) -> frozenset[tuple[str, str, str]]:
    """List the versions that a job asks of its tools. Jobs that differ in them stay apart."""
    asked = ((s.uses, key, value) for s in job.steps for key, value in s.inputs.items())
    return frozenset(each for each in asked if "version" in each[1] or each[1] == "ref")


def _merge_definitions(file: WorkflowFile, jobs: Sequence[JobDefinition]) -> _JobNodesById:
    """Append the others' steps to the first job, less set-up that it has, and mend the needs."""
    first, gone = jobs[0], {job.id for job in jobs[1:]}
    steps = list(first.node.get("steps").items)
    for job in jobs[1:]:
        own = zip(job.steps, job.node.get("steps").items, strict=True)
        steps += [node for step, node in own if not (is_setup(step.title) and node in steps)]
    changed: _JobNodesById = {
        first.id: _with_raised_timeout(first.node.with_value(["steps"], steps))
    }
    for job in file.jobs.values():
        if gone.intersection(job.needs):
            needs = dict.fromkeys(first.id if need in gone else need for need in job.needs)
            changed[job.id] = job.node.with_value(["needs"], list(needs))
    return changed | dict.fromkeys(gone)


def _with_raised_timeout(job: Node) -> Node:
    limit, enough = job.get("timeout-minutes").text, 3 * _MAX_DELAY_SECONDS // 60
    tight = limit.isdecimal() and len(limit) < 4 and int(limit) < enough
    return job.with_value(["timeout-minutes"], enough) if tight else job


def _without_matrix(job: JobDefinition) -> Node | None:
    """Repeat the steps from the matrix's first use on, unless it also picks a runner or tool."""
    if job.matrix is None or not job.matrix.is_plain or len(job.matrix.axes) > 1:
        return None
    (axis,), steps = job.matrix.axes, job.node.get("steps").items
    using = [at for at, step in enumerate(steps) if _uses_matrix(step)]
    if not using or any(job.steps[at].uses or is_setup(job.steps[at].title) for at in using):
        return None
    shared, own = steps[: using[0]], steps[using[0] :]
    if len(axis.values) * len(own) > _MAX_REPEATED_STEPS:
        return None
    legs = itertools.product(axis.values, own)
    repeated = [_substitute_matrix_values(step, {axis.name: value}) for value, step in legs]
    node = job.node.with_value(["strategy"], None).with_value(["steps"], [*shared, *repeated])
    node = node.with_value(["name"], None) if "matrix." in job.name else node
    return None if _uses_matrix(node) else _with_raised_timeout(node)


def _uses_matrix(node: Node) -> bool:
    return any(re.search(r"\b(?:matrix|strategy)[.\[)]", text) for _, text in node.leaves())


def _substitute_matrix_values(node: Node, values: Mapping[str, str]) -> Node:
    if node.entries:
        return Node.of(
            {key: _substitute_matrix_values(each, values) for key, each in node.entries.items()}
        )
    text = _MATRIX_VALUE.sub(lambda found: values.get(found[1], found[0]), node.text)
    return node if text == node.text else Node(text)


def _merged_seconds(rows: Sequence[Job]) -> int:
    """Add the jobs' times up, less each set-up step that an earlier one of them has done."""
    done: set[str] = set()
    seconds = sum([row.listed_seconds for row in rows])
    for row in rows:
        seconds -= sum([step.seconds or 0 for step in row.steps if step.name in done])
        done.update([step.name for step in row.steps if is_setup(step.name)])
    return max(0, seconds)


def _savings(seen: WorkflowHistory, rows: Sequence[Job]) -> list[Saving]:
    return [
        seen.saving_for(rows[0], _merged_seconds(rows)),
        *(seen.saving_for(row, 0) for row in rows[1:]),
    ]


def _recommend(
    seen: WorkflowHistory, group: Sequence[JobHistory], jobs: _JobNodesById
) -> Iterator[Recommendation]:
    legs: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
    for name in (name for history in group for name in history.median_passes):
        if (match := seen.exact_match(name)) and seen.typical_jobs([name]):
            legs[match.name_parts[:-1]].append(name)
    typical = [seen.typical_jobs(names) for names in legs.values()]
    rows = max(typical, key=len, default=[])
    if len(rows) < _MIN_JOBS:
        return
    changes = [
        JobOverride(frozenset(row.id for row in each), _merged_seconds(each)) for each in typical
    ]
    minutes = sum(round_up_to_minutes(row.listed_seconds) for row in rows) - round_up_to_minutes(
        _merged_seconds(rows)
    )
    if minutes < _MIN_MINUTES_SAVED or -seen.elapsed_saved(changes) > _MAX_DELAY_SECONDS:
        return
    place = group[0].node
    attempts = (each for names in legs.values() for each in seen.passes_by_attempt(names))
    yield seen.recommend(
        "merge_short_jobs",
        place,
        place.job.line,
        edits=job_edits(place.file, jobs),
        savings=[saving for each in attempts for saving in _savings(seen, each)],
        overrides=changes,
        evidence={
            "jobs": tuple(row.name for row in rows),
            "mean_seconds": sum(row.listed_seconds for row in rows) // len(rows),
            "setup_seconds": max(map(setup_seconds, rows)),
            "merged_seconds": _merged_seconds(rows),
        },
    )
