"""The XML report formats and the dialects of JUnit, as data."""

from collections.abc import Mapping

from msgspec import Struct

from bot.model.test_results import Result


class XmlFormat(Struct, frozen=True):
    """Where a format keeps each fact. Of several attributes, the first that is present counts."""

    name: str
    root_pattern: str
    case_tag: str
    suite_tags: tuple[str, ...]
    name_keys: tuple[str, ...]
    class_keys: tuple[str, ...]
    time_keys: tuple[str, ...]
    status_keys: tuple[str, ...]
    child_results: Mapping[str, Result] = {}
    has_qualified_names: bool = True
    """Whether the namespace and class identify a test, so that its suite's name is not needed."""
    definition_tags: tuple[str, str] = ("", "")
    """If a case gives an id in place of its class: the tags with that id and with the class."""


class Dialect(Struct, frozen=True):
    """A program that writes JUnit XML, and the attribute by which it is recognised."""

    name: str
    tag: str
    attribute: str
    pattern: str
    shows_retries: bool = False
    has_unique_names: bool = False
    """Whether a repeated name is always a retry, even if no failure is written."""
    project_key: str = ""
    groups_thousands: bool = False
    """Whether a time of `1,234` is over a thousand seconds."""


FORMATS = (
    XmlFormat(
        "JUnit",
        root_pattern="testsuites|testsuite|testrun",
        case_tag="testcase",
        suite_tags=("testsuite",),
        name_keys=("name",),
        class_keys=("classname", "class"),
        time_keys=("time",),
        status_keys=("result", "status"),
        child_results={
            "failure": "failed",
            "error": "failed",
            "skipped": "skipped",
            "flakyFailure": "flaky",
            "flakyError": "flaky",
            "rerunFailure": "flaky",
            "rerunError": "flaky",
        },
        has_qualified_names=False,
    ),
    XmlFormat(
        "TRX",
        root_pattern="TestRun",
        case_tag="UnitTestResult",
        suite_tags=(),
        name_keys=("testName",),
        class_keys=("testId",),
        time_keys=("duration",),
        status_keys=("outcome",),
        definition_tags=("UnitTest", "TestMethod"),
    ),
    XmlFormat(
        "NUnit",
        root_pattern="test-run|test-results|test-suite",
        case_tag="test-case",
        suite_tags=("test-suite",),
        name_keys=("fullname", "name"),
        class_keys=("classname",),
        time_keys=("duration", "time"),
        status_keys=("result", "executed", "success"),
    ),
    XmlFormat(
        "xUnit",
        # Manifests and Maven descriptors also have the root `assembly`.
        root_pattern=r"assemblies|assembly(?=[^>]*\stotal=)",
        case_tag="test",
        suite_tags=("assembly",),
        name_keys=("name", "method"),
        class_keys=("type",),
        time_keys=("time",),
        status_keys=("result",),
    ),
)
DIALECTS = (
    Dialect(
        "pytest", "testsuites", "name", "pytest tests", shows_retries=True, has_unique_names=True
    ),
    Dialect("pytest", "testsuite", "name", "pytest", shows_retries=True, has_unique_names=True),
    Dialect(
        "Surefire",
        "testsuite",
        "xsi:noNamespaceSchemaLocation",
        ".*surefire.*",
        shows_retries=True,
        groups_thousands=True,
    ),
    Dialect("nextest", "testsuites", "name", "nextest-run", shows_retries=True),
    Dialect("gotestsum", "property", "name", r"go\.version", shows_retries=True),
    Dialect("Jest", "testsuites", "name", "jest tests"),
    Dialect("Vitest", "testsuites", "name", "vitest tests"),
    Dialect("Playwright", "testsuites", "id", "", project_key="hostname"),
)
FILE_KEYS = ("file", "filepath", "filename", "source-file")
