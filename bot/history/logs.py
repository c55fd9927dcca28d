"""Gets the excerpt of a failed job from the state, from its log or from its annotations."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable, Iterator
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from msgspec.structs import replace

from bot.history.lookup import RunLookup
from bot.history.source import Source
from bot.model.errors import Forbidden, LaptimeError, NotFound, StorageError, Unavailable
from bot.model.excerpt import PARSER_VERSION, Excerpt
from bot.model.failure import Flake, LogResult
from bot.model.job import Job
from bot.model.run import Repo, Run

if TYPE_CHECKING:
    from bot.store.state.excerpts import ExcerptStore

logger = logging.getLogger(__name__)

FindPassingJob = Callable[[], Awaitable[Job | None]]

MAX_LOG_DOWNLOADS = 30
"""The maximum number of logs to download for one message or one command."""
_MAX_CONCURRENT_PER_ANSWER = 4
_MAX_CONCURRENT_PER_NODE = 12
_ANNOTATIONS_RESERVE_SECONDS = 1.5
"""The time before the deadline that is kept for annotations when a log is slow."""
_PASSING_LOG_TIMEOUT_SECONDS = 2
_LOG_START_BYTES = 2_000_000
_LOG_START_TIMEOUT_SECONDS = 3


class LogResources:
    """Holds the limits and the store that all replies share. The store opens on first use."""

    def __init__(self, store: Callable[[], "ExcerptStore"]) -> None:
        self.store = store
        self.slots = asyncio.Semaphore(_MAX_CONCURRENT_PER_NODE)
        self._locks: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()

    def lock_for(self, job: Job) -> asyncio.Lock:
        """Return the lock that makes concurrent callers share one download of a job's log."""
        return self._locks.setdefault(job.id, asyncio.Lock())


