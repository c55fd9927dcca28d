"""Which repositories the subscriptions cover, through renames and as organisations grow."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence

from bot.commands.places import expand
from bot.history.history import History
from bot.model.errors import LaptimeError, NotFound
from bot.model.run import Repo, Run
from bot.model.subscription import Subscription
from bot.store.subscriptions import SubscriptionStore

_GOOD_FOR = 10
"""Polling intervals for which an answer is reused."""
_AT_ONCE = 50
_SOONEST_AGAIN = 5

_Key = str | int


class Roster:
    def __init__(self, store: SubscriptionStore, history: Callable[[], History]) -> None:
        self._store = store
        self._history = history
        self._found: dict[_Key, list[Repo]] = {}
        self._asked_at: dict[_Key, float] = {}

    async def repos(self, interval: float, heard: Sequence[Run]) -> list[Repo]:
        """List the repositories to watch. A run `heard` of from a new one hurries the search."""
        wishes, now = await self._store.subscriptions(), time.time()
        self._found = {key: self._found.get(key, []) for key in map(_key, wishes)}
        known = {repo.id for repos in self._found.values() for repo in repos}
        new = [run for run in heard if run.repo_id not in known]
        hurried = {_key(w) for w in wishes if any(w.covers(run.repo_id, run.repo) for run in new)}

        def due_at(key: _Key) -> float:
            wait = interval * (_GOOD_FOR if self._found[key] else 1)
            return self._asked_at.get(key, 0) + (_SOONEST_AGAIN if key in hurried else wait)

        due = sorted((key for key in self._found if due_at(key) <= now), key=due_at)
        await asyncio.gather(*map(self._look_up, due[:_AT_ONCE]))
        return list({repo.id: repo for repos in self._found.values() for repo in repos}.values())

    async def _look_up(self, key: _Key) -> None:
        history, self._asked_at[key] = self._history(), time.time()
        try:
            found = (
                await expand(history, key)
                if isinstance(key, str)
                else [await history.repos.find(key)]
            )
        except LaptimeError as error:
            logging.getLogger(__name__).warning("Could not look up %s: %s", key, error)
            if isinstance(error, NotFound):
                self._found[key] = []
                if isinstance(key, int):
                    await self._store.unbind(key)
            return
        self._found[key] = found
        if isinstance(key, str) and "*" not in key:
            await self._store.bind(key, found[0].id)
            self._found[found[0].id], self._asked_at[found[0].id] = found, time.time()


def _key(wish: Subscription) -> _Key:
    return wish.repo_id or wish.repo.lower()
