"""Decide whether a failure is new, inherited, flaky or caused by the infrastructure.

The worst mistake is to call a real failure unrelated, so an unclear case is never called that.
"""

import re
from collections.abc import Iterable, Sequence
from typing import get_args

from msgspec.structs import replace

from bot.features.failures.flakes import failed_gate_jobs
from bot.features.runs.job_names import matrix_stem
from bot.model.excerpt import Excerpt
from bot.model.failure import BaseResult, Diagnosis, Failure, Failures, Flake, LogResult
from bot.model.job import Job
from bot.model.run import Run

_GATE_JOB_NAME = (
    r"\b(all|alls|gate|required|status|results?|summary|conclusion|success(ful)?|ok|green"
    r"|pass(ed)?|done|completed?|final(ize)?|finish(ed)?)\b"
)
_MENTIONS_OTHER_JOBS = (
    r"(?i)\b(jobs?|needs|needed|depend\w+|upstream|checks?|tests?|workflows?|results?|failures?"
    r"|cancell?ed|succe\w+)\b|failed\W*$"
)
_OWN_ERROR = r"\w\.[a-z]+[:(]\d|\d ?%|(?i:threshold)"
_MIN_MATRIX_JOBS = 3


def diagnose(
    run: Run, job: Job, log_result: LogResult, base: BaseResult | None, flakes: Iterable[Flake]
) -> Failure:
    excerpt, parts = log_result.excerpt, set(log_result.excerpt.signature)
    outage = is_outage(job, excerpt)
    # With no signature, only this very failure's own pass shows it to be a flake.
    matching_flakes = [
        flake
        for flake in flakes
        if (set(flake.signature) == parts if parts else flake.job_id == job.id and not outage)
    ]
    diagnosis: Diagnosis = "unknown"
    if base and is_inherited(run, job, excerpt, base):
        diagnosis = "inherited"
    elif matching_flakes:
        diagnosis = "flaky"
    elif outage:
        diagnosis = "infrastructure"
    elif base and (not base.failed_jobs or _differs_from_base(parts, base)):
        diagnosis = "new"
    matching_flakes.sort(key=lambda flake: -flake.ended_at)
    # This can also be a mistake in the workflow file, so it does not change the diagnosis.
    never_set_up = not excerpt.lines and job.failed_step and job.failed_step.name == "Set up job"
    outage = outage or bool(never_set_up)
    is_gate = _looks_like_gate(job, excerpt) and job in failed_gate_jobs(run)
    return Failure(
        job, excerpt, log_result.missing, diagnosis, base, tuple(matching_flakes), outage, is_gate
    )


def is_inherited(run: Run, job: Job, excerpt: Excerpt, base: BaseResult) -> bool:
    """Check whether the job already failed in the same way on the base branch."""
    parts = set(excerpt.signature)
    # Jobs with the same name cannot be told apart, so any extra failure may be this job's.
    no_more = sum(other.name == job.name for other in run.failed_jobs) <= len(base.failed_jobs)
    return bool(parts) and no_more and any(parts <= set(other) for other in base.signatures)


def is_outage(job: Job, excerpt: Excerpt) -> bool:
    failed_by_itself = excerpt.tests or excerpt.signature or excerpt.timed_out
    return excerpt.infrastructure or (runner_died(job) and not failed_by_itself)


def runner_died(job: Job) -> bool:
    """Check whether a job failed with unfinished steps but no failed step."""
    stopped = any(step.conclusion in (None, "cancelled") for step in job.steps)
    return job.conclusion == "failure" and job.ran and stopped and not job.failed_step


def find_base_result(job: Job, run: Run) -> BaseResult | None:
    """Find the same job's result in another run, in the last attempt that has one."""
    # A job that reaches its time limit is reported as cancelled.
    ends = ("success", job.conclusion)
    for attempt in reversed(run.attempts()):
        named = (other for other in attempt.final_jobs if other.name == job.name and other.finished)
        if found := tuple(job for job in named if job.failed or job.conclusion in ends):
            return BaseResult(attempt, found)
    return None


