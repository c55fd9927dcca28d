"""The entry point: finds the test reports in a file, which may be a zip."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO

from bot.model.errors import quoted
from bot.model.test_results import FoundReports, ReportFile, merge_reports
from bot.test_formats.limits import (
    MAX_ARCHIVE_DEPTH,
    MAX_EXPANDED_BYTES,
    MAX_FILES,
    Budget,
    BudgetSpent,
    NotAReport,
    Unreadable,
)
from bot.test_formats.names import NameCleaner
from bot.test_formats.report_file import read_report_file

_MAX_NOTES = 5
_MAX_DIRECTORY_BYTES = 200 * MAX_FILES
_MAX_INNER_ZIP_BYTES = 20_000_000
_ZIP_ERRORS = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError),
    *(ValueError, OverflowError, NotImplementedError),
)


def read_reports(name: str, file: IO[bytes]) -> FoundReports:
    """Read the reports in a seekable file. Nothing is extracted, and bad content never raises.

    A file that is damaged or over a limit is skipped with a note. A file in no known format is
    skipped without one, because artifacts hold many such files.
    """
    reports: list[ReportFile] = []
    notes: list[str] = []
    try:
        for found in _read(name, file, Budget(), depth=1):
            if isinstance(found, str):
                notes.append(found)
            else:
                reports.append(found)
    except BudgetSpent as error:
        notes.insert(0, _skipped(name, error, partly=bool(reports)))
    if len(notes) > _MAX_NOTES:
        notes[_MAX_NOTES:] = [f"Skipped {len(notes) - _MAX_NOTES:,} more of its files."]
    return merge_reports([FoundReports(tuple(reports), tuple(notes))])


def _read(name: str, file: IO[bytes], budget: Budget, depth: int) -> Iterator[ReportFile | str]:
    """Yield each report in a file, and a note for each file that had to be skipped."""
    file.seek(0)
    is_zip = file.read(4) in (b"PK\x03\x04", b"PK\x05\x06")
    file.seek(0)
    try:
        if is_zip:
            yield from _read_zip(file, budget, depth)
        else:
            yield read_report_file(_safe_name(name), file, budget)
    except NotAReport:
        return
    except BudgetSpent:
        raise
    except Unreadable as error:
        yield _skipped(name, error)


def _read_zip(file: IO[bytes], budget: Budget, depth: int) -> Iterator[ReportFile | str]:
    try:
        archive = zipfile.ZipFile(_SmallReads(file))
    except _ZIP_ERRORS as error:
        raise Unreadable("the zip is cut off or damaged") from error
    with archive:
        budget.files.spend(len(archive.infolist()))
        # Inner zips come last, so that browser traces cannot use up the budget before a report.
        for member in sorted(archive.infolist(), key=_is_inner_zip):
            try:
                yield from _read_member(archive, member, budget, depth)
            except NotAReport:
                continue
            except BudgetSpent:
                raise
            except Unreadable as error:
                yield _skipped(member.filename, error)
            except _ZIP_ERRORS:
                yield _skipped(member.filename, Unreadable("it is cut off or damaged"))


def _read_member(
    archive: zipfile.ZipFile, member: zipfile.ZipInfo, budget: Budget, depth: int
) -> Iterator[ReportFile | str]:
    limit = _MAX_INNER_ZIP_BYTES if _is_inner_zip(member) else MAX_EXPANDED_BYTES
    if member.file_size > limit:
        raise Unreadable(f"it expands to more than the limit of {limit:,} bytes")
    # With the other methods, zipfile cannot limit how much one read expands to.
    is_encrypted = member.flag_bits & 1
    if is_encrypted or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Unreadable("it is encrypted, or compressed with a method other than Deflate")
    with archive.open(member) as content:
        if not _is_inner_zip(member):
            yield read_report_file(_safe_name(member.filename), content, budget)
            return
        if depth >= MAX_ARCHIVE_DEPTH:
            raise Unreadable(f"zips are nested deeper than the limit of {MAX_ARCHIVE_DEPTH}")
        budget.bytes.spend(member.file_size)
        inner = io.BytesIO(b"".join(iter(lambda: content.read(1_000_000), b"")))
    yield from _read(member.filename, inner, budget, depth + 1)


class _SmallReads:
    """A file that refuses a large read. ZipFile loads its whole list of files with one."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.seek, self.tell, self.seekable = file.seek, file.tell, file.seekable

    def read(self, size: int = -1, /) -> bytes:
        if size > _MAX_DIRECTORY_BYTES:
            raise BudgetSpent(f"it is over the limit of {MAX_FILES:,} files")
        return self._file.read(size)


def _is_inner_zip(member: zipfile.ZipInfo) -> bool:
    return member.filename.lower().endswith(".zip")


def _safe_name(name: str) -> str:
    return NameCleaner(Budget()).clean(name)


def _skipped(name: str, error: Unreadable, *, partly: bool = False) -> str:
    name = _safe_name(name)
    shown = quoted(name if len(name) <= 60 else f"…{name[-59:]}")
    return f"Skipped {'the rest of ' if partly else ''}{shown}: {error}."
