"""Streams a log through its parser on a worker thread, within limits on size and time."""

import asyncio
import gzip
import re
import zlib
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Literal

import webencodings  # type: ignore[import-untyped]
from msgspec.structs import replace

from bot.logs import LogReader, PassingLog, StepHint, excerpt_from_annotations
from bot.logs.build_log import BuildLogReader
from bot.model.build_log import BuildLog
from bot.model.errors import UsageError
from bot.model.excerpt import PARSER_VERSION, Excerpt
from bot.model.failure import LogResult
from bot.model.job import Job, Step

LogStream = AbstractAsyncContextManager[AsyncIterator[bytes]]
ReadOutcome = Literal["whole", "too long", "too slow", "not text"]

MAX_LOG_BYTES = 80_000_000
_MAX_PASSING_LOG_BYTES = 20_000_000
_BATCH_BYTES = 500_000
_MAX_JOBS_PER_FILE = 12
_JOB_ERROR_PATTERN = rb"(?m)^([^\t\n]{1,200}+)\t[^\t\n]{1,300}+\t\S{20,35}+ ##\[error\]"
_INCOMPLETE_REASONS: dict[ReadOutcome, str] = {
    "whole": "",
    "too long": f"The log is over {MAX_LOG_BYTES // 1_000_000} MB, so its end was not read.",
    "too slow": "The log did not arrive in time.",
    "not text": "The log is not text.",
}


class FailedLog:
    """Parses the log of one failed job and records whether all of it was read."""

    def __init__(self, job: Job | None = None) -> None:
        steps = job.failed_steps if job else ()
        hints = [_step_hint(step) for step in steps]
        self._reader = LogReader(hints[0] if hints else None, hints[1:])
        self.outcome: ReadOutcome = "too slow"

    async def consume(self, log: LogStream, deadline: float | None = None) -> None:
        def feed(chunk: bytes) -> bool:
            self._reader.feed(chunk)
            return self._reader.is_text

        self.outcome = await _stream_log(log, feed, MAX_LOG_BYTES, deadline)

    async def result(self, passing: frozenset[int] = frozenset()) -> LogResult:
        truncated = self.outcome != "whole"
        excerpt = await asyncio.to_thread(self._reader.excerpt, passing, truncated=truncated)
        if truncated and not (excerpt.tests or excerpt.signature):
            # The last lines of a truncated log do not say why the job failed.
            excerpt = Excerpt()
        excerpt = replace(excerpt, parser_version=PARSER_VERSION)
        empty = "" if excerpt.lines else "The log shows no failure."
        return LogResult(excerpt, _INCOMPLETE_REASONS[self.outcome] or empty)


def _step_hint(step: Step) -> StepHint:
    ended_at = step.started_at + (step.seconds or 0) if step.started_at else None
    return StepHint(step.name, step.started_at, ended_at)


async def passing_fingerprints(log: LogStream, deadline: float | None = None) -> frozenset[int]:
    """Hash the lines of a passing log, so that an excerpt can leave out the same lines."""
    passing = PassingLog()

    def feed(chunk: bytes) -> bool:
        passing.feed(chunk)
        return True

    await _stream_log(log, feed, _MAX_PASSING_LOG_BYTES, deadline)
    return passing.fingerprints


async def read_build_log(log: LogStream) -> BuildLog | None:
    """Parse a passing log. Return None if it is not whole, because caches are saved at its end."""
    reader = BuildLogReader()
    outcome = await _stream_log(log, reader.feed, _MAX_PASSING_LOG_BYTES, None)
    return await asyncio.to_thread(reader.finish) if outcome == "whole" else None


async def parse_annotations(annotations: list[str]) -> Excerpt:
    return (
        await asyncio.to_thread(excerpt_from_annotations, annotations) if annotations else Excerpt()
    )


async def read_log_files(failed: Path, passed: Path | None) -> dict[str, LogResult]:
    """Parse a saved log and return the result under the file's name.

    If `gh` saved several failed jobs in the file, return one result for each job name.
    """
    passing = await passing_fingerprints(_open_log_file(passed)) if passed else frozenset[int]()
    results = {}
    for job in await _failed_job_names(failed) or [b""]:
        log = FailedLog()
        await log.consume(_open_log_file(failed, job))
        results[job.decode(errors="replace") or failed.name] = await log.result(passing)
    return results


async def _failed_job_names(path: Path) -> list[bytes]:
    jobs: dict[bytes, None] = {}

    def feed(chunk: bytes) -> bool:
        jobs.update(dict.fromkeys(re.findall(_JOB_ERROR_PATTERN, chunk)))
        return b"\t" in chunk

    whole = await _stream_log(_open_log_file(path), feed, MAX_LOG_BYTES, None) == "whole"
    return list(jobs)[:_MAX_JOBS_PER_FILE] if whole and len(jobs) > 1 else []


def _lines_of_job(job: bytes, chunk: bytes) -> bytes:
    return b"".join(line for line in chunk.splitlines(True) if line.startswith(job + b"\t"))


def _decode_chunks(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Convert a file to UTF-8, honouring its byte-order mark, and regroup it into whole lines."""
    texts, _ = webencodings.iter_decode(chunks, "utf-8")
    partial_line = ""
    for text in texts:
        text = partial_line + text
        end = text.rfind("\n") + 1 or len(text)
        partial_line = text[end:]
        yield text[:end].encode()
    if partial_line:
        yield partial_line.encode()


@asynccontextmanager
async def _open_log_file(path: Path, job: bytes = b"") -> AsyncIterator[AsyncIterator[bytes]]:
    async def chunks() -> AsyncIterator[bytes]:
        for chunk in _decode_chunks(iter(lambda: file.read(_BATCH_BYTES), b"")):
            yield _lines_of_job(job, chunk) if job else chunk

    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            yield chunks()
    except (OSError, EOFError, zlib.error) as error:
        raise UsageError(
            f"Cannot read {path}: {getattr(error, 'strerror', '') or error}."
        ) from None


async def _stream_log(
    log: LogStream, feed: Callable[[bytes], bool], max_bytes: int, deadline: float | None
) -> ReadOutcome:
    """Pass a log to `feed` in batches, and return why the reading stopped.

    The deadline applies only to the download, because a parser thread cannot be cancelled.
    """
    outcome: ReadOutcome | None = None
    async with AsyncExitStack() as stack:
        try:
            async with asyncio.timeout_at(deadline):
                chunks = await stack.enter_async_context(log)
        except TimeoutError:
            return "too slow"
        while not outcome:
            batch, outcome = await _next_batch(chunks, deadline)
            if not await asyncio.to_thread(feed, batch):
                return "not text"
            if (max_bytes := max_bytes - len(batch)) < 0:
                return outcome or "too long"
    return outcome


async def _next_batch(
    chunks: AsyncIterator[bytes], deadline: float | None
) -> tuple[bytes, ReadOutcome | None]:
    batch = bytearray()
    try:
        async with asyncio.timeout_at(deadline):
            async for chunk in chunks:
                batch += chunk
                if len(batch) >= _BATCH_BYTES:
                    return bytes(batch), None
    except TimeoutError:
        return bytes(batch), "too slow"
    return bytes(batch), "whole"
