"""GitHub and the cache, and the rule for falling back from one to the other."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

from bot.github.api import GitHub
from bot.model.errors import Unavailable
from bot.model.job import Job
from bot.model.run import Run
from bot.store.repos import RepoStore
from bot.store.runs import RunStore

T = TypeVar("T")

PATIENCE = 3.5

FetchJobs = Callable[[str, int, int | None], Awaitable[list[Job]]]


@dataclass(frozen=True)
class Cache:
    repos: RepoStore
    runs: RunStore


@dataclass
class Source:
    """Made anew for each command: after one failure it stops waiting for GitHub."""

    github: GitHub
    cache: Cache
    patience: float | None = PATIENCE
    """Seconds to wait for GitHub when the cache could answer instead."""
    fetch_jobs: FetchJobs | None = None
    """Another way to fetch rows, such as through a worker."""
    outage: Unavailable | None = None
    cached_at: int | None = None
    """When GitHub last confirmed the answer, if it could not now."""
    deleted: bool = False
    left_out: list[str] = field(default_factory=list)
    """Repositories, among several, that could not be read."""

    async def ask(self, call: Callable[[], Awaitable[T]], *, cached: bool) -> T | None:
        """Ask GitHub. If the cache has an answer too, give up early and return None."""
        if self.outage:
            if cached:
                return None
            raise self.outage
        try:
            async with asyncio.timeout(self.patience if cached else None):
                return await call()
        except TimeoutError:
            self.outage = Unavailable("GitHub is not answering.")
        except Unavailable as error:
            self.outage = error
            if not cached:
                raise
        return None

    @contextlib.contextmanager
    def noting_outage(self) -> Iterator[None]:
        try:
            yield
        except Unavailable as error:
            self.outage = error

    async def missing_jobs(self, repo: str, run: Run) -> list[Job]:
        """Fetch a run's rows, less those of attempts that are cached for good."""
        fetch = self.fetch_jobs or self.github.jobs
        only_the_latest = run.settled_attempt and run.settled_attempt == run.attempt - 1
        return await fetch(repo, run.id, run.attempt if only_the_latest else None)
