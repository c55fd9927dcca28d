"""Excerpts of failed jobs' logs: from state, else from the log, else from the annotations."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from bot.history.lookup import Lookup
from bot.history.source import Source
from bot.model.errors import Forbidden, LaptimeError, NotFound, StorageError, Unavailable
from bot.model.excerpt import Excerpt
from bot.model.failure import Flake, Reading
from bot.model.job import Job
from bot.model.run import Repo, Run

if TYPE_CHECKING:
    from bot.store.state.excerpts import ExcerptStore

FindPass = Callable[[], Awaitable[Job | None]]

MOST_LOGS = 30
"""Downloads for one message or one command."""
_AT_ONCE, _AT_ONCE_ON_A_NODE = 4, 12
_FOR_ANNOTATIONS = 1.5
"""Seconds that a slow log leaves for them."""
_FOR_A_PASSING_LOG = 2


class LogKeeper:
    """What all of a process's answers share. State is opened only once a log is wanted."""

    def __init__(self, store: Callable[[], "ExcerptStore"], *, enabled: bool) -> None:
        self.store = store
        self.enabled = enabled
        self.slots = asyncio.Semaphore(_AT_ONCE_ON_A_NODE)
        self._locks: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()

    def turn_at(self, job: Job) -> asyncio.Lock:
        """Have simultaneous askers wait for the first one's excerpt."""
        return self._locks.setdefault(job.id, asyncio.Lock())


class Logs:
    """Deadlines are on the event loop's clock."""

    def __init__(self, source: Source, lookup: Lookup, keeper: LogKeeper) -> None:
        self._source = source
        self._lookup = lookup
        self._keeper = keeper
        self._slots = asyncio.Semaphore(_AT_ONCE)
        self._left = MOST_LOGS

    async def reading(
        self, repo: Repo, run: Run, job: Job, deadline: float, find_pass: FindPass | None = None
    ) -> Reading:
        """Say what can be said of a finished job. What is missing is told, never raised."""
        reserved = min(_FOR_ANNOTATIONS, (deadline - asyncio.get_running_loop().time()) / 4)
        reading = await self._of_the_log(repo, run, job, deadline - reserved, find_pass)
        excerpt = reading.excerpt
        exited = any("with exit code" in line for line in excerpt.more_lines)
        if excerpt.signature or excerpt.tests or exited:
            return reading
        # Only an annotation tells of a job's time limit, or of a runner that went silent.
        noted = await self.noted(repo, run, job)
        if excerpt.lines and not (noted.timed_out or noted.infrastructure):
            return reading
        return replace(
            reading, excerpt=replace(noted, more_lines=excerpt.more_lines or noted.more_lines)
        )

    async def noted(self, repo: Repo, run: Run, job: Job) -> Excerpt:
        """Read a job's annotations alone."""
        from bot.history.log_reading import read_notes

        try:
            return await read_notes(await self._lookup.annotations(repo, run, job))
        except Unavailable:
            return Excerpt()

    async def flakes(self, run: Run, job: Job, since: int) -> list[Flake]:
        """List the flakes of a job's name that any node has come across."""
        with contextlib.suppress(StorageError):
            if not self._why_not():
                from bot.analysis.logs.stored import remask_signature

                flakes = await self._keeper.store().flakes(run, job, since)
                return [
                    flake._replace(signature=remask_signature(flake.signature)) for flake in flakes
                ]
        return []

    async def mark_flake(self, run: Run, job: Job) -> None:
        with contextlib.suppress(StorageError):
            if not self._why_not():
                await self._keeper.store().mark_flake(run, job)

    def _why_not(self) -> str:
        if not self._keeper.enabled:
            return "Reading logs is turned off in Laptime's settings."
        if self._source.github.anonymous:
            return "GitHub shows logs only with a token. Set GITHUB_TOKEN."
        return ""

    async def _of_the_log(
        self, repo: Repo, run: Run, job: Job, deadline: float, find_pass: FindPass | None
    ) -> Reading:
        if why := self._why_not() if job.ran else "The job never got a runner, so it has no log.":
            return Reading(missing=why)
        async with self._keeper.turn_at(job):
            with contextlib.suppress(StorageError):
                if kept := await self._keeper.store().find(run, job):
                    return await _remasked(kept)
            if not self._spend():
                return Reading(missing=f"Laptime reads at most {MOST_LOGS} logs for one answer.")
            try:
                self._source.check(repo.name)
                async with self._slots, self._keeper.slots:
                    return await self._download(repo, run, job, deadline, find_pass)
            except NotFound:
                return Reading(missing="GitHub has no log: it has expired, or was never uploaded.")
            except Forbidden as error:
                return Reading(missing=f"The log is not open to Laptime. {error}")
            except LaptimeError as error:
                return Reading(missing=f"The log could not be read. {error}")

    async def _download(
        self, repo: Repo, run: Run, job: Job, deadline: float, find_pass: FindPass | None
    ) -> Reading:
        # The patterns take a while to load, and most answers are about runs that passed.
        from bot.history.log_reading import FailedLog

        log = FailedLog(job)
        await log.take(self._source.github.log(repo.name, job.id), deadline)
        reading = await log.reading()
        unclear = reading.excerpt.lines and not reading.excerpt.tests
        if unclear and find_pass and (usual := await self._usual(repo, find_pass, deadline)):
            reading = await log.reading(usual)
        # A log can be empty, or slow, only for now.
        if log.ending != "too slow" and (reading.excerpt.lines or log.ending != "whole"):
            with contextlib.suppress(StorageError):
                await self._keeper.store().save(run, job, reading)
        # Signatures are compared, so a new one goes through the same steps as a stored one.
        return await _remasked(reading)

    async def _usual(self, repo: Repo, find_pass: FindPass, deadline: float) -> frozenset[int]:
        """Find what the job prints when it passes, if that is quickly done."""
        from bot.history.log_reading import passing_lines

        deadline = min(deadline, asyncio.get_running_loop().time() + _FOR_A_PASSING_LOG)
        with contextlib.suppress(TimeoutError, LaptimeError):
            async with asyncio.timeout_at(deadline):
                passed = await find_pass()
            # A comparison with the base branch's failure has the better claim to what is left.
            if passed and self._left > MOST_LOGS // 2 and self._spend():
                return await passing_lines(self._source.github.log(repo.name, passed.id), deadline)
        return frozenset()

    def _spend(self) -> bool:
        self._left -= 1
        return self._left >= 0


async def _remasked(reading: Reading) -> Reading:
    from bot.analysis.logs.stored import remask

    return replace(reading, excerpt=await asyncio.to_thread(remask, reading.excerpt))
