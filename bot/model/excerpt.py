"""The parts of a failed job's log that Laptime keeps."""

from enum import StrEnum

from msgspec import Struct

MAX_LINES = 10
MAX_MORE_LINES = 40
MAX_LINE_LENGTH = 200
MAX_TESTS = 100
MAX_FILES = 50
MAX_MEASUREMENTS = 20

PARSER_VERSION = 1
"""Increase this when the same log would get another signature, so that old logs are read again."""


class InfrastructureKind(StrEnum):
    GITHUB = "github"
    RUNNER = "runner"
    """The runner was lost, or one of its own services failed."""
    DISK = "disk"
    NETWORK = "network"
    """The network or a package registry failed."""
    BILLING = "billing"
    """GitHub refused to start the job because of a payment or a spending limit."""


class FailedTest(Struct, frozen=True):
    id: str
    """The name with its package, module or workspace. It is also the test's signature part."""
    name: str
    """The name as the test runner prints it."""
    error_kind: str | None = None
    """An exception's class, `assertion`, `timeout` or `crash`. None if the log does not say."""
    file: str | None = None
    classname: str | None = None
    """The class, module or package. Only a test report gives it."""
    from_report: bool = False


class Measurement(Struct, frozen=True):
    """A number in a failure's message, such as a bundle's size or a coverage percentage."""

    name: str
    """The message without its numbers, and this number's position in it."""
    value: float
    higher_is_worse: bool = True

    def is_worse_than(self, other: "Measurement") -> bool:
        return self.value > other.value if self.higher_is_worse else self.value < other.value


class FailedStep(Struct, frozen=True):
    heading: str | None = None
    """The heading in the log, such as `Run pytest`. "Set up job" and annotations have none."""
    reason: str | None = None
    tests: tuple[FailedTest, ...] = ()
    signature: tuple[str, ...] = ()
    infrastructure_kind: InfrastructureKind | None = None
    """The infrastructure that the step's final error came from, if any."""
    measurements: tuple[Measurement, ...] = ()
    files: tuple[str, ...] = ()
    """The source files in compiler and linter errors, relative to the repository if possible."""
    checks_pull_request: bool = False
    """The step checks a pull request's labels, title, description or approvals."""

    @property
    def infrastructure(self) -> bool:
        return self.infrastructure_kind is not None


class Excerpt(Struct, frozen=True):
    """A summary of all failed steps. Every string is masked and at most `MAX_LINE_LENGTH` long."""

    lines: tuple[str, ...] = ()
    """The most informative lines, in log order, without timestamps, colours or runner marks."""
    reason: str | None = None
    """The line in `lines` that best explains the failure."""
    more_lines: tuple[str, ...] = ()
    """`lines`, with their context and further errors."""
    tests: tuple[str, ...] = ()
    """The first `MAX_TESTS` failed tests, as their runner names them."""
    signature: tuple[str, ...] = ()
    """The parts that identify the failure, compared as a set. It is empty if that is unknown."""
    step: str | None = None
    """The heading of the step that `reason` comes from, such as `Run pytest`."""
    infrastructure: bool = False
    """Every failed step is an infrastructure failure."""
    timed_out: bool = False
    """A step or the job reached its time limit."""
    failed_steps: tuple[FailedStep, ...] = ()
    """The failed steps in log order. One that could not be read is an empty `FailedStep`."""
    parser_version: int = 0
    """The `PARSER_VERSION` that read the log. Release 0.2 stored none, which loads as 0."""

    @property
    def failed_tests(self) -> tuple[FailedTest, ...]:
        return tuple(test for step in self.failed_steps for test in step.tests)

    @property
    def files(self) -> tuple[str, ...]:
        """List the files of the failed tests or, failing that, of compiler and linter errors."""
        paths = [test.file for test in self.failed_tests if test.file]
        paths = paths or [path for step in self.failed_steps for path in step.files]
        return tuple(dict.fromkeys(paths))
