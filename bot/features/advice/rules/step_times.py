"""Measures the steps of a job definition in its executions, for the rules that shorten steps."""

import statistics
from collections.abc import Collection, Iterable, Mapping, Sequence

from more_itertools import map_reduce

from bot.features.advice.rules.build_steps import also_runs_tests
from bot.features.advice.simulation import JobOverride
from bot.features.advice.workflow_history import JobHistory, WorkflowHistory
from bot.features.runs.steps import covered_seconds
from bot.model.build_log import BuildLog
from bot.model.job import Job
from bot.model.workflow_file import EXPRESSION, StepDefinition

MIN_PASSES = 3
ASSUMED_SHARE_WARNING = "A step builds and runs tests, so half of it is assumed to be the build."


def established_jobs(workflow: WorkflowHistory) -> list[JobHistory]:
    """Return the jobs that still run, and that have passed often enough to have a usual time."""
    return [
        history
        for history in workflow.jobs
        if not workflow.current_names.isdisjoint(history.by_name)
        and any(len(passes) >= MIN_PASSES for passes in history.passes.values())
    ]


def step_names(history: JobHistory, steps: Iterable[StepDefinition]) -> set[str]:
    """Return the names that these steps had in recent passes, with expressions filled in."""
    if not (titles := {step.title for step in steps}):
        return set()
    literals = [EXPRESSION.split(title)[::2] for title in titles if "${{" in title]
    if not literals:
        return titles
    actual_names = {step.name for jobs in history.passes.values() for step in jobs[-1].steps}
    actual_names -= {step.title for step in history.node.job.steps}
    return titles | {
        name for name in actual_names if any(_has_literal_parts(name, parts) for parts in literals)
    }


def _has_literal_parts(name: str, parts: Sequence[str]) -> bool:
    return (
        any(parts)
        and not name.startswith("Post ")
        and name.startswith(parts[0])
        and name.endswith(parts[-1])
        and all(part in name for part in parts)
    )


def seconds_in(job: Job, names: Collection[str]) -> int:
    """Return the time that a job spent in the named steps."""
    return covered_seconds([step for step in job.steps if step.name in names])


def usual_seconds(history: JobHistory, names: Collection[str]) -> int:
    """Return the median time of these steps in recent passes, in the slowest job of a matrix."""
    if not names:
        return 0
    medians = (
        statistics.median(times)
        for jobs in history.recent_passes.values()
        if len(times := [seconds_in(job, names) for job in jobs if job.steps]) >= MIN_PASSES
    )
    return round(max(medians, default=0))


def build_share(history: JobHistory, names: Collection[str]) -> float:
    """Return the share of these steps that a cache can save: half of any that also runs tests."""
    testing = step_names(history, filter(also_runs_tests, history.node.job.steps)) & set(names)
    return 1 - min(1, usual_seconds(history, testing) / max(1, usual_seconds(history, names))) / 2


def step_seconds_by_job_id(jobs: Iterable[Job], names: Collection[str]) -> dict[int, int]:
    return {job.id: seconds for job in jobs if (seconds := seconds_in(job, names))}


def seconds_saved_without(history: JobHistory, names: Collection[str]) -> dict[int, int]:
    """Return how much shorter each execution would be without these steps, by job id.

    A step saves nothing for as long as another step runs beside it.
    """
    if not any(step.background or "parallel" in step.path for step in history.node.job.steps):
        return step_seconds_by_job_id(history.executions, names)
    return {
        job.id: covered_seconds(job.work_steps)
        - covered_seconds(step for step in job.work_steps if step.name not in names)
        for job in history.executions
    }


def shorten(seconds_by_job_id: Mapping[int, int]) -> list[JobOverride]:
    """Return the overrides that take the given time out of each execution."""
    return [
        JobOverride(frozenset(job_ids), setup_seconds_saved=seconds)
        for seconds, job_ids in map_reduce(seconds_by_job_id, seconds_by_job_id.__getitem__).items()
        if seconds > 0
    ]


def sampled_logs(workflow: WorkflowHistory, history: JobHistory) -> dict[int, BuildLog]:
    """Return the logs that were read for a job, by job id."""
    if not (logs := workflow.build_logs):
        return {}
    return {job.id: logs[job.id] for job in history.executions if job.id in logs}


def runs_on_hosted_ubuntu(history: JobHistory) -> bool:
    """Return whether every step runs directly on one of GitHub's Ubuntu images."""
    latest = (jobs[-1].labels for jobs in history.by_name.values())
    return "container" not in history.node.job.node.entries and all(
        len(labels) == 1 and labels[0].startswith("ubuntu-") for labels in latest
    )
