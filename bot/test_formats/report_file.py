"""Recognises one report by its content, and streams it to the reader of its format."""

import hashlib
import re
from collections.abc import Iterator
from itertools import chain
from typing import IO

import webencodings  # type: ignore[import-untyped]

from bot.model.test_results import ReportFile
from bot.test_formats.ctrf import is_ctrf, read_ctrf
from bot.test_formats.go_events import is_go_events, read_go_events
from bot.test_formats.limits import Budget, NotAReport
from bot.test_formats.suites import ParsedReport
from bot.test_formats.xml_report import read_xml

_HEAD_BYTES = 16_384
_CHUNK_BYTES = 262_144


def read_report_file(name: str, file: IO[bytes], budget: Budget) -> ReportFile:
    """Read a report, or raise NotAReport or Unreadable. Only the start of other files is read."""
    start = file.read(_HEAD_BYTES)
    digest = hashlib.sha256(start)
    decoder = webencodings.IncrementalDecoder(_declared_encoding(start))
    head = decoder.decode(start).lstrip()

    def rest() -> Iterator[str]:
        while data := file.read(_CHUNK_BYTES):
            budget.bytes.spend(len(data))
            digest.update(data)
            yield decoder.decode(data)
        yield decoder.decode(b"", final=True)

    parsed = _parse(head, chain([head], rest()), budget)
    shows_retries = parsed.shows_retries or any(case.result == "flaky" for case in parsed.cases)
    return ReportFile(
        name,
        parsed.format,
        digest.hexdigest(),
        shows_retries,
        tuple(parsed.cases),
        parsed.error_kinds,
    )


def _parse(head: str, chunks: Iterator[str], budget: Budget) -> ParsedReport:
    if head.startswith("<"):
        return read_xml(head, chunks, budget)
    if is_ctrf(head):
        return read_ctrf(chunks, budget)
    if is_go_events(head):
        return read_go_events(chunks, budget)
    raise NotAReport


def _declared_encoding(start: bytes) -> str:
    """Return the encoding that an XML declaration names. A byte order mark overrides it.

    .NET often declares UTF-16 and writes UTF-8, so a declared Unicode encoding is not trusted.
    """
    declared = re.match(rb"""<\?xml[^>]*encoding=["'](?i:(?!utf))([\w-]+)""", start[:200])
    name = declared[1].decode() if declared else ""
    return name if name and webencodings.lookup(name) else "utf8"
