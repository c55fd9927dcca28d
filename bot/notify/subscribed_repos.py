"""Resolves subscriptions to repositories, following renames and new repositories."""

from collections.abc import Mapping, Sequence
from functools import partial

from bot.app import App
from bot.github.quota import POLL
from bot.model.caller import SYSTEM
from bot.model.errors import LaptimeError, NotFound
from bot.model.polls import PollError
from bot.model.run import Repo
from bot.model.subscription import Subscription
from bot.notify.poll_errors import record_poll_error
from bot.notify.tasks import KeyedTasks

REPO_TTL_POLLS = 10
"""Polling intervals for which a repository's description is reused."""
_Key = str | int
"""A repository's id or, if the subscription has no id, its lowercase name or pattern."""


class SubscribedRepos:
    def __init__(self, app: App, tasks: KeyedTasks) -> None:
        self._app = app
        self._tasks = tasks
        self._repos_by_key: dict[_Key, list[Repo]] = {}
        self._looked_up_at: dict[_Key, float] = {}

    @property
    def repos(self) -> list[Repo]:
        return list(
            {repo.id: repo for repos in self._repos_by_key.values() for repo in repos}.values()
        )

    def refresh(
        self,
        subscriptions: Sequence[Subscription],
        poll_errors: Mapping[str, PollError],
        interval: float,
    ) -> None:
        """Start the lookups that are due. Their results appear in `repos` as they finish."""
        names = {
            subscription.repo_id or subscription.repo.lower(): subscription.repo.lower()
            for subscription in subscriptions
        }
        self._repos_by_key = {key: self._repos_by_key.get(key, []) for key in names}
        for key, name in names.items():
            due_at = self._looked_up_at.get(key, 0) + interval * (
                REPO_TTL_POLLS if self._repos_by_key[key] else 1
            )
            poll_error = poll_errors.get(name)
            if max(due_at, poll_error.retry_at if poll_error else 0) <= self._app.clock():
                self._tasks.start(
                    ("look up", key), partial(self._look_up, key, name, bool(poll_error))
                )

    async def _look_up(self, key: _Key, name: str, had_error: bool) -> None:
        history = self._app.history(SYSTEM, POLL)
        state = self._app.state
        self._looked_up_at[key] = self._app.clock()
        had_none = not self._repos_by_key.get(key)
        try:
            repos = (
                await history.expand_pattern(key)
                if isinstance(key, str)
                else [await history.repo(key)]
            )
        except LaptimeError as error:
            await record_poll_error(self._app, name, error)
            if isinstance(error, NotFound):
                self._repos_by_key[key] = []
                if isinstance(key, int):
                    await state.subscriptions.unbind_repo_id(key)
            return
        if had_error and (had_none or "*" in name):
            await state.polls.set_error(name, None)
        if "*" in name:
            await state.polls.record_pattern_repos(
                name, [repo.id for repo in repos], int(self._app.clock())
            )
        elif isinstance(key, str):
            await state.subscriptions.bind_repo_id(key, repos[0].id)
            self._repos_by_key[repos[0].id] = repos
            self._looked_up_at[repos[0].id] = self._app.clock()
        self._repos_by_key[key] = repos
