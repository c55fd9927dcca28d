"""Caches the last check of a repository's scheduled workflows, so that replies need no request."""

import msgspec

from bot.history.source import Source
from bot.model.missed_runs import RepoSchedules
from bot.model.run import Repo

_KEY = "schedules"


class Schedules:
    def __init__(self, source: Source) -> None:
        self._store = source.cache.samples

    async def find(self, repo: Repo) -> RepoSchedules:
        stored = (await self._store.find(repo.id, [_KEY])).get(_KEY, b"{}")
        return msgspec.json.decode(stored, type=RepoSchedules)

    async def save(self, repo: Repo, schedules: RepoSchedules) -> None:
        await self._store.save(repo.id, _KEY, msgspec.json.encode(schedules))
