"""Asking GitHub whether anything has changed. Each repository is polled apart from the rest."""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from functools import partial

from msgspec import Struct

from bot.app import App
from bot.github.quota import BACKGROUND, MAX_REQUESTS_PER_MINUTE, POLL, poll_interval
from bot.model.caller import SYSTEM
from bot.model.durations import MINUTE
from bot.model.errors import LaptimeError
from bot.model.polls import Cursor
from bot.model.query import RunQuery
from bot.model.run import Repo, Run
from bot.model.subscription import Subscription
from bot.notify import commits, listing
from bot.notify.new_results import may_match
from bot.notify.poll_errors import record_poll_error
from bot.notify.subscribed_repos import SubscribedRepos
from bot.notify.tasks import KeyedTasks

_POLLS_BETWEEN_SWEEPS = 15
_REQUESTS_PER_CHANGE = 2
_LISTS_PER_SECOND = MAX_REQUESTS_PER_MINUTE / MINUTE


class _PollState(Struct):
    polled_at: float = 0
    request_cost: float = 0
    """Of the quota, at the last poll."""
    sweep: AsyncIterator[list[Run]] | None = None
    polls_until_sweep: int = 0
    """Polls until the next sweep."""


class Poller:
    def __init__(self, app: App, on_change: Callable[[int], Awaitable[object]]) -> None:
        """`changed` is to have a repository ingested."""
        self.tasks = KeyedTasks()
        self._app = app
        self._on_change = on_change
        self._subscribed = SubscribedRepos(app, self.tasks)
        self._states: dict[int, _PollState] = {}
        self._stepped_at = 0.0
        self._list_budget = 0.0
        """How many lists of runs the pace allows now. Sweeps and ingests can overdraw it."""

    async def step(self) -> None:
        """Start the polls that are due, and wait for none."""
        self.tasks.reap()
        subscriptions = await self._app.state.subscriptions.subscriptions()
        faults = await self._app.state.polls.errors()
        now, repos = self._app.clock(), self._subscribed.repos
        self._states = {repo.id: self._states.get(repo.id) or _PollState() for repo in repos}
        cost = sum(state.request_cost for state in self._states.values())
        quotas, wanted = self._app.github.client.auth.quotas, self._app.settings.poll_seconds
        interval = poll_interval(wanted, cost, quotas, now)
        self._subscribed.refresh(subscriptions, faults, interval)

        def due_at(repo: Repo) -> float:
            fault = faults.get(repo.name.lower())
            return max(self._states[repo.id].polled_at + interval, fault.retry_at if fault else 0)

        due = sorted((r for r in repos if due_at(r) <= now and r.id not in self.tasks), key=due_at)
        earned = _LISTS_PER_SECOND * (now - self._stepped_at)
        self._stepped_at, self._list_budget = (
            now,
            min(_LISTS_PER_SECOND, self._list_budget + earned),
        )
        for repo in due[: max(0, int(self._list_budget))]:
            self._list_budget -= 1
            faulty = repo.name.lower() in faults
            self.tasks.start(repo.id, partial(self._poll, repo, subscriptions, faulty))

    async def _poll(self, repo: Repo, subscriptions: Sequence[Subscription], faulty: bool) -> None:
        progress, polls = self._states[repo.id], self._app.state.polls
        progress.polled_at, progress.request_cost = self._app.clock(), 0
        cursor = await polls.cursor(repo.id)
        try:
            page = await anext(listing.pages(self._app.history(SYSTEM, POLL), repo), list[Run]())
        except LaptimeError as error:
            await record_poll_error(self._app, repo.name, error)
            return
        if faulty:
            await polls.set_error(repo.name, None)
        swept = await self._sweep_for_reruns(repo, progress, page)
        newest = max((s.since for s in subscriptions if s.covers(repo.id, repo.name)), default=0)
        changed = (
            not cursor or cursor.page != listing.fingerprint(page) or cursor.polled_at < newest
        )
        following = cursor.following if cursor else 0
        progress.request_cost = _REQUESTS_PER_CHANGE * changed + following
        if changed or following or swept:
            await self._ingest(repo)
        if live := commits.commit_subscriptions(subscriptions, repo.id, repo.name):
            going = await self._unfinished_runs(repo, page, cursor)
            going = [run for run in going if may_match(live, repo, run)]
            progress.request_cost += len(going)
            if going and await commits.poll_jobs(self._app, live, repo, going):
                await self._ingest(repo)

    async def _ingest(self, repo: Repo) -> None:
        self._list_budget -= 1
        await self._on_change(repo.id)

    async def _unfinished_runs(
        self, repo: Repo, page: Sequence[Run], cursor: Cursor | None
    ) -> list[Run]:
        history, runs = self._app.history(SYSTEM, POLL), list(page)
        for run_id in cursor.unfinished - {run.id for run in page} if cursor else ():
            runs += await history.cached_runs(repo, RunQuery(run_id=run_id), 1)
        return [
            run for run in runs if listing.should_track(run, self._app.clock()) and not run.finished
        ]

    async def _sweep_for_reruns(
        self, repo: Repo, progress: _PollState, first: Sequence[Run]
    ) -> bool:
        """Read one more page of the last 30 days: a re-run keeps its old place in the list."""
        if len(first) < listing.MIN_PAGE_SIZE or listing.is_past_rerun_window(
            first, self._app.clock()
        ):
            return False
        if progress.polls_until_sweep:
            progress.polls_until_sweep -= 1
            return False
        sweep = progress.sweep or listing.pages(self._app.history(SYSTEM, BACKGROUND), repo)
        page: list[Run] = []
        self._list_budget -= 1
        with contextlib.suppress(LaptimeError):
            page = await anext(sweep, page)
        ended = not page or listing.is_past_rerun_window(page, self._app.clock())
        progress.sweep, progress.polls_until_sweep = (
            (None, _POLLS_BETWEEN_SWEEPS) if ended else (sweep, 0)
        )
        reruns = [
            run for run in page if run.attempt > 1 and run.is_final and run.repo_id == repo.id
        ]
        return bool(reruns) and await self._app.state.results.add_to_inbox(reruns)
