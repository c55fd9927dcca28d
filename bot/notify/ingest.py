"""Turns a repository's new runs into results and messages, stored in one transaction."""

import logging
from collections.abc import Callable, Sequence
from functools import partial

from bot.app import App
from bot.features.runs.load_outcomes import with_cancel_reasons
from bot.github.quota import DELIVERY, LATE_DELIVERY
from bot.model.backoff import backoff
from bot.model.caller import SYSTEM
from bot.model.errors import LaptimeError, NotFound, RateLimited, StorageError, Unavailable
from bot.model.polls import Cursor
from bot.model.run import Repo, Run
from bot.model.subscription import subscriptions_covering
from bot.notify import listing
from bot.notify.audience import messages_for
from bot.notify.commits import commit_messages
from bot.notify.new_results import NewResults
from bot.notify.poll_errors import record_poll_error
from bot.notify.reruns import rerun_candidates
from bot.notify.subscribed_repos import REPO_TTL_POLLS

logger = logging.getLogger(__name__)

_MAX_STRICT_TRIES = 3
"""After this many failed tries, runs are classified with whatever data GitHub returns."""


async def ingest(
    app: App, repo_id: int, tries: int = 0, on_unreadable: Callable[[], None] = lambda: None
) -> float | None:
    """Record a repository's new results. After a temporary GitHub error, return when to retry."""
    try:
        await _ingest(app, repo_id, tries, on_unreadable)
    except StorageError:
        raise
    except RateLimited as error:
        return error.retry_at
    except LaptimeError as error:
        logger.warning("Could not ingest repository %s: %s", repo_id, error)
        if isinstance(error, NotFound):
            # If the repository comes back, a poll finds these runs anyway.
            await app.state.results.discard_inbox(repo_id)
        elif isinstance(error, Unavailable) and tries < _MAX_STRICT_TRIES:
            return app.clock() + backoff(tries)
    return None


async def _ingest(app: App, repo_id: int, tries: int, on_unreadable: Callable[[], None]) -> None:
    # This sees all that the token sees. Access is checked for each channel, at delivery.
    history = app.history(SYSTEM, DELIVERY if tries < _MAX_STRICT_TRIES else LATE_DELIVERY)
    fresh_for = REPO_TTL_POLLS * app.settings.poll_seconds
    repo = await history.cached_repo(repo_id, fresh_for) or await history.repo(repo_id)
    candidates = await app.state.subscriptions.candidates_for(repo.id)
    subscriptions = subscriptions_covering(candidates, repo.id, repo.name)
    new_results = NewResults(
        app, history, repo, await app.state.polls.cursor(repo.id), subscriptions
    )
    inbox_runs = [
        run
        for run in (await app.state.results.inbox(repo.id)).values()
        if await _try_cache_run(new_results, run, on_unreadable)
    ]
    listed, cursor = await _list_unless_backing_off(app, repo, new_results)
    if not (inbox_runs or cursor):
        return
    ended = []
    for run in await new_results.ended_attempts([*inbox_runs, *listed]):
        # A cancellation that is not announced still counts towards its series' state.
        if (audience := new_results.audience(run)) or new_results.may_match(run):
            (run,) = await with_cancel_reasons(history, repo, [run])
        result = await new_results.result_for(run)
        build_messages = partial(messages_for, run, result, audience) if audience else None
        ended.append((run, result, build_messages))
    commits = await commit_messages(new_results, [*inbox_runs, *listed], [run for run, *_ in ended])
    to_rerun = await rerun_candidates(new_results, [(run, result) for run, result, _ in ended])
    await app.state.results.record(repo.id, ended, cursor, commits, to_rerun)


async def _list_unless_backing_off(
    app: App, repo: Repo, new_results: NewResults
) -> tuple[Sequence[Run], Cursor | None]:
    """List new runs and return the new cursor, unless polling is backing off after an error.

    The list restores the order of webhooks. Without it, they are handled in order of arrival.
    """
    poll_error = (await app.state.polls.errors()).get(repo.name.lower())
    if poll_error and poll_error.retry_at > app.clock():
        return [], None
    try:
        history = app.history(SYSTEM, DELIVERY)
        runs_and_cursor = await listing.list_new_runs(
            history, repo, new_results.cursor, new_results.since, new_results.may_match
        )
    except RateLimited:
        raise
    except LaptimeError as error:
        await record_poll_error(app, repo.name, error)
        return [], None
    if poll_error:
        await app.state.polls.set_error(repo.name, None)
    return runs_and_cursor


async def _try_cache_run(
    new_results: NewResults, run: Run, on_unreadable: Callable[[], None]
) -> bool:
    """Cache a run from the inbox. One that cannot be stored must not stop the rest."""
    try:
        await new_results.history.cache_runs([run])
    except (OverflowError, ValueError):
        logger.warning(
            "Skipping run %s of %s, which cannot be stored", run.id, new_results.repo.name
        )
        await new_results.app.state.results.discard_inbox(run.repo_id, (run.id, run.attempt))
        on_unreadable()
        return False
    return True
