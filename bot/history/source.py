"""GitHub and the cache, and the rule for falling back from one to the other."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, replace
from typing import TypeVar

from bot.github.api import GitHub
from bot.github.quota import Priority
from bot.model.errors import RateLimited, Unavailable
from bot.model.job import Job
from bot.model.run import Run
from bot.model.staleness import Stale
from bot.store.cache import Cache

T = TypeVar("T")
_PATIENCE = 3.5
"""Seconds to wait for GitHub when the cache could answer instead."""


@dataclass
class _Trouble:
    error: Unavailable
    as_of: int | None = None


class Source:
    """Made anew for each answer. Once a repository has failed, it is not waited for again."""

    def __init__(self, github: GitHub, cache: Cache, priority: Priority) -> None:
        self.github = replace(
            github,
            reserve=priority.reserve,
            page_sizes=cache.etags,
            on_unreadable=self._count_unreadable,
        )
        self.unreadable: dict[str, int] = {}
        """For each repository, how many of the runs that GitHub listed could not be read."""
        self.cache = cache
        self.falls_back = priority.falls_back
        self._troubles: dict[str, _Trouble] = {}
        self._deleted: list[Stale] = []

    @property
    def stale(self) -> list[Stale]:
        failed = (
            Stale(repo, str(each.error), each.as_of, isinstance(each.error, RateLimited))
            for repo, each in self._troubles.items()
        )
        return [*self._deleted, *failed]

    async def ask(self, repo: str, call: Callable[[], Awaitable[T]], *, cached: bool) -> T | None:
        """Ask GitHub. Where the cache may answer instead, give up early and return None."""
        may_fall_back = cached and self.falls_back
        try:
            self.check(repo)
            async with asyncio.timeout(_PATIENCE if may_fall_back else None):
                return await call()
        except TimeoutError:
            self.failed(repo, Unavailable("GitHub is not answering."))
        except Unavailable as error:
            self.failed(repo, error)
            if not may_fall_back:
                raise
        return None

    def failed(self, repo: str, error: Unavailable) -> None:
        if not self.falls_back:
            raise error
        self._troubles.setdefault(repo.lower(), _Trouble(error))

    def check(self, repo: str) -> None:
        """Raise what GitHub failed with, if it has: the cache's "nothing" is no answer."""
        if trouble := self._troubles.get(repo.lower()):
            raise trouble.error

    def in_trouble(self, repo: str) -> bool:
        return repo.lower() in self._troubles

    def answered_from_cache(self, repo: str, as_of: int) -> None:
        if trouble := self._troubles.get(repo.lower()):
            trouble.as_of = as_of

    def _count_unreadable(self, repo: str, runs: int) -> None:
        # One answer reads several lists that overlap, so their sum would count a run twice.
        self.unreadable[repo] = max(runs, self.unreadable.get(repo, 0))

    def deleted(self, run: Run) -> None:
        self._deleted.append(Stale(run.repo.lower(), "GitHub has deleted this run.", run.seen_at))

    @contextlib.contextmanager
    def optional(self) -> Iterator[None]:
        """Go on without what GitHub could not give, if this priority allows that."""
        with contextlib.suppress(*[Unavailable] * self.falls_back):
            yield

    async def missing_jobs(self, repo: str, run: Run) -> list[Job]:
        """Fetch a run's rows, less those of attempts that are cached for good."""
        only_the_latest = run.settled_attempt and run.settled_attempt == run.attempt - 1
        return await self.github.jobs(repo, run.id, run.attempt if only_the_latest else None)
