"""Reads optional evidence for advice: passing jobs' logs, and the files that commits changed.

Each item is fetched once. An item that cannot be fetched in time is left out of the result.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Collection, Mapping
from typing import Any, TypeVar

from msgspec.json import decode, encode
from msgspec.structs import replace

from bot.github.quota import BACKGROUND
from bot.history.source import Source
from bot.model.build_log import BUILD_LOG_VERSION, BuildLog
from bot.model.errors import Forbidden, LaptimeError, NotFound, RateLimited
from bot.model.run import Repo

logger = logging.getLogger(__name__)

Item = TypeVar("Item")
CommitRange = tuple[str, str]
"""A base, which is a branch or a commit, and a head commit."""

_TIMEOUT_SECONDS = 4
_MAX_CONCURRENT = 4


class Samples:
    def __init__(self, source: Source, *, read_logs: bool) -> None:
        self._source = source
        self._github = replace(source.github, reserve=BACKGROUND.reserve)
        self._read_logs = read_logs
        self._slots = asyncio.Semaphore(_MAX_CONCURRENT)

    async def build_logs(self, repo: Repo, job_ids: Collection[int]) -> dict[int, BuildLog]:
        """Return what the logs of some finished jobs say about caches and builds, by job id."""
        if not self._read_logs:
            return {}

        async def fetch(job_id: int) -> BuildLog | None:
            # The patterns are slow to import, and a repeated command needs none of them.
            from bot.history.log_reading import read_build_log

            return await read_build_log(self._github.log(repo.name, job_id))

        keys = {f"log {BUILD_LOG_VERSION} {job_id}": job_id for job_id in job_ids}
        return await self._load(repo, keys, fetch, BuildLog | None)

    async def changed_files(
        self, repo: Repo, ranges: Collection[CommitRange]
    ) -> dict[CommitRange, list[str]]:
        """Return the paths that each range changed, if GitHub lists all of them."""

        async def fetch(commits: CommitRange) -> list[str] | None:
            return await self._github.changed_files(repo.name, *commits)

        keys = {f"files {base}...{head}": (base, head) for base, head in ranges}
        return await self._load(repo, keys, fetch, list[str] | None)

    async def _load(
        self,
        repo: Repo,
        items: Mapping[str, Item],
        fetch: Callable[[Item], Awaitable[object]],
        shape: Any,
    ) -> dict[Item, Any]:
        if not items or self._github.anonymous:
            return {}
        store = self._source.cache.samples
        stored = await store.find(repo.id, items.keys())

        async def download(key: str) -> None:
            async with self._slots:
                self._source.raise_if_failed(repo.name)
                try:
                    stored[key] = encode(await fetch(items[key]))
                except NotFound as error:
                    logger.debug("GitHub has no %s in %s: %s", key, repo.name, error)
                    stored[key] = encode(None)
                except (Forbidden, RateLimited):
                    raise
                except LaptimeError as error:
                    logger.info("Could not read %s in %s: %s", key, repo.name, error)
                    return
            await store.save(repo.id, key, stored[key])

        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS), asyncio.TaskGroup() as downloads:
                for key in [key for key in items if key not in stored]:
                    downloads.create_task(download(key))
        except* (TimeoutError, LaptimeError) as errors:
            # After a refusal or a rate limit, the remaining requests would fail too.
            logger.info("Stopped sampling %s: %r", repo.name, errors.exceptions[0])
        values = {items[key]: decode(content, type=shape) for key, content in stored.items()}
        return {item: value for item, value in values.items() if value is not None}
