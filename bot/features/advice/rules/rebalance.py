"""`rebalance`: shards of which one usually takes much longer than the rest."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

from bot.features.advice.recommendation import Recommendation, Saving
from bot.features.advice.rules.shards import balances_by_time, is_shard_axis, with_balanced_shards
from bot.features.advice.simulation import JobOverride
from bot.features.advice.workflow_history import (
    NOTICEABLE_SECONDS,
    JobHistory,
    WorkflowHistory,
    job_edits,
)
from bot.model.job import Job

_MIN_IMBALANCE_RATIO = 1.25
"""The slowest shard over the mean."""


def rebalance(seen: WorkflowHistory) -> Iterator[Recommendation]:
    for history in seen.jobs:
        job = history.node.job
        if job.matrix and not balances_by_time(job):
            axis, sets = _shard_sets(seen, history)
            if uneven := [names for names in sets if _is_uneven(_median_durations(history, names))]:
                yield _recommend(seen, history, axis, uneven)


def _shard_sets(seen: WorkflowHistory, history: JobHistory) -> tuple[str, list[list[str]]]:
    """Find the axis of shards, and group the typical run's names that differ only in it."""
    matches = {
        n: m for n in history.median_passes if seen.typical_jobs([n]) and (m := seen.exact_match(n))
    }
    values = {name: seen.matcher.matrix_values(match) for name, match in matches.items()}
    shown: defaultdict[str, set[str]] = defaultdict(set)
    for axis, value in (pair for each in values.values() for pair in each.items()):
        shown[axis].add(value)
    varying = (axis for axis, each in shown.items() if len(each) > 1 and is_shard_axis(axis, each))
    axis = next(varying, "")
    sets: defaultdict[object, list[str]] = defaultdict(list)
    for name, match in matches.items():
        if axis in values[name]:
            others = frozenset(pair for pair in values[name].items() if pair[0] != axis)
            sets[match.name_parts[:-1], others].append(name)
    return axis, list(sets.values())


def _median_durations(history: JobHistory, names: Sequence[str]) -> list[int]:
    return [history.median_passes[name].listed_seconds for name in names]


def _is_uneven(times: Sequence[int]) -> bool:
    mean = fmean(times)
    return max(times) >= max(_MIN_IMBALANCE_RATIO * mean, mean + NOTICEABLE_SECONDS)


def _savings_if_balanced(seen: WorkflowHistory, rows: Sequence[Job]) -> list[Saving]:
    """Share the same seconds out evenly, which changes only the rounding."""
    each, extra = divmod(sum([seen.seconds_by_job_id[row.id] for row in rows]), len(rows))
    return [seen.saving_for(row, each + (at < extra)) for at, row in enumerate(rows)]


def _recommend(
    seen: WorkflowHistory, history: JobHistory, axis: str, sets: Sequence[Sequence[str]]
) -> Recommendation:
    place, job = history.node, history.node.job
    worst = max(sets, key=lambda names: max(_median_durations(history, names)))
    times = _median_durations(history, worst)
    means = [fmean(row.listed_seconds for row in seen.typical_jobs(names)) for names in sets]
    attempts = (rows for names in sets for rows in seen.passes_by_attempt(names))
    matrix = job.node.get("strategy").get("matrix")
    return seen.recommend(
        "rebalance",
        place,
        matrix.get(axis).line or matrix.line or job.line,
        edits=job_edits(place.file, {job.id: with_balanced_shards(job)}),
        savings=[saving for rows in attempts for saving in _savings_if_balanced(seen, rows)],
        overrides=[
            JobOverride(seen.typical_job_ids(n), round(m)) for n, m in zip(sets, means, strict=True)
        ],
        complete=False,
        evidence={
            "axis": axis,
            "shards": len(worst),
            "slowest": worst[times.index(max(times))],
            "slowest_seconds": max(times),
            "others_seconds": round((sum(times) - max(times)) / (len(times) - 1)),
            "even_seconds": round(fmean(times)),
        },
    )
