"""Diagnose a run's failed jobs and find when they began to fail, within a time limit."""

import asyncio
import logging
from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from bot.features.failures.diagnosis import diagnose, infer_from_matrix, sort_by_urgency
from bot.features.failures.load_evidence import EvidenceLoader, or_none
from bot.features.failures.load_streaks import load_streak
from bot.features.failures.load_suspects import with_origins
from bot.features.failures.routing import jobs_not_run
from bot.features.owners.attribution import with_owners
from bot.features.owners.load_owners import load_ownership
from bot.features.owners.ownership import Ownership
from bot.features.runs.load_outcomes import timed_out_among, with_cancel_reasons
from bot.features.runs.outcome import FAILED_OUTCOMES, failing_jobs, outcome_of
from bot.history.history import History
from bot.model.failure import Failure, Failures, Streak
from bot.model.job import Job
from bot.model.run import Repo, Run

logger = logging.getLogger(__name__)

DIAGNOSIS_TIMEOUT_SECONDS = 8
MAX_DIAGNOSED_JOBS = 12
"""The most failed jobs of a run whose logs are read, not counting logs read for comparison."""
_MAX_JOBS_WITHOUT_TOKEN = 2


async def find_failures(
    history: History,
    repo: Repo,
    run: Run,
    *,
    only: Sequence[Job] | None = None,
    base_branch: str = "",
    timeout_seconds: float = DIAGNOSIS_TIMEOUT_SECONDS,
) -> Failures:
    """Diagnose a run's failed jobs, or `only` the given jobs.

    The run must have its jobs and steps. Evidence that does not arrive in time is left out.
    """
    if not (only or run.failed_jobs or run.failed or run.conclusion == "cancelled"):
        return Failures(run)
    collector = _FailureCollector(history, repo, run, base_branch, timeout_seconds)
    try:
        async with asyncio.timeout_at(collector.deadline):
            await collector.collect(only)
    except TimeoutError:
        logger.info("The diagnosis of run %s of %s timed out", run.id, repo.name)
    failures = await collector.failures_with_owners()
    return await with_origins(history, repo, failures, collector.deadline)


class _FailureCollector:
    """Diagnoses jobs concurrently, and can give a partial result at any time."""

    def __init__(
        self, history: History, repo: Repo, run: Run, base_branch: str, seconds: float
    ) -> None:
        self.deadline = asyncio.get_running_loop().time() + seconds
        self._history, self._repo, self._run = history, repo, run
        self._loader = EvidenceLoader(history, repo, run, base_branch, self.deadline)
        self._limit = _MAX_JOBS_WITHOUT_TOKEN if history.anonymous else MAX_DIAGNOSED_JOBS
        self._jobs: list[Job] = failing_jobs(run)
        self._streaks: dict[int, Streak] = {}
        self._ownership: Ownership | None = None

    async def collect(self, only: Sequence[Job] | None) -> None:
        if only:
            self._jobs = list(only)
        else:
            await or_none(self._add_timed_out_jobs())
        if not (self._jobs or self._run.failed):
            return
        jobs = _interleave_by_failed_step(self._jobs)
        work = (
            *map(self._loader.load_base_result, jobs),
            self._load_streak(self._run),
            self._load_ownership(),
            *map(self._loader.load, jobs[: self._limit]),
        )
        await asyncio.gather(*map(or_none, work))
        if source := _inherited_from(self.failures()):
            await or_none(self._load_streak(source))

    def failures(self) -> Failures:
        jobs = _interleave_by_failed_step(self._jobs)
        read = [self._diagnose(job) for job in jobs[: self._limit]]
        reason = f"Only {self._limit} of a run's failed jobs are looked into at once."
        unread = (
            infer_from_matrix(replace(self._diagnose(job), missing_reason=reason), read)
            for job in jobs[self._limit :]
        )
        found = Failures(self._run, sort_by_urgency([*read, *unread]))
        return replace(found, streak=self._streaks.get((_inherited_from(found) or self._run).id))

    async def failures_with_owners(self) -> Failures:
        failures = replace(self.failures(), jobs_not_run=jobs_not_run(self._run))
        if not self._ownership:
            return failures
        logs = {job.id: self._loader.evidence(job).log for job in self._jobs}
        unread = {job_id for job_id, log in logs.items() if not log or log.is_temporary}
        return await self._history.compute(with_owners, failures, self._ownership, unread)

    async def _load_ownership(self) -> None:
        # Without a token, the few requests that GitHub allows are needed for the logs.
        if not self._history.anonymous:
            self._ownership = await load_ownership(self._history, self._repo)

    def _diagnose(self, job: Job) -> Failure:
        return diagnose(self._loader.evidence(job))

    async def _add_timed_out_jobs(self) -> None:
        """Find the jobs that reached their time limit, which GitHub reports as cancelled."""
        history, run = self._history, self._run
        if run.conclusion == "cancelled" and run.cancelled_as == "other":
            (self._run,) = await with_cancel_reasons(history, self._repo, [run])
            self._jobs = failing_jobs(self._run)
        if run.failed_jobs:
            self._jobs += await timed_out_among(history, self._repo, run, run.jobs)

    async def _load_streak(self, run: Run) -> None:
        if run.is_final and outcome_of(run) not in FAILED_OUTCOMES:
            return
        self._streaks[run.id] = await load_streak(self._history, self._repo, run)


def _inherited_from(found: Failures) -> Run | None:
    """Find the base run to blame, if every failure is unrelated to the change."""
    bases = (failure.base for failure in found.jobs if failure.diagnosis == "inherited")
    return next((base.run for base in bases if base and found.unrelated), None)


def _interleave_by_failed_step(jobs: Sequence[Job]) -> list[Job]:
    """Order jobs so that each failed step appears once before any appears twice."""
    counts: Counter[str] = Counter()

    def occurrence(job: Job) -> int:
        step = job.failed_step.name if job.failed_step else ""
        counts[step] += 1
        return counts[step]

    earliest_first = sorted(jobs, key=lambda job: (job.completed_at or 0, job.name))
    return sorted(earliest_first, key=occurrence)
