"""Load what needs attention now. A check that fails leaves out only its own part."""

import asyncio
import logging
from collections.abc import Awaitable, Sequence
from typing import TypeVar

from msgspec import Struct

from bot.features.approvals.load_approvals import load_approvals
from bot.features.digest.load_broken import describe_broken, load_broken_streaks
from bot.features.digest.status import BrokenWorkflow, Status
from bot.features.missed_runs.load_missed import load_missed
from bot.features.runners.load_stuck import PreviouslyStuck, Stuck, find_stuck
from bot.features.runners.stalls import ABANDONED_AFTER_SECONDS, may_be_stuck
from bot.features.runs.load_broken import OpenStreak
from bot.features.runs.load_period import gather_partial
from bot.features.runs.load_recent import load_unfinished, may_have_schedules, refresh_recent_runs
from bot.history.history import History
from bot.history.known_diagnoses import KnownDiagnoses
from bot.model.approvals import Approval
from bot.model.errors import LaptimeError, StorageError
from bot.model.missed_runs import ScheduledWorkflow
from bot.model.run import Repo, Run

logger = logging.getLogger(__name__)

T = TypeVar("T")
_MAX_DIAGNOSED_WORKFLOWS = 10
_CHECK_TIMEOUT_SECONDS = 20


class MaxAge(Struct, frozen=True):
    """How old cached data may be before GitHub is asked again."""

    runs_seconds: float = 0
    schedules_seconds: float = 0


class _RepoStatus(Struct, frozen=True):
    unfinished: list[Run]
    streaks: list[OpenStreak]
    stuck: Stuck
    approvals: list[Approval]
    missed: list[ScheduledWorkflow]


async def load_status(
    history: History,
    known: KnownDiagnoses,
    repos: Sequence[Repo],
    max_age: MaxAge,
    since: int = 0,
) -> Status:
    """Check repositories for anything that is broken, stuck, waiting, missed or running.

    For a digest, `since` is the start of its period, in which a failure counts as new.
    """
    loader = _StatusLoader(history, known, max_age, since)
    by_repo, failed = await gather_partial(repos, loader.load_repo, tolerate=(LaptimeError,))
    broken = await loader.describe(
        [(repo, streak) for repo, part in by_repo.items() for streak in part.streaks]
    )
    parts = by_repo.values()
    pools = [pool for part in parts for pool in part.stuck.pools]
    hung = [job for part in parts for job in part.stuck.hung]
    approvals = [approval for part in parts for approval in part.approvals]
    missed = [schedule for part in parts for schedule in part.missed]
    waiting = {approval.run_id for approval in approvals}
    running = [run for part in parts for run in part.unfinished if run.id not in waiting]
    return Status(
        loader.now,
        {repo.id: repo.name for repo in by_repo},
        broken,
        sorted(pools, key=lambda pool: -pool.longest_wait_seconds),
        sorted(hung, key=lambda job: -job.seconds),
        sorted(approvals, key=lambda approval: approval.since),
        sorted(missed, key=lambda schedule: schedule.expected_at or 0),
        sorted(running, key=lambda run: run.started_at or run.created_at),
        sorted({repo.name for repo in (*failed, *loader.incomplete)}),
    )


class _StatusLoader:
    def __init__(
        self, history: History, known: KnownDiagnoses, max_age: MaxAge, since: int
    ) -> None:
        self.now = history.now()
        self.incomplete: set[Repo] = set()
        self._history = history
        self._known = known
        self._max_age = max_age
        self._since = since

    async def load_repo(self, repo: Repo) -> _RepoStatus:
        history = self._history
        await refresh_recent_runs(history, repo, self._max_age.runs_seconds)
        unfinished = await self._check(repo, self._load_unfinished(repo), [])
        streaks = load_broken_streaks(history, repo, unfinished, self._since or self.now)
        waiting = [run for run in unfinished if run.status == "waiting"]
        checks = await asyncio.gather(
            self._check(repo, streaks, []),
            self._check(repo, self._load_stuck(repo, unfinished), Stuck()),
            self._check(repo, load_approvals(history, repo, waiting), []),
            self._check(repo, self._load_missed(repo), []),
        )
        return _RepoStatus(unfinished, *checks)

    async def describe(self, streaks: list[tuple[Repo, OpenStreak]]) -> list[BrokenWorkflow]:
        """Describe the streaks, longest first. Only the first few are worth reading logs for."""

        async def describe(index: int, repo: Repo, streak: OpenStreak) -> BrokenWorkflow:
            diagnose = index < _MAX_DIAGNOSED_WORKFLOWS
            described = describe_broken(
                self._history, self._known, repo, streak, self._since, diagnose=diagnose
            )
            bare = BrokenWorkflow(streak.failures[0], streak.failures[-1], ())
            return await self._check(repo, described, bare)

        def broken_since(repo_and_streak: tuple[Repo, OpenStreak]) -> int:
            _, streak = repo_and_streak
            return streak.failures[-1].approximate_end

        ordered = enumerate(sorted(streaks, key=broken_since))
        return await asyncio.gather(
            *(describe(index, repo, streak) for index, (repo, streak) in ordered)
        )

    async def _check(self, repo: Repo, check: Awaitable[T], fallback: T) -> T:
        try:
            async with asyncio.timeout(_CHECK_TIMEOUT_SECONDS):
                return await check
        except StorageError:
            raise
        except (LaptimeError, TimeoutError) as error:
            logger.info("Could not finish checking the status of %s: %r", repo.name, error)
            self.incomplete.add(repo)
            return fallback

    async def _load_unfinished(self, repo: Repo) -> list[Run]:
        runs = await load_unfinished(
            self._history, repo, int(self.now - self._max_age.runs_seconds)
        )
        abandoned_before = self.now - ABANDONED_AFTER_SECONDS
        return [run for run in runs if run.status != "queued" or run.updated_at > abandoned_before]

    async def _load_stuck(self, repo: Repo, unfinished: list[Run]) -> Stuck:
        active = [run for run in unfinished if run.status in ("queued", "in_progress")]
        if self._history.anonymous or not any(may_be_stuck(run, self.now) for run in active):
            return Stuck()
        run_ids = [run.id for run in active]
        return await find_stuck(
            self._history, repo, run_ids, lambda run: True, PreviouslyStuck((), {}), self.now
        )

    async def _load_missed(self, repo: Repo) -> list[ScheduledWorkflow]:
        history = self._history
        max_age = self._max_age.schedules_seconds
        saves_requests = max_age or history.anonymous
        if saves_requests and not await may_have_schedules(history, repo):
            return []
        return await load_missed(history, repo, max_age)
