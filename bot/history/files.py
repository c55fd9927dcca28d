"""Reads workflow files. A file at a commit is fetched once, and a file on a branch each time."""

import asyncio
import re

from bot.github.client import MissingPermission
from bot.github.quota import MAX_IN_FLIGHT
from bot.history.source import Source
from bot.model.durations import MINUTE
from bot.model.errors import Forbidden, NotFound, Unavailable
from bot.model.run import Repo
from bot.model.workflow_file import MAX_FILE_BYTES

_DOWNLOAD_TIMEOUT_SECONDS = 5
_BACKGROUND_TTL_SECONDS = 30 * MINUTE
"""Background work reuses a branch's file, or the fact that a file is missing, for this long."""


class Files:
    """Reads files for one reply. A failed download does not block reads of runs."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._slots = asyncio.Semaphore(MAX_IN_FLIGHT)
        self._failures: dict[int, Unavailable] = {}

    async def read(self, repo: Repo, path: str, ref: str) -> bytes:
        """Return a file's content, truncated to one byte more than the size limit.

        Raise Forbidden if the token lacks the permission Contents: read.
        """
        store = self._source.cache.files
        not_found_message = f"GitHub has no {path} at {_short_ref(ref)}."
        cached = await store.find(repo.id, ref, path)
        content = cached.content if cached else None
        is_recent = (
            cached is not None and cached.stored_at > self._source.clock() - _BACKGROUND_TTL_SECONDS
        )
        skip_download = is_recent and not self._source.allows_stale
        if content is not None and (skip_download or _is_commit_sha(ref)):
            return content
        if skip_download:
            raise NotFound(not_found_message)
        try:
            content = await self.download(repo, path, ref, MAX_FILE_BYTES)
        except Unavailable as error:
            self._failures[repo.id] = error
            if cached is None or content is None:
                raise
            if self._source.allows_stale:
                self._source.record_failure(repo.name, error)
                self._source.record_cache_fallback(repo.name, cached.stored_at)
            return content
        except (Forbidden, NotFound) as error:
            await store.save(repo.id, ref, path, None)
            if isinstance(error, NotFound):
                raise NotFound(not_found_message) from None
            if isinstance(error, MissingPermission):
                raise Forbidden("GitHub's token needs the permission Contents: read.") from None
            raise
        await store.save(repo.id, ref, path, content)
        return content

    async def download(self, repo: Repo, path: str, ref: str, max_bytes: int) -> bytes:
        """Download a file without the cache, truncated to one byte more than `max_bytes`."""
        content = bytearray()
        async with self._slots:
            self._source.raise_if_failed(repo.name)
            if repo.id in self._failures:
                raise self._failures[repo.id]
            try:
                download = self._source.github.file(repo.name, path, ref)
                async with asyncio.timeout(_DOWNLOAD_TIMEOUT_SECONDS), download as chunks:
                    async for chunk in chunks:
                        content += chunk
                        if len(content) > max_bytes:
                            break
            except TimeoutError:
                raise Unavailable("GitHub is not answering.") from None
        return bytes(content[: max_bytes + 1])


def _is_commit_sha(ref: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-f]{40}", ref))


def _short_ref(ref: str) -> str:
    return ref[:7] if _is_commit_sha(ref) else ref
