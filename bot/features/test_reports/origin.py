"""Infer which attempt and which job uploaded an artifact. GitHub names neither."""

import re
from collections import Counter
from collections.abc import Callable

from bot.features.test_reports.artifact_names import suggests_reports
from bot.model.artifacts import Artifact
from bot.model.job import Job, Step
from bot.model.run import Run

_CLOCK_SKEW_SECONDS = 2
_GENERIC_WORDS = frozenset({"test", "tests", "result", "results", "report", "reports", "junit"})


def infer_attempt(artifact: Artifact, run: Run) -> int | None:
    """Find the last attempt that had started when the artifact was created."""
    if artifact.created_at >= (run.started_at or 0) or run.attempt == 1:
        return run.attempt
    if run.attempt == 2:
        return 1
    started = (job for job in run.executed_jobs if (job.started_at or 0) <= artifact.created_at)
    return max((job.attempt for job in started), default=None)


def infer_job(artifact: Artifact, run: Run, *, has_failures: bool) -> Job | None:
    """Narrow the jobs that were running at the time down to one, or return None."""
    attempt, at = infer_attempt(artifact, run), artifact.created_at
    words = _words(artifact.name)
    specific = Counter({word: n for word, n in words.items() if word not in _GENERIC_WORDS})
    jobs = [
        job
        for job in run.executed_jobs
        if job.attempt == attempt and _is_during(at, job.started_at, job.seconds)
    ]
    clues: tuple[Callable[[Job], int], ...] = (
        lambda job: _was_uploading(job, at),
        lambda job: (specific & _words(job.name)).total(),
        lambda job: has_failures and job.failed,
        lambda job: (words & _words(job.name)).total(),
    )
    for clue in clues:
        best = max(map(clue, jobs), default=0)
        jobs = [job for job in jobs if clue(job) == best]
    return jobs[0] if len(jobs) == 1 else None


def is_upload_step(step: Step) -> bool:
    return step.conclusion != "skipped" and bool(
        re.search(r"(?i)upload|artifact|archive", step.name)
    )


def uploads_reports(job: Job) -> bool:
    """Guess from the names of its steps whether a job uploaded a test report."""
    return any(is_upload_step(step) and suggests_reports(step.name) for step in job.steps)


def _was_uploading(job: Job, at: int) -> bool:
    return any(
        _is_during(at, step.started_at, step.seconds) for step in job.steps if is_upload_step(step)
    )


def _is_during(at: int, start: int | None, seconds: int | None) -> bool:
    if start is None:
        return False
    return start - _CLOCK_SKEW_SECONDS <= at <= start + (seconds or 0) + _CLOCK_SKEW_SECONDS


def _words(name: str) -> Counter[str]:
    return Counter(re.findall(r"[a-z]+|\d+(?:\.\d+)*", name.lower()))
