"""Decide which failures are still open. A run that skipped a failing job does not fix it."""

import re
from collections.abc import Iterable
from itertools import pairwise

from bot.features.runs.outcome import FAILED_OUTCOMES, failing_jobs, outcome_of, result_of
from bot.model.job import Job
from bot.model.run import Result, Run

_INSTALL_STEP = r"(?i)install|download|fetch|dependenc|\bdeps\b|set ?up|\bnpm ci\b"


def open_failures(attempts: Iterable[Run]) -> dict[Run, list[Job]]:
    """Find the jobs of a series that failed and have neither passed nor been removed since.

    Each job is listed under the last attempt in which it failed, and the latest attempt is first.
    """
    failing: dict[str, tuple[Run, Job]] = {}
    for run in sorted(attempts, key=result_of):
        failing = {name: last for name, last in failing.items() if not _resolves(run, last[1])}
        if outcome_of(run) in FAILED_OUTCOMES:
            failing |= {job.name: (run, job) for job in failing_jobs(run)}
    by_run: dict[Run, list[Job]] = {}
    for run, job in sorted(failing.values(), key=lambda last: result_of(last[0]), reverse=True):
        by_run.setdefault(run, []).append(job)
    return by_run


def series_result(run: Run, earlier: Iterable[Run]) -> Result:
    """Return a run's result for its series, where a pass that leaves a failure open is no pass."""
    result = result_of(run)
    before = [attempt for attempt in earlier if result_of(attempt) < result]
    if run.succeeded and open_failures([*before, run]):
        return result._replace(outcome="other")
    return result


def skipped_anything(run: Run) -> bool:
    steps = (step.conclusion for job in run.jobs for step in job.steps)
    return any(job.conclusion == "skipped" for job in run.jobs) or "skipped" in steps


def has_passed(run: Run, failed: Job) -> bool:
    """Tell whether a job that failed in another run passed here, including its failed step."""
    jobs = [job for job in run.final_jobs if job.name == failed.name]
    return bool(jobs) and all(job.succeeded for job in jobs) and not skipped_step(run, failed)


def skipped_step(run: Run, failed: Job) -> bool:
    """Tell whether a run skipped the step at which a job failed in another run."""
    conclusions = {
        step.conclusion
        for job in run.final_jobs
        if job.name == failed.name
        for step in job.steps
        if failed.failed_step and step.name == failed.failed_step.name
    }
    return conclusions == {"skipped"} and not _restored_from_cache(run, failed)


def _restored_from_cache(run: Run, failed: Job) -> bool:
    """Tell whether a job skipped its failed installation because the step before it hit a cache."""
    name = failed.failed_step.name if failed.failed_step else ""
    return bool(re.search(_INSTALL_STEP, name)) and any(
        step.name == name and before.conclusion == "success" and "cache" in before.name.lower()
        for job in run.final_jobs
        if job.name == failed.name and job.succeeded
        for before, step in pairwise(job.steps)
    )


def is_absent(run: Run, name: str) -> bool:
    """Tell whether a job is not in a run's workflow, which differs from being skipped."""
    return (
        (run.succeeded or run.conclusion == "failure")
        and bool(run.jobs)
        and not any(job.name == name or _stands_for(job, name) for job in run.jobs)
    )


def _resolves(run: Run, failed: Job) -> bool:
    if not run.succeeded:
        return has_passed(run, failed) or is_absent(run, failed.name)
    # In a run that passed, the job may also have been removed or been allowed to fail.
    if any(job.name == failed.name for job in run.final_jobs):
        return not skipped_step(run, failed)
    return not any(_stands_for(job, failed.name) for job in run.jobs)


def _stands_for(job: Job, name: str) -> bool:
    """Tell whether a skipped job stands for the job with this name.

    GitHub lists a skipped matrix or called workflow as one job, whose name is not expanded.
    """
    if job.conclusion != "skipped":
        return False
    prefix, expression, _ = job.name.partition("${{")
    if expression:
        return name.startswith(prefix) and name.endswith(job.name.rpartition("}}")[2])
    return name == job.name or name.startswith((f"{job.name} (", f"{job.name} / "))
