"""The rules that all formats share: how a test is identified, and how its attempts are joined."""

import re
from collections.abc import Iterator

from msgspec import Struct

from bot.model.test_results import CaseResult, Result
from bot.test_formats.limits import Budget
from bot.test_formats.names import NameCleaner
from bot.test_formats.values import is_source_file, normalize_path

_GENERIC_SUITE_NAMES = frozenset(
    ("pytest", "rspec", "mocha tests", "root suite", "undefined", "(empty)", "nosetests")
)


class Attempt(Struct, gc=False):
    name: str
    classname: str
    file: str
    seconds: float
    result: Result


class Suite(Struct):
    """The cases among which a repeated name can be a retry."""

    name: str = ""
    project: str = ""
    """The browser or other configuration that makes the same test a different one."""
    has_unique_names: bool = False
    attempts: list[Attempt] = []


class ParsedReport(Struct, frozen=True):
    format: str
    shows_retries: bool
    cases: list[CaseResult]


class CaseCollector:
    """Turns the attempts of each suite of a report into results."""

    def __init__(self, budget: Budget) -> None:
        self.cases: list[CaseResult] = []
        self._budget = budget
        self._clean = NameCleaner(budget).clean
        self._shared_text: dict[str, str] = {}

    def add(self, suite: Suite, attempt: Attempt) -> None:
        self._budget.tests.spend(1)
        self._budget.names.spend(len(attempt.name))
        attempt.classname = self._share(attempt.classname)
        attempt.file = self._share(attempt.file)
        suite.attempts.append(attempt)

    def close(self, suite: Suite) -> None:
        clean, place, location = self._clean, None, ("", "", "")
        for test in _join_attempts(suite):
            name, classname = test.name, test.classname
            key = classname, test.file, _includes(name, classname), _includes(name, suite.name)
            if key != place:
                place, location = key, self._locate(suite, test)
            self.cases.append(
                CaseResult(clean(name) or "(unnamed)", test.result, test.seconds, *location)
            )

    def _share(self, text: str) -> str:
        """Keep one copy of a text that many cases repeat."""
        if text not in self._shared_text:
            self._budget.names.spend(len(text))
        return self._shared_text.setdefault(text, text)

    def _locate(self, suite: Suite, test: Attempt) -> tuple[str, str, str]:
        """Return a test's scope, class and file."""
        suite_name = "" if suite.name.lower() in _GENERIC_SUITE_NAMES else suite.name
        classname = test.classname
        # Jest and Mocha put the test's own title where the class belongs.
        if classname == test.name or test.name.endswith(f" {classname}"):
            classname = ""
        file = test.file or next(filter(is_source_file, (classname, suite_name)), "")
        parts = [] if _overlap(suite_name, classname) else [suite_name]
        scope = "::".join(
            normalize_path(part) if part == file else part
            for part in (*parts, classname)
            if not _includes(test.name, part)
        )
        scope = scope or normalize_path(file)
        if suite.project:
            scope = f"[{suite.project}] {scope}"
        scope, classname, file = (
            self._share(self._clean(text))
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


def _join_attempts(suite: Suite) -> Iterator[Attempt]:
    """Yield each test once, and empty the suite so that its memory is freed on the way."""
    by_class: dict[tuple[str, str], list[Attempt]] = {}
    for attempt in suite.attempts:
        by_class.setdefault((attempt.classname, attempt.file), []).append(attempt)
    suite.attempts.clear()
    for attempts in by_class.values():
        first: dict[str, Attempt] = {}
        repeated: dict[str, list[Attempt]] = {}
        for attempt in attempts:
            if (earlier := first.setdefault(attempt.name, attempt)) is not attempt:
                repeated.setdefault(attempt.name, [earlier]).append(attempt)
        attempts.clear()
        for name, attempt in first.items():
            if name in repeated:
                yield from _join_repeats(repeated[name], suite.has_unique_names)
            else:
                yield attempt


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
    return [last]
