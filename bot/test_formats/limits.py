"""The limits on reading one artifact or file, whose every byte a stranger may control."""

from msgspec import Struct

MAX_DOWNLOAD_BYTES = 100_000_000
MAX_EXPANDED_BYTES = 250_000_000
MAX_FILES = 20_000
MAX_TESTS = 500_000
MAX_ELEMENTS = 5_000_000
MAX_NAME_CHARACTERS = 40_000_000
MAX_MASKED_CHARACTERS = 3_000_000
MAX_DEPTH = 100
MAX_ARCHIVE_DEPTH = 2
MAX_TOKEN_BYTES = 4_000_000
"""The size of one XML tag, one CTRF test or one line of Go's output."""


class NotAReport(Exception):
    """A file is in none of the known formats."""


class Unreadable(Exception):
    """A file is damaged or over a limit. The message completes "Skipped FILE: …"."""


class BudgetSpent(Unreadable):
    """A limit on the whole artifact is reached, so none of its other files can be read."""


class Allowance(Struct):
    limit: int
    description: str
    spent: int = 0

    def spend(self, amount: int) -> None:
        self.spent += amount
        if self.spent > self.limit:
            raise BudgetSpent(f"it is over the limit of {self.limit:,} {self.description}")


class Budget:
    """The work that all files of one artifact may cause together, which bounds time and memory."""

    def __init__(self) -> None:
        self.bytes = Allowance(MAX_EXPANDED_BYTES, "expanded bytes")
        self.files = Allowance(MAX_FILES, "files")
        self.tests = Allowance(MAX_TESTS, "tests")
        self.announced_tests = Allowance(MAX_TESTS, "tests")
        """The tests that a report defines or starts, apart from their results."""
        self.elements = Allowance(MAX_ELEMENTS, "elements or lines")
        self.names = Allowance(MAX_NAME_CHARACTERS, "characters of test names")
        self.masked = Allowance(MAX_MASKED_CHARACTERS, "characters that may hold secrets")


def too_deep() -> Unreadable:
    return Unreadable(f"it is nested deeper than the limit of {MAX_DEPTH} levels")


def too_long(part: str) -> Unreadable:
    return Unreadable(f"it has {part} over the limit of {MAX_TOKEN_BYTES:,} bytes")
