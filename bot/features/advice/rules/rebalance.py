"""Recommends rebalancing test shards when one usually takes much longer than the others."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import fmean

from bot.features.advice.recommendation import Evidence, Recommendation, Saving
from bot.features.advice.rules.shards import balances_by_time, is_shard_axis, with_balanced_shards
from bot.features.advice.simulation import JobOverride
from bot.features.advice.workflow_history import (
    NOTICEABLE_SECONDS,
    JobHistory,
    WorkflowHistory,
    ids_of,
    job_edits,
)
from bot.features.runs.steps import setup_seconds
from bot.model.job import Job

_MIN_IMBALANCE_RATIO = 1.25
"""The duration of the slowest shard divided by the mean duration."""


def rebalance(workflow: WorkflowHistory) -> Iterator[Recommendation]:
    for history in workflow.jobs:
        job = history.node.job
        if job.matrix and not balances_by_time(job):
            axis, sets = _shard_sets(workflow, history)
            uneven = [
                names for names in sets if _is_uneven(_usual_seconds(workflow, history, names))
            ]
            if uneven:
                yield _recommend(workflow, history, axis, uneven)


def _shard_sets(workflow: WorkflowHistory, history: JobHistory) -> tuple[str, list[list[str]]]:
    """Return the shard axis, and groups of job names that differ only in their shard."""
    matches = {name: match for name in history.by_name if (match := workflow.exact_match(name))}
    values = {name: workflow.matcher.matrix_values(match) for name, match in matches.items()}
    values_by_axis: defaultdict[str, set[str]] = defaultdict(set)
    for axis, value in (pair for job_values in values.values() for pair in job_values.items()):
        values_by_axis[axis].add(value)
    varying = (
        axis
        for axis, job_values in values_by_axis.items()
        if len(job_values) > 1 and is_shard_axis(axis, job_values)
    )
    axis = next(varying, "")
    sets: defaultdict[object, list[str]] = defaultdict(list)
    for name, match in matches.items():
        if axis in values[name]:
            others = frozenset(
                (other, value) for other, value in values[name].items() if other != axis
            )
            sets[match.name_parts[:-1], others].append(name)
    return axis, list(sets.values())


def _usual_seconds(
    workflow: WorkflowHistory, history: JobHistory, names: Sequence[str]
) -> dict[str, int]:
    """Return the median time of each shard that the latest runs still have."""
    return {
        name: history.median_passes[name].listed_seconds
        for name in names
        if name in workflow.current_names and name in history.median_passes
    }


def _is_uneven(seconds_by_name: Mapping[str, int]) -> bool:
    if not (times := seconds_by_name.values()):
        return False
    mean = fmean(times)
    return max(times) >= max(_MIN_IMBALANCE_RATIO * mean, mean + NOTICEABLE_SECONDS)


def _savings_if_balanced(workflow: WorkflowHistory, jobs: Sequence[Job]) -> list[Saving]:
    """Return the savings from equal shards.

    The total time is the same, so only rounding changes.
    """
    even_seconds, extra = divmod(
        sum([workflow.seconds_by_job_id[job.id] for job in jobs]), len(jobs)
    )
    return [
        workflow.saving_for(job, even_seconds + (1 if index < extra else 0))
        for index, job in enumerate(jobs)
    ]


def _longest_file(
    workflow: WorkflowHistory, history: JobHistory, names: Iterable[str]
) -> tuple[int, Evidence]:
    """Return the time of a shard that runs only the longest test file, or 0 if it is unknown."""
    found: list[tuple[int, Evidence]] = [(0, {})]
    for name in names:
        if (times := workflow.file_times.get(name)) and (job := history.median_passes.get(name)):
            setup = setup_seconds(job)
            seconds = times.shortest_shard_seconds(job.listed_seconds - setup)
            evidence: Evidence = {
                "longest_file": times.longest_file,
                "longest_file_seconds": seconds,
            }
            found.append((setup + seconds, evidence))
    return max(found, key=lambda pair: pair[0])


def _balanced_seconds(jobs: Sequence[Job], floor: int) -> int:
    seconds = [job.listed_seconds for job in jobs]
    return max(round(fmean(seconds)), min(floor, max(seconds)))


def _recommend(
    workflow: WorkflowHistory, history: JobHistory, axis: str, sets: Sequence[Sequence[str]]
) -> Recommendation:
    node = history.node
    job = node.job
    usual = (_usual_seconds(workflow, history, names) for names in sets)
    worst = max(usual, key=lambda seconds_by_name: max(seconds_by_name.values()))
    times = worst.values()
    floor, measured = _longest_file(workflow, history, worst)
    attempts = [
        (jobs, set_floor)
        for names in sets
        for set_floor, _ in [_longest_file(workflow, history, names)]
        for jobs in workflow.executions_by_attempt(names)
    ]
    balanced = with_balanced_shards(job)
    matrix = job.node.get("strategy").get("matrix")
    return workflow.recommend(
        "rebalance",
        node,
        matrix.get(axis).line or matrix.line or job.line,
        edits=job_edits(node.file, {job.id: balanced}) if balanced else None,
        savings=[saving for jobs, _ in attempts for saving in _savings_if_balanced(workflow, jobs)],
        overrides=[
            JobOverride(ids_of(jobs), _balanced_seconds(jobs, set_floor))
            for jobs, set_floor in attempts
        ],
        complete=False,
        evidence={
            "axis": axis,
            "shards": len(worst),
            "slowest": max(worst, key=worst.__getitem__),
            "slowest_seconds": max(times),
            "others_seconds": round((sum(times) - max(times)) / (len(times) - 1)),
            "even_seconds": max(round(fmean(times)), floor),
            **measured,
        },
    )
