"""What a line can be to a failure."""

from enum import Enum, auto

from msgspec import Struct, field

from bot.logs.lines import Line


class Role(Enum):
    """Patterns are tried in this order, and the first to match decides."""

    LOST = auto()
    """The runner says that it died, or never came."""
    LIMIT = auto()
    """The runner says that the time ran out."""
    PASSED_ON_RETRY = auto()
    """The `test` passed on a retry. Without that group, the lines below list such tests."""
    PASSED = auto()
    """The `test` passed. Without that group, a whole suite or stage did."""
    TEST = auto()
    """The `test` failed. A `why` group makes it a better reason."""
    TEST_MENTION = auto()
    """A failed `test`, in a form that counts only if no line has the form of TEST."""
    SUITE = auto()
    """A file, package or hook failed. Its `test` stands in where no test is named."""
    FILE_CHANGED = auto()
    """A file differs from what is committed, as after a formatter or a generator."""
    SUMMARY = auto()
    """Says how many failed: `count` tests, if that group is there."""
    GENERIC = auto()
    """Any failure could end so."""
    NOISE = auto()
    """Progress, advice, stack frames and quoted source."""
    WARNING = auto()
    CRASH = auto()
    INTRO = auto()
    """The next line is the cause."""
    DETAIL = auto()
    """Belongs to the failure above it."""
    ASSERTION = auto()
    TASK = auto()
    """Names the part of a build that failed, but not why."""
    DIAGNOSTIC = auto()
    """One error of a compiler or a linter."""
    CAUSE = auto()
    ERROR = auto()
    """Calls itself an error, in no form that is known."""
    OUTAGE = auto()
    """The network or the disk, by its phrases."""
    HINT = auto()
    """Has an alarming word."""
    PLAIN = auto()


Patterns = dict[Role, tuple[str, ...]]

TEST_ROLES = (Role.TEST, Role.TEST_MENTION)
ERROR_ROLES = (Role.CRASH, Role.ASSERTION, Role.DIAGNOSTIC, Role.CAUSE, Role.ERROR, Role.OUTAGE)
IGNORED_ROLES = (Role.NOISE, Role.PASSED, Role.PASSED_ON_RETRY)
VAGUE_ROLES = (Role.GENERIC, Role.SUMMARY)
UNCLASSIFIED_ROLES = (Role.PLAIN, Role.HINT)


class Entry(Struct, eq=False):
    """A line of the failing step, with what is known of it."""

    index: int
    line: Line
    text: str
    """The line, unwrapped."""
    role: Role
    test: str | None = None
    failure_count: int = 0
    has_reason: bool = False
    lines_from_end: int = 0
    """How many lines that say something come after it."""
    is_non_fatal: bool = False
    """Something passed after it, and then came another line at least as alarming."""
    location: "Entry | None" = None
    """The line that names its file or introduces it."""
    details: list["Entry"] = field(default_factory=list)
