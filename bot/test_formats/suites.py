"""The rules that all formats share: how a test is identified, and how its attempts are joined."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise
from operator import attrgetter

from msgspec import Struct

from bot.model.test_results import CaseResult, Result
from bot.test_formats.limits import Budget
from bot.test_formats.names import MAX_NAME_LENGTH, NameCleaner
from bot.test_formats.values import is_source_file, normalize_path

_BATCH_SIZE = 1000
_GENERIC_SUITE_NAMES = frozenset(
    ("pytest", "rspec", "mocha tests", "root suite", "undefined", "(empty)", "nosetests")
)


class Attempt(Struct, gc=False):
    name: str
    classname: str
    file: str
    seconds: float
    result: Result
    error_kind: str = ""


class Suite(Struct):
    """The cases among which a repeated name can be a retry."""

    name: str = ""
    project: str = ""
    """The browser or other configuration that makes the same test a different one."""
    has_unique_names: bool = False
    may_hold_retries: bool = True
    attempts: list[Attempt] = []


class ParsedReport(Struct, frozen=True):
    format: str
    shows_retries: bool
    cases: list[CaseResult]
    error_kinds: tuple[tuple[CaseResult, str], ...] = ()


class CaseCollector:
    """Turns the attempts of each suite of a report into results."""

    def __init__(self, budget: Budget) -> None:
        self.cases: list[CaseResult] = []
        self.error_kinds: list[tuple[CaseResult, str]] = []
        self._budget = budget
        self._cleaner = NameCleaner(budget)
        self._shared_text: dict[str, str] = {}
        self._uncounted_names: list[str] = []
        """The names that the budget does not count yet. Counting them in batches is faster."""
        self._previous = Attempt("", "", "", 0, "passed")

    def add(self, suite: Suite, attempt: Attempt) -> None:
        name, classname, previous = attempt.name, attempt.classname, self._previous
        self._uncounted_names.append(name)
        if len(self._uncounted_names) == _BATCH_SIZE or len(name) > MAX_NAME_LENGTH:
            self._spend_budget()
        # Jest and Mocha put the test's own title where the class belongs.
        if name.endswith(classname) and f" {name}".endswith(f" {classname}"):
            classname = ""
        if classname == previous.classname and attempt.file == previous.file:
            attempt.classname, attempt.file = previous.classname, previous.file
        else:
            attempt.classname, attempt.file = self._share(classname), self._share(attempt.file)
        suite.attempts.append(attempt)
        self._previous = attempt

    def close(self, suite: Suite) -> None:
        self._spend_budget()
        # unittest-xml-reporting appends the time, which would give each run new test ids.
        suite.name = suite_name = re.sub(r"-\d{14}$", "", suite.name)
        for (classname, file), attempts in _take_classes(suite).items():
            locations: dict[tuple[bool, bool], tuple[str, str, str]] = {}
            if suite.may_hold_retries:
                _join_attempts(attempts, suite.has_unique_names)
            for test, cleaned in self._take_with_clean_names(attempts):
                name = test.name
                # A name that includes its class or suite has a shorter scope.
                key = (
                    classname != "" and classname in name and _includes(name, classname),
                    suite_name != "" and suite_name in name and _includes(name, suite_name),
                )
                if key not in locations:
                    locations[key] = self._locate(suite, classname, file, name)
                name = cleaned or "(unnamed)"
                case = CaseResult(name, test.result, test.seconds, *locations[key])
                self.cases.append(case)
                if test.error_kind:
                    self.error_kinds.append((case, test.error_kind))

    def _spend_budget(self) -> None:
        self._budget.tests.spend(len(self._uncounted_names))
        self._budget.names.spend(sum(map(len, self._uncounted_names)))
        self._uncounted_names.clear()

    def _take_with_clean_names(self, tests: list[Attempt]) -> Iterator[tuple[Attempt, str]]:
        """Empty the list a batch at a time, so that a large class is never in memory twice."""
        while batch := tests[:_BATCH_SIZE]:
            del tests[:_BATCH_SIZE]
            names = self._cleaner.clean_all([test.name for test in batch])
            yield from zip(batch, names, strict=True)

    def _share(self, text: str) -> str:
        """Keep one copy of a text that many cases repeat."""
        if text not in self._shared_text:
            self._budget.names.spend(len(text))
        return self._shared_text.setdefault(text, text)

    def _locate(self, suite: Suite, classname: str, file: str, name: str) -> tuple[str, str, str]:
        """Return a test's scope, class and file."""
        suite_name = "" if suite.name.lower() in _GENERIC_SUITE_NAMES else suite.name
        file = file or next(filter(is_source_file, (classname, suite_name)), "")
        parts = [] if _overlap(suite_name, classname) else [suite_name]
        scope = "::".join(
            normalize_path(part) if part == file else part
            for part in (*parts, classname)
            if not _includes(name, part)
        )
        scope = scope or normalize_path(file)
        if suite.project:
            scope = f"[{suite.project}] {scope}"
        scope, classname, file = (
            self._share(self._cleaner.clean(text))
            for text in (scope, classname or suite_name, normalize_path(file))
        )
        return scope, classname, file


def _includes(name: str, part: str) -> bool:
    """Return whether a name starts or ends with `part` as a whole word, or `part` is empty."""
    if part not in name:
        return False
    starts = name.startswith(part) and name[len(part) : len(part) + 1] in " ."
    return not part or starts or name.endswith(f" {part}")


def _overlap(suite_name: str, classname: str) -> bool:
    """Return whether a suite is named after the class, its package or one of its methods."""
    suite_name, classname = (re.sub(r"[\\/]", ".", text[:1000]) for text in (suite_name, classname))
    return _includes(classname, suite_name) or suite_name.partition("::")[0] == classname


def _take_classes(suite: Suite) -> dict[tuple[str, str], list[Attempt]]:
    """Move a suite's attempts into one list for each class and file."""
    by_class: dict[tuple[str, str], list[Attempt]] = {}
    for key, attempts in groupby(suite.attempts, attrgetter("classname", "file")):
        by_class.setdefault(key, []).extend(attempts)
    suite.attempts.clear()
    return by_class


def _join_attempts(attempts: list[Attempt], has_unique_names: bool) -> None:
    """Replace the attempts of each retried test in a class with its one result."""
    names = sorted(map(attrgetter("name"), attempts))
    repeats: dict[str, list[Attempt]] = {
        name: [] for name, following in pairwise(names) if name == following
    }
    if not repeats:
        return
    for attempt in attempts:
        if attempt.name in repeats:
            repeats[attempt.name].append(attempt)
    attempts[:] = (attempt for attempt in attempts if attempt.name not in repeats)
    for same_name in repeats.values():
        attempts += _join_repeats(same_name, has_unique_names)


def _join_repeats(attempts: list[Attempt], has_unique_names: bool) -> list[Attempt]:
    """Decide whether cases of one name are retries, and if so give their one result."""
    has_failure = any(attempt.result == "failed" for attempt in attempts)
    if not (has_failure or has_unique_names):
        return attempts
    last = attempts[-1]
    if has_failure:
        last = next(attempt for attempt in reversed(attempts) if attempt.result != "skipped")
    if last.result == "passed":
        last.result = "flaky"
        last.error_kind = next((item.error_kind for item in attempts if item.error_kind), "")
    return [last]
