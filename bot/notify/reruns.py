"""Re-runs the failed jobs of a run that a `[[retry]]` table covers, at most once.

GitHub's request has no idempotency key. The intent is therefore stored first, and a request is
repeated only after the run's attempt has shown that the earlier request had no effect.
"""

import contextlib
import logging
from collections.abc import Callable, Iterable
from contextlib import AbstractAsyncContextManager
from functools import partial

from msgspec import Struct

from bot.app import App
from bot.features.failures import rerun_policy as policy
from bot.features.failures.load_reruns import check_current_list, request_rerun
from bot.features.graph.load_graph import load_run_graph
from bot.features.runs.outcome import FAILED_OUTCOMES
from bot.features.test_reports.load_run_tests import load_run_uploads
from bot.github.quota import DELIVERY
from bot.history.history import History
from bot.model.caller import SYSTEM
from bot.model.diagnoses import DiagnosisKey
from bot.model.errors import LaptimeError, StorageError, Unavailable
from bot.model.reruns import Rerun, Skip
from bot.model.run import Repo, Result, Run
from bot.notify.diagnose import EVIDENCE_TIMEOUT_SECONDS, store_diagnosis
from bot.notify.new_results import NewResults

logger = logging.getLogger(__name__)

RETRY_SECONDS = 30
"""This is longer than a request's timeout, so an unconfirmed request is no longer in flight."""
_MAX_REQUESTS = 3
_REPORTS_TIMEOUT_SECONDS = 60


class RerunHooks(Struct, frozen=True):
    send_guard: Callable[[], AbstractAsyncContextManager[object]] = contextlib.nullcontext
    """Entered around the request. It raises if this node may no longer act."""
    on_decision: Callable[[str], None] = lambda decision: None


class _AlreadyClaimed(Exception):
    """Another node has acted on the re-run since its row was read."""


async def rerun_candidates(
    new_results: NewResults, ended: Iterable[tuple[Run, Result]]
) -> list[Run]:
    """List the attempts that have just failed and that a `[[retry]]` table covers."""
    app, repo = new_results.app, new_results.repo
    oldest = app.clock() - policy.MAX_FAILURE_AGE_SECONDS
    failed = [
        run for run, result in ended if result.outcome in FAILED_OUTCOMES if run.updated_at > oldest
    ]
    if not (failed and app.settings.retries_in(repo.name)):
        return []
    named = await new_results.with_workflow_names(failed)
    return [run for run in named if app.settings.retry_rule(repo.name, run.workflow_names)]


async def rerun_if_due(app: App, key: DiagnosisKey, hooks: RerunHooks) -> None:
    """Decide about a failed attempt and act on it. After an error, the tick tries again."""
    store = app.state.reruns
    if not (rerun := (await store.due(key.repo_id)).get(key)):
        return
    try:
        skip = await _check_and_request(app, key, rerun, hooks)
    except _AlreadyClaimed:
        logger.info("Another node is re-running run %s", key.run_id)
        return
    except StorageError:
        raise
    except LaptimeError as error:
        logger.warning("Delaying the decision to re-run run %s: %s", key.run_id, error)
        await store.postpone(rerun, app.clock() + RETRY_SECONDS)
        return
    if skip and skip.reason == "already_rerun" and rerun.requests:
        # The earlier request, whose reply was lost, did start the new attempt.
        skip = None
    await store.decide(rerun, skip)
    decision = skip.reason if skip else "started"
    hooks.on_decision(decision)
    logger.info(
        "Automatic re-run of run %s, attempt %s, in repository %s: %s%s",
        *(key.run_id, key.attempt, key.repo_id, decision),
        f" ({skip.detail!r})" if skip and skip.detail else "",
    )


async def _check_and_request(
    app: App, key: DiagnosisKey, rerun: Rerun, hooks: RerunHooks
) -> Skip | None:
    """Start the re-run, or return why it is skipped."""
    if app.clock() > rerun.failed_at + policy.MAX_FAILURE_AGE_SECONDS:
        return Skip("unconfirmed" if rerun.requests else "too_old")
    history = app.history(SYSTEM, DELIVERY)
    repo, run = await history.run(key.repo_id, key.run_id, None)
    if run.attempt > key.attempt:
        return Skip("already_rerun")
    if not (run.finished and run.attempt == key.attempt):
        raise Unavailable("GitHub's API does not show the run as finished yet.")
    if not (rule := app.settings.retry_rule(repo.name, run.workflow_names)):
        return Skip("no_rule")
    if rerun.requests >= _MAX_REQUESTS:
        return Skip("unconfirmed")
    if skip := policy.check_trigger(run) or await _check_evidence(app, history, repo, run, key):
        return skip
    # This check comes last, so that a newer run has the least time to appear unnoticed.
    if skip := await check_current_list(history, repo, run):
        return skip
    async with hooks.send_guard():
        limits = partial(policy.check_limits, per_day=rule.per_day, now=int(app.clock()))
        claim = await app.state.reruns.claim(rerun, limits, app.clock() + RETRY_SECONDS)
        if isinstance(claim, Skip):
            return claim
        if not claim:
            raise _AlreadyClaimed
        return await _request(history, repo, run)


async def _check_evidence(
    app: App, history: History, repo: Repo, run: Run, key: DiagnosisKey
) -> Skip | None:
    diagnosis = await app.state.diagnoses.find(key) or await store_diagnosis(
        app, history, key, EVIDENCE_TIMEOUT_SECONDS
    )
    if skip := policy.check_failures(diagnosis.failures):
        return skip
    if skip := policy.check_workflow((await load_run_graph(history, repo, run)).graph):
        return skip
    # The new attempt may replace the artifacts, so the test history has to read them now.
    uploads = await load_run_uploads(history, repo, run, _REPORTS_TIMEOUT_SECONDS)
    return policy.check_reports(diagnosis.failures, uploads)


async def _request(history: History, repo: Repo, run: Run) -> Skip | None:
    try:
        await request_rerun(history, repo, run)
    except (Unavailable, StorageError):
        raise
    except LaptimeError as error:
        # GitHub also refuses a run that is in progress again.
        if (await history.fetch_run(repo, run.id)).attempt > run.attempt:
            return Skip("already_rerun")
        return Skip("refused", str(error).removeprefix("GitHub refused the request. "))
    return None
