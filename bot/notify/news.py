"""Sorting the runs that were seen into news, and a past that only sets each lane's state."""

import contextlib
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from bot.analysis.cancellation import cancelled_jobs, why_cancelled
from bot.history.history import History
from bot.model.durations import DAY
from bot.model.errors import NotFound
from bot.model.notice import Outcome, outcome_of
from bot.model.query import RunQuery
from bot.model.run import Repo, Run
from bot.model.subscription import Subscription
from bot.notify.matching import People, deliveries
from bot.store.results import Cursor, Result, ResultStore

_NEWS_FOR = 40 * DAY
"""Less than results are remembered for, so that nothing is news twice."""
_LONGEST_RUN = 7 * DAY
_LANE_RUNS = 30

_Attempt = tuple[int, int]


class NewsDesk:
    """For one look at one repository. `cursor` is where the look before it left off."""

    def __init__(
        self,
        history: History,
        store: ResultStore,
        repo: Repo,
        cursor: Cursor | None,
        wishes: Sequence[Subscription],
    ) -> None:
        self._history = history
        self._store = store
        self._repo = repo
        self._cursor = cursor
        self._wishes = wishes
        self._decided: set[_Attempt] = set()
        self._latest: set[_Attempt] = set()

    async def results(self, seen: Sequence[Run], people: People) -> list[Result]:
        """Judge each attempt that has ended and has no result yet."""
        self._latest = {(run.id, run.attempt) for run in seen}
        ended = await self._undecided(seen)
        ended |= await self._missed_attempts(seen)
        if any(map(self._in_time_for, ended.values())):
            names = {each.id: each.name for each in await self._history.lists.workflows(self._repo)}
            ended = {
                k: replace(r, workflow=names.get(r.workflow_id, r.workflow))
                for k, r in ended.items()
            }
        ended = await self._lanes_past(ended.values()) | ended
        results = []
        for run in ended.values():
            audience = self._audience(run)
            outcome = await self._outcome(run) if audience else outcome_of(run)
            results.append(
                Result(run, outcome, partial(deliveries, run, outcome, audience, people))
            )
        if self._history.source.outage:
            raise self._history.source.outage
        return results

    async def _undecided(self, runs: Sequence[Run]) -> dict[_Attempt, Run]:
        self._decided |= await self._store.decided(self._repo.id, (run.id for run in runs))
        ended = {(run.id, run.attempt): run for run in runs if run.over}
        return {key: run for key, run in ended.items() if key not in self._decided}

    async def _missed_attempts(self, runs: Sequence[Run]) -> dict[_Attempt, Run]:
        """Fetch attempts that ended and were run again between two looks."""
        known = self._decided | {(run.id, run.attempt) for run in runs if run.over}
        found = {}
        for run in runs:
            if (run.id, run.attempt) in self._decided or not self._in_time_for(run):
                continue
            for attempt in range(1, run.attempt):
                if (run.id, attempt) not in known:
                    with contextlib.suppress(NotFound):
                        then = await self._history.source.github.run(run.repo, run.id, attempt)
                        found[run.id, attempt] = replace(then, created_at=run.created_at)
        return {key: run for key, run in found.items() if run.over and run.attempt == key[1]}

    async def _lanes_past(self, ended: Iterable[Run]) -> dict[_Attempt, Run]:
        """Look back in lanes whose state is unknown, so that a first pass can count as a fix."""
        runs = sorted(ended, key=lambda run: run.order, reverse=True)
        quiet_passes = {run.lane for run in runs if run.succeeded and not self._audience(run)}
        earliest = {r.lane: r for r in runs if self._audience(r) and r.lane not in quiet_passes}
        past: list[Run] = []
        for run in earliest.values():
            if not await self._store.has_passed(run):
                query = RunQuery.lane_before(run)
                past += await self._history.lists.search(self._repo, query, _LANE_RUNS)
        return await self._undecided(past)

    def _audience(self, run: Run) -> list[Subscription]:
        return [wish for wish in self._in_time_for(run) if wish.filters.allow(run, self._repo)]

    def _in_time_for(self, run: Run) -> list[Subscription]:
        """List the subscriptions that were there when an attempt ended."""
        cursor, ended = self._cursor, run.updated_at
        if cursor and self._happened_since(cursor, run):
            # That holds even if GitHub's clock and ours disagree.
            ended = max(ended, cursor.polled_at)
        elif ended < time.time() - (_NEWS_FOR if cursor else DAY):
            return []
        elif ended > (run.started_at or run.created_at) + _LONGEST_RUN:
            # `updated_at` has moved for some other reason.
            return []
        return [wish for wish in self._wishes if wish.since <= ended]

    def _happened_since(self, cursor: Cursor, run: Run) -> bool:
        was_going = run.id in cursor.unfinished and (run.id, run.attempt) in self._latest
        ran_again = (run.id, run.attempt - 1) in self._decided
        return run.id > cursor.newest_run_id or was_going or ran_again

    async def _outcome(self, run: Run) -> Outcome:
        if run.conclusion != "cancelled":
            return outcome_of(run)
        try:
            _, run = await self._history.lookup.run(self._repo.id, run.id, run.attempt)
        except NotFound:
            return "other"
        lane = await self._history.cache.runs.search(
            self._repo.id, RunQuery(**run.lane._asdict()), 200
        )
        stopped, github = cancelled_jobs(run), self._history.source.github
        notes = await github.annotations(self._repo.name, stopped[0].id) if stopped else []
        cause = why_cancelled(run, (each for each in lane if each.order > run.order), notes)
        return "other" if cause == "cancelled" else cause
