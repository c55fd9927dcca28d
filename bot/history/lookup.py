"""Looks up one run by its id, with as few round trips to GitHub as possible."""

import asyncio
import logging
from collections.abc import Awaitable
from functools import partial

from msgspec.structs import replace

from bot.history.repos import Repos
from bot.history.source import Source
from bot.history.workflows import with_workflow_names
from bot.model.errors import NotFound
from bot.model.job import Job
from bot.model.run import Repo, Run

logger = logging.getLogger(__name__)

_ATTEMPT_FIELDS = ("attempt", "status", "conclusion", "started_at", "updated_at")
_MAX_ANNOTATION_LENGTH = 20_000


class RunLookup:
    def __init__(self, source: Source, repos: Repos) -> None:
        self._source = source
        self._repos = repos

    async def run(
        self, name_or_id: str | int, run_id: int, attempt: int | None
    ) -> tuple[Repo, Run]:
        """Return a run with its jobs and steps. The requests to GitHub are made concurrently."""
        name = name_or_id if isinstance(name_or_id, str) else None
        cached_repo = await self._source.cache.repos.find(name_or_id)
        cached = await self._source.cache.runs.find(cached_repo.id, run_id) if cached_repo else None
        address = name or (cached_repo or await self._repos.find(name_or_id)).name
        call = partial(self._fetch_with_jobs, address, run_id, cached)
        fetch = asyncio.create_task(
            self._source.fetch(
                cached_repo.name if cached_repo else address,
                call,
                has_fallback=_has_cached_jobs(cached),
            )
        )
        try:
            # A run in progress already costs two requests. Its response says whether the repository
            # is public, which saves a third.
            in_progress = cached and not cached.jobs_cached
            is_public = (
                cached_repo
                and cached_repo.public
                and in_progress
                and await _confirms_public(fetch, cached_repo)
            )
            repo = (
                cached_repo
                if cached_repo and is_public
                else await self._repos.refresh(name_or_id, cached_repo)
            )
            fresh = await self._await_fetch(fetch, repo, run_id)
        finally:
            fetch.cancel()
            await asyncio.gather(fetch, return_exceptions=True)
        await self._repos.recheck_if_private(repo, [fresh] if fresh else [])
        run = await self._source.cache.runs.find(repo.id, run_id)
        if run is None:
            self._source.raise_if_failed(repo.name)
            raise _run_not_found(repo, run_id)
        if not fresh:
            self._source.record_cache_fallback(repo.name, run.seen_at)
        if attempt and attempt != run.attempt:
            run = await self._earlier_attempt(repo, run, attempt)
        named = await with_workflow_names(self._source, repo, [run])
        (run,) = await self._source.cache.runs.with_jobs(named, steps=True)
        return repo, run

    async def fetch_run(self, repo: Repo, run_id: int, attempt: int | None = None) -> Run:
        """Fetch the current state of a run or of one of its attempts, without its jobs."""
        run = await self._source.github.run(repo.name, run_id, attempt)
        if not attempt:
            await self._source.cache.runs.save_runs([run])
        await self._repos.recheck_if_private(repo, [run])
        return run

    async def run_id_of_job(self, repo: Repo, job_id: int) -> int:
        """Find the id of a job's run."""
        try:
            return await self._source.github.run_id_of_job(repo.name, job_id)
        except NotFound:
            raise NotFound(f"{repo.name} has no Actions job with id {job_id}.") from None

    async def annotations(self, repo: Repo, run: Run, job: Job) -> list[str]:
        """Return a finished job's annotations. They never change, so they are fetched once."""
        store = self._source.cache.runs
        if (annotations := await store.annotations(run, job.id)) is None:
            fetch = partial(self._source.github.annotations, repo.name, job.id)
            annotations = await self._source.fetch(repo.name, fetch, has_fallback=True)
            if annotations is not None:
                # The masking patterns are slow to import.
                from bot.logs import mask

                annotations = [mask(text[:_MAX_ANNOTATION_LENGTH]) for text in annotations]
                await store.save_annotations(run, job.id, annotations)
        return annotations or []

    async def _fetch_with_jobs(self, repo: str, run_id: int, cached: Run | None) -> Run:
        jobs: list[Job] | None = None
        if cached and cached.jobs_cached:
            run = await self._source.github.run(repo, run_id)
        else:
            listing = self._listed_jobs(repo, cached or Run(id=run_id))
            run, jobs = await asyncio.gather(self._source.github.run(repo, run_id), listing)
            _require_jobs_if_finished(run, jobs)
        if cached and cached.cached_attempt and run.attempt > cached.attempt:
            if jobs is not None:
                await self._source.cache.runs.save(cached, jobs)
            run = replace(run, cached_attempt=cached.cached_attempt)
            jobs = await self._listed_jobs(repo, run)
            _require_jobs_if_finished(run, jobs)
        await self._source.cache.runs.save(run, jobs)
        return run

    async def _listed_jobs(self, repo: str, run: Run) -> list[Job] | None:
        """Fetch the jobs that the cache lacks, or return None if GitHub has no list of them."""
        try:
            return await self._source.fetch_uncached_jobs(repo, run)
        except NotFound:
            return None

    async def _await_fetch(
        self, fetch: Awaitable[Run | None], repo: Repo, run_id: int
    ) -> Run | None:
        try:
            return await fetch
        except NotFound:
            cached = await self._source.cache.runs.find(repo.id, run_id)
            if not (cached and cached.has_jobs):
                raise _run_not_found(repo, run_id) from None
            self._source.record_deleted(cached)
            return None

    async def _earlier_attempt(self, repo: Repo, run: Run, attempt: int) -> Run:
        if attempt > run.attempt:
            raise NotFound(f"That run has no attempt {attempt}; its latest is {run.attempt}.")
        try:
            fetch = partial(self._source.github.run, repo.name, run.id, attempt)
            if earlier := await self._source.fetch(repo.name, fetch, has_fallback=True):
                fields = {key: getattr(earlier, key) for key in _ATTEMPT_FIELDS}
                return replace(run, **fields)
        except NotFound:
            logger.debug("GitHub has no attempt %s of run %s", attempt, run.id)
        (with_jobs,) = await self._source.cache.runs.with_jobs([run])
        for inferred in with_jobs.attempts():
            if inferred.attempt == attempt:
                return inferred
        self._source.raise_if_failed(repo.name)
        raise NotFound(f"GitHub no longer has attempt {attempt} of that run.")


def _require_jobs_if_finished(run: Run, jobs: list[Job] | None) -> None:
    """Accept a missing list of jobs for an unfinished run: a new one can answer before its list."""
    if jobs is None and run.finished:
        raise NotFound(f"GitHub has no jobs for run #{run.number}.")


def _has_cached_jobs(cached: Run | None) -> bool:
    return bool(cached and cached.has_jobs)


async def _confirms_public(fetch: asyncio.Task[Run | None], repo: Repo) -> bool:
    await asyncio.wait([fetch])
    run = None if fetch.exception() else fetch.result()
    return bool(run and (run.repo_id, run.private) == (repo.id, False))


def _run_not_found(repo: Repo, run_id: int) -> NotFound:
    hint = ""
    # Real run ids are far larger, so the user probably gave the run's number.
    if run_id < 1_000_000:
        hint = f" For #{run_id}, write number:{run_id} or base:#{run_id}."
    return NotFound(f"{repo.name} has no run with id {run_id}, or GitHub has deleted it.{hint}")
