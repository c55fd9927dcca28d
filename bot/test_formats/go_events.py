"""Reads the events that `go test -json` prints, one JSON object on each line."""

import re
from collections.abc import Iterable, Iterator, Mapping

import msgspec
from msgspec import Struct

from bot.model.test_results import Result
from bot.test_formats.limits import MAX_TOKEN_BYTES, Budget, Unreadable, too_deep, too_long
from bot.test_formats.suites import Attempt, CaseCollector, ParsedReport, Suite
from bot.test_formats.values import valid_seconds

_RESULTS: Mapping[str, Result] = {"pass": "passed", "fail": "failed", "skip": "skipped"}


class _Event(Struct, rename="pascal", gc=False):
    action: str
    package: str = ""
    test: str = ""
    elapsed: float = 0


def is_go_events(head: str) -> bool:
    actions = "start|run|output|pass|fail|skip|build-output"
    return bool(re.search(rf'(?m)^\{{.*"Action": ?"(?:{actions})"', head))


def read_go_events(chunks: Iterable[str], budget: Budget) -> ParsedReport:
    collector, suite = CaseCollector(budget), Suite()
    running: dict[str, dict[str, None]] = {}
    with_failed_test: set[str] = set()
    for event in _events(chunks, budget):
        package, result = event.package, _RESULTS.get(event.action)
        if event.action == "run":
            budget.announced_tests.spend(1)
            budget.names.spend(len(event.test) + (0 if package in running else len(package)))
            running.setdefault(package, {})[event.test] = None
        elif result and event.test:
            running.get(package, {}).pop(event.test, None)
            seconds = valid_seconds(event.elapsed)
            collector.add(suite, Attempt(event.test, package, "", seconds, result))
            if result == "failed":
                with_failed_test.add(package)
        elif result == "failed":
            # A panic or a timeout leaves tests unfinished. A package can also fail outside any
            # test, which gotestsum reports as TestMain.
            unexplained = [] if package in with_failed_test else ["TestMain"]
            for name in running.pop(package, None) or unexplained:
                collector.add(suite, Attempt(name, package, "", 0, "failed"))
    collector.close(suite)
    return ParsedReport("go test", True, collector.cases)


def _events(chunks: Iterable[str], budget: Budget) -> Iterator[_Event]:
    decode = msgspec.json.Decoder(_Event).decode
    for line in _lines(chunks, budget):
        # The compiler's messages and other plain text are often mixed in.
        if not line.startswith("{"):
            continue
        try:
            yield decode(line)
        except msgspec.DecodeError as error:
            # Losing a result would make its test look unfinished. A killed run's last line is cut.
            if line.rstrip().endswith("}") and re.search('"Action": ?"(?:pass|fail|skip)"', line):
                raise Unreadable("it has a damaged result") from error
            budget.elements.spend(2)
        except RecursionError:
            raise too_deep() from None


def _lines(chunks: Iterable[str], budget: Budget) -> Iterator[str]:
    unfinished = ""
    for chunk in chunks:
        *lines, unfinished = (unfinished + chunk).split("\n")
        if len(unfinished) > MAX_TOKEN_BYTES:
            raise too_long("a line")
        budget.elements.spend(len(lines))
        yield from lines
    yield unfinished
