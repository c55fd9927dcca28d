"""Why a run failed: each job's lines and diagnosis, and since when, within a time limit."""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Sequence
from functools import partial
from itertools import starmap
from typing import TypeVar

from msgspec.structs import replace

from bot.features.failures.diagnosis import (
    base_skipped_failed_step,
    diagnose,
    find_base_result,
    find_fail_fast_result,
    infer_from_matrix,
    is_inherited,
    is_outage,
    sort_by_urgency,
)
from bot.features.failures.flakes import FlakyJob
from bot.features.failures.load_base_branch import BaseBranch
from bot.features.failures.load_flakes import MAX_FLAKE_LOGS, load_recent_flaky_jobs, read_flake_log
from bot.features.failures.load_streaks import load_streak
from bot.features.runs.load_outcomes import timed_out_among, with_cancel_reasons
from bot.features.runs.outcome import FAILED_OUTCOMES, failing_jobs, outcome_of
from bot.history.history import History
from bot.model.errors import Forbidden, NotFound, Unavailable
from bot.model.excerpt import Excerpt
from bot.model.failure import (
    FLAKE_WINDOW_SECONDS,
    BaseResult,
    Failure,
    Failures,
    Flake,
    LogResult,
    Streak,
)
from bot.model.job import Job
from bot.model.query import RunQuery
from bot.model.run import Repo, Run

logger = logging.getLogger(__name__)

T = TypeVar("T")

DIAGNOSIS_TIMEOUT_SECONDS = 8
MAX_DIAGNOSED_JOBS = 12
"""The most failed jobs of a run whose logs are read, not counting logs read for comparison."""
_MAX_JOBS_WITHOUT_TOKEN = 2
_MAX_SAME_NAME_JOBS = 3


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
    collector = _EvidenceCollector(history, repo, run, base_branch, timeout_seconds)
    try:
        async with asyncio.timeout_at(collector.deadline):
            await collector.collect(only)
    except TimeoutError:
        logger.info("The diagnosis of run %s of %s timed out", run.id, repo.name)
    return collector.failures()


