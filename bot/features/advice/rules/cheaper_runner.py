"""Recommends dropping a costly runner from a matrix when a cheaper one is nearly as fast."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import permutations

from more_itertools import map_reduce

from bot.features.advice.recommendation import Recommendation
from bot.features.advice.simulation import JobOverride
from bot.features.advice.workflow_history import JobHistory, WorkflowHistory, ids_of, job_edits
from bot.model.job import Job
from bot.model.workflow_file import MatrixAxis

_MIN_PRICE_RATIO = 1.5
_MIN_DURATION_RATIO = 0.8
"""The duration on the expensive runner divided by the duration on the cheap runner."""
_MIN_PASSES = 3


def cheaper_runner(workflow: WorkflowHistory) -> Iterator[Recommendation]:
    for history in workflow.jobs:
        job = history.node.job
        for axis in job.matrix.axes if job.matrix and job.matrix.is_plain else ():
            if any(f"matrix.{axis.name}" in label for label in job.runs_on):
                yield from _recommend_for_axis(workflow, history, axis)


def _recommend_for_axis(
    workflow: WorkflowHistory, history: JobHistory, axis: MatrixAxis
) -> Iterator[Recommendation]:
    by_label: defaultdict[str, list[Job]] = defaultdict(list)
    for job in history.executions:
        if label := next((name for name in job.labels if name in axis.values), None):
            by_label[label].append(job)
    price = {label: workflow.price_per_minute(jobs[0].labels) for label, jobs in by_label.items()}
    advised = set()
    for cheap, expensive in permutations(sorted(price, key=price.__getitem__), 2):
        costs_more = price[expensive] >= _MIN_PRICE_RATIO * price[cheap] > 0
        if not costs_more or expensive in advised or platform_of(cheap) != platform_of(expensive):
            continue
        slow, fast = _comparable_durations(by_label[cheap], cheap, by_label[expensive], expensive)
        if slow and fast >= _MIN_DURATION_RATIO * slow:
            advised.add(expensive)
            figures = {"price": price[expensive], "cheaper_price": price[cheap]}
            figures |= {"seconds": fast, "cheaper_seconds": slow}
            yield _recommend(
                workflow, history, axis, by_label[expensive], (expensive, cheap), figures
            )


def platform_of(label: str) -> tuple[str, bool]:
    """Return a runner label's operating system, and whether its processor is a non-default one.

    Different platforms add test coverage, so they are never compared on price.
    """
    label = label.lower()
    match = re.search("macos|windows", label)
    intel_mac = label.startswith("macos") and label.endswith(("-large", "-intel"))
    return match[0] if match else "linux", intel_mac or bool(re.search("arm|gpu", label))


def _comparable_durations(
    cheap_jobs: list[Job], cheap: str, expensive_jobs: list[Job], expensive: str
) -> tuple[int, int]:
    """Average each runner's median times, over the legs that both have passed often enough."""
    slow = _median_seconds_by_leg(cheap_jobs, cheap)
    fast = _median_seconds_by_leg(expensive_jobs, expensive)
    if not (both := slow.keys() & fast.keys()):
        return 0, 0
    return sum(slow[leg] for leg in both) // len(both), sum(fast[leg] for leg in both) // len(both)


def _median_seconds_by_leg(jobs: list[Job], label: str) -> dict[str, int]:
    passes = (job for job in jobs if job.succeeded)
    times = map_reduce(
        passes, lambda job: job.name.replace(label, ""), lambda job: job.listed_seconds
    )
    return {
        leg: sorted(durations)[len(durations) // 2]
        for leg, durations in times.items()
        if len(durations) >= _MIN_PASSES
    }


def _recommend(
    workflow: WorkflowHistory,
    history: JobHistory,
    axis: MatrixAxis,
    jobs: list[Job],
    labels: tuple[str, str],
    figures: dict[str, float],
) -> Recommendation:
    job_node = history.node
    expensive, cheap = labels
    listed = job_node.job.node.get("strategy").get("matrix").get(axis.name)
    kept = [item for item in listed.items if item.text != expensive]
    node = job_node.job.node.with_value(["strategy", "matrix", axis.name], kept)
    return workflow.recommend(
        "cheaper_runner",
        job_node,
        listed.line,
        edits=job_edits(job_node.file, {job_node.job.id: node}),
        overrides=[JobOverride(ids_of(jobs), drop=True)],
        evidence={"runner": expensive, "cheaper_runner": cheap, **figures},
    )
