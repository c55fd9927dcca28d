"""The results that test reports hold."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

Result = Literal["passed", "failed", "skipped", "flaky"]


class CaseResult(Struct, frozen=True, gc=False):
    """One test in one report, with its retries joined. Secrets in its text are masked."""

    name: str
    result: Result
    seconds: float = 0
    """The time of the last attempt, or 0 if the report gives none."""
    scope: str = ""
    """The project, suite and class, as far as the name does not already include them."""
    classname: str = ""
    """The class, module or package, or else the suite."""
    file: str = ""
    """The source file, if the report names one. It may be relative to any directory."""

    @property
    def id(self) -> str:
        """Return the test's identity across runs. Tests with equal titles share an id."""
        return f"{self.scope}::{self.name}" if self.scope else self.name


class ReportFile(Struct, frozen=True):
    name: str
    """The file's path, which is inside the archive if it came from one."""
    format: str
    """The format, or the program that wrote it if that is known: `pytest`, `JUnit`, `TRX`."""
    digest: str
    """The hash of the content, which identifies a report that arrives twice."""
    shows_retries: bool
    """Whether a retry is known to leave a trace. If not, no flaky result proves nothing."""
    cases: tuple[CaseResult, ...]
    error_kinds: tuple[tuple[CaseResult, str], ...] = ()
    """The exception's class or `assertion`, for the failed and flaky cases that give one."""


class FoundReports(Struct, frozen=True):
    reports: tuple[ReportFile, ...] = ()
    notes: tuple[str, ...] = ()
    """A sentence for each file that was skipped because it is damaged or over a limit."""

    @property
    def cases(self) -> list[CaseResult]:
        return [case for report in self.reports for case in report.cases]


class Totals(Struct, frozen=True):
    tests: int = 0
    """The number of tests, including the failed, skipped and flaky ones."""
    failed: int = 0
    skipped: int = 0
    flaky: int = 0


def count_results(results: Iterable[Result]) -> Totals:
    counts = Counter(results)
    return Totals(counts.total(), counts["failed"], counts["skipped"], counts["flaky"])


def merge_reports(found: Iterable[FoundReports]) -> FoundReports:
    """Combine the reports of several sources. A report that arrives twice counts once."""
    by_digest: dict[str, ReportFile] = {}
    notes: list[str] = []
    for source in found:
        notes += source.notes
        for report in source.reports:
            by_digest.setdefault(report.digest, report)
    return FoundReports(tuple(by_digest.values()), tuple(notes))
