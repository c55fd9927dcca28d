"""Reads CODEOWNERS and the list of files from a repository's default branch."""

import asyncio
import logging
import zlib
from collections.abc import Awaitable, Callable

import msgspec

from bot.github.trees import list_files
from bot.history.files import Files
from bot.history.source import Source
from bot.model.durations import HOUR, MINUTE
from bot.model.errors import NotFound, Unavailable
from bot.model.owners import CODEOWNERS_PATHS, MAX_CODEOWNERS_BYTES, FileListing
from bot.model.run import Repo

logger = logging.getLogger(__name__)

_CODEOWNERS_TTL_SECONDS = 5 * MINUTE
_LISTING_TTL_SECONDS = HOUR
_TIMEOUT_SECONDS = 20


class DefaultBranch:
    """A read that fails returns the cached copy if there is one, and does not block other reads."""

    def __init__(self, source: Source, files: Files) -> None:
        self._source = source
        self._files = files

    async def codeowners(self, repo: Repo, *, fresh: bool = False) -> str:
        """Return CODEOWNERS, or "" if there is none or it is too large for GitHub to load.

        Raise Forbidden if the token lacks the permission Contents: read.
        """

        async def fetch() -> bytes:
            for path in CODEOWNERS_PATHS:
                try:
                    content = await self._files.download(
                        repo, path, repo.default_branch, MAX_CODEOWNERS_BYTES
                    )
                except NotFound:
                    continue
                return content if len(content) <= MAX_CODEOWNERS_BYTES else b""
            return b""

        ttl_seconds = 0 if fresh else _CODEOWNERS_TTL_SECONDS
        return (await self._cached(repo, "codeowners", ttl_seconds, fetch)).decode(errors="replace")

    async def file_listing(self, repo: Repo) -> FileListing:
        async def fetch() -> bytes:
            listing = await list_files(self._source.github, repo.name, repo.default_branch)
            return zlib.compress(msgspec.json.encode(listing), 1)

        content = await self._cached(repo, "listing", _LISTING_TTL_SECONDS, fetch)
        return msgspec.json.decode(zlib.decompress(content), type=FileListing)

    async def _cached(
        self, repo: Repo, name: str, ttl_seconds: float, fetch: Callable[[], Awaitable[bytes]]
    ) -> bytes:
        store = self._source.cache.files
        # No file's path starts with a slash, so this key is not a real file's.
        key = repo.id, repo.default_branch, f"/{name}"
        cached = await store.find(*key)
        if cached and cached.stored_at > self._source.clock() - ttl_seconds:
            return cached.content or b""
        try:
            self._source.raise_if_failed(repo.name)
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                content = await fetch()
        except (Unavailable, TimeoutError) as error:
            if not cached:
                raise Unavailable(str(error) or "GitHub is not answering.") from None
            logger.info("Using the cached %s of %s: %r", name, repo.name, error)
            return cached.content or b""
        await store.save(*key, content)
        return content
