"""Reads JUnit, TRX, NUnit and xUnit reports, following the tables in `xml_formats`."""

import re
from collections.abc import Iterable, Mapping

from bot.model.test_results import Result
from bot.test_formats.limits import MAX_DEPTH, Budget, NotAReport, Unreadable, too_deep
from bot.test_formats.suites import Attempt, CaseCollector, ParsedReport, Suite
from bot.test_formats.values import parse_seconds
from bot.test_formats.xml_formats import (
    DIALECTS,
    FILE_KEYS,
    FORMATS,
    STATUS_RESULTS,
    Dialect,
    XmlFormat,
)
from bot.test_formats.xml_stream import stream_elements

_PRECEDENCE = ("passed", "flaky", "skipped", "failed")
_UNKNOWN_DIALECT = Dialect("", "", "", "")


def read_xml(head: str, chunks: Iterable[str], budget: Budget) -> ParsedReport:
    reader = _Reader(_format_of(head), budget)
    stream_elements(chunks, reader.start, reader.end)
    return reader.finish()


def _format_of(head: str) -> XmlFormat:
    """Recognise a format by its root element."""
    before_root = r"(?s)(?:[^<]++|<!--.*?-->|<[?!](?!--))*+"
    root = re.match(rf"{before_root}<([\w:-]+)", head)
    for xml_format in FORMATS:
        if root and root[1] in xml_format.roots:
            return xml_format
    if "<!ENTITY" in head and "<svg" not in head:
        raise Unreadable("it has XML entity declarations, which are not allowed")
    raise NotAReport


class _Reader:
    def __init__(self, xml_format: XmlFormat, budget: Budget) -> None:
        self._format = xml_format
        self._dialect = _UNKNOWN_DIALECT
        self._budget = budget
        self._collector = CaseCollector(budget)
        self._depth = 0
        self._suites = [(Suite(), "")]
        """The open suites, each with its source file."""
        self._open_cases: list[tuple[Attempt, int]] = []
        """The open cases, each with its depth."""
        self._last_case: Attempt | None = None
        self._definition_id = ""
        self._classes_by_id: dict[str, str] = {}

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise too_deep()
        self._budget.elements.spend(1)
        xml_format = self._format
        if tag == xml_format.case_tag:
            self._last_case = self._read_case(attributes)
            self._open_cases.append((self._last_case, self._depth))
        elif self._open_cases:
            case, depth = self._open_cases[-1]
            if self._depth == depth + 1 and (result := xml_format.child_results.get(tag)):
                case.result = max(case.result, result, key=_PRECEDENCE.index)
        elif tag in xml_format.definition_tags:
            self._read_definition(tag, attributes)
        elif self._dialect is _UNKNOWN_DIALECT and not xml_format.has_qualified_names:
            self._dialect = _dialect_of(tag, attributes)
        if tag in xml_format.suite_tags:
            self._open_suite(attributes)

    def end(self, tag: str) -> None:
        self._depth -= 1
        if tag == self._format.case_tag:
            case, _ = self._open_cases.pop()
            # A case that holds other cases, such as the rows of a data-driven test, sums them up.
            if case is self._last_case:
                self._collector.add(self._suites[-1][0], case)
        elif tag in self._format.suite_tags:
            self._close_suite()

    def finish(self) -> ParsedReport:
        self._close_suite()
        name = self._dialect.name or self._format.name
        return ParsedReport(name, self._dialect.shows_retries, self._collector.cases)

    def _read_case(self, attributes: Mapping[str, str]) -> Attempt:
        xml_format = self._format
        time = _first(attributes, xml_format.time_keys)
        if self._dialect.groups_thousands and not time.startswith("0"):
            time = time.replace(",", "")
        return Attempt(
            _first(attributes, xml_format.name_keys),
            _first(attributes, xml_format.class_keys),
            _first(attributes, FILE_KEYS) or self._suites[-1][1],
            parse_seconds(time),
            _stated_result(attributes, xml_format.status_keys),
        )

    def _read_definition(self, tag: str, attributes: Mapping[str, str]) -> None:
        if tag == self._format.definition_tags[0]:
            self._definition_id = attributes.get("id", "")
            return
        # The class may be followed by its assembly and version.
        classname = attributes.get("className", "").partition(",")[0]
        self._budget.names.spend(len(self._definition_id) + len(classname))
        self._classes_by_id[self._definition_id] = classname

    def _open_suite(self, attributes: Mapping[str, str]) -> None:
        name = "" if self._format.has_qualified_names else attributes.get("name", "")
        project = attributes.get(self._dialect.project_key, "")
        suite = Suite(name[:1000], project[:100], self._dialect.has_unique_names)
        file = _first(attributes, FILE_KEYS)[:1000] or self._suites[-1][1]
        self._suites.append((suite, file))

    def _close_suite(self) -> None:
        suite, _ = self._suites.pop()
        if not suite.attempts:
            return
        for case in suite.attempts if self._format.has_qualified_names else ():
            if any(self._format.definition_tags):
                case.classname = self._classes_by_id.get(case.classname, "")
            case.classname = case.classname or case.name.partition("(")[0].rpartition(".")[0]
        self._collector.close(suite)


def _dialect_of(tag: str, attributes: Mapping[str, str]) -> Dialect:
    for dialect in DIALECTS:
        value = attributes.get(dialect.attribute) if tag == dialect.tag else None
        if value is not None and re.fullmatch(dialect.pattern, value[:1000]):
            return dialect
    return _UNKNOWN_DIALECT


def _first(attributes: Mapping[str, str], keys: tuple[str, ...]) -> str:
    for key in keys:
        if value := attributes.get(key):
            return value
    return ""


def _stated_result(attributes: Mapping[str, str], keys: tuple[str, ...]) -> Result:
    for key in keys:
        if key in attributes:
            status = attributes[key].lower()
            if result := STATUS_RESULTS.get(status) or STATUS_RESULTS.get(f"{key}={status}"):
                return result
    return "passed"
