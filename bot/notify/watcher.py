"""Watching repositories. A webhook hurries the next poll, which puts its runs in their order."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.commands.chat import TERMINAL, Caller
from bot.commands.context import Services
from bot.history.history import History
from bot.model.errors import LaptimeError, NotFound
from bot.model.run import Repo, Run
from bot.model.subscription import Subscription
from bot.notify import pace
from bot.notify.news import NewsDesk
from bot.notify.polling import Poller
from bot.notify.reserves import POLLING
from bot.notify.roster import Roster
from bot.store.database import StorageError
from bot.store.results import Cursor, Result

_BATCH = 50
_AT_ONCE = 6
_NUDGE_GAP = 1
"""Seconds between polls of a repository, however many webhooks come."""


@dataclass
class _Watch:
    repo: Repo
    poller: Poller
    polled_at: float = 0
    cost: float = 0
    """Of the quota, at the last poll."""
    failures: int = 0
    """Polls in a row that have failed."""


@dataclass(frozen=True)
class _Look:
    results: Sequence[Result] = ()
    cursor: Cursor | None = None
    pages: int = 1
    failure: LaptimeError | None = None


class Watcher:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._store = services.stores.results
        self._watches: dict[int, _Watch] = {}
        self._roster = Roster(services.stores.subscriptions, self._history)
        self._turn = asyncio.Lock()
        self._interval = services.settings.poll_seconds

    async def hear(self, run: Run) -> None:
        """Keep a webhook's finished run until the next step."""
        await self._store.receive(run)

    async def start_watching(self, repo: Repo) -> None:
        """Take note of what has finished so far, so that a new subscriber is told none of it."""
        async with self._turn:
            (look,) = await self._check([self._watches.get(repo.id) or self._new_watch(repo)], {})
        if look.failure:
            raise look.failure

    async def step(self) -> None:
        """Poll the repositories that are due, or that a webhook has spoken of."""
        heard: defaultdict[int, list[Run]] = defaultdict(list)
        for run in await self._store.inbox():
            heard[run.repo_id].append(run)
        repos = await self._roster.repos(self._interval, [runs[0] for runs in heard.values()])
        self._watches = {r.id: self._watches.get(r.id) or self._new_watch(r) for r in repos}
        for repo in repos:
            self._watches[repo.id].repo = repo
        # The poll finds these runs anyway, if their repository comes to be watched.
        if unwatched := heard.keys() - self._watches.keys():
            await self._store.discard(unwatched)
        quotas, watches = self._services.github.client.sign_in.quotas, self._watches.values()
        now, cost = time.time(), sum(watch.cost for watch in watches)
        self._interval = pace.interval(self._services.settings.poll_seconds, cost, quotas, now)

        def due_at(watch: _Watch) -> float:
            nudged = min(self._interval, _NUDGE_GAP * 2**watch.failures)
            return watch.polled_at + (nudged if watch.repo.id in heard else self._interval)

        due = sorted(
            (w for w in watches if due_at(w) <= now),
            key=lambda w: (w.repo.id not in heard, due_at(w)),
        )
        if not due:
            return
        async with self._turn:
            looks = await self._check(due[:_BATCH], heard)
        await asyncio.sleep(
            now + sum(look.pages for look in looks) / pace.PAGES_A_SECOND - time.time()
        )

    async def _check(self, watches: Sequence[_Watch], heard: dict[int, list[Run]]) -> list[_Look]:
        wishes = await self._services.stores.subscriptions.subscriptions()
        slots, spent = asyncio.Semaphore(_AT_ONCE), self._spent()

        async def one(watch: _Watch) -> _Look:
            async with slots:
                return await self._look(watch, wishes, heard.get(watch.repo.id, []))

        looks = await asyncio.gather(*map(one, watches))
        cost = (self._spent() - spent) / len(watches)
        for watch, look in zip(watches, looks, strict=True):
            watch.failures = watch.failures + 1 if look.failure else 0
            watch.polled_at, watch.cost = time.time(), cost
        results = [result for look in looks for result in look.results]
        results.sort(key=lambda each: (each.run.updated_at, each.run.number, each.run.attempt))
        cursors = {
            w.repo.id: look.cursor for w, look in zip(watches, looks, strict=True) if look.cursor
        }
        await self._store.record(results, cursors)
        return looks

    async def _look(self, watch: _Watch, wishes: Sequence[Subscription], heard: list[Run]) -> _Look:
        history, repo = self._history(), watch.repo
        own = [wish for wish in wishes if wish.covers(repo.id, repo.name)]
        cursor = await self._store.cursor(repo.id)
        # A list does not always give a workflow's name.
        filters = [replace(wish.filters, workflow=()) for wish in own]
        try:
            sighting = await watch.poller.look(
                repo, cursor, lambda run: any(each.allow(run, repo) for each in filters)
            )
            # Its name may have passed to another repository.
            runs = [run for run in (*heard, *sighting.runs) if run.repo_id == repo.id]
            await history.cache.runs.save_runs(runs)
            desk = NewsDesk(history, self._store, repo, cursor, own)
            results = await desk.results(runs, self._services.settings.people)
        except StorageError:
            raise
        except LaptimeError as error:
            if isinstance(error, NotFound):
                await self._store.discard([repo.id])
            logging.getLogger(__name__).warning("Could not poll %s: %s", repo.name, error)
            return _Look(failure=error)
        return _Look(results, sighting.cursor, sighting.pages)

    def _new_watch(self, repo: Repo) -> _Watch:
        return _Watch(repo, Poller(self._services.github.leaving(POLLING)))

    def _history(self) -> History:
        """See all that the token sees. Access is checked for each channel, at delivery."""
        return self._services.history(Caller(TERMINAL), POLLING)

    def _spent(self) -> int:
        return sum(quota.spent for quota in self._services.github.client.sign_in.quotas)
