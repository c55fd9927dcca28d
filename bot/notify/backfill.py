"""Fetches the history that comparisons need, after a reply and with spare GitHub quota."""

import logging

from bot.app import App
from bot.features.runs.load_baseline import find_baseline
from bot.github.quota import BACKGROUND
from bot.model.caller import SYSTEM
from bot.model.durations import HOUR
from bot.model.errors import Forbidden, NotFound, Unavailable
from bot.model.run import Repo, Run, Series

logger = logging.getLogger(__name__)

_START_DELAY_SECONDS = 1


class Backfill:
    def __init__(self, app: App) -> None:
        self._app = app
        self._requested_at: dict[Series, float] = {}
        self._queue: list[tuple[Repo, Run]] = []

    def request(self, repo: Repo, run: Run) -> None:
        """Queue a fetch of the run's baseline, at most once an hour for each series."""
        now = self._app.clock()
        self._requested_at = {
            series: at for series, at in self._requested_at.items() if at > now - HOUR
        }
        if run.series not in self._requested_at and not self._app.github.anonymous:
            self._requested_at[run.series] = now
            self._queue.append((repo, run))

    async def step(self) -> None:
        """Fetch the baselines that have been queued for at least the start delay."""
        while self._queue:
            repo, run = self._queue[0]
            if self._requested_at.get(run.series, 0) > self._app.clock() - _START_DELAY_SECONDS:
                return
            del self._queue[0]
            history = self._app.history(SYSTEM, BACKGROUND)
            try:
                await history.workflows(repo)
                await find_baseline(history, repo, run, thorough=True)
            except (Forbidden, NotFound, Unavailable) as error:
                logger.info("Could not backfill the baseline of run %s: %s", run.id, error)
