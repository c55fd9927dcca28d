"""The read-through cache, as one answer sees it."""

import time
from collections.abc import Sequence

from bot.github.api import GitHub
from bot.github.quota import Priority
from bot.history.access import Access
from bot.history.computing import ComputeQueue
from bot.history.files import Files
from bot.history.lists import Lists
from bot.history.logs import LogKeeper, Logs
from bot.history.lookup import Lookup
from bot.history.repos import Repos
from bot.history.source import Source
from bot.model.run import Pull, Repo, Run
from bot.model.staleness import Stale
from bot.store.cache import Cache


class History:
    """Every Repo that comes out has passed the access check, and the other reads take a Repo.

    When GitHub cannot answer, a read raises Unavailable. If the priority allows and the cache has
    an answer, it gives that instead, and `stale` says so.
    """

    def __init__(
        self,
        github: GitHub,
        cache: Cache,
        access: Access,
        priority: Priority,
        keeper: LogKeeper,
        computing: ComputeQueue,
    ) -> None:
        self._source = source = Source(github, cache, priority)
        repos = Repos(source, access)
        lookup, lists = Lookup(source, repos), Lists(source, repos, computing)
        self.anonymous = github.anonymous
        self.optional = source.optional
        self.compute = computing.compute
        self.unreadable = source.unreadable

        self.repo = repos.find
        self.expand = repos.expand
        self.cached_repo = repos.recall
        self.cached_repos = repos.containing

        self.run = lookup.run
        self.header = lookup.header
        self.annotations = lookup.annotations
        self.run_of_job = lookup.run_of_job
        self.file = Files(source).read

        logs = Logs(source, lookup, keeper)
        self.reading = logs.reading
        self.noted = logs.noted
        self.flakes = logs.flakes
        self.mark_flake = logs.mark_flake

        self.search = lists.search
        self.cached = lists.cached
        self.cached_between = lists.cached_between
        self.pages = lists.pages
        self.fill = lists.fill
        self.with_jobs = lists.with_jobs
        self.loaded = lists.loaded
        self.period = lists.period
        self.missing_before = lists.missing_before
        self.workflows = lists.workflows
        self.cached_workflows = lists.cached_workflows

        self.previous_known = cache.runs.previous_known

    @property
    def stale(self) -> list[Stale]:
        return self._source.stale

    async def mark_previous_known(self, run: Run) -> None:
        if not self._source.in_trouble(run.repo):
            await self._source.cache.runs.mark_previous_known(run)

    async def remember(self, runs: Sequence[Run]) -> None:
        """Cache runs that a webhook told of."""
        await self._source.cache.runs.save_runs(runs)

    async def turned_private(self, repo_id: int) -> None:
        await self._source.cache.repos.end_public_status(repo_id)

    async def forget(self, runs_before: int, steps_before: int) -> None:
        await self._source.cache.prune(int(time.time()), runs_before, steps_before)

    async def pull_request(self, repo: Repo, number: int) -> Pull:
        return await self._source.github.pull_request(repo.name, number)

    async def full_sha(self, repo: Repo, short: str) -> str:
        return await self._source.github.full_sha(repo.name, short)

    async def rerun_failed_jobs(self, run: Run) -> None:
        await self._source.github.rerun_failed_jobs(run.repo, run.id)
