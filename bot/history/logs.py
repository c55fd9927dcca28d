"""Excerpts of failed jobs' logs: from state, else from the log, else from the annotations."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from msgspec.structs import replace

from bot.history.lookup import RunLookup
from bot.history.source import Source
from bot.model.errors import Forbidden, LaptimeError, NotFound, StorageError, Unavailable
from bot.model.excerpt import Excerpt
from bot.model.failure import Flake, LogResult
from bot.model.job import Job
from bot.model.run import Repo, Run

if TYPE_CHECKING:
    from bot.store.state.excerpts import ExcerptStore

FindPassingJob = Callable[[], Awaitable[Job | None]]

MAX_LOG_DOWNLOADS = 30
"""Downloads for one message or one command."""
_MAX_CONCURRENT_PER_ANSWER, _MAX_CONCURRENT_PER_NODE = 4, 12
_ANNOTATIONS_RESERVE_SECONDS = 1.5
"""Seconds that a slow log leaves for them."""
_PASSING_LOG_TIMEOUT_SECONDS = 2


class LogResources:
    """What all of a process's answers share. State is opened only once a log is wanted."""

    def __init__(self, store: Callable[[], "ExcerptStore"]) -> None:
        self.store = store
        self.slots = asyncio.Semaphore(_MAX_CONCURRENT_PER_NODE)
        self._locks: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()

    def lock_for(self, job: Job) -> asyncio.Lock:
        """Have simultaneous askers wait for the first one's excerpt."""
        return self._locks.setdefault(job.id, asyncio.Lock())


class Logs:
    """Deadlines are on the event loop's clock."""

    def __init__(
        self, source: Source, lookup: RunLookup, keeper: LogResources, *, enabled: bool
    ) -> None:
        self._source = source
        self._lookup = lookup
        self._resources = keeper
        self._enabled = enabled
        self._slots = asyncio.Semaphore(_MAX_CONCURRENT_PER_ANSWER)
        self._downloads_left = MAX_LOG_DOWNLOADS

    async def read_log(
        self,
        repo: Repo,
        run: Run,
        job: Job,
        deadline: float,
        find_pass: FindPassingJob | None = None,
    ) -> LogResult:
        """Say what can be said of a finished job. What is missing is told, never raised."""
        reserved = min(
            _ANNOTATIONS_RESERVE_SECONDS, (deadline - asyncio.get_running_loop().time()) / 4
        )
        reading = await self._stored_or_downloaded(repo, run, job, deadline - reserved, find_pass)
        excerpt = reading.excerpt
        exited = any("with exit code" in line for line in excerpt.more_lines)
        if excerpt.signature or excerpt.tests or exited:
            return reading
        # Only an annotation tells of a job's time limit, or of a runner that went silent.
        noted = await self.read_annotations(repo, run, job)
        if excerpt.lines and not (noted.timed_out or noted.infrastructure):
            return reading
        return replace(
            reading, excerpt=replace(noted, more_lines=excerpt.more_lines or noted.more_lines)
        )

    async def read_annotations(self, repo: Repo, run: Run, job: Job) -> Excerpt:
        """Read a job's annotations alone."""
        from bot.history.log_reading import parse_annotations

        try:
            return await parse_annotations(await self._lookup.annotations(repo, run, job))
        except Unavailable:
            return Excerpt()

    async def flakes(self, run: Run, job: Job, since: int) -> list[Flake]:
        """List the flakes of a job's name that any node has come across."""
        with contextlib.suppress(StorageError):
            if not self._disabled_reason():
                from bot.logs.stored import remask_signature

                flakes = await self._resources.store().flakes(run, job, since)
                return [
                    replace(flake, signature=remask_signature(flake.signature)) for flake in flakes
                ]
        return []

    async def mark_flake(self, run: Run, job: Job) -> None:
        with contextlib.suppress(StorageError):
            if not self._disabled_reason():
                await self._resources.store().mark_flake(run, job)

    def _disabled_reason(self) -> str:
        if not self._enabled:
            return "Reading logs is turned off in Laptime's settings."
        if self._source.github.anonymous:
            return "GitHub shows logs only with a token. Set GITHUB_TOKEN."
        return ""

    async def _stored_or_downloaded(
        self, repo: Repo, run: Run, job: Job, deadline: float, find_pass: FindPassingJob | None
    ) -> LogResult:
        if (
            why := self._disabled_reason()
            if job.ran
            else "The job never got a runner, so it has no log."
        ):
            return LogResult(missing=why)
        async with self._resources.lock_for(job):
            with contextlib.suppress(StorageError):
                if kept := await self._resources.store().find(run, job):
                    return await _remasked(kept)
            if not self._try_reserve_download():
                return LogResult(
                    missing=f"Laptime reads at most {MAX_LOG_DOWNLOADS} logs for one answer."
                )
            try:
                self._source.raise_if_failed(repo.name)
                async with self._slots, self._resources.slots:
                    return await self._download(repo, run, job, deadline, find_pass)
            except NotFound:
                return LogResult(
                    missing="GitHub has no log: it has expired, or was never uploaded."
                )
            except Forbidden as error:
                return LogResult(missing=f"The log is not open to Laptime. {error}")
            except LaptimeError as error:
                return LogResult(missing=f"The log could not be read. {error}")

    async def _download(
        self, repo: Repo, run: Run, job: Job, deadline: float, find_pass: FindPassingJob | None
    ) -> LogResult:
        # The patterns take a while to load, and most answers are about runs that passed.
        from bot.history.log_reading import FailedLog

        log = FailedLog(job)
        await log.consume(self._source.github.log(repo.name, job.id), deadline)
        reading = await log.result()
        unclear = reading.excerpt.lines and not reading.excerpt.tests
        if (
            unclear
            and find_pass
            and (usual := await self._passing_fingerprints(repo, find_pass, deadline))
        ):
            reading = await log.result(usual)
        # A log can be empty, or slow, only for now.
        if log.outcome != "too slow" and (reading.excerpt.lines or log.outcome != "whole"):
            with contextlib.suppress(StorageError):
                await self._resources.store().save(run, job, reading)
        # Signatures are compared, so a new one goes through the same steps as a stored one.
        return await _remasked(reading)

    async def _passing_fingerprints(
        self, repo: Repo, find_pass: FindPassingJob, deadline: float
    ) -> frozenset[int]:
        """Find what the job prints when it passes, if that is quickly done."""
        from bot.history.log_reading import passing_fingerprints

        deadline = min(deadline, asyncio.get_running_loop().time() + _PASSING_LOG_TIMEOUT_SECONDS)
        with contextlib.suppress(TimeoutError, LaptimeError):
            async with asyncio.timeout_at(deadline):
                passed = await find_pass()
            # A comparison with the base branch's failure has the better claim to what is left.
            if (
                passed
                and self._downloads_left > MAX_LOG_DOWNLOADS // 2
                and self._try_reserve_download()
            ):
                return await passing_fingerprints(
                    self._source.github.log(repo.name, passed.id), deadline
                )
        return frozenset()

    def _try_reserve_download(self) -> bool:
        self._downloads_left -= 1
        return self._downloads_left >= 0


async def _remasked(reading: LogResult) -> LogResult:
    from bot.logs.stored import remask

    return replace(reading, excerpt=await asyncio.to_thread(remask, reading.excerpt))
