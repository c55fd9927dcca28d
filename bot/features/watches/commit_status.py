"""Determine the combined status of a commit's runs."""

from collections.abc import Iterator, Sequence
from operator import itemgetter

from bot.features.runs.outcome import FAILED_OUTCOMES, failing_jobs, outcome_of
from bot.model.durations import MINUTE
from bot.model.job import Job
from bot.model.run import Run
from bot.model.watches import Attempt


def attempt_of(run: Run) -> Attempt:
    return run.id, run.attempt


def has_failed(run: Run) -> bool:
    return outcome_of(run) in FAILED_OUTCOMES


def first_failure(runs: Sequence[Run]) -> tuple[Run, Job | None] | None:
    """Find the first job to fail, or a run that failed without one. Skip passed runs."""

    def failures() -> Iterator[tuple[int, Run, Job | None]]:
        for run in (run for run in runs if not run.succeeded):
            jobs = (
                failing_jobs(run)
                if has_failed(run)
                else [job for job in run.latest_jobs if job.failed]
            )
            yield from ((job.completed_at or 0, run, job) for job in jobs)
            if has_failed(run) and not jobs:
                yield run.updated_at, run, None

    earliest = min(failures(), key=itemgetter(0), default=None)
    if earliest is None:
        return None
    _failed_at, run, job = earliest
    return run, job


def is_insignificant_run(late: Run, others: Sequence[Run]) -> bool:
    """Check whether a late run leaves its commit's result unchanged.

    Such a run was skipped, or is a short pass such as a bot's run for a review or a label.
    """
    brief = late.succeeded and (late.elapsed_seconds or 0) <= MINUTE
    fixes_failure = any(has_failed(run) and run.workflow_id == late.workflow_id for run in others)
    return late.conclusion == "skipped" or (brief and late.attempt == 1 and not fixes_failure)
