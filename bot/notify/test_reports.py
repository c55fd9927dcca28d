"""Reads the test reports of subscribed repositories in the background, into this node's cache."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from functools import partial

from bot.app import App
from bot.features.test_reports.load_run_tests import load_run_uploads
from bot.features.test_reports.load_uploads import read_missing
from bot.github.quota import BACKGROUND, STUCK
from bot.model.caller import SYSTEM
from bot.model.durations import DAY, HOUR, MINUTE
from bot.model.run import PASS_OR_FAIL, Repo, Run
from bot.notify.tasks import KeyedTasks

logger = logging.getLogger(__name__)

_HISTORY_SECONDS = 14 * DAY
_READ_INTERVAL_SECONDS = 5 * MINUTE
"""The artifacts of runs that passed are read in batches, which share one request for the list."""
_TIMEOUT_SECONDS = MINUTE
_REPOS_PER_STEP = 100
_MAX_CONCURRENT_FAILURES = 4


class ReportCollector:
    """Watches the cache for attempts that have ended. Polls and webhooks put them there."""

    def __init__(self, app: App, subscribed: Callable[[], Sequence[Repo]]) -> None:
        self.tasks = KeyedTasks()
        self._app = app
        self._subscribed = subscribed
        self._unchecked: list[Repo] = []
        self._seen: dict[int, set[tuple[int, int]]] = {}
        """For each repository, the run id and attempt of its recent results."""
        self._outdated: set[int] = set()
        self._read_at: dict[int, float] = {}
        self._last_read_started_at = 0
        self._failure_slots = asyncio.Semaphore(_MAX_CONCURRENT_FAILURES)
        self._background_slot = asyncio.Lock()

    async def step(self) -> None:
        """Check the next few repositories, and start the reads that are due."""
        self.tasks.reap()
        history = self._app.history(SYSTEM, BACKGROUND)
        if history.artifacts.disabled_reason:
            return
        repos = self._unchecked or list(self._subscribed())
        self._unchecked = repos[_REPOS_PER_STEP:]
        now = history.now()
        since = now - max(HOUR, 2 * int(self._app.settings.poll_seconds))
        for repo in sorted(repos[:_REPOS_PER_STEP], key=lambda repo: self._read_at.get(repo.id, 0)):
            recent = await history.cached_between(repo, since, now + 1)
            ended = {(run.id, run.attempt): run for run in recent if run.conclusion in PASS_OR_FAIL}
            for key in ended.keys() - self._seen.get(repo.id, set()):
                self._outdated.add(repo.id)
                if ended[key].failed:
                    self.tasks.start(key, partial(self._read_failure, repo, ended[key]))
            self._seen[repo.id] = set(ended)
            is_due = now >= self._read_at.get(repo.id, 0) + _READ_INTERVAL_SECONDS
            # At most one read a second leaves GitHub's limit for a minute to polling.
            if repo.id in self._outdated and is_due and now > self._last_read_started_at:
                self._last_read_started_at = now
                self.tasks.start(repo.id, partial(self._read_history, repo))

    async def _read_failure(self, repo: Repo, run: Run) -> None:
        """Read a failed attempt without delay, because "Re-run all jobs" removes its artifacts."""
        async with self._failure_slots:
            await load_run_uploads(self._app.history(SYSTEM, STUCK), repo, run, _TIMEOUT_SECONDS)

    async def _read_history(self, repo: Repo) -> None:
        async with self._background_slot:
            history = self._app.history(SYSTEM, BACKGROUND)
            self._outdated.discard(repo.id)
            self._read_at[repo.id] = now = history.now()
            coverage = await read_missing(history, repo, now - _HISTORY_SECONDS, _TIMEOUT_SECONDS)
            if coverage.reason:
                logger.info("Test reports of %s are left to read: %s", repo.name, coverage.reason)
                self._outdated.add(repo.id)
