"""Diagnoses a failed attempt once and stores the result, so that all its messages agree."""

import asyncio
import logging
from collections.abc import Sequence

from bot.app import App
from bot.features.failures.load_failures import find_failures
from bot.features.failures.novelty import novelty_of
from bot.features.runs.load_outcomes import with_cancel_reasons
from bot.features.runs.outcome import failure_streak
from bot.github.quota import DELIVERY, LATE_DELIVERY
from bot.history.history import History
from bot.model.backoff import backoff
from bot.model.caller import SYSTEM
from bot.model.diagnoses import DiagnosisKey, StoredDiagnosis
from bot.model.errors import (
    Forbidden,
    LaptimeError,
    NotFound,
    RateLimited,
    StorageError,
    Unavailable,
)
from bot.model.failure import Failures
from bot.model.run import Repo, Result, Run

logger = logging.getLogger(__name__)

EVIDENCE_TIMEOUT_SECONDS = 30
"""This is longer than a message waits, because a late result still edits the message."""
_MAX_STRICT_TRIES = 3
"""After this many failed tries, cached data stands in for whatever GitHub does not return."""
_MAX_BACKOFF_SECONDS = 30
_MAX_OUTAGES_SKIPPED = 2


async def due_diagnoses(app: App, repo_id: int | None = None) -> list[DiagnosisKey]:
    """List the diagnoses to start. Muted and merged messages need none, so they cost no logs."""
    if not (due := await app.state.diagnoses.due(repo_id)):
        return []
    for channel in set[str]().union(*due.values()):
        # Reading a channel's queue skips its muted messages and merges its backlog.
        await app.state.messages.channel_queue(channel)
    return list(await app.state.diagnoses.due(repo_id))


async def diagnose(app: App, key: DiagnosisKey) -> float | None:
    """Complete a diagnosis if it is still due. After an error, return when to retry."""
    store = app.state.diagnoses
    if key not in await store.due(key.repo_id):
        return None
    tries = await store.tries(key)
    history = app.history(SYSTEM, DELIVERY if tries < _MAX_STRICT_TRIES else LATE_DELIVERY)
    try:
        await store_diagnosis(app, history, key, EVIDENCE_TIMEOUT_SECONDS)
    except StorageError:
        raise
    except Exception as error:
        trace = None if isinstance(error, LaptimeError) else error
        logger.warning("Could not diagnose run %s: %s", key.run_id, error, exc_info=trace)
        retry_at = app.clock() + backoff(tries, _MAX_BACKOFF_SECONDS)
        if isinstance(error, Unavailable):
            retry_at = max(retry_at, error.retry_at)
        await store.postpone(key, retry_at, rate_limited=isinstance(error, RateLimited))
        return retry_at
    return None


async def store_diagnosis(
    app: App, history: History, key: DiagnosisKey, timeout_seconds: float
) -> StoredDiagnosis:
    """Diagnose an attempt, compare it with the previous failure, and return what was stored."""
    repo, run = await history.run(key.repo_id, key.run_id, key.attempt)
    if not (run.finished or (key.phase == "first_failure" and run.failed_jobs)):
        raise Unavailable("GitHub's API does not show the failure yet.")
    streak = failure_streak(await app.state.results.before(run))
    failures, previous = await asyncio.gather(
        _stored_failures(app, history, repo, run, key, timeout_seconds),
        _previous_failures(app, history, repo, streak, timeout_seconds),
    )
    return await app.state.diagnoses.finish(key, novelty_of(failures, previous))


async def _stored_failures(
    app: App, history: History, repo: Repo, run: Run, key: DiagnosisKey, timeout_seconds: float
) -> Failures:
    if stored := await app.state.diagnoses.failures(key):
        return stored
    (run,) = await with_cancel_reasons(history, repo, [run])
    failures = await find_failures(history, repo, run, timeout_seconds=timeout_seconds)
    return await app.state.diagnoses.save_failures(key, failures)


async def _previous_failures(
    app: App, history: History, repo: Repo, streak: Sequence[Result], timeout_seconds: float
) -> list[Failures]:
    """List the verdicts of the previous failure and, past any outages, of the one before them."""
    previous = []
    for result in streak[: 1 + _MAX_OUTAGES_SKIPPED]:
        key = DiagnosisKey(repo.id, result.run_id, result.attempt)
        if not (failures := await app.state.diagnoses.failures(key)):
            try:
                _, run = await history.run(repo.id, key.run_id, key.attempt)
                failures = await _stored_failures(app, history, repo, run, key, timeout_seconds)
            except (Unavailable, Forbidden, NotFound) as error:
                logger.info("Could not diagnose the earlier run %s: %s", key.run_id, error)
                break
        previous.append(failures)
        if not failures.is_outage:
            break
    return previous
