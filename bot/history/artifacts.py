"""Lists and downloads artifacts, and gives access to the stored test results."""

import asyncio
import contextlib
import logging
import tempfile
from collections.abc import AsyncIterator
from typing import IO
from weakref import WeakValueDictionary

from msgspec.structs import replace

from bot.github.artifacts import artifact_pages, download_artifact
from bot.history.source import Source
from bot.model.artifacts import Artifact
from bot.model.durations import HOUR
from bot.model.errors import LaptimeError, NotFound, Unavailable
from bot.model.run import Repo, Run
from bot.test_formats.limits import MAX_DOWNLOAD_BYTES

logger = logging.getLogger(__name__)

_DOWNLOAD_TIMEOUT_SECONDS = 60
_MAX_CONCURRENT_DOWNLOADS = 4
_MAX_LISTED_PAGES = 200
_MAX_PAGES_PER_RUN = 20
_RELIST_SECONDS = HOUR
"""The list is in the order of ids, which differs a little from the order of creation."""


class SkippedArtifact(LaptimeError):
    """An artifact can never be read, so it need not be tried again."""


class ArtifactResources:
    """Holds the settings and the limits that all replies share."""

    def __init__(self, patterns: tuple[str, ...], *, enabled: bool) -> None:
        self.patterns = patterns
        self.enabled = enabled
        self.slots = asyncio.Semaphore(_MAX_CONCURRENT_DOWNLOADS)
        self._locks: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()

    def lock_for(self, run: Run) -> asyncio.Lock:
        """Return the lock that keeps concurrent callers from reading a run's artifacts twice."""
        return self._locks.setdefault(run.id, asyncio.Lock())


class Artifacts:
    def __init__(self, source: Source, resources: ArtifactResources) -> None:
        self._source = source
        self._resources = resources
        self._store = source.cache.artifacts
        self.patterns = resources.patterns
        """The artifact names that the settings ask for. If there are none, names are guessed."""
        self.lock_for = resources.lock_for
        self.name_records = self._store.name_records
        self.results = source.cache.test_results

    @property
    def disabled_reason(self) -> str:
        if not self._resources.enabled:
            return "Reading artifacts is turned off in Laptime's settings (read_artifacts)."
        if self._source.github.anonymous:
            return "GitHub gives artifacts, and so test reports, only to a token. Set GITHUB_TOKEN."
        return ""

    async def of_run(self, repo: Repo, run: Run) -> list[Artifact]:
        """List a run's artifacts from all of its attempts, oldest first."""
        listed = {
            artifact.id: artifact
            async for page in self._pages(repo, run.id, _MAX_PAGES_PER_RUN)
            for artifact in page
        }
        dated = (
            replace(artifact, created_at=artifact.created_at or run.updated_at)
            for artifact in listed.values()
        )
        # After a partial re-run, the newer of two artifacts can have the lower id.
        return sorted(dated, key=lambda artifact: (artifact.created_at, artifact.id))

    async def unread(self, repo: Repo, since: int) -> tuple[list[Artifact], bool]:
        """List the unread artifacts since a time, newest first, and say if the list is complete.

        Only the pages that can have changed since the last call are requested.
        """
        now = int(self._source.clock())
        listed = await self._store.listed_range(repo.id)
        listed_since, listed_until = listed or (now, now)
        is_covered = listed is not None and listed_since <= since
        stop = max(since, listed_until - _RELIST_SECONDS) if is_covered else since
        pages = 0
        async for page in self._pages(repo, 0, _MAX_LISTED_PAGES, has_fallback=bool(listed)):
            usable = [artifact for artifact in page if artifact.run_id and artifact.created_at]
            await self._store.save(repo.id, usable)
            if usable and usable[-1].created_at < stop:
                break
            pages += 1
        is_complete = pages < _MAX_LISTED_PAGES
        if self._source.has_failed(repo.name):
            self._source.record_cache_fallback(repo.name, listed_until)
        elif is_complete:
            joins_last_list = listed is not None and listed_until >= stop
            back_to = min(since, listed_since) if joins_last_list else since
            await self._store.mark_listed(repo.id, back_to, now)
        return await self._store.unread(repo.id, since), is_complete

    async def _pages(
        self, repo: Repo, run_id: int, limit: int, *, has_fallback: bool = False
    ) -> AsyncIterator[list[Artifact]]:
        pages = artifact_pages(self._source.github, repo.name, run_id)
        try:
            for _ in range(limit):
                page = await self._source.fetch(
                    repo.name, lambda: anext(pages, None), has_fallback=has_fallback
                )
                if page is None:
                    return
                yield page
        except NotFound:
            logger.debug("GitHub has no list of artifacts for %s", repo.name)

    @contextlib.asynccontextmanager
    async def download(
        self, repo: Repo, artifact: Artifact, deadline: float
    ) -> AsyncIterator[IO[bytes]]:
        """Download an artifact to a temporary file that has no name. The deadline is loop time.

        Raise SkippedArtifact if it is gone or too large, and Unavailable if a retry may work.
        """
        too_large = SkippedArtifact(f"It is over {MAX_DOWNLOAD_BYTES // 1_000_000} MB.")
        gone = SkippedArtifact("It has expired or was deleted.")
        if artifact.expired:
            raise gone
        if artifact.size > MAX_DOWNLOAD_BYTES:
            raise too_large
        self._source.raise_if_failed(repo.name)
        async with self._resources.slots:
            with tempfile.TemporaryFile() as file:
                download = download_artifact(self._source.github, repo.name, artifact.id)
                limit = asyncio.get_running_loop().time() + _DOWNLOAD_TIMEOUT_SECONDS
                try:
                    async with asyncio.timeout_at(min(limit, deadline)), download as chunks:
                        async for chunk in chunks:
                            file.write(chunk)
                            if file.tell() > MAX_DOWNLOAD_BYTES:
                                raise too_large
                except NotFound:
                    raise gone from None
                except TimeoutError:
                    raise Unavailable("The download took too long.") from None
                file.seek(0)
                yield file
