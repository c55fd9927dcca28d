"""From what GitHub says of one repository to results and messages, in one transaction."""

import logging
from collections.abc import Callable, Sequence
from functools import partial

from bot.app import App
from bot.features.runs.load_outcomes import with_cancel_reasons
from bot.features.runs.outcome import result_of
from bot.github.quota import DELIVERY, LATE_DELIVERY
from bot.model.backoff import backoff
from bot.model.caller import SYSTEM
from bot.model.errors import LaptimeError, NotFound, RateLimited, StorageError, Unavailable
from bot.model.polls import Cursor
from bot.model.run import Repo, Run
from bot.notify import listing
from bot.notify.audience import messages_for
from bot.notify.commits import commit_messages
from bot.notify.new_results import NewResults
from bot.notify.poll_errors import record_poll_error
from bot.notify.subscribed_repos import REPO_TTL_POLLS

_MAX_STRICT_TRIES = 3
"""After so many failures, runs are judged on whatever GitHub will give."""


async def ingest(
    app: App, repo_id: int, tries: int = 0, on_unreadable: Callable[[], None] = lambda: None
) -> float | None:
    """Take in a repository's news. If GitHub was in the way, say when to try again."""
    try:
        await _ingest(app, repo_id, tries, on_unreadable)
    except StorageError:
        raise
    except RateLimited as error:
        return error.retry_at
    except LaptimeError as error:
        logging.getLogger(__name__).warning("Could not take in repository %s: %s", repo_id, error)
        if isinstance(error, NotFound):
            # If it comes back, a poll finds these runs anyway.
            await app.state.results.discard_inbox(repo_id)
        elif isinstance(error, Unavailable) and tries < _MAX_STRICT_TRIES:
            return app.clock() + backoff(tries)
    return None


async def _ingest(app: App, repo_id: int, tries: int, on_unreadable: Callable[[], None]) -> None:
    # This sees all that the token sees. Access is checked for each channel, at delivery.
    history = app.history(SYSTEM, DELIVERY if tries < _MAX_STRICT_TRIES else LATE_DELIVERY)
    fresh_for = REPO_TTL_POLLS * app.settings.poll_seconds
    repo = await history.cached_repo(repo_id, fresh_for) or await history.repo(repo_id)
    near = await app.state.subscriptions.candidates_for(repo.id)
    own = [subscription for subscription in near if subscription.covers(repo.id, repo.name)]
    news = NewResults(app, history, repo, await app.state.polls.cursor(repo.id), own)
    heard = [
        run
        for run in (await app.state.results.inbox(repo.id)).values()
        if await _try_cache_run(news, run, on_unreadable)
    ]
    listed, cursor = await _list_unless_backing_off(app, repo, news)
    if not (heard or cursor):
        return
    ended = []
    for run in await news.ended_attempts([*heard, *listed]):
        # A cancellation that nobody hears of still counts towards its series' state.
        if (audience := news.audience(run)) or news.may_match(run):
            (run,) = await with_cancel_reasons(history, repo, [run])
        tell = partial(messages_for, run, audience, app.settings.people) if audience else None
        ended.append((run, result_of(run), tell))
    commits = await commit_messages(news, [*heard, *listed], [run for run, *_ in ended])
    await app.state.results.record(repo.id, ended, cursor, commits)


async def _list_unless_backing_off(
    app: App, repo: Repo, news: NewResults
) -> tuple[Sequence[Run], Cursor | None]:
    """The list puts webhooks in their order. While it fails, they are taken as they come."""
    fault = (await app.state.polls.errors()).get(repo.name.lower())
    if fault and fault.retry_at > app.clock():
        return [], None
    try:
        history = app.history(SYSTEM, DELIVERY)
        found = await listing.list_new_runs(history, repo, news.cursor, news.since, news.may_match)
    except RateLimited:
        raise
    except LaptimeError as error:
        await record_poll_error(app, repo.name, error)
        return [], None
    if fault:
        await app.state.polls.set_error(repo.name, None)
    return found


async def _try_cache_run(news: NewResults, run: Run, on_unreadable: Callable[[], None]) -> bool:
    """Cache a run from the inbox. One that cannot be stored must not stop the rest."""
    try:
        await news.history.cache_runs([run])
    except (OverflowError, ValueError):
        logging.getLogger(__name__).warning("Setting aside a run of %s", news.repo.name)
        await news.app.state.results.discard_inbox(run.repo_id, (run.id, run.attempt))
        on_unreadable()
        return False
    return True
