"""Reports a job that is measurably faster on another runner, or without emulation.

There is no edit, because the file does not show which runners are still available.
"""

import re
import statistics
from collections.abc import Iterable, Iterator

from more_itertools import map_reduce
from msgspec.structs import replace

from bot.features.advice.recommendation import Recommendation
from bot.features.advice.rules.build_steps import build_tool
from bot.features.advice.rules.cheaper_runner import platform_of
from bot.features.advice.rules.step_times import (
    MIN_PASSES,
    established_jobs,
    sampled_logs,
    shorten,
    step_names,
    step_seconds_by_job_id,
)
from bot.features.advice.simulation import JobOverride
from bot.features.advice.workflow_history import (
    NOTICEABLE_SECONDS,
    JobHistory,
    WorkflowHistory,
    ids_of,
)
from bot.model.job import Job

_MAX_DURATION_RATIO = 0.75
_MIN_EMULATION_RATIO = 3
_EMULATOR = re.compile(r"qemu|run-on-arch|binfmt")
_ARM = re.compile(r"(?i)arm64|aarch64")


def faster_runner(workflow: WorkflowHistory) -> Iterator[Recommendation]:
    for history in established_jobs(workflow):
        if _EMULATOR.search(history.node.job.text):
            yield from _emulated_jobs(workflow, history) or _emulated_layers(workflow, history)
        elif not history.node.job.matrix or "${{" not in " ".join(history.node.job.runs_on):
            yield from _tried_runner(workflow, history)


def _median_seconds(jobs: Iterable[Job]) -> int:
    return round(statistics.median(job.listed_seconds for job in jobs))


def _tried_runner(workflow: WorkflowHistory, history: JobHistory) -> Iterator[Recommendation]:
    """Compare the runner in the file with another that the same job has passed on."""
    passes = max(history.passes.values(), key=len)
    by_labels = map_reduce(passes, lambda job: job.labels)
    labels = history.node.job.runs_on
    current = by_labels.pop(labels, [])
    trials = [
        jobs
        for other, jobs in by_labels.items()
        if len(jobs) >= MIN_PASSES and platform_of(" ".join(other)) == platform_of(" ".join(labels))
    ]
    if len(current) < MIN_PASSES or not trials:
        return
    trial = min(trials, key=_median_seconds)
    # The job's work changes over time, so compare with the passes nearest to the trial.
    tried_at = statistics.median(job.started_at or 0 for job in trial)
    current.sort(key=lambda job: abs((job.started_at or 0) - tried_at))
    nearest = current[: 2 * len(trial)]
    slow, fast = _median_seconds(nearest), _median_seconds(trial)
    if fast > _MAX_DURATION_RATIO * slow or slow - fast < NOTICEABLE_SECONDS:
        return
    jobs = [job for job in history.executions if job.labels == labels]
    savings = [workflow.saving_for(job, 0) for job in jobs]
    for job in jobs:
        ended_at = (job.started_at or 0) + round(job.listed_seconds * fast / slow)
        moved = replace(job, labels=trial[0].labels, completed_at=ended_at)
        savings.append(workflow.cost_of_adding(workflow.run_by_job_id[job.id], moved))
    yield workflow.recommend(
        "faster_runner",
        history.node,
        history.node.job.node.get("runs-on").line,
        edits=None,
        overrides=[JobOverride(ids_of(jobs), faster_percent=100 * (1 - fast / slow))],
        savings=savings,
        evidence={
            "runner": ", ".join(labels),
            "faster_runner": ", ".join(trial[0].labels),
            "seconds": slow,
            "faster_seconds": fast,
            "trials": len(trial),
        },
    )


def _emulated_jobs(workflow: WorkflowHistory, history: JobHistory) -> list[Recommendation]:
    """Compare a matrix's emulated ARM jobs with its native jobs on the same runner."""
    medians = {
        name: job
        for name, job in history.median_passes.items()
        if len(history.passes[name]) >= MIN_PASSES and name in workflow.current_names
    }
    overrides = []
    figures = []
    for name, job in medians.items():
        if not _ARM.search(name) or platform_of(" ".join(job.labels)) != ("linux", False):
            continue
        native = [
            other.listed_seconds
            for other in medians.values()
            if other.labels == job.labels and re.search(r"(?i)x86|x64|amd64", other.name)
        ]
        if native and job.listed_seconds >= _MIN_EMULATION_RATIO * max(1, *native):
            percent = 100 * (1 - max(native) / job.listed_seconds)
            overrides.append(JobOverride(ids_of(history.by_name[name]), faster_percent=percent))
            figures.append((job.listed_seconds, max(native)))
    return [_recommend_native(workflow, history, overrides, *max(figures))] if figures else []


def _emulated_layers(workflow: WorkflowHistory, history: JobHistory) -> list[Recommendation]:
    """Compare the ARM and x86 halves of a multi-platform image build, which run in parallel."""
    times = [
        log.layer_seconds
        for log in sampled_logs(workflow, history).values()
        if {"arm64", "amd64"} <= log.layer_seconds.keys()
    ]
    if len(times) < MIN_PASSES:
        return []
    slow, fast = (
        round(statistics.median(log[arch] for log in times)) for arch in ("arm64", "amd64")
    )
    if slow < _MIN_EMULATION_RATIO * max(1, fast):
        return []
    builds = (step for step in history.node.job.steps if build_tool(step) == "docker")
    build_times = step_seconds_by_job_id(history.executions, step_names(history, builds))
    saved = {job_id: min(slow - fast, seconds - fast) for job_id, seconds in build_times.items()}
    return [_recommend_native(workflow, history, shorten(saved), slow, fast)]


def _recommend_native(
    workflow: WorkflowHistory,
    history: JobHistory,
    overrides: list[JobOverride],
    slow: int,
    fast: int,
) -> Recommendation:
    return workflow.recommend(
        "faster_runner",
        history.node,
        history.node.job.line,
        edits=None,
        overrides=overrides,
        upper_bound=True,
        evidence={"reason": "emulation", "seconds": slow, "faster_seconds": fast},
    )