def base_skipped_failed_step(job: Job, base: BaseResult) -> bool:
    """Check whether the base job passed but skipped the step that now fails."""
    tried = (
        step.conclusion != "skipped"
        for base_job in base.jobs
        for step in base_job.steps
        if job.failed_step and step.name == job.failed_step.name
    )
    return not base.failed_jobs and set(tried) == {False}


def infer_from_matrix(unread: Failure, read: Iterable[Failure]) -> Failure:
    """Diagnose a job with an unread log from matrix jobs that failed at the same step."""

    def failure_location(job: Job) -> object:
        return matrix_stem(job.name), job.failed_step and job.failed_step.name

    matrix_jobs = [
        failure for failure in read if failure_location(failure.job) == failure_location(unread.job)
    ]
    if len(matrix_jobs) < _MIN_MATRIX_JOBS:
        return unread
    outage = all(failure.is_outage for failure in matrix_jobs)
    failed_before = bool(unread.base and unread.base.failed_jobs)
    inherited = failed_before and all(failure.diagnosis == "inherited" for failure in matrix_jobs)
    unrelated = inherited or all(failure.diagnosis == "infrastructure" for failure in matrix_jobs)
    unsure = "unknown" if unrelated else unread.diagnosis
    return replace(unread, diagnosis=unsure, is_outage=outage, matches_unrelated_legs=unrelated)


def find_fail_fast_result(job: Job, run: Run) -> BaseResult | None:
    """Find the jobs of its matrix whose failure cancelled a job in another run."""
    stem = matrix_stem(job.name)
    matrix_jobs = tuple(job for job in run.failed_jobs if matrix_stem(job.name) == stem)
    stopped = any(
        other.name == job.name and other.conclusion == "cancelled" for other in run.final_jobs
    )
    return BaseResult(run, matrix_jobs) if matrix_jobs and stopped else None


def sort_by_urgency(failures: Iterable[Failure]) -> tuple[Failure, ...]:
    order = get_args(Diagnosis).index
    return tuple(
        sorted(
            failures,
            key=lambda failure: (
                failure.is_gate,
                failure.unrelated,
                not failure.excerpt.lines,
                order(failure.diagnosis),
                not failure.excerpt.signature,
                failure.job.completed_at or 0,
                failure.job.name,
            ),
        )
    )


def group_similar_failures(failures: Sequence[Failure]) -> list[list[Failure]]:
    """Put together the jobs that failed alike."""
    groups: dict[object, list[Failure]] = {}
    for failure in failures:
        step = failure.job.failed_step
        symptom = failure.excerpt.signature or (
            failure.excerpt.reason,
            step and step.name,
            failure.missing_reason,
        )
        groups.setdefault((failure.diagnosis, failure.is_gate, symptom), []).append(failure)
    return list(groups.values())


def has_new_failure(now: Failures, before: Failures) -> bool:
    """Tell whether something fails that certainly did not in an earlier red run."""
    unclear = {failure.job.name for failure in before.jobs if not failure.excerpt.signature}
    return bool(before.signature) and any(
        set(failure.excerpt.signature) - before.signature
        for failure in now.jobs
        if failure.job.name not in unclear and not failure.is_gate
    )


def _looks_like_gate(job: Job, excerpt: Excerpt) -> bool:
    """Check whether a job's name and log suggest that it only reports other jobs' results."""
    if excerpt.tests or re.search(_OWN_ERROR, excerpt.reason or ""):
        return False
    if excerpt.signature and not re.search(_MENTIONS_OTHER_JOBS, excerpt.reason or ""):
        return False
    without_matrix = job.name.rpartition(" / ")[2].partition(" (")[0]
    return bool(re.search(_GATE_JOB_NAME, without_matrix.lower().replace("_", " ")))


def _differs_from_base(parts: set[str], base: BaseResult) -> bool:
    return bool(parts) and len(base.signatures) == len(base.failed_jobs) and all(base.signatures)