class Logs:
    """Reads job logs for one reply. Deadlines use the event loop's clock."""

    def __init__(
        self, source: Source, lookup: RunLookup, resources: LogResources, *, enabled: bool
    ) -> None:
        self._source = source
        self._lookup = lookup
        self._resources = resources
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
        """Return a finished job's excerpt. If there is no log, the result says why."""
        reserved = min(
            _ANNOTATIONS_RESERVE_SECONDS, (deadline - asyncio.get_running_loop().time()) / 4
        )
        result = await self._stored_or_downloaded(repo, run, job, deadline - reserved, find_pass)
        excerpt = result.excerpt
        exited = any("with exit code" in line for line in excerpt.more_lines)
        if excerpt.signature or excerpt.tests or exited:
            return result
        # Only annotations report a job's timeout or a lost runner.
        annotated = await self.read_annotations(repo, run, job)
        if excerpt.lines and not (annotated.timed_out or annotated.infrastructure):
            return result
        return replace(
            result,
            excerpt=replace(annotated, more_lines=excerpt.more_lines or annotated.more_lines),
        )

    async def read_annotations(self, repo: Repo, run: Run, job: Job) -> Excerpt:
        """Build an excerpt from a job's annotations, without downloading its log."""
        from bot.history.log_reading import parse_annotations

        try:
            return await parse_annotations(await self._lookup.annotations(repo, run, job))
        except Unavailable as error:
            logger.info("Could not read the annotations of job %s: %s", job.id, error)
            return Excerpt()

    async def read_start(self, repo: Repo, job: Job) -> str:
        """Return the start of a log, or "" if there is none. It is not masked, so never show it."""
        content = bytearray()
        if not self._disabled_reason() and self._try_reserve_download():
            download = self._source.github.log(repo.name, job.id)
            try:
                async with asyncio.timeout(_LOG_START_TIMEOUT_SECONDS), download as chunks:
                    async for chunk in chunks:
                        content += chunk
                        if len(content) > _LOG_START_BYTES:
                            break
            except (TimeoutError, LaptimeError) as error:
                logger.info("Could not read the start of the log of job %s: %r", job.id, error)
        return content.decode(errors="replace")

    async def flakes(self, run: Run, job: Job, since: int) -> list[Flake]:
        """List the recorded flaky failures of jobs with this name in the same workflow."""
        with _tolerate_storage_error("list the flakes of", job):
            if not self._disabled_reason():
                from bot.logs.stored import remask_flake

                flakes = await self._resources.store().flakes(run, job, since)
                return list(map(remask_flake, flakes))
        return []

    async def mark_flake(self, run: Run, job: Job) -> None:
        with _tolerate_storage_error("record a flake of", job):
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
        if not job.ran:
            return LogResult(missing="The job never got a runner, so it has no log.")
        if reason := self._disabled_reason():
            return LogResult(missing=reason)
        async with self._resources.lock_for(job):
            stored = None
            with _tolerate_storage_error("read the excerpt of", job):
                stored = await self._resources.store().find(run, job)
            if stored and stored.excerpt.parser_version >= PARSER_VERSION:
                return await _remasked(stored)
            result = await self._try_download(repo, run, job, deadline, find_pass)
            if not stored or result.excerpt.lines:
                return result
            # An older parser's lines are still worth showing, but it may have missed a failure.
            outdated = replace(stored.excerpt, signature=(), infrastructure=False)
            return await _remasked(replace(stored, excerpt=outdated))

    async def _try_download(
        self, repo: Repo, run: Run, job: Job, deadline: float, find_pass: FindPassingJob | None
    ) -> LogResult:
        if not self._try_reserve_download():
            return LogResult(
                missing=f"Laptime reads at most {MAX_LOG_DOWNLOADS} logs for one answer.",
                is_temporary=True,
            )
        try:
            self._source.raise_if_failed(repo.name)
            async with self._slots, self._resources.slots:
                return await self._download(repo, run, job, deadline, find_pass)
        except NotFound:
            return LogResult(missing="GitHub has no log: it has expired, or was never uploaded.")
        except Forbidden as error:
            return LogResult(missing=f"The log is not open to Laptime. {error}")
        except LaptimeError as error:
            return LogResult(missing=f"The log could not be read. {error}", is_temporary=True)

    async def _download(
        self, repo: Repo, run: Run, job: Job, deadline: float, find_pass: FindPassingJob | None
    ) -> LogResult:
        # The patterns are slow to import, and most replies are about runs that passed.
        from bot.history.log_reading import FailedLog

        log = FailedLog(job)
        await log.consume(self._source.github.log(repo.name, job.id), deadline)
        result = await log.result()
        unclear = result.excerpt.lines and not result.excerpt.tests
        if (
            unclear
            and find_pass
            and (passing_lines := await self._passing_fingerprints(repo, find_pass, deadline))
        ):
            result = await log.result(passing_lines)
        result = replace(result, step_names=tuple(step.name for step in job.failed_steps))
        # An empty or slow log may be complete on the next try, so it is not stored.
        if log.outcome != "too slow" and (result.excerpt.lines or log.outcome != "whole"):
            with _tolerate_storage_error("save the excerpt of", job):
                await self._resources.store().save(run, job, result)
        # Signatures are compared, so a new one goes through the same steps as a stored one.
        return await _remasked(result)

    async def _passing_fingerprints(
        self, repo: Repo, find_pass: FindPassingJob, deadline: float
    ) -> frozenset[int]:
        """Fingerprint the lines of the job's last passing log, within a short timeout."""
        from bot.history.log_reading import passing_fingerprints

        deadline = min(deadline, asyncio.get_running_loop().time() + _PASSING_LOG_TIMEOUT_SECONDS)
        try:
            async with asyncio.timeout_at(deadline):
                passed = await find_pass()
            # Half of the downloads are reserved for comparisons with the base branch.
            if (
                passed
                and self._downloads_left > MAX_LOG_DOWNLOADS // 2
                and self._try_reserve_download()
            ):
                return await passing_fingerprints(
                    self._source.github.log(repo.name, passed.id), deadline
                )
        except (TimeoutError, LaptimeError) as error:
            logger.info("Could not read a passing log of %s: %r", repo.name, error)
        return frozenset()

    def _try_reserve_download(self) -> bool:
        self._downloads_left -= 1
        return self._downloads_left >= 0


@contextlib.contextmanager
def _tolerate_storage_error(action: str, job: Job) -> Iterator[None]:
    """Log a storage error and continue, because a reply does not need the stored excerpts."""
    try:
        yield
    except StorageError as error:
        logger.info("Could not %s job %s: %s", action, job.id, error)


async def _remasked(result: LogResult) -> LogResult:
    from bot.logs.stored import remask

    return replace(result, excerpt=await asyncio.to_thread(remask, result.excerpt))
