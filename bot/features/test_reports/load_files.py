"""Reads local reports, zips and folders, and writes a timing file."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from bot.features.test_reports.durations import pytest_durations
from bot.model.errors import LaptimeError, NotFound, quoted
from bot.model.test_results import CaseResult, FoundReports, merge_reports
from bot.test_formats.reader import read_reports

_NOT_SEARCHED = frozenset((".git", ".venv", "node_modules"))


def read_local_reports(paths: Sequence[Path]) -> FoundReports:
    """Read every report in some files and folders, or raise NotFound if there is none."""
    found = merge_reports(source for path in paths for source in _read_path(path))
    if not found.reports:
        raise NotFound(
            f"No test report could be read. {' '.join(found.notes[:3])} Laptime reads JUnit XML, "
            "TRX, NUnit, xUnit, CTRF and go test -json."
        )
    return found


def write_durations(cases: Sequence[CaseResult], path: Path) -> int:
    """Write pytest-split's timing file, and return the number of tests in it."""
    durations = pytest_durations(cases, _is_file_here)
    if not durations:
        raise LaptimeError("durations: writes a file for pytest-split, and these are not pytest's.")
    try:
        path.write_text(json.dumps(durations, indent=4) + "\n")
    except OSError as error:
        raise LaptimeError(f"Cannot write {path}: {error.strerror}.") from None
    return len(durations)


def _is_file_here(path: str) -> bool:
    return len(path) < 250 and Path(path).is_file()


def _read_path(path: Path) -> Iterator[FoundReports]:
    is_silent = True
    for file in _files_in(path) if path.is_dir() else [path]:
        found = _read_file(file)
        is_silent = is_silent and found == FoundReports()
        yield found
    if is_silent:
        name = quoted(path.name or str(path))
        yield FoundReports(notes=(f"Skipped {name}: it holds no test report.",))


def _files_in(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.glob("*")):
        if path.is_file():
            yield path
        elif path.name not in _NOT_SEARCHED and not path.is_symlink():
            yield from _files_in(path)


def _read_file(path: Path) -> FoundReports:
    try:
        with path.open("rb") as file:
            return read_reports(str(path), file)
    except OSError as error:
        reason = error.strerror or "it is not a regular file"
        return FoundReports(notes=(f"Cannot read {path}: {reason}.",))
