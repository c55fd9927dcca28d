"""Polls GitHub for changes. Each repository is polled in its own task."""

import logging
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
from bot.model.subscription import Subscription, subscriptions_covering
from bot.notify import commits, listing
from bot.notify.new_results import may_match
from bot.notify.poll_errors import record_poll_error
from bot.notify.subscribed_repos import SubscribedRepos
from bot.notify.tasks import KeyedTasks

logger = logging.getLogger(__name__)

_POLLS_BETWEEN_SWEEPS = 15
_REQUESTS_PER_CHANGE = 2
_LISTS_PER_SECOND = MAX_REQUESTS_PER_MINUTE / MINUTE


class _PollState(Struct):
    polled_at: float = 0
    request_cost: float = 0
    """The number of requests that the last poll charged to the quota."""
    sweep: AsyncIterator[list[Run]] | None = None
    """The remaining pages of the scan for re-runs, while a scan is in progress."""
    polls_until_sweep: int = 0


class Poller:
    def __init__(self, app: App, on_change: Callable[[int], Awaitable[object]]) -> None:
        """`on_change` is called with the id of a repository that needs an ingest."""
        self.tasks = KeyedTasks()
        self._app = app
        self._on_change = on_change
        self._subscribed = SubscribedRepos(app, self.tasks)
        self._states: dict[int, _PollState] = {}
        self._stepped_at = 0.0
        self._list_budget = 0.0
        """How many lists of runs the rate limit allows now. Sweeps and ingests can overdraw it."""

    @property
    def repos(self) -> list[Repo]:
        """The subscribed repositories, as of the last step."""
        return self._subscribed.repos

    async def step(self) -> None:
        """Start the polls that are due, without waiting for them to finish."""
        self.tasks.reap()
        subscriptions = await self._app.state.subscriptions.subscriptions()
        poll_errors = await self._app.state.polls.errors()
        now = self._app.clock()
        repos = self._subscribed.repos
        self._states = {repo.id: self._states.get(repo.id) or _PollState() for repo in repos}
        cost = sum(state.request_cost for state in self._states.values())
        quotas = self._app.github.client.auth.quotas
        interval = poll_interval(self._app.settings.poll_seconds, cost, quotas, now)
        # A repository with automatic re-runs is polled even if no channel subscribes to it.
        retried = [
            Subscription("", pattern) for rule in self._app.settings.retry for pattern in rule.repos
        ]
        self._subscribed.refresh([*retried, *subscriptions], poll_errors, interval)

        def due_at(repo: Repo) -> float:
            poll_error = poll_errors.get(repo.name.lower())
            return max(
                self._states[repo.id].polled_at + interval, poll_error.retry_at if poll_error else 0
            )

        due = sorted(
            (repo for repo in repos if due_at(repo) <= now and repo.id not in self.tasks),
            key=due_at,
        )
        earned = _LISTS_PER_SECOND * (now - self._stepped_at)
        self._stepped_at = now
        self._list_budget = min(_LISTS_PER_SECOND, self._list_budget + earned)
        for repo in due[: max(0, int(self._list_budget))]:
            self._list_budget -= 1
            had_error = repo.name.lower() in poll_errors
            self.tasks.start(repo.id, partial(self._poll, repo, subscriptions, had_error))

    async def _poll(
        self, repo: Repo, subscriptions: Sequence[Subscription], had_error: bool
    ) -> None:
        polls = self._app.state.polls
        state = self._states[repo.id]
        state.polled_at = self._app.clock()
        state.request_cost = 0
        cursor = await polls.cursor(repo.id)
        try:
            page = await anext(listing.pages(self._app.history(SYSTEM, POLL), repo), list[Run]())
        except LaptimeError as error:
            await record_poll_error(self._app, repo.name, error)
            return
        if had_error:
            await polls.set_error(repo.name, None)
        found_reruns = await self._sweep_for_reruns(repo, state, page)
        covering = subscriptions_covering(subscriptions, repo.id, repo.name)
        last_subscribed_at = max((subscription.since for subscription in covering), default=0)
        changed = (
            not cursor
            or cursor.page != listing.fingerprint(page)
            or cursor.polled_at < last_subscribed_at
        )
        following = cursor.following if cursor else 0
        state.request_cost = following + (_REQUESTS_PER_CHANGE if changed else 0)
        if changed or following or found_reruns:
            await self._ingest(repo)
        if commit_subscriptions := commits.commit_subscriptions(subscriptions, repo.id, repo.name):
            unfinished = await self._unfinished_runs(repo, page, cursor)
            unfinished = [run for run in unfinished if may_match(commit_subscriptions, repo, run)]
            state.request_cost += len(unfinished)
            if unfinished and await commits.poll_jobs(
                self._app, commit_subscriptions, repo, unfinished
            ):
                await self._ingest(repo)

    async def _ingest(self, repo: Repo) -> None:
        self._list_budget -= 1
        await self._on_change(repo.id)

    async def _unfinished_runs(
        self, repo: Repo, page: Sequence[Run], cursor: Cursor | None
    ) -> list[Run]:
        history = self._app.history(SYSTEM, POLL)
        runs = list(page)
        for run_id in cursor.unfinished - {run.id for run in page} if cursor else ():
            runs += await history.cached_runs(repo, RunQuery(run_id=run_id), 1)
        return [
            run for run in runs if listing.should_track(run, self._app.clock()) and not run.finished
        ]

    async def _sweep_for_reruns(
        self, repo: Repo, state: _PollState, first_page: Sequence[Run]
    ) -> bool:
        """Scan one more page of the last 30 days, and return whether it held new re-runs.

        A re-run keeps its old position in GitHub's list, so the first page may not show it.
        """
        if len(first_page) < listing.MIN_PAGE_SIZE or listing.is_past_rerun_window(
            first_page, self._app.clock()
        ):
            return False
        if state.polls_until_sweep:
            state.polls_until_sweep -= 1
            return False
        sweep = state.sweep or listing.pages(self._app.history(SYSTEM, BACKGROUND), repo)
        page: list[Run] = []
        self._list_budget -= 1
        try:
            page = await anext(sweep, page)
        except LaptimeError as error:
            logger.info("Could not scan %s for re-runs: %s", repo.name, error)
        ended = not page or listing.is_past_rerun_window(page, self._app.clock())
        state.sweep = None if ended else sweep
        state.polls_until_sweep = _POLLS_BETWEEN_SWEEPS if ended else 0
        reruns = [
            run for run in page if run.attempt > 1 and run.is_final and run.repo_id == repo.id
        ]
        return bool(reruns) and await self._app.state.results.add_to_inbox(reruns)
