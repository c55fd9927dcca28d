"""Find the kind of error that each test failed with, such as `NameError` or an assertion."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile

from bot.logs.roles import TEST_ROLES, Entry, Role

_MAX_REPORT_LINES = 300
_MAX_GO_LINES_ABOVE = 12
_EXCEPTION = (
    r"(?:E +|→ |Caused by: |Uncaught |error: |\*\* \()?(?:[\w$]++(?:\.|::|\\))*+"
    r"((?:[A-Z]\w*)?(?:Error|Exception|Timeout|Exit|Expired)|ComparisonFailure|DoesNotExist)"
    r"(?: \[\w+\])?(?: ?:|\)| at |$)"
)
_PYTEST_EXCEPTION = r"E {1,3}(?:\w++\.)*+([A-Z]\w*[a-z]\w*)(?:: |$)"
_ASSERTION = r"(?i)(?:E +|error: +)?(?:assert|expect)"
_ASSERTION_CLASSES = r"Assert|Comparison|Expectation|MultipleFailures"
_TIMEOUT = r"(?i)timed out|timeout (?:of|in|exceeded|[>(])|exceeded timeout|deadline exceeded"
_CRASH = r"panic: |thread .{0,200} panicked|.{0,200}\b(?:SIGSEGV|SIGABRT|SEGFAULT)\b"


class ErrorKinds:
    """Looks up error kinds in the report that a test runner prints for each failed test."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._kinds: defaultdict[tuple[str, str, str], set[str]] = defaultdict(set)
        for entry in entries:
            if entry.role in TEST_ROLES and entry.test and (kind := _report_kind(entry, entries)):
                self._kinds[entry.workspace, entry.module, entry.test].add(kind)

    def of(self, test: Entry) -> str | None:
        """Return a test's error kind. Several kinds, as after a retry, are joined with commas."""
        name = test.test or ""
        # The report may use a shorter name: pytest omits the file, and nextest the crate.
        for alias in (name, ".".join(name.split("::")[1:]), name.partition(" ")[2]):
            # RSpec names the file only in its final list.
            for module in (test.module, ""):
                if kinds := self._kinds.get((test.workspace, module, alias)):
                    return ", ".join(sorted(kinds))
        return None


def report_lines(test: Entry, entries: Sequence[Entry]) -> list[Entry]:
    """List the lines that a test runner printed about one failed test."""
    following = (
        entries[index] for index in range(test.index + 1, len(entries))[:_MAX_REPORT_LINES]
    )
    report = list(takewhile(_continues_report, following))
    if test.text.startswith("--- FAIL"):
        # With `-v`, a Go test's messages come before its result.
        above = reversed(entries[max(test.index - _MAX_GO_LINES_ABOVE, 0) : test.index])
        report = list(takewhile(lambda entry: not entry.text.startswith("=== "), report))
        report += takewhile(lambda entry: entry.line.indent and not entry.test, above)
    return [entry for entry in report if entry.workspace == test.workspace]


def _continues_report(entry: Entry) -> bool:
    is_boundary = entry.role in (Role.SUMMARY, Role.SUITE, Role.PASSED)
    return not (entry.test or is_boundary or re.match(r"={5,} \w", entry.text))


def _report_kind(test: Entry, entries: Sequence[Entry]) -> str | None:
    name = test.test or ""
    message = test.text.partition(name)[2].lstrip(" -:0123456789»")
    if "::" in name and ".py" in name:
        # The lines after pytest's one-line result belong to other tests.
        return _line_kind(f"E {message}")
    if test.role is Role.TEST and re.search(
        r"^(?:TRY \d+ )?TIMEOUT|^panic: test timed|\(Timeout\)$", test.text
    ):
        return "timeout"
    report = report_lines(test, entries)
    if test.text.startswith("___"):
        # Of chained exceptions, the last is the one that failed the test.
        raised = (
            _line_kind(entry.text)
            for entry in reversed(report)
            if re.match(r"E {1,3}\S", entry.text)
        )
        return next(filter(None, raised), None)
    for text in (message, *(entry.text for entry in report)):
        if kind := _line_kind(text):
            return kind
    if any(re.match(_CRASH, entry.text) for entry in (test, *report)):
        return "crash"
    return "assertion" if any(entry.role is Role.ASSERTION for entry in report) else None


def _line_kind(text: str) -> str | None:
    text = text[:300]
    exception = re.match(_EXCEPTION, text) or re.match(_PYTEST_EXCEPTION, text)
    if exception and exception[1] not in ("Error", "Failed"):
        return "assertion" if re.match(_ASSERTION_CLASSES, exception[1]) else exception[1]
    is_source = re.match(r"[>\d ]*\||Failure/Error|at ", text)
    if not is_source and re.search(_TIMEOUT, text):
        return "timeout"
    if re.match(_ASSERTION, text):
        return "assertion"
    # Testify's `Error:` is a label that is padded with spaces, and not a class.
    return exception[1] if exception and not text.startswith("Error:  ") else None
