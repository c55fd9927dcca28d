"""Fetches with spare GitHub quota what `status` needs and polling does not, such as schedules."""

import logging
from collections.abc import Callable, Sequence

from bot.app import App
from bot.features.digest.load_status import MaxAge, load_status
from bot.features.runs.load_recent import list_runs_beyond_first_page
from bot.github.quota import BACKGROUND, MAX_IN_FLIGHT, MAX_REQUESTS_PER_MINUTE
from bot.model.caller import SYSTEM
from bot.model.durations import HOUR, MINUTE
from bot.model.errors import LaptimeError
from bot.model.run import Repo

logger = logging.getLogger(__name__)

STEP_SECONDS = 2
_REQUESTS_PER_POLL = 2
_REQUESTS_PER_WARMUP = 3


def _batch_size(repo_count: int) -> int:
    """Return how many repositories a step may check, with the requests that polling leaves."""
    spare_per_minute = MAX_REQUESTS_PER_MINUTE - _REQUESTS_PER_POLL * repo_count
    return max(1, spare_per_minute * STEP_SECONDS // MINUTE // _REQUESTS_PER_WARMUP)


class StatusWarmup:
    def __init__(self, app: App, polled_repos: Callable[[], Sequence[Repo]]) -> None:
        self._app = app
        self._polled_repos = polled_repos
        self._warmed_at: dict[int, float] = {}

    async def step(self) -> None:
        """Check the repositories that were last checked an hour ago, a batch at a time.

        A few repositories need no warm-up, as they are read at once.
        """
        app, repos = self._app, self._polled_repos()
        if len(repos) <= MAX_IN_FLIGHT:
            return
        polled = await app.state.polls.cursors()
        due_before = app.clock() - HOUR
        due = [
            repo for repo in repos if repo.id in polled and self._last_warmed_at(repo) <= due_before
        ]
        for repo in sorted(due, key=self._last_warmed_at)[: _batch_size(len(repos))]:
            self._warmed_at[repo.id] = app.clock()
            await self._warm_up(repo)

    def _last_warmed_at(self, repo: Repo) -> float:
        return self._warmed_at.get(repo.id, 0)

    async def _warm_up(self, repo: Repo) -> None:
        history = self._app.history(SYSTEM, BACKGROUND)
        try:
            await list_runs_beyond_first_page(history, repo)
            await load_status(history, self._app.known_diagnoses, [repo], MaxAge(HOUR, HOUR / 2))
        except LaptimeError as error:
            logger.info("Could not prepare the status of %s: %s", repo.name, error)
