"""Records why a repository could not be polled, and when to try again."""

import logging

from bot.app import App
from bot.model.backoff import backoff
from bot.model.errors import LaptimeError, RateLimited, StorageError, Unavailable
from bot.model.polls import PollError

logger = logging.getLogger(__name__)


async def record_poll_error(app: App, repo: str, error: LaptimeError) -> None:
    if isinstance(error, StorageError):
        raise error
    if isinstance(error, RateLimited):
        # A rate limit is not specific to this repository, and the quota tracks its own reset.
        return
    logger.warning("Could not poll %s: %s", repo, error)
    previous_error = (await app.state.polls.errors()).get(repo.lower())
    failures = previous_error.failures + 1 if previous_error else 1
    # An outage passes by itself, and soon. A missing permission does not.
    intervals = (
        backoff(failures - 1, 4) - 1 if isinstance(error, Unavailable) else backoff(failures, 16)
    )
    retry_at = int(app.clock() + intervals * app.settings.poll_seconds)
    await app.state.polls.set_error(repo, PollError(str(error), failures, retry_at))
