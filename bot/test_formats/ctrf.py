"""Reads reports in the Common Test Report Format, which is JSON."""

import re
from collections.abc import Iterator

import msgspec
from msgspec import Struct

from bot.model.test_results import Result
from bot.test_formats.json_stream import JsonStream
from bot.test_formats.limits import Budget, NotAReport, Unreadable
from bot.test_formats.suites import Attempt, CaseCollector, ParsedReport, Suite
from bot.test_formats.values import STATUS_RESULTS, valid_seconds


class _Test(Struct, rename="camel"):
    name: str
    status: str
    duration: float | None = None
    suite: str | list[str] | None = None
    file_path: str | None = None
    browser: str | None = None
    retries: int | None = None
    flaky: bool | None = None

    @property
    def result(self) -> Result:
        status = self.status.strip().lower()
        if status == "passed":
            is_flaky = bool(self.retries) if self.flaky is None else self.flaky
            return "flaky" if is_flaky else "passed"
        if status not in STATUS_RESULTS:
            raise Unreadable("it has a test with a status that CTRF does not define")
        return STATUS_RESULTS[status]


def is_ctrf(head: str) -> bool:
    return head.startswith("{") and bool(re.search(r'"results"\s*:\s*\{|"reportFormat"', head))


def read_ctrf(chunks: Iterator[str], budget: Budget) -> ParsedReport:
    collector, shows_retries = CaseCollector(budget), False
    suites: dict[tuple[str, str], Suite] = {}
    for item in _test_items(JsonStream(chunks, budget.elements)):
        try:
            test = msgspec.convert(item, _Test, strict=False)
        except (msgspec.ValidationError, UnicodeError) as error:
            raise Unreadable("it has a test that is not valid CTRF") from error
        shows_retries = shows_retries or test.retries is not None or test.flaky is not None
        name = " > ".join(test.suite) if isinstance(test.suite, list) else test.suite or ""
        # The browser's version is left out, because it would change the test's id.
        key = name[:1000], (test.browser or "")[:100].partition(" ")[0]
        if key not in suites:
            budget.names.spend(len(name))
            suites[key] = Suite(*key)
        seconds = valid_seconds((test.duration or 0) / 1000)
        attempt = Attempt(test.name, "", test.file_path or "", seconds, test.result)
        collector.add(suites[key], attempt)
    for suite in suites.values():
        collector.close(suite)
    return ParsedReport("CTRF", shows_retries, collector.cases)


def _test_items(stream: JsonStream) -> Iterator[object]:
    """Yield the items of `results.tests`."""
    found = False
    for key in stream.keys():  # noqa: SIM118
        if key != "results" or stream.peek() != "{":
            stream.value()
            continue
        for inner_key in stream.keys():  # noqa: SIM118
            if inner_key == "tests" and stream.peek() == "[":
                found = True
                yield from stream.items()
            else:
                stream.value()
    if not found:
        raise NotAReport
