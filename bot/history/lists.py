"""Many runs: searches, and the rows that go with them."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import replace
from functools import partial

from bot.github.client import IN_FLIGHT
from bot.history.source import Source
from bot.model.durations import DAY, HOUR, MINUTE
from bot.model.errors import NotFound
from bot.model.query import RunQuery
from bot.model.run import Repo, Run, Workflow

RERUN_WINDOW = 30 * DAY
"""A run can be run again for this long, and keeps its old place in every list."""

_REQUESTS_A_MINUTE = 800
"""GitHub allows 900 to one endpoint."""


class Lists:
    def __init__(self, source: Source) -> None:
        self._source = source

    async def search(
        self, repo: Repo, query: RunQuery, want: int, *, page_size: int = 50
    ) -> list[Run]:
        """List the newest runs that match, without their rows."""
        found = await self._source.cache.runs.search(repo.id, query, want)
        budget = want + (500 if self._source.github.anonymous else 3000)
        async for page in self.pages(repo, query, page_size, cached=bool(found)):
            found = await self._source.cache.runs.search(repo.id, query, want)
            budget -= len(page)
            enough = len(found) >= want and found[-1].order >= min(run.order for run in page)
            if enough or budget <= 0:
                break
        return found

    async def pages(
        self, repo: Repo, query: RunQuery, size: int, *, cached: bool, long: bool = False
    ) -> AsyncIterator[list[Run]]:
        """Page through GitHub's list, caching it. An outage ends it early."""
        github = self._source.github
        github = replace(github, reads_ahead=long and not github.anonymous)
        pages = github.runs(repo.name, query, size)
        with self._source.noting_outage(), contextlib.suppress(NotFound):
            while page := await self._source.ask(lambda: anext(pages, None), cached=cached):
                await self._source.cache.runs.save_runs(page)
                yield page

    async def fill(
        self, repo: Repo, runs: Sequence[Run], on_each: Callable[[], None] = lambda: None
    ) -> None:
        """Fetch the rows that the cache lacks, as far as GitHub allows."""
        slots = asyncio.Semaphore(IN_FLIGHT)

        async def fill_one(run: Run) -> None:
            async with slots:
                with self._source.noting_outage(), contextlib.suppress(NotFound):
                    if not self._source.outage:
                        await self._source.cache.runs.save(
                            run, await self._source.missing_jobs(repo.name, run)
                        )
            on_each()

        missing = [run for run in runs if not run.settled]
        for start in range(0, len(missing), _REQUESTS_A_MINUTE):
            next_batch = time.monotonic() + MINUTE
            await asyncio.gather(*map(fill_one, missing[start : start + _REQUESTS_A_MINUTE]))
            if missing[start + _REQUESTS_A_MINUTE :] and not self._source.outage:
                await asyncio.sleep(next_batch - time.monotonic())

    async def with_jobs(self, repo: Repo, runs: Sequence[Run], *, steps: bool = False) -> list[Run]:
        """Add the runs' rows. A run whose rows could not be had is left unsettled."""
        await self.fill(repo, runs)
        current = [
            run if run.settled else await self._source.cache.runs.header(repo.id, run.id) or run
            for run in runs
        ]
        return await self._source.cache.runs.with_rows(current, steps=steps)

    async def period(self, repo: Repo, since: int, until: int) -> list[Run]:
        """List, with their rows, the runs that can have had an attempt end in a period."""
        await self._list_back_to(
            repo, since - (0 if self._source.github.anonymous else RERUN_WINDOW)
        )
        # `updated_at` can lag a little behind a run's last job.
        runs = await self._source.cache.runs.active_between(repo.id, since - HOUR, until)
        # Newest first, so that any gap falls on the oldest.
        return await self.with_jobs(
            repo, [run for run in runs[::-1] if run.over or run.attempt > 1]
        )

    async def _list_back_to(self, repo: Repo, horizon: int) -> None:
        store, now = self._source.cache.repos, int(time.time())
        back_to, listed_at = await store.listed(repo.id) or (now, 0)
        recent = back_to <= horizon and now - listed_at < HOUR
        # A hosted job runs for six hours at most, so older runs have seldom changed since.
        stop = listed_at - 6 * HOUR if recent else horizon
        async for page in self.pages(repo, RunQuery(), 100, cached=recent, long=not recent):
            if min(run.created_at for run in page) < stop:
                break
        if recent:
            await self._recheck_failures(repo, max(horizon, now - RERUN_WINDOW), stop)
        elif not self._source.outage:
            await store.mark_listed(repo.id, horizon, now)

    async def _recheck_failures(self, repo: Repo, since: int, until: int) -> None:
        """Notice re-runs of older failures, which leave GitHub's list of those or change in it."""
        source, failures = self._source, RunQuery(conclusions=("failure",))
        cached = await source.cache.runs.search(repo.id, failures, 100)
        if not (ids := {run.id for run in cached if since <= run.created_at < until}):
            return
        listed: list[Run] = await anext(self.pages(repo, failures, 100, cached=True), [])
        for run_id in ids - {run.id for run in listed}:
            with contextlib.suppress(NotFound):
                if run := await source.ask(
                    partial(source.github.run, repo.name, run_id), cached=True
                ):
                    await source.cache.runs.save_runs([run])

    async def workflows(self, repo: Repo) -> list[Workflow]:
        known = await self._source.cache.repos.workflows(repo.id)
        with self._source.noting_outage():
            if fresh := await self._source.ask(
                partial(self._source.github.workflows, repo.name), cached=True
            ):
                await self._source.cache.repos.save_workflows(repo.id, fresh)
                return fresh
        return known
