"""Collect the evidence about a run's failed jobs."""

import asyncio
import logging
from collections.abc import Awaitable, Iterable, Sequence
from functools import partial
from typing import Any, TypeVar

from msgspec.structs import replace

from bot.features.failures import rules
from bot.features.failures.base_results import (
    are_shards,
    find_base_result,
    related_failed_jobs,
    skipped_failed_step,
)
from bot.features.failures.evidence import Evidence, FailedJob
from bot.features.failures.flakes import FlakyJob, tested_code_key
from bot.features.failures.load_base_branch import BaseBranch
from bot.features.failures.load_flakes import MAX_FLAKE_LOGS, load_recent_flaky_jobs, read_flake_log
from bot.features.failures.load_reported_tests import ReportLoader
from bot.history.history import History
from bot.model.errors import Forbidden, NotFound, Unavailable
from bot.model.excerpt import Excerpt
from bot.model.failure import FLAKE_WINDOW_SECONDS, BaseResult, Flake, LogResult
from bot.model.job import Job
from bot.model.query import RunQuery
from bot.model.run import Repo, Run

logger = logging.getLogger(__name__)

T = TypeVar("T")

_MAX_SAME_NAME_JOBS = 3
_MAX_RELATED_JOBS = 6
_MAX_OTHER_ATTEMPTS = 2
_MAX_ADJACENT_RUNS = 4
"""The most runs on each side of a run that are searched for the job's nearest result."""
_MAX_BRANCH_RUNS = 200


