"""Many runs: searches, and the rows that go with them."""

import asyncio
import contextlib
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

RERUN_WINDOW_SECONDS = 30 * DAY
"""A run can be run again for this long, and keeps its old place in every list."""
_MAX_FETCH_FAILURES = 4


class RunLists:
    def __init__(self, source: Source, repos: Repos, computing: ComputeQueue) -> None:
        self._source = source
        self._repos = repos
        self._computing = computing
        self._indexed_until: defaultdict[int, int] = defaultdict(int)
        """For each repository, the time up to which its filtered lists are known to reach."""
        self._period_runs_memo: dict[Run, Run] = {}
        """Runs with their rows, by their headers. A digest comes back to them several times."""
        self.workflows = partial(workflows, source)
        self.cached_workflows = partial(cached_workflows, source)

    async def cached_runs(self, repo: Repo, query: RunQuery, limit: int) -> list[Run]:
        """List the newest runs that match in the cache alone, without their rows."""
        return await self._source.cache.runs.search(repo.id, query, limit)

    async def cached_between(self, repo: Repo, since: int, until: int) -> list[Run]:
        """List the cached runs that were created before `until` and updated since `since`."""
        return await self._source.cache.runs.active_between(repo.id, since, until)

    async def search(
        self, repo: Repo, query: RunQuery, limit: int, *, page_size: int = 50
    ) -> list[Run]:
        """List the newest runs that match, without their rows."""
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
        """Fail an answer that would take a list of unreadable runs for an empty one.

        Polling and delivery go on, so that they pick up the first run that can be read.
        """
        if not (self._source.allows_stale and repo.name in self._source.unreadable):
            return
        if not await self.cached_runs(repo, RunQuery(), 1):
            raise Unavailable(
                f"Laptime could not read any of the runs listed for {repo.name}: they are not in "
                "the form that GitHub uses. Check GITHUB_API_URL."
            )

    async def _fetch_unindexed_runs(self, repo: Repo, query: RunQuery, limit: int) -> None:
        """A list with a filter comes from an index that can be weeks behind. The plain one is not.

        One page of that shows whether it is, unless the index has the run that is searched from.
        """
        reach = self._indexed_until[repo.id]
        if query.before and reach >= query.before[0]:
            return
        floor = reach or self._source.clock() - RERUN_WINDOW_SECONDS
        async for page in self._pages_until_limit(
            repo, RunQuery(query.workflow_id), query, limit, 100
        ):
            lags = any(
                run.created_at > reach for run in await self.cached_runs(repo, query.api_filters, 1)
            )
            if not lags or page[-1].created_at < floor:
                return

    async def _pages_until_limit(
        self, repo: Repo, listed: RunQuery, query: RunQuery, limit: int, size: int
    ) -> AsyncIterator[list[Run]]:
        """Page through one list until it has gone past the runs that a query wants."""
        known = bool(await self.cached_runs(repo, query, 1))
        budget = limit + (500 if self._source.github.anonymous else 3000)
        async for page in self.pages(repo, listed, size, has_fallback=known):
            yield page
            found = await self.cached_runs(repo, query, limit)
            budget -= len(page)
            enough = len(found) >= limit and found[-1].sort_key >= min(run.sort_key for run in page)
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
        """Page through GitHub's list, caching it. `has_fallback` means the cache can answer."""
        github = self._source.github
        github = replace(github, prefetches_pages=prefetch and not github.anonymous)
        pages = github.runs(repo.name, query, size)
        with contextlib.suppress(NotFound):
            while page := await self._source.fetch(
                repo.name, lambda: anext(pages, None), has_fallback=has_fallback
            ):
                await self._source.cache.runs.save_runs(page)
                await self._repos.recheck_if_private(repo, page)
                has_fallback = True
                yield page

    async def cache_jobs(
        self, repo: Repo, runs: Sequence[Run], on_progress: Callable[[], None] = lambda: None
    ) -> None:
        """Fetch the rows that the cache lacks. One run that fails stops no other; a few do."""
        source, slots = self._source, asyncio.Semaphore(MAX_IN_FLIGHT)
        failures: list[Unavailable] = []

        def given_up() -> bool:
            return len(failures) >= _MAX_FETCH_FAILURES or source.has_failed(repo.name)

        async def fill_one(run: Run) -> None:
            async with slots:
                try:
                    if not given_up():
                        await source.cache.runs.save(
                            run, await source.fetch_uncached_jobs(repo.name, run)
                        )
                except Unavailable as error:
                    failures.append(error)
                except NotFound:
                    pass
            on_progress()

        missing = list({run.id: run for run in runs if not run.jobs_cached}.values())
        for start in range(0, len(missing), MAX_REQUESTS_PER_MINUTE):
            next_batch = time.monotonic() + MINUTE
            await asyncio.gather(*map(fill_one, missing[start : start + MAX_REQUESTS_PER_MINUTE]))
            if missing[start + MAX_REQUESTS_PER_MINUTE :] and not given_up():
                await asyncio.sleep(next_batch - time.monotonic())
        if failures:
            source.record_failure(repo.name, failures[0])

    async def require_jobs(self, repo: Repo, run: Run) -> Run:
        """Add a run's rows and steps, without which there is no answer."""
        (run,) = await self.with_jobs(repo, [run], steps=True)
        if not run.has_jobs:
            self._source.raise_if_failed(repo.name)
            if run.finished or not await self._exists(repo, run):
                raise NotFound(f"GitHub has deleted the jobs of run #{run.number}.")
        self._source.record_cache_fallback(repo.name, run.seen_at)
        return run

    async def _exists(self, repo: Repo, run: Run) -> bool:
        """Tell a new run that has no list of jobs yet from a cached one that has been deleted."""
        try:
            await self._source.github.run(repo.name, run.id)
        except NotFound:
            return False
        return True

    async def with_jobs(self, repo: Repo, runs: Sequence[Run], *, steps: bool = False) -> list[Run]:
        """Add the runs' rows. A run whose rows could not be had is left unsettled."""
        await self.cache_jobs(repo, runs)
        current = [
            run if run.jobs_cached else await self._source.cache.runs.find(repo.id, run.id) or run
            for run in runs
        ]
        known = [None if steps else self._period_runs_memo.get(run) for run in current]
        unread = [run for run, whole in zip(current, known, strict=True) if not whole]
        with_rows = partial(self._source.cache.runs.with_jobs, steps=steps)
        read = iter(await self._computing.read_in_batches(with_rows, unread))
        return [whole or next(read) for whole in known]

    async def period_runs(
        self, repo: Repo, since: int, until: int, *, steps: bool = False
    ) -> list[Run]:
        """List, with their rows, the runs that can have had an attempt end in a period."""
        await self._list_back_to(
            repo, since - (0 if self._source.github.anonymous else RERUN_WINDOW_SECONDS)
        )
        await self._require_a_readable_run(repo)
        # `updated_at` can lag a little behind a run's last job.
        runs = await self._source.cache.runs.active_between(repo.id, since - HOUR, until)
        # Newest first, so that any gap falls on the oldest.
        ended = [run for run in runs[::-1] if run.is_final or run.attempt > 1]
        runs = await self.with_jobs(repo, ended, steps=steps)
        self._period_runs_memo |= {
            h: run for h, run in zip(ended, runs, strict=True) if h.jobs_cached
        }
        runs = await with_workflow_names(self._source, repo, runs)
        if not any(run.has_jobs for run in runs):
            self._source.raise_if_failed(repo.name)
        return runs

    async def history_start(self, repo: Repo) -> int | None:
        """Give the time of the oldest cached run, if its number shows that others came first."""
        oldest = await self._source.cache.runs.oldest(repo.id)
        return oldest.created_at if oldest and oldest.number > 1 else None

    async def _list_back_to(self, repo: Repo, horizon: int) -> None:
        store, now = self._source.cache.repos, int(self._source.clock())
        back_to, listed_at = await store.listed_range(repo.id) or (now, 0)
        recent = back_to <= horizon and now - listed_at < HOUR
        # A hosted job runs for six hours at most, so older runs have seldom changed since.
        stop = listed_at - 6 * HOUR if recent else horizon
        known = recent or bool(await self.cached_runs(repo, RunQuery(), 1))
        async for page in self.pages(
            repo, RunQuery(), 100, has_fallback=known, prefetch=not recent
        ):
            if min(run.created_at for run in page) < stop:
                break
        if self._source.has_failed(repo.name):
            if listed_at:
                self._source.record_cache_fallback(repo.name, listed_at)
        elif recent:
            await self._recheck_failures(repo, max(horizon, now - RERUN_WINDOW_SECONDS), stop)
        else:
            await store.mark_listed(repo.id, horizon, now)

    async def _recheck_failures(self, repo: Repo, since: int, until: int) -> None:
        """Notice re-runs of older failures, which leave GitHub's list of those or change in it."""
        source, failures = self._source, RunQuery(conclusions=("failure",))
        cached = await source.cache.runs.search(repo.id, failures, 100)
        if not (ids := {run.id for run in cached if since <= run.created_at < until}):
            return
        listed: list[Run] = await anext(self.pages(repo, failures, 100, has_fallback=True), [])
        for run_id in ids - {run.id for run in listed}:
            with contextlib.suppress(NotFound):
                fetch = partial(source.github.run, repo.name, run_id)
                if run := await source.fetch(repo.name, fetch, has_fallback=True):
                    await source.cache.runs.save_runs([run])
