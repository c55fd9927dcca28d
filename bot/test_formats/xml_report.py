"""Reads JUnit, TRX, NUnit and xUnit reports, following the tables in `xml_formats`."""

import re
from collections.abc import Collection, Iterable, Mapping

from msgspec import Struct

from bot.model.test_results import Result
from bot.test_formats.limits import MAX_DEPTH, Budget, NotAReport, Unreadable, too_deep
from bot.test_formats.suites import Attempt, CaseCollector, ParsedReport, Suite
from bot.test_formats.values import STATUS_RESULTS, parse_error_kind, parse_seconds
from bot.test_formats.xml_formats import (
    DIALECTS,
    FILE_KEYS,
    FORMATS,
    Dialect,
    XmlFormat,
)
from bot.test_formats.xml_stream import stream_elements

_PRECEDENCE = ("passed", "flaky", "skipped", "failed")
_UNKNOWN_DIALECT = Dialect("", "", "", "")


def read_xml(head: str, chunks: Iterable[str], budget: Budget) -> ParsedReport:
    reader = _Reader(_format_of(head), budget)
    stream_elements(chunks, budget.elements, reader.start, reader.end)
    return reader.finish()


def _format_of(head: str) -> XmlFormat:
    """Recognise a format by its root element."""
    before_root = r"(?s)(?:[^<]++|<!--.*?-->|<[?!](?!--))*+"
    root = re.match(rf"{before_root}<([^>]*)", head)
    for xml_format in FORMATS:
        if root and re.match(rf"(?:{xml_format.root_pattern})(?![\w:.-])", root[1]):
            return xml_format
    if "<!ENTITY" in head and "<svg" not in head:
        raise Unreadable("it has XML entity declarations, which are not allowed")
    raise NotAReport


class _CaseKeys(Struct, frozen=True):
    """The attributes that hold a case's facts. Neighbouring cases nearly always use the same."""

    name: str = ""
    classname: str = ""
    file: str = ""
    time: str = ""
    statuses: tuple[str, ...] = ()

    @classmethod
    def find(cls, xml_format: XmlFormat, present: Collection[str]) -> "_CaseKeys":
        return cls(
            _first_key(xml_format.name_keys, present),
            _first_key(xml_format.class_keys, present),
            _first_key(FILE_KEYS, present),
            _first_key(xml_format.time_keys, present),
            tuple(key for key in xml_format.status_keys if key in present),
        )


class _Reader:
    def __init__(self, xml_format: XmlFormat, budget: Budget) -> None:
        self._format = xml_format
        self._dialect = _UNKNOWN_DIALECT
        self._budget = budget
        self._collector = CaseCollector(budget)
        self._depth = 0
        # Node.js puts the top-level tests of all files outside any suite, with one class name.
        self._suites = [(Suite(may_hold_retries=xml_format.has_qualified_names), "")]
        """The open suites, each with its source file."""
        self._open_cases: list[tuple[Attempt, int]] = []
        """The open cases, each with its depth."""
        self._last_case: Attempt | None = None
        self._layout: tuple[str, ...] = ()
        self._keys = _CaseKeys()
        self._root_suite_file = ""
        self._definition_id = ""
        self._classes_by_id: dict[str, str] = {}

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise too_deep()
        xml_format = self._format
        if tag == xml_format.case_tag:
            self._last_case = self._read_case(attributes)
            self._open_cases.append((self._last_case, self._depth))
        elif self._open_cases and tag not in xml_format.suite_tags:
            if tag in xml_format.child_results:
                self._read_result(xml_format.child_results[tag], attributes)
        elif tag in xml_format.definition_tags:
            self._read_definition(tag, attributes)
        else:
            if self._dialect is _UNKNOWN_DIALECT and not xml_format.has_qualified_names:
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
        return ParsedReport(
            name,
            self._dialect.shows_retries,
            self._collector.cases,
            tuple(self._collector.error_kinds),
        )

    def _read_case(self, attributes: dict[str, str]) -> Attempt:
        layout = tuple(attributes)
        if layout != self._layout:
            self._layout, self._keys = layout, _CaseKeys.find(self._format, layout)
        keys, get = self._keys, attributes.get
        time = get(keys.time, "")
        if self._dialect.groups_thousands and not time.startswith("0"):
            time = time.replace(",", "")
        return Attempt(
            get(keys.name, ""),
            get(keys.classname, ""),
            get(keys.file) or self._suites[-1][1],
            parse_seconds(time),
            _stated_result(attributes, keys.statuses) if keys.statuses else "passed",
        )

    def _read_result(self, result: Result, attributes: Mapping[str, str]) -> None:
        case, depth = self._open_cases[-1]
        if self._depth == depth + 1:
            case.result = max(case.result, result, key=_PRECEDENCE.index)
            # An earlier try's error does not describe a test that failed in the end.
            if result == case.result != "skipped":
                error_type = attributes.get("type") or attributes.get("exception-type", "")
                case.error_kind = parse_error_kind(error_type, attributes.get("message", ""))

    def _read_definition(self, tag: str, attributes: Mapping[str, str]) -> None:
        if tag == self._format.definition_tags[0]:
            self._definition_id = attributes.get("id", "")
            return
        # The class may be followed by its assembly and version.
        classname = attributes.get("className", "").partition(",")[0]
        self._budget.announced_tests.spend(1)
        self._budget.names.spend(len(self._definition_id) + len(classname))
        self._classes_by_id[self._definition_id] = classname

    def _open_suite(self, attributes: Mapping[str, str]) -> None:
        name = "" if self._format.has_qualified_names else attributes.get("name", "")
        project = attributes.get(self._dialect.project_key, "")
        suite = Suite(name[:1000], project[:100], self._dialect.has_unique_names)
        file = attributes.get(_first_key(FILE_KEYS, attributes), "")[:1000]
        # Cypress names the file only in an empty suite that comes before the file's others.
        if name == "Root Suite":
            self._root_suite_file = file
        self._suites.append((suite, file or self._suites[-1][1] or self._root_suite_file))

    def _close_suite(self) -> None:
        suite, _ = self._suites.pop()
        if not suite.attempts:
            return
        if self._format.has_qualified_names:
            self._fill_in_classes(suite)
        self._collector.close(suite)

    def _fill_in_classes(self, suite: Suite) -> None:
        """Take each case's class from its definition, or else from its qualified name."""
        for case in suite.attempts:
            if any(self._format.definition_tags):
                case.classname = self._classes_by_id.get(case.classname, "")
            case.classname = case.classname or case.name.partition("(")[0].rpartition(".")[0]


def _dialect_of(tag: str, attributes: Mapping[str, str]) -> Dialect:
    for dialect in DIALECTS:
        value = attributes.get(dialect.attribute) if tag == dialect.tag else None
        if value is not None and re.fullmatch(dialect.pattern, value[:1000]):
            return dialect
    return _UNKNOWN_DIALECT


def _first_key(keys: tuple[str, ...], present: Collection[str]) -> str:
    return next((key for key in keys if key in present), "")


def _stated_result(attributes: Mapping[str, str], keys: tuple[str, ...]) -> Result:
    for key in keys:
        status = attributes[key].lower()
        if result := STATUS_RESULTS.get(status) or STATUS_RESULTS.get(f"{key}={status}"):
            return result
    return "passed"
