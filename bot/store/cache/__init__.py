"""The cache of GitHub's data in history.db. Each node has one, and losing it loses no message."""

from pathlib import Path

from bot.model.clock import Clock
from bot.model.durations import DAY
from bot.store.cache.artifacts import ArtifactStore
from bot.store.cache.database import Database
from bot.store.cache.etags import ETagStore
from bot.store.cache.files import FileStore
from bot.store.cache.repos import RepoStore
from bot.store.cache.runs import RunStore
from bot.store.cache.samples import SampleStore
from bot.store.cache.schema import MIGRATIONS
from bot.store.cache.test_results import TestResultStore

FILE = "history.db"


class Cache:
    def __init__(self, directory: Path, host: str, clock: Clock) -> None:
        self.database = Database(directory / FILE, MIGRATIONS)
        self.repos = RepoStore(self.database, host, clock)
        self.runs = RunStore(self.database, host, clock)
        self.files = FileStore(self.database, host, clock)
        self.samples = SampleStore(self.database, host, clock)
        self.artifacts = ArtifactStore(self.database, host, clock)
        self.test_results = TestResultStore(self.database, host, clock)
        self.etags = ETagStore(self.database, host, clock)

    async def prune(self, now: int, runs_before: int, steps_before: int) -> None:
        while await self.runs.prune(runs_before, steps_before):
            pass
        await self.test_results.prune(runs_before)
        await self.artifacts.prune_unread(max(runs_before, steps_before))
        await self.files.prune(now - 30 * DAY)
        await self.samples.prune(now - 30 * DAY)
        await self.etags.prune(now - 30 * DAY)