class EvidenceLoader:
    """Loads evidence piece by piece, so that `evidence` can give a partial result at any time."""

    def __init__(
        self, history: History, repo: Repo, run: Run, base_branch: str, deadline: float
    ) -> None:
        self._history, self._repo, self._run, self._deadline = history, repo, run, deadline
        self._base = BaseBranch(history, repo, run, base_branch)
        self._reports = ReportLoader(history, repo, deadline)
        self._evidence: dict[int, Evidence] = {}
        self._latest_base_results: dict[int, BaseResult] = {}
        self._unfinished_base_runs: dict[int, Run] = {}
        self._flaky_jobs: dict[RunQuery, list[FlakyJob]] = {}
        self._flaky_lock = asyncio.Lock()

    def evidence(self, job: Job) -> Evidence:
        evidence = self._loaded_so_far(job)
        if base := evidence.base or self._latest_base_results.get(job.id):
            base = replace(base, pending_run=self._unfinished_base_runs.get(job.id))
        return replace(evidence, base=base, base_is_assumed=self._base.is_assumed)

    async def load_base_result(self, job: Job) -> BaseResult | None:
        """Find a job's latest result on the base. This reads no logs."""
        async for run in self._base.runs():
            if result := find_base_result(job, run):
                return self._latest_base_results.setdefault(job.id, result)
            if not run.finished and run.event == self._run.event:
                self._unfinished_base_runs[job.id] = run
        return None

    async def load(self, job: Job) -> None:
        """Read a job's log, and then the other evidence that could change its diagnosis."""
        find_pass = partial(self._find_passing_job, job)
        log = await self._history.read_log(self._repo, self._run, job, self._deadline, find_pass)
        self._update(job, log=log)
        if all(map(rules.is_external, self.evidence(job).failed.steps)):
            return
        log = await self._reports.with_tests(self._run, job, log)
        self._update(job, log=log)
        await or_none(self._load_base_failures(job))
        evidence = self.evidence(job)
        is_own_base = any(base.run.series == self._run.series for base in evidence.base_failures)
        if self._history.anonymous:
            return
        if self._is_inherited(job) and not is_own_base:
            # Only a recorded flake justifies the requests that could overturn this diagnosis.
            since = self._run.created_at - FLAKE_WINDOW_SECONDS
            if not await self._history.flakes(self._run, job, since):
                return
        flakes = await or_none(self._load_flakes(job, log.excerpt)) or []
        flakes = await self._reports.with_flakes(evidence.failed, flakes)
        evidence = replace(evidence, flakes=tuple(flakes))
        may_be_excused = any(rules.excuses_for(evidence, step) for step in evidence.failed.steps)
        adjacent = []
        if may_be_excused or flakes:
            adjacent = await self._load_adjacent_failures(job)
        # Flakes are no excuse until it is known whether the failure keeps coming back.
        self._update(job, flakes=tuple(flakes), adjacent_failures=tuple(adjacent))

    def _loaded_so_far(self, job: Job) -> Evidence:
        return self._evidence.get(job.id) or Evidence(self._run, job)

    def _update(self, job: Job, **fields: Any) -> None:
        self._evidence[job.id] = replace(self._loaded_so_far(job), **fields)

    def _is_inherited(self, job: Job) -> bool:
        evidence = self.evidence(job)
        return all(
            rules.excuses_for(evidence, step) == {"inherited"} for step in evidence.failed.steps
        )

    async def _find_passing_job(self, job: Job) -> Job | None:
        base = await or_none(self.load_base_result(job))
        return base.jobs[0] if base and not base.failed_jobs else None

    async def _read_logs(self, own: Job, run: Run, jobs: Iterable[Job]) -> list[FailedJob]:
        """Read the logs of other failed jobs, to compare them with the job `own`."""
        excerpt = self.evidence(own).failed.excerpt

        async def read(job: Job) -> FailedJob:
            log = await self._history.read_log(self._repo, run, job, self._deadline)
            return await self._reports.to_compare(excerpt, run, job, log)

        return await asyncio.gather(*map(read, jobs))

    async def _read_result(self, own: Job, result: BaseResult) -> list[FailedJob]:
        return await self._read_logs(own, result.run, result.failed_jobs[:_MAX_SAME_NAME_JOBS])

    async def _load_base_failures(self, job: Job) -> None:
        """Go back through the base's runs to a result that says whether the failed step works."""
        failed = self.evidence(job).failed
        if not (failed.symptoms or failed.is_outage):
            return
        failures: list[FailedJob] = []
        has_later_result: set[str] = set()
        async for run in self._base.runs():
            same_job = []
            if result := find_base_result(job, run):
                same_job = await self._read_result(job, result)
                failures += same_job
                self._update(job, base=result, base_failures=tuple(failures))
            if not _shows_all(failures, run, failed):
                related = related_failed_jobs(job, run)
                related = [other for other in related if other.name not in has_later_result]
                failures += await self._read_logs(job, run, related[:_MAX_RELATED_JOBS])
                self._update(job, base_failures=tuple(failures))
            was_outage = same_job and all(other.is_outage for other in same_job)
            is_decisive = result and not (was_outage or skipped_failed_step(job, result))
            # An entry ahead may have inherited the failure in its turn, so look further back.
            passed_it_on = run.queued_pr and _shows_all(failures, run, failed)
            if (is_decisive or self._is_inherited(job)) and not passed_it_on:
                return
            has_later_result |= {other.name for other in run.final_jobs if other.succeeded}
            has_later_result |= {other.job.name for other in failures if not other.is_outage}

    async def _load_flakes(self, job: Job, excerpt: Excerpt) -> list[Flake]:
        run, history = self._run, self._history
        since = run.created_at - FLAKE_WINDOW_SECONDS
        has_signature = any(step.signature for step in excerpt.failed_steps)
        # With no signature to match, only a later pass of this same code can show a flake.
        only_this_commit = not has_signature and run.event != "merge_group"
        query = RunQuery(run.workflow_id, sha=run.sha if only_this_commit else None)
        async with self._flaky_lock:
            if query not in self._flaky_jobs:
                self._flaky_jobs[query] = await load_recent_flaky_jobs(
                    history, self._repo, query, since
                )
        names = [other.name for other in run.jobs]
        found = [
            flake
            for flaky_job in self._flaky_jobs[query]
            if are_shards(job.name, flaky_job.name, names)
            for flake in flaky_job.failures
        ]
        stored = await history.flakes(run, job, since) if has_signature else []
        stored_ids = {flake.job_id for flake in stored}
        unread = [
            (flake_run, failed)
            for flake_run, failed in found
            if failed.id not in stored_ids and (has_signature or failed.id == job.id)
        ]
        unread.sort(key=lambda pair: (pair[1].id == job.id, pair[1].started_at or 0))
        read = (self._read_flake(excerpt, *flake) for flake in unread[-MAX_FLAKE_LOGS:])
        return [*stored, *await asyncio.gather(*read)]

    async def _read_flake(self, own: Excerpt, run: Run, job: Job) -> Flake:
        failed = await read_flake_log(self._history, self._repo, run, job, self._deadline)
        step_names = tuple(step.name for step in failed.job.failed_steps)
        excerpt = (await self._reports.to_compare(own, run, job, LogResult(failed.excerpt))).excerpt
        ended_at = job.completed_at or run.updated_at
        return Flake(
            job.id, run.job_url(job), ended_at, excerpt.signature, excerpt.failed_tests, step_names
        )

    async def _load_adjacent_failures(self, job: Job) -> list[FailedJob]:
        """Read the job's other failed attempts, and its nearest results on the branch if failed."""
        run = self._run
        # `_load_flakes` has just listed the workflow's runs, so the cache has them.
        query = RunQuery(run.workflow_id, event=run.event, head_repo_id=run.head_repo_id)
        if run.event != "merge_group":
            query = RunQuery.series_of(run)
        runs = await self._history.cached_runs(self._repo, query, _MAX_BRANCH_RUNS)
        if run.event == "merge_group":
            runs = [other for other in runs if tested_code_key(other) == tested_code_key(run)]
        latest = next((other for other in runs if other.id == run.id), run)
        if latest.attempt > run.attempt:
            (run,) = await self._history.with_jobs(self._repo, [latest], steps=True)
        attempts = [
            other
            for other in run.executed_jobs
            if other.name == job.name and other.attempt != job.attempt and other.failed
        ]
        earlier = [other for other in runs if other.sort_key < run.sort_key]
        later = [other for other in reversed(runs) if other.sort_key > run.sort_key]
        found = await asyncio.gather(
            self._read_logs(job, run, attempts[-_MAX_OTHER_ATTEMPTS:]),
            self._load_nearest_failures(job, earlier),
            self._load_nearest_failures(job, later),
        )
        return [failed for group in found for failed in group]

    async def _load_nearest_failures(self, job: Job, runs: Sequence[Run]) -> list[FailedJob]:
        """Read the job's first result among some runs, unless that result is a pass."""
        for listed in runs[:_MAX_ADJACENT_RUNS]:
            (run,) = await self._history.with_jobs(self._repo, [listed], steps=True)
            if result := find_base_result(job, run):
                return await self._read_result(job, result)
        return []


def _shows_all(failures: Iterable[FailedJob], run: Run, failed: FailedJob) -> bool:
    """Check whether the failures of one base run have every symptom of a failed job."""
    in_run = (other.symptoms for other in failures if other.run.id == run.id)
    return failed.symptoms <= set().union(*in_run)


async def or_none(work: Awaitable[T]) -> T | None:
    """Await a piece of evidence, or return None if GitHub does not provide it."""
    try:
        return await work
    except (Unavailable, Forbidden, NotFound) as error:
        level = logging.DEBUG if isinstance(error, NotFound) else logging.INFO
        logger.log(level, "Could not load evidence for a diagnosis: %s", error)
        return None
