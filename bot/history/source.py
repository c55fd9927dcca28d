"""Holds the GitHub client and the cache, and decides when cached data may replace a response."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable, Iterator
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from bot.github.api import GitHub
from bot.github.quota import Priority
from bot.model.clock import Clock
from bot.model.errors import RateLimited, Unavailable
from bot.model.job import Job
from bot.model.run import Run
from bot.model.staleness import Staleness
from bot.store.cache import Cache

logger = logging.getLogger(__name__)

T = TypeVar("T")
_FALLBACK_TIMEOUT_SECONDS = 3.5
"""Seconds to wait for GitHub when the cache could answer instead."""


class _RepoFailure(Struct):
    error: Unavailable
    as_of: int | None = None


class Source:
    """Tracks GitHub's failures during one reply. A failed repository is not tried again."""

    def __init__(self, github: GitHub, cache: Cache, priority: Priority, clock: Clock) -> None:
        self.github = replace(
            github,
            reserve=priority.reserve,
            page_sizes=cache.etags,
            on_unreadable=self._count_unreadable,
        )
        self.unreadable: dict[str, int] = {}
        """For each repository, how many of the runs that GitHub listed could not be read."""
        self.cache = cache
        self.clock = clock
        self.allows_stale = priority.allows_stale
        self._failures: dict[str, _RepoFailure] = {}
        self._deleted: list[Staleness] = []

    @property
    def stale(self) -> list[Staleness]:
        failed = (
            Staleness(
                repo, str(failure.error), failure.as_of, isinstance(failure.error, RateLimited)
            )
            for repo, failure in self._failures.items()
        )
        return [*self._deleted, *failed]

    async def fetch(
        self, repo: str, call: Callable[[], Awaitable[T]], *, has_fallback: bool
    ) -> T | None:
        """Make a request. If cached data may be used, time out early and return None on failure."""
        may_fall_back = has_fallback and self.allows_stale
        try:
            self.raise_if_failed(repo)
            async with asyncio.timeout(_FALLBACK_TIMEOUT_SECONDS if may_fall_back else None):
                return await call()
        except TimeoutError:
            self.record_failure(repo, Unavailable("GitHub is not answering."))
        except Unavailable as error:
            self.record_failure(repo, error)
            if not may_fall_back:
                raise
        return None

    def record_failure(self, repo: str, error: Unavailable) -> None:
        """Stop asking about a repository. Raise the error if stale data is not allowed."""
        if not self.allows_stale:
            raise error
        self._failures.setdefault(repo.lower(), _RepoFailure(error))

    def raise_if_failed(self, repo: str) -> None:
        """Raise the repository's earlier error, so that an empty cache is not taken for no data."""
        if failure := self._failures.get(repo.lower()):
            raise failure.error

    def has_failed(self, repo: str) -> bool:
        return repo.lower() in self._failures

    def record_cache_fallback(self, repo: str, as_of: int) -> None:
        """Record the age of the cached data that is used for a repository that has failed."""
        if failure := self._failures.get(repo.lower()):
            failure.as_of = as_of

    def _count_unreadable(self, repo: str, runs: int) -> None:
        # One reply reads several lists that overlap, so their sum would count a run twice.
        self.unreadable[repo] = max(runs, self.unreadable.get(repo, 0))

    def record_deleted(self, run: Run) -> None:
        self._deleted.append(
            Staleness(run.repo.lower(), "GitHub has deleted this run.", run.seen_at)
        )

    @contextlib.contextmanager
    def tolerate_unavailable(self) -> Iterator[None]:
        """Ignore an Unavailable error, if this priority allows stale data."""
        try:
            yield
        except Unavailable as error:
            if not self.allows_stale:
                raise
            logger.info("Continuing without optional data from GitHub: %s", error)

    async def fetch_uncached_jobs(self, repo: str, run: Run) -> list[Job]:
        """Fetch a run's jobs. If all earlier attempts are cached, fetch only the latest attempt."""
        only_the_latest = run.cached_attempt and run.cached_attempt == run.attempt - 1
        return await self.github.jobs(repo, run.id, run.attempt if only_the_latest else None)
