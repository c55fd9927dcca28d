"""Define the roles that a log line can have in a failure."""

from enum import Enum, auto

from msgspec import Struct, field

from bot.logs.lines import Line


class Role(Enum):
    """The meaning of a line. Patterns are tried in this order, and the first match decides."""

    LOST = auto()
    """The runner was lost, or GitHub never started the job."""
    LIMIT = auto()
    """The step or the job reached its time limit."""
    PASSED_ON_RETRY = auto()
    """The `test` passed on a retry. Without that group, the lines below list such tests."""
    PASSED = auto()
    """The `test` passed. Without that group, a whole suite or stage did."""
    TEST = auto()
    """The `test` failed. A `why` group makes it a better reason."""
    TEST_MENTION = auto()
    """The `test` failed. This form is used only if no line has the TEST role."""
    SUITE = auto()
    """A file, package or hook failed. Its `test` group is used if no test is named."""
    FILE_CHANGED = auto()
    """A file differs from what is committed, as after a formatter or a generator."""
    SUMMARY = auto()
    """The line counts the failures. A `count` group is the number of failed tests."""
    GENERIC = auto()
    """The line reports a failure with no cause, such as an exit code."""
    NOISE = auto()
    """Progress, advice, stack frames and quoted source."""
    WARNING = auto()
    """The line is a warning, even if it contains the words of an error."""
    CRASH = auto()
    """The process ended abnormally, as in a panic or a fatal error of the interpreter."""
    INTRO = auto()
    """The next line is the cause."""
    DETAIL = auto()
    """The line continues the failure above it."""
    ASSERTION = auto()
    """The line is the message of a failed assertion, and does not name its test."""
    TASK = auto()
    """The line names the part of a build that failed, but not the cause."""
    DIAGNOSTIC = auto()
    """One error of a compiler or a linter."""
    CAUSE = auto()
    """The line states a specific cause, such as an exception or a missing package."""
    ERROR = auto()
    """The line is labelled as an error, but matches no specific tool's format."""
    OUTAGE = auto()
    """The line reports a failure of GitHub, the network or the disk."""
    HINT = auto()
    """The line contains an error keyword, such as `cannot` or `missing`."""
    PLAIN = auto()
    """No pattern or keyword matches the line."""


Patterns = dict[Role, tuple[str, ...]]

TEST_ROLES = (Role.TEST, Role.TEST_MENTION)
ERROR_ROLES = (Role.CRASH, Role.ASSERTION, Role.DIAGNOSTIC, Role.CAUSE, Role.ERROR, Role.OUTAGE)
IGNORED_ROLES = (Role.NOISE, Role.PASSED, Role.PASSED_ON_RETRY)
VAGUE_ROLES = (Role.GENERIC, Role.SUMMARY)
UNCLASSIFIED_ROLES = (Role.PLAIN, Role.HINT)


class Entry(Struct, eq=False):
    """A line of a failed step, with its classification."""

    index: int
    line: Line
    text: str
    """The line's text without any wrapper prefix."""
    role: Role
    test: str | None = None
    failure_count: int = 0
    has_reason: bool = False
    workspace: str = ""
    """The JavaScript workspace whose script printed the line."""
    module: str = ""
    """The package, module or file of the test that the line names."""
    is_superseded: bool = False
    """A later error explains the failure better, as after a retry or in a chain of causes."""
    lines_from_end: int = 0
    """The number of informative lines that follow this line."""
    is_non_fatal: bool = False
    """A test or stage passed after this line, and then an equally serious error followed."""
    location: "Entry | None" = None
    """The line that names this error's file or introduces the error."""
    details: list["Entry"] = field(default_factory=list)
