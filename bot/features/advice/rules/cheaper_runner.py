"""`cheaper_runner`: a matrix that runs a job on two sizes of one system, in much the same time."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import permutations

from bot.features.advice.recommendation import Recommendation
from bot.features.advice.simulation import JobOverride
from bot.features.advice.workflow_history import JobHistory, WorkflowHistory, job_edits
from bot.model.job import Job
from bot.model.workflow_file import MatrixAxis

_MIN_PRICE_RATIO = 1.5
_MIN_DURATION_RATIO = 0.8
"""The dear runner's time over the cheap one's."""
_MIN_PASSES = 3


def cheaper_runner(seen: WorkflowHistory) -> Iterator[Recommendation]:
    for history in seen.jobs:
        job = history.node.job
        for axis in job.matrix.axes if job.matrix and job.matrix.is_plain else ():
            if any(f"matrix.{axis.name}" in label for label in job.runs_on):
                yield from _recommend_for_axis(seen, history, axis)


def _recommend_for_axis(
    seen: WorkflowHistory, history: JobHistory, axis: MatrixAxis
) -> Iterator[Recommendation]:
    by_label: defaultdict[str, list[Job]] = defaultdict(list)
    for row in history.executions:
        if label := next((each for each in row.labels if each in axis.values), None):
            by_label[label].append(row)
    price = {label: seen.price_per_minute(rows[0].labels) for label, rows in by_label.items()}
    advised = set()
    for cheap, dear in permutations(sorted(price, key=price.__getitem__), 2):
        dearer = price[dear] >= _MIN_PRICE_RATIO * price[cheap] > 0
        if not dearer or dear in advised or _platform_of(cheap) != _platform_of(dear):
            continue
        slow, fast = _comparable_durations(by_label[cheap], cheap, by_label[dear], dear)
        if slow and fast >= _MIN_DURATION_RATIO * slow:
            advised.add(dear)
            figures = {"price": price[dear], "cheaper_price": price[cheap]}
            figures |= {"seconds": fast, "cheaper_seconds": slow}
            yield _recommend(seen, history, axis, by_label[dear], (dear, cheap), figures)


def _platform_of(label: str) -> tuple[str, bool]:
    """Another system or processor buys coverage, which times cannot weigh."""
    found = re.search("macos|windows", label := label.lower())
    intel_mac = label.startswith("macos") and label.endswith(("-large", "-intel"))
    return found[0] if found else "linux", intel_mac or bool(re.search("arm|gpu", label))


def _comparable_durations(
    cheap_rows: list[Job], cheap: str, dear_rows: list[Job], dear: str
) -> tuple[int, int]:
    """Average each runner's median times, over the legs that both have passed often enough."""
    slow, fast = _median_seconds_by_leg(cheap_rows, cheap), _median_seconds_by_leg(dear_rows, dear)
    if not (both := slow.keys() & fast.keys()):
        return 0, 0
    return sum(slow[leg] for leg in both) // len(both), sum(fast[leg] for leg in both) // len(both)


def _median_seconds_by_leg(rows: list[Job], label: str) -> dict[str, int]:
    times: defaultdict[str, list[int]] = defaultdict(list)
    for row in rows:
        if row.succeeded:
            times[row.name.replace(label, "")].append(row.listed_seconds)
    return {leg: sorted(t)[len(t) // 2] for leg, t in times.items() if len(t) >= _MIN_PASSES}


def _recommend(
    seen: WorkflowHistory,
    history: JobHistory,
    axis: MatrixAxis,
    rows: list[Job],
    labels: tuple[str, str],
    figures: dict[str, float],
) -> Recommendation:
    place, (dear, cheap) = history.node, labels
    listed = place.job.node.get("strategy").get("matrix").get(axis.name)
    kept = [item for item in listed.items if item.text != dear]
    node = place.job.node.with_value(["strategy", "matrix", axis.name], kept)
    typical = (row.id for row in seen.typical_jobs(history.by_name) if dear in row.labels)
    return seen.recommend(
        "cheaper_runner",
        place,
        listed.line,
        edits=job_edits(place.file, {place.job.id: node}),
        savings=[seen.saving_for(row, 0) for row in rows],
        overrides=[JobOverride(frozenset(typical), drop=True)],
        evidence={"runner": dear, "cheaper_runner": cheap, **figures},
    )
