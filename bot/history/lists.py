"""Lists and searches runs, and loads their jobs."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Sequence
from functools import partial

from msgspec.structs import replace

from bot.github.quota import MAX_IN_FLIGHT, MAX_REQUESTS_PER_MINUTE
from bot.history.computing import ComputeQueue
from bot.history.repos import Repos
from bot.history.source import Source
from bot.history.workflows import cached_workflows, with_workflow_names, workflows
from bot.model.durations import DAY, HOUR, MINUTE
from bot.model.errors import NotFound, Unavailable
from bot.model.query import RunQuery
from bot.model.run import Repo, Run

logger = logging.getLogger(__name__)

RERUN_WINDOW_SECONDS = 30 * DAY
"""GitHub allows a re-run for this long. The run keeps its original position in every list."""
_MAX_FETCH_FAILURES = 4
_MAX_RELISTED_RUNS = 300
"""Up to this many runs are listed again for every period, in three conditional requests."""


class RunLists:
    def __init__(self, source: Source, repos: Repos, computing: ComputeQueue) -> None:
        self._source = source
        self._repos = repos
        self._computing = computing
        self._indexed_until: defaultdict[int, int] = defaultdict(int)
        """For each repository, the creation time of the newest run seen in a filtered list."""
        self._period_runs_memo: dict[Run, Run] = {}
        """Maps a run without jobs to the same run with them. A digest reads each several times."""
        self.reruns_checked_at: dict[str, int] = {}
        """For each repository whose older runs were not listed again, when they last were."""
        self.workflows = partial(workflows, source)
        self.cached_workflows = partial(cached_workflows, source)

    async def cached_runs(self, repo: Repo, query: RunQuery, limit: int) -> list[Run]:
        """List the newest cached runs that match a query, without their jobs."""
        return await self._source.cache.runs.search(repo.id, query, limit)

    async def cached_between(self, repo: Repo, since: int, until: int) -> list[Run]:
        """List the cached runs that were created before `until` and updated since `since`."""
        return await self._source.cache.runs.active_between(repo.id, since, until)

    async def search(
        self, repo: Repo, query: RunQuery, limit: int, *, page_size: int = 50
    ) -> list[Run]:
        """List the newest runs that match a query, without their jobs."""
        pages = self._pages_until_limit(repo, query, query, limit, page_size)
        listed = [run.created_at async for page in pages for run in page]
        if query.api_filters != RunQuery(query.workflow_id):
            self._indexed_until[repo.id] = max([self._indexed_until[repo.id], *listed])
            await self._fetch_unindexed_runs(repo, query, limit)
        await self._require_a_readable_run(repo)
        return await with_workflow_names(
            self._source, repo, await self.cached_runs(repo, query, limit)
        )

    async def _require_a_readable_run(self, repo: Repo) -> None:
        """Raise if no listed run could be parsed, so that a reply does not report "no runs".

        Polling and delivery continue, so that they pick up the first run that can be read.
        """
        if not (self._source.allows_stale and repo.name in self._source.unreadable):
            return
        if not await self.cached_runs(repo, RunQuery(), 1):
            raise Unavailable(
                f"Laptime could not read any of the runs listed for {repo.name}: they are not in "
                "the form that GitHub uses. Check GITHUB_API_URL."
            )

    async def _fetch_unindexed_runs(self, repo: Repo, query: RunQuery, limit: int) -> None:
        """Cache the matching runs that GitHub's filtered list does not show yet.

        Filtered lists come from a search index that can be weeks behind, unlike the unfiltered
        list.

        One unfiltered page shows whether the index lags. The check is skipped if the index already
        has the run at which the search starts.
        """
        indexed_until = self._indexed_until[repo.id]
        if query.before and indexed_until >= query.before[0]:
            return
        oldest_wanted = indexed_until or self._source.clock() - RERUN_WINDOW_SECONDS
        async for page in self._pages_until_limit(
            repo, RunQuery(query.workflow_id), query, limit, 100
        ):
            index_lags = any(
                run.created_at > indexed_until
                for run in await self.cached_runs(repo, query.api_filters, 1)
            )
            if not index_lags or page[-1].created_at < oldest_wanted:
                return

    async def _pages_until_limit(
        self, repo: Repo, listed: RunQuery, query: RunQuery, limit: int, size: int
    ) -> AsyncIterator[list[Run]]:
        """Yield pages of the `listed` runs until the cache has `limit` matches for `query`."""
        has_cached_runs = bool(await self.cached_runs(repo, query, 1))
        budget = limit + (500 if self._source.github.anonymous else 3000)
        async for page in self.pages(repo, listed, size, has_fallback=has_cached_runs):
            yield page
            matches = await self.cached_runs(repo, query, limit)
            budget -= len(page)
            enough = len(matches) >= limit and matches[-1].sort_key >= min(
                run.sort_key for run in page
            )
            if enough or budget <= 0:
                return

    async def pages(
        self,
        repo: Repo,
        query: RunQuery,
        size: int,
        *,
        has_fallback: bool = False,
        prefetch: bool = False,
    ) -> AsyncIterator[list[Run]]:
        """Yield and cache the pages of a list of runs.

        `has_fallback` says that cached data can be used if GitHub is unavailable.
        """
        github = self._source.github
        github = replace(github, prefetches_pages=prefetch and not github.anonymous)
        pages = github.runs(repo.name, query, size)
        try:
            while page := await self._source.fetch(
                repo.name, lambda: anext(pages, None), has_fallback=has_fallback
            ):
                await self._source.cache.runs.save_runs(page)
                await self._repos.recheck_if_private(repo, page)
                has_fallback = True
                yield page
        except NotFound:
            logger.debug("GitHub has no list of runs for %s", repo.name)

    async def cache_jobs(
        self, repo: Repo, runs: Sequence[Run], on_progress: Callable[[], None] = lambda: None
    ) -> None:
        """Fetch and cache missing jobs. One failed request is tolerated, but several stop it."""
        source = self._source
        slots = asyncio.Semaphore(MAX_IN_FLIGHT)
        failures: list[Unavailable] = []

        def should_stop() -> bool:
            return len(failures) >= _MAX_FETCH_FAILURES or source.has_failed(repo.name)

        async def fetch_jobs(run: Run) -> None:
            try:
                async with slots:
                    if should_stop():
                        return
                    jobs = await source.fetch_uncached_jobs(repo.name, run)
                # The next request is already on its way while these jobs are written.
                await source.cache.runs.save(run, jobs)
            except Unavailable as error:
                failures.append(error)
            except NotFound:
                logger.debug("GitHub has no jobs for run %s of %s", run.id, repo.name)
            on_progress()

        missing = list({run.id: run for run in runs if not run.jobs_cached}.values())
        for start in range(0, len(missing), MAX_REQUESTS_PER_MINUTE):
            next_batch = time.monotonic() + MINUTE
            await asyncio.gather(*map(fetch_jobs, missing[start : start + MAX_REQUESTS_PER_MINUTE]))
            if missing[start + MAX_REQUESTS_PER_MINUTE :] and not should_stop():
                await asyncio.sleep(next_batch - time.monotonic())
        if failures:
            source.record_failure(repo.name, failures[0])

    async def require_jobs(self, repo: Repo, run: Run) -> Run:
        """Return a run with its jobs and steps, or raise if they are unavailable."""
        (run,) = await self.with_jobs(repo, [run], steps=True)
        if not run.has_jobs:
            self._source.raise_if_failed(repo.name)
            if run.finished or not await self._exists(repo, run):
                raise NotFound(f"GitHub has deleted the jobs of run #{run.number}.")
        self._source.record_cache_fallback(repo.name, run.seen_at)
        return run

    async def _exists(self, repo: Repo, run: Run) -> bool:
        """Return whether GitHub has a run. A new run and a deleted run both have no jobs."""
        try:
            await self._source.github.run(repo.name, run.id)
        except NotFound:
            return False
        return True

    async def with_jobs(self, repo: Repo, runs: Sequence[Run], *, steps: bool = False) -> list[Run]:
        """Return the runs with their jobs. `jobs_cached` stays false where fetching failed."""
        await self.cache_jobs(repo, runs)
        current = [
            run if run.jobs_cached else await self._source.cache.runs.find(repo.id, run.id) or run
            for run in runs
        ]
        memoized = [None if steps else self._period_runs_memo.get(run) for run in current]
        unread = [run for run, loaded in zip(current, memoized, strict=True) if not loaded]
        load_jobs = partial(self._source.cache.runs.with_jobs, steps=steps)
        read = iter(await self._computing.read_in_batches(load_jobs, unread))
        return [loaded or next(read) for loaded in memoized]

    async def period_runs(
        self, repo: Repo, since: int, until: int, *, steps: bool = False
    ) -> list[Run]:
        """List the runs that may have finished an attempt in a period, with their jobs."""
        await self._list_back_to(
            repo, since - (0 if self._source.github.anonymous else RERUN_WINDOW_SECONDS)
        )
        await self._require_a_readable_run(repo)
        # `updated_at` can lag a little behind a run's last job.
        runs = await self._source.cache.runs.active_between(repo.id, since - HOUR, until)
        # The newest runs are fetched first, so that a rate limit leaves out only the oldest.
        ended = [run for run in runs[::-1] if run.is_final or run.attempt > 1]
        runs = await self.with_jobs(repo, ended, steps=steps)
        self._period_runs_memo |= {
            bare_run: run for bare_run, run in zip(ended, runs, strict=True) if bare_run.jobs_cached
        }
        runs = await with_workflow_names(self._source, repo, runs)
        if not any(run.has_jobs for run in runs):
            self._source.raise_if_failed(repo.name)
        return runs

    async def history_start(self, repo: Repo) -> int | None:
        """Return the oldest cached run's creation time, or None if it is its workflow's first."""
        oldest = await self._source.cache.runs.oldest(repo.id)
        return oldest.created_at if oldest and oldest.number > 1 else None

    async def _list_back_to(self, repo: Repo, horizon: int) -> None:
        store = self._source.cache.repos
        now = int(self._source.clock())
        back_to, listed_at = await store.listed_range(repo.id) or (now, 0)
        recent = back_to <= horizon and now - listed_at < HOUR
        stop = horizon
        if recent and not await self._is_cheap_to_relist(repo, horizon):
            # A hosted job runs for six hours at most, so older runs have seldom changed since.
            stop = listed_at - 6 * HOUR
        skipped_older = False
        has_cached_runs = recent or bool(await self.cached_runs(repo, RunQuery(), 1))
        async for page in self.pages(
            repo, RunQuery(), 100, has_fallback=has_cached_runs, prefetch=not recent
        ):
            if min(run.created_at for run in page) < stop:
                older = RunQuery(before=min(run.sort_key for run in page))
                unlisted = await self.cached_runs(repo, older, 1)
                skipped_older = any(run.created_at >= horizon for run in unlisted)
                break
        if self._source.has_failed(repo.name):
            if listed_at:
                self._source.record_cache_fallback(repo.name, listed_at)
        elif not recent:
            await store.mark_listed(repo.id, horizon, now)
        elif skipped_older:
            await self._recheck_failures(repo, max(horizon, now - RERUN_WINDOW_SECONDS), stop)
            self.reruns_checked_at[repo.name] = listed_at

    async def _is_cheap_to_relist(self, repo: Repo, horizon: int) -> bool:
        # Without a token, even a conditional request counts against the rate limit.
        if self._source.github.anonymous:
            return False
        newest = await self.cached_runs(repo, RunQuery(), _MAX_RELISTED_RUNS + 1)
        return sum(run.created_at >= horizon for run in newest) <= _MAX_RELISTED_RUNS

    async def _recheck_failures(self, repo: Repo, since: int, until: int) -> None:
        """Refresh older failed runs. A re-run changes its entry in the list, or removes it."""
        source = self._source
        failures = RunQuery(conclusions=("failure",))
        cached = await source.cache.runs.search(repo.id, failures, 100)
        if not (ids := {run.id for run in cached if since <= run.created_at < until}):
            return
        listed: list[Run] = await anext(self.pages(repo, failures, 100, has_fallback=True), [])
        for run_id in ids - {run.id for run in listed}:
            try:
                fetch = partial(source.github.run, repo.name, run_id)
                if run := await source.fetch(repo.name, fetch, has_fallback=True):
                    await source.cache.runs.save_runs([run])
            except NotFound:
                logger.debug("GitHub has deleted run %s of %s", run_id, repo.name)
