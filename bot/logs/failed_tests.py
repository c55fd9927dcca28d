"""Find the tests that failed and did not pass on a retry."""

import re
from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from bot.logs.patterns import phrases
from bot.logs.roles import TEST_ROLES, Entry, Role


class FailedTests(Struct, frozen=True):
    entries: tuple[Entry, ...]
    """The first line that names each failed test."""
    passed_on_retry: frozenset[str]
    has_unnamed: bool
    """The runner counted more failures than were named."""


def find_failed_tests(entries: Sequence[Entry]) -> FailedTests:
    """List the failed tests. Tests with one name in different packages are distinct."""
    named: list[Entry] = []
    # Only the most specific role that names any test is used.
    for role in (*TEST_ROLES, Role.SUITE):
        if named := [entry for entry in entries if entry.role is role and entry.test]:
            break
    distinct = _distinct_tests(named)
    # A retry does not say which of several tests with one name passed, so all stay failed.
    name_counts = Counter(entry.test for entry in distinct)
    recovered = {name for name in _tests_passed_on_retry(entries) if name_counts[name] <= 1}
    reported_count = max((entry.failure_count for entry in entries), default=0)
    return FailedTests(
        tuple(entry for entry in distinct if entry.test not in recovered),
        frozenset(recovered),
        has_unnamed=reported_count > len(distinct),
    )


def _distinct_tests(named: Sequence[Entry]) -> list[Entry]:
    # Nextest prints `crate::binary name`, and also the test harness's own report with `name`.
    names = (entry.test or "" for entry in named)
    short_names = {name.partition(" ")[2] for name in names if name.count(" ") == 1}
    distinct: dict[tuple[str, str, str | None], Entry] = {}
    for entry in named:
        if entry.test not in short_names:
            distinct.setdefault((entry.workspace, entry.module, entry.test), entry)
    return list(distinct.values())


def _tests_passed_on_retry(entries: Sequence[Entry]) -> set[str]:
    """Find the tests that passed on a retry.

    A later pass alone is not enough: it may be a namesake, or the same test on another version.
    """
    failed_at: dict[tuple[str, str], int] = {}
    recovered: set[str] = set()
    retried_at = -1
    in_flaky_list = False
    for entry in entries:
        if entry.role is Role.PASSED_ON_RETRY:
            in_flaky_list = not entry.test
            recovered.update(entry.test.split("', '") if entry.test else ())
        elif in_flaky_list and entry.text and entry.role not in (Role.SUMMARY, Role.GENERIC):
            recovered.add(entry.test or entry.text.removeprefix("[WARNING] "))
            in_flaky_list = not re.match(
                r"\d+ (passed|skipped)|\[\w+\] (Failures|Errors)", entry.text
            )
        elif entry.role in TEST_ROLES and entry.test:
            failed_at[entry.workspace, entry.test] = entry.index
            recovered.discard(entry.test)
        elif entry.role is Role.PASSED and entry.test:
            if failed_at.get((entry.workspace, entry.test), retried_at) < retried_at:
                recovered.add(entry.test)
        else:
            in_flaky_list = False
            if failed_at and _announces_retry(entry):
                retried_at = entry.index
    return recovered | {name.partition(" ")[2] for name in recovered if name.count(" ") == 1}


def _announces_retry(entry: Entry) -> bool:
    # Cargo's "to rerun pass `--lib`" is advice, and so is most of what is generic.
    return entry.role is not Role.GENERIC and bool(
        re.search(phrases.RETRY, entry.text[:120].lower())
    )
