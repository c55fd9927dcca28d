"""One run by its id, in as few round trips as can be."""

import asyncio
import contextlib
from collections.abc import Awaitable
from functools import partial

from msgspec.structs import replace

from bot.history.repos import Repos
from bot.history.source import Source
from bot.history.workflows import with_workflow_names
from bot.model.errors import NotFound
from bot.model.job import Job
from bot.model.run import Repo, Run

_ATTEMPT_FIELDS = ("attempt", "status", "conclusion", "started_at", "updated_at")
_MAX_ANNOTATION_LENGTH = 20_000


class RunLookup:
    def __init__(self, source: Source, repos: Repos) -> None:
        self._source = source
        self._repos = repos

    async def run(self, which: str | int, run_id: int, attempt: int | None) -> tuple[Repo, Run]:
        """Find a run with its rows and steps, asking GitHub its questions side by side."""
        name = which if isinstance(which, str) else None
        known = await self._source.cache.repos.find(which)
        cached = await self._source.cache.runs.find(known.id, run_id) if known else None
        address = name or (known or await self._repos.find(which)).name
        call = partial(self._fetch_with_jobs, address, run_id, cached)
        fetch = asyncio.create_task(
            self._source.fetch(
                known.name if known else address, call, has_fallback=_has_cached_jobs(cached)
            )
        )
        try:
            # A run in progress takes two requests already, and vouches for its own repository.
            going = cached and not cached.jobs_cached
            vouched = known and known.public and going and await _confirms_public(fetch, known)
            repo = known if known and vouched else await self._repos.refresh(which, known)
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
        return repo, (await self._source.cache.runs.with_jobs(named, steps=True))[0]

    async def fetch_run(self, repo: Repo, run_id: int, attempt: int | None = None) -> Run:
        """Ask GitHub how a run or one of its attempts stands, without its rows."""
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
        """Read what GitHub noted on a finished job, which never changes."""
        store = self._source.cache.runs
        if (notes := await store.annotations(run, job.id)) is None:
            fetch = partial(self._source.github.annotations, repo.name, job.id)
            if (notes := await self._source.fetch(repo.name, fetch, has_fallback=True)) is not None:
                # Its patterns are slow to load.
                from bot.logs import mask

                notes = [mask(each[:_MAX_ANNOTATION_LENGTH]) for each in notes]
                await store.save_annotations(run, job.id, notes)
        return notes or []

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
        with contextlib.suppress(NotFound):
            fetch = partial(self._source.github.run, repo.name, run.id, attempt)
            if then := await self._source.fetch(repo.name, fetch, has_fallback=True):
                facts = {key: getattr(then, key) for key in _ATTEMPT_FIELDS}
                return replace(run, **facts)
        (whole,) = await self._source.cache.runs.with_jobs([run])
        for inferred in whole.attempts():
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
    hint = f" For #{run_id}, write number:{run_id} or base:#{run_id}." * (run_id < 1_000_000)
    return NotFound(f"{repo.name} has no run with id {run_id}, or GitHub has deleted it.{hint}")
