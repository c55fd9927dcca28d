"""Fetching the history that verdicts need, after a reply and out of spare quota."""

import contextlib
import time

from bot.commands.chat import TERMINAL, Caller
from bot.commands.context import Services
from bot.history.baseline import find_baseline
from bot.model.durations import HOUR
from bot.model.errors import NotFound, Unavailable
from bot.model.run import Lane, Repo, Run
from bot.notify.reserves import SPARE_TIME

_AFTER_THE_REPLY = 1


class Backfill:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._asked_at: dict[Lane, float] = {}
        self._wanted: list[tuple[Repo, Run]] = []

    def want(self, repo: Repo, run: Run) -> None:
        now = time.time()
        self._asked_at = {lane: at for lane, at in self._asked_at.items() if at > now - HOUR}
        if run.lane not in self._asked_at and not self._services.github.anonymous:
            self._asked_at[run.lane] = now
            self._wanted.append((repo, run))

    async def step(self) -> None:
        while self._wanted:
            repo, run = self._wanted[0]
            if self._asked_at.get(run.lane, 0) > time.time() - _AFTER_THE_REPLY:
                return
            del self._wanted[0]
            history = self._services.history(Caller(TERMINAL), SPARE_TIME)
            with contextlib.suppress(NotFound, Unavailable):
                await history.lists.workflows(repo)
                await find_baseline(history, repo, run, thorough=True)