class _EvidenceCollector:
    """Collects evidence concurrently, and can give a partial result at any time."""

    def __init__(
        self, history: History, repo: Repo, run: Run, base_branch: str, seconds: float
    ) -> None:
        self.deadline = asyncio.get_running_loop().time() + seconds
        self._history, self._repo, self._run = history, repo, run
        self._base = BaseBranch(history, repo, run, base_branch)
        self._read_log = partial(history.read_log, repo, deadline=self.deadline)
        self._jobs: list[Job] = failing_jobs(run)
        self._log_results: dict[int, LogResult] = {}
        self._skipped_logs: dict[int, LogResult] = {}
        self._base_results: dict[int, BaseResult] = {}
        self._unfinished_base_runs: dict[int, Run] = {}
        self._flakes: dict[int, dict[int, Flake]] = {}
        self._flaky_jobs: dict[RunQuery, list[FlakyJob]] = {}
        self._flaky_lock = asyncio.Lock()
        self._streaks: dict[int, Streak] = {}

    async def collect(self, only: Sequence[Job] | None) -> None:
        if only:
            self._jobs = list(only)
        else:
            await _or_none(self._add_timed_out_jobs())
        if not (self._jobs or self._run.failed):
            return
        limit = _MAX_JOBS_WITHOUT_TOKEN if self._history.anonymous else MAX_DIAGNOSED_JOBS
        jobs = _interleave_by_failed_step(self._jobs)
        unread = LogResult(missing=f"Only {limit} of a run's failed jobs are looked into at once.")
        self._skipped_logs = {job.id: unread for job in jobs[limit:]}
        work = (
            *map(self._latest_base_result, jobs),
            self._load_streak(self._run),
            *map(self._collect_for_job, jobs[:limit]),
        )
        await asyncio.gather(*map(_or_none, work))
        if source := self._inherited_from(self.failures()):
            await _or_none(self._load_streak(source))

    def failures(self) -> Failures:
        late = LogResult(missing="The log did not arrive in time.")
        read = [
            self._diagnose(job, self._log_results.get(job.id, late))
            for job in self._jobs
            if job.id not in self._skipped_logs
        ]
        unread = (
            infer_from_matrix(self._diagnose(job, self._skipped_logs[job.id]), read)
            for job in self._jobs
            if job.id in self._skipped_logs
        )
        found = Failures(self._run, sort_by_urgency([*read, *unread]))
        return replace(
            found, streak=self._streaks.get((self._inherited_from(found) or self._run).id)
        )

    def _diagnose(self, job: Job, log_result: LogResult) -> Failure:
        base, flakes = self._base_results.get(job.id), self._flakes.get(job.id, {}).values()
        base = base and replace(base, pending_run=self._unfinished_base_runs.get(job.id))
        return diagnose(self._run, job, log_result, base, flakes)

    @staticmethod
    def _inherited_from(found: Failures) -> Run | None:
        """Find the base run to blame, if every failure is unrelated to the change."""
        bases = (failure.base for failure in found.jobs if failure.diagnosis == "inherited")
        return next((base.run for base in bases if base and found.unrelated), None)

    async def _add_timed_out_jobs(self) -> None:
        """Find the jobs that reached their time limit, which GitHub reports as cancelled."""
        history, run = self._history, self._run
        if run.conclusion == "cancelled" and run.cancelled_as == "other":
            (self._run,) = await with_cancel_reasons(history, self._repo, [run])
            self._jobs = failing_jobs(self._run)
        if run.failed_jobs:
            self._jobs += await timed_out_among(history, self._repo, run, run.jobs)

    async def _collect_for_job(self, job: Job) -> None:
        log_result = await self._read_log(
            self._run, job, find_pass=partial(self._find_passing_job, job)
        )
        self._log_results[job.id] = log_result
        inherited = await _or_none(self._compare_with_base(job, log_result.excerpt))
        if not (inherited or self._history.anonymous):
            await self._find_flakes(job, log_result)

    async def _compare_with_base(self, job: Job, excerpt: Excerpt) -> bool:
        """Compare a job with its latest result, or if that says too little, with the one before."""
        if not excerpt.signature:
            return False
        passed_since: set[str] = set()
        async for run in self._base.runs():
            same_job = find_base_result(job, run)
            base = same_job or find_fail_fast_result(job, run)
            if base and passed_since.isdisjoint(job.name for job in base.jobs):
                base_logs = [
                    (failed_job, (await self._read_log(run, failed_job)).excerpt)
                    for failed_job in base.failed_jobs[:_MAX_SAME_NAME_JOBS]
                ]
                base = replace(
                    base, signatures=tuple(excerpt.signature for _, excerpt in base_logs)
                )
                inherited = is_inherited(self._run, job, excerpt, base)
                if same_job or inherited:
                    self._base_results[job.id] = base
                cut_short = base_logs and all(starmap(is_outage, base_logs))
                if inherited or (
                    same_job and not (cut_short or base_skipped_failed_step(job, base))
                ):
                    return inherited
            passed_since |= {
                other.name for other in run.final_jobs if other.succeeded and other.name != job.name
            }
        return False

    async def _latest_base_result(self, job: Job) -> BaseResult | None:
        async for run in self._base.runs():
            if result := find_base_result(job, run):
                return self._base_results.setdefault(job.id, result)
            if not run.finished and run.series == self._run.series:
                self._unfinished_base_runs[job.id] = run
        return None

    async def _find_passing_job(self, job: Job) -> Job | None:
        base = await _or_none(self._latest_base_result(job))
        return base.jobs[0] if base and not base.failed_jobs else None

    async def _find_flakes(self, job: Job, log_result: LogResult) -> None:
        since, signature = self._run.created_at - FLAKE_WINDOW_SECONDS, log_result.excerpt.signature
        kept = await self._history.flakes(self._run, job, since) if signature else []
        known = self._flakes[job.id] = {flake.job_id: flake for flake in kept}
        # With no signature to match, only this commit's own runs can say anything.
        query = RunQuery(self._run.workflow_id, sha=None if signature else self._run.sha)
        async with self._flaky_lock:
            if query not in self._flaky_jobs:
                self._flaky_jobs[query] = await load_recent_flaky_jobs(
                    self._history, self._repo, query, since
                )
        found = [
            flake
            for flaky_job in self._flaky_jobs[query]
            if flaky_job.name == job.name
            for flake in flaky_job.failures
        ]
        wanted = [
            (run, failed_job)
            for run, failed_job in found
            if failed_job.id not in known and (signature or failed_job.id == job.id)
        ]

        async def read(run: Run, flake: Job) -> None:
            excerpt = await read_flake_log(self._history, self._repo, run, flake, self.deadline)
            ended = flake.completed_at or run.updated_at
            known[flake.id] = Flake(flake.id, run.job_url(flake), ended, excerpt.signature)

        await asyncio.gather(*(read(run, flake) for run, flake in wanted[-MAX_FLAKE_LOGS:]))

    async def _load_streak(self, run: Run) -> None:
        if run.is_final and outcome_of(run) not in FAILED_OUTCOMES:
            return
        self._streaks[run.id] = await load_streak(self._history, self._repo, run)


def _interleave_by_failed_step(jobs: Sequence[Job]) -> list[Job]:
    """Put first one job for each step that failed, then a second for each, and so on."""
    seen: Counter[str] = Counter()

    def turn(job: Job) -> int:
        seen[step := job.failed_step.name if job.failed_step else ""] += 1
        return seen[step]

    return sorted(sorted(jobs, key=lambda job: (job.completed_at or 0, job.name)), key=turn)


async def _or_none(work: Awaitable[T]) -> T | None:
    """Go on without a piece of evidence that GitHub will not give."""
    try:
        return await work
    except (Unavailable, Forbidden, NotFound) as error:
        level = logging.DEBUG if isinstance(error, NotFound) else logging.INFO
        logger.log(level, "Could not load evidence for a diagnosis: %s", error)
        return None
