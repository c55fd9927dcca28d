"""Separates the new results to announce from older runs that only set a series' state."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from bot.app import App
from bot.features.runs.fixes import series_result
from bot.features.runs.outcome import failure_streak, result_of
from bot.history.history import History
from bot.model.durations import DAY, HOUR
from bot.model.errors import Forbidden, NotFound, RateLimited, Unavailable
from bot.model.polls import NO_RUN_SEEN, Cursor
from bot.model.query import RunQuery
from bot.model.run import Repo, Result, Run, Series
from bot.model.subscription import Subscription

logger = logging.getLogger(__name__)

_MAX_RESULT_AGE_SECONDS = 40 * DAY
"""This is shorter than the retention of results, so that no result is announced twice."""
_MAX_RUN_SECONDS = 7 * DAY
_MAX_JOB_SECONDS = 6 * HOUR
_SERIES_LOOKBACK_RUNS = 30
_MAX_ATTEMPTS_READ = 10
_Attempts = dict[tuple[int, int], Run]


class NewResults(Struct, dict=True):
    """Finds the new results in one ingest of a repository. `cursor` is from the last ingest."""

    app: App
    history: History
    repo: Repo
    cursor: Cursor | None
    subscriptions: Sequence[Subscription]

    def __post_init__(self) -> None:
        self._recorded: set[tuple[int, int]] = set()
        self._latest: set[tuple[int, int]] = set()
        self._unsaved: defaultdict[Series, list[Result]] = defaultdict(list)
        self._workflow_names: dict[int, str] | None = None

    @property
    def since(self) -> int:
        """Return the time before which a finished run is too old to announce."""
        now = int(self.app.clock())
        cursor = self.cursor
        if cursor is None:
            floor = now - DAY
        elif cursor.newest_run_id == NO_RUN_SEEN:
            floor = max(now - _MAX_RESULT_AGE_SECONDS, min(now - DAY, cursor.polled_at))
        else:
            floor = now - _MAX_RESULT_AGE_SECONDS
        return max(
            floor, min((subscription.since for subscription in self.subscriptions), default=now)
        )

    async def ended_attempts(self, listed: Sequence[Run]) -> list[Run]:
        """List the attempts that have ended and have no result yet, in the order they ended."""
        self._latest = {(run.id, run.attempt) for run in listed}
        ended = await self._unrecorded(listed)
        ended |= await self._missed_attempts(listed)
        if any(map(self._subscribed_at_end, ended.values())):
            ended = dict(zip(ended, await self.with_workflow_names(ended.values()), strict=True))
        ended = await self._earlier_series_runs(ended.values()) | ended
        return sorted(ended.values(), key=lambda run: (run.updated_at, run.number, run.attempt))

    async def result_for(self, run: Run) -> Result:
        """Return an attempt's result for its series. Call this in the order the attempts ended."""
        result = (
            await self._pass_result(run)
            if run.succeeded and self.may_match(run)
            else result_of(run)
        )
        self._unsaved[run.streak_series].append(result)
        return result

    async def _pass_result(self, run: Run) -> Result:
        """Return a passed run's result, which is no pass if the run skipped a failing job."""
        result = result_of(run)
        known = await self.app.state.results.since_last_pass(self.repo.id, run.streak_series)
        known += self._unsaved[run.streak_series]
        if not (streak := failure_streak(other for other in known if other < result)):
            return result
        # A run that passed in part is recorded as "other", and may have fixed some of the jobs.
        partial = sorted(
            other for other in known if other.outcome == "other" and other > streak[-1]
        )
        wanted = [*streak[:_MAX_ATTEMPTS_READ], *partial[-_MAX_ATTEMPTS_READ:], result]
        *earlier, latest = await asyncio.gather(*map(self._attempt_with_jobs, wanted))
        return series_result(latest, filter(None, earlier)) if latest else result

    async def _attempt_with_jobs(self, result: Result) -> Run | None:
        try:
            query = RunQuery(run_id=result.run_id)
            cached = await self.history.cached_runs(self.repo, query, 1)
            run = cached[0] if cached else await self.history.fetch_run(self.repo, result.run_id)
            (run,) = await self.history.with_jobs(self.repo, [run], steps=True)
        except (Forbidden, NotFound, Unavailable) as error:
            if isinstance(error, RateLimited):
                raise
            logger.info("Could not read run %s of %s: %s", result.run_id, self.repo.name, error)
            return None
        attempt = next((other for other in run.attempts() if other.attempt == result.attempt), None)
        return replace(attempt, cancelled_as=result.outcome) if attempt else None

    def audience(self, run: Run) -> list[Subscription]:
        """List the subscriptions that existed when the run ended and whose filters it passes."""
        subscribed = self._subscribed_at_end(run)
        return list(filter(None, (entry.for_run(run, self.repo) for entry in subscribed)))

    def may_match(self, run: Run) -> bool:
        """Return whether a subscription or a `[[retry]]` table may need the run's result."""
        has_retries = self.app.settings.retries_in(self.repo.name)
        return has_retries or may_match(self.subscriptions, self.repo, run)

    def is_active(self, run: Run) -> bool:
        """Return whether a run is unfinished, and either new or recently updated.

        This excludes runs that were left in the queue long before the subscription began.
        """
        is_new = self.cursor and NO_RUN_SEEN < self.cursor.newest_run_id < run.id
        return not run.finished and (is_new or run.updated_at > self.app.clock() - _MAX_JOB_SECONDS)

    async def with_workflow_names(self, runs: Iterable[Run]) -> list[Run]:
        """Give runs their workflows' names, because a list may show a `run-name` instead."""
        if self._workflow_names is None:
            self._workflow_names = {
                workflow.id: workflow.name for workflow in await self.history.workflows(self.repo)
            }
        return [
            replace(run, workflow=self._workflow_names.get(run.workflow_id, run.workflow))
            for run in runs
        ]

    async def _unrecorded(self, runs: Sequence[Run]) -> _Attempts:
        self._recorded |= await self.app.state.results.recorded_attempts(
            self.repo.id, [run.id for run in runs]
        )
        ended = {(run.id, run.attempt): run for run in runs if run.is_final}
        return {key: run for key, run in ended.items() if key not in self._recorded}

    async def _missed_attempts(self, runs: Sequence[Run]) -> _Attempts:
        """Fetch the attempts that ended and were re-run between two polls."""
        known = self._recorded | {(run.id, run.attempt) for run in runs if run.is_final}
        missed = {}
        for run in runs:
            if (run.id, run.attempt) in self._recorded or not self._subscribed_at_end(run):
                continue
            for attempt in range(1, run.attempt):
                if (run.id, attempt) not in known:
                    try:
                        with self.history.tolerate_unavailable():
                            earlier = await self.history.fetch_run(self.repo, run.id, attempt)
                            missed[run.id, attempt] = replace(earlier, created_at=run.created_at)
                    except NotFound:
                        logger.debug("Attempt %s of run %s is gone", attempt, run.id)
        return {
            (run_id, attempt): run
            for (run_id, attempt), run in missed.items()
            if run.is_final and run.attempt == attempt
        }

    async def _earlier_series_runs(self, ended: Iterable[Run]) -> _Attempts:
        """Fetch earlier runs of series in an unknown state, so that a pass can count as a fix."""
        runs = sorted(ended, key=lambda run: run.sort_key, reverse=True)
        quiet_passes = {
            run.streak_series for run in runs if run.succeeded and not self.audience(run)
        }
        earliest = {
            run.streak_series: run
            for run in runs
            if self.audience(run) and run.streak_series not in quiet_passes
        }
        past: list[Run] = []
        for run in earliest.values():
            if not await self.app.state.results.has_passed(self.repo.id, run.streak_series):
                with self.history.tolerate_unavailable():
                    query = RunQuery.series_of(run, before=run.sort_key)
                    past += await self.history.search(self.repo, query, _SERIES_LOOKBACK_RUNS)
        return await self._unrecorded(past) if past else {}

    def _subscribed_at_end(self, run: Run) -> list[Subscription]:
        """List the subscriptions that were there when an attempt ended."""
        cursor = self.cursor
        ended = run.updated_at
        if cursor and cursor.newest_run_id != NO_RUN_SEEN and self._happened_since(cursor, run):
            # The run ended after the last poll, even if GitHub's clock and ours disagree.
            ended = max(ended, cursor.polled_at)
        elif ended < self.since:
            return []
        elif ended > (run.started_at or run.created_at) + _MAX_RUN_SECONDS:
            # `updated_at` has moved for some other reason.
            return []
        return [subscription for subscription in self.subscriptions if subscription.since <= ended]

    def _happened_since(self, cursor: Cursor, run: Run) -> bool:
        """Return whether an attempt ended after the poll that produced the cursor."""
        was_unfinished = run.id in cursor.unfinished and (run.id, run.attempt) in self._latest
        ran_again = (run.id, run.attempt - 1) in self._recorded
        return run.id > cursor.newest_run_id or was_unfinished or ran_again


def may_match(subscriptions: Iterable[Subscription], repo: Repo, run: Run) -> bool:
    """Check a run against every filter but the workflow name, which a list may not include."""
    return any(
        replace(subscription, filters=replace(subscription.filters, workflow=())).for_run(run, repo)
        for subscription in subscriptions
    )
