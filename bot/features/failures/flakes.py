"""Jobs that failed and then passed with nothing changed."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable

from msgspec import Struct

from bot.model.job import Job
from bot.model.run import Run

_MAX_GATE_SECONDS = 60
"""A gate job only checks the results of other jobs, so it is short."""


class FlakyJob(Struct, frozen=True):
    failures: tuple[tuple[Run, Job], ...]
    """Each was followed by a pass on its commit. Oldest first."""

    @property
    def name(self) -> str:
        return self.failures[0][1].name

    @property
    def lost_seconds(self) -> int:
        return sum(job.listed_seconds for _, job in self.failures)


def find_flaky_jobs(runs: Iterable[Run], since: int = 0, until: float = math.inf) -> list[FlakyJob]:
    """List jobs with a flake that ended between two times, the costliest first."""
    on_commit: defaultdict[Hashable, list[Run]] = defaultdict(list)
    failures: defaultdict[tuple[int, int, str], list[tuple[Run, Job]]] = defaultdict(list)
    for run in runs:
        on_commit[tested_code_key(run)].append(run)
        for job in run.jobs:
            if job.failed and job.executed and since <= (job.completed_at or 0) < until:
                failures[run.repo_id, run.workflow_id, job.name].append((run, job))
    flaky_jobs = []
    for job_failures in failures.values():
        if all(
            _follows_other_failure(run, job, include_cancelled=True) for run, job in job_failures
        ):
            continue
        flakes = [
            (run, job)
            for run, job in job_failures
            if _passed_later(run, job, on_commit[tested_code_key(run)])
        ]
        if flakes:
            flaky_jobs.append(
                FlakyJob(tuple(sorted(flakes, key=lambda pair: pair[1].started_at or 0)))
            )
    return sorted(flaky_jobs, key=lambda job: (-job.lost_seconds, -len(job.failures), job.name))


def tested_code_key(run: Run) -> Hashable:
    """Return a key that is equal for runs that tested the same code in the same way."""
    # The same commit can take other steps on another ref, such as a deploy on main alone.
    commit = run.repo_id, run.workflow_id, run.sha, run.series.branch
    if run.event in ("push", "merge_group"):
        return commit
    if run.event == "workflow_dispatch":
        # Its inputs show, if anywhere, in a `run-name`.
        return (*commit, run.title) if run.title != run.workflow else commit
    # A pull request's run tests a merge that moves, and a comment's only carries main's commit.
    return (*commit, run.event) if run.event == "schedule" else run.id


def failed_gate_jobs(run: Run) -> list[Job]:
    """List the failed jobs that seem only to pass on another's failure, under `if: always()`."""
    return [job for job in run.failed_jobs if job.ran and _follows_other_failure(run, job)]


def _follows_other_failure(run: Run, job: Job, *, include_cancelled: bool = False) -> bool:
    others = (other for other in run.jobs if other.attempt == job.attempt and other.id != job.id)
    ends = (
        job.completed_at
        for job in others
        if (job.failed and job.ran) or (include_cancelled and job.conclusion == "cancelled")
    )
    brief = job.listed_seconds <= _MAX_GATE_SECONDS
    return brief and any(end and end <= (job.started_at or 0) for end in ends)


def _passed_later(run: Run, failed: Job, runs: Iterable[Run]) -> bool:
    """Check whether a failed job passed later on the same code.

    Jobs with the same name cannot be told apart, so all of them must pass in one attempt.
    """
    attempts: defaultdict[tuple[int, int], list[Job]] = defaultdict(list)
    for other in runs:
        for job in other.jobs:
            if job.name == failed.name and not job.is_report_check:
                attempts[other.id, job.attempt].append(job)
    same_name_count = len(attempts.pop((run.id, failed.attempt)))

    def is_later(run_id: int, job: Job) -> bool:
        if run_id == run.id:
            return job.attempt > failed.attempt
        return (job.started_at or 0) > (failed.started_at or 0)

    return any(
        len(jobs) >= same_name_count
        and all(job.succeeded for job in jobs)
        and any(job.executed and is_later(run_id, job) for job in jobs)
        for (run_id, _), jobs in attempts.items()
    )
