"""Buffer one step's output within a memory limit."""

import re
from collections import deque

from bot.logs.blocks import BLOCK_BYTES, line_bounds

_MAX_TAIL_BYTES, _MAX_TAIL_LINES = 1_500_000, 12_000
_MAX_MIDDLE_BYTES, _MAX_MIDDLE_LINES = 750_000, 6_000
_LINES_AFTER_KEYWORD = 3
# Case matters: a test named `test_failure` or `test_error` must not match.
_FAILURE_KEYWORDS = (
    *(b"FAIL", b"Fail", b" failed", b"ERROR", b"rror:", b"error[E", b" error ", b"##[error]"),
    *(b"Exception:", b"panic", b"not ok "),
    *(cross.encode() for cross in "✕✗✖✘×●"),
)
_PASSING_TEST_LINE = rb"--- PASS|=== RUN| PASSED|\.\.\. ok"


class OutputBuffer:
    """Keeps the start and the end of the output, and the failure-like lines in between."""

    def __init__(self) -> None:
        self._head = b""
        self._middle = bytearray()
        self._middle_lines = 0
        self._tail: deque[tuple[bytes, int]] = deque()
        self._tail_bytes = self._tail_lines = 0
        self.overflowed = False
        """Lines that looked like failures had to be dropped."""

    def add(self, block: bytes) -> None:
        if len(self._head) < BLOCK_BYTES // 4:
            self._head += block
            return
        lines = block.count(b"\n")
        while self._tail and (
            self._tail_bytes > _MAX_TAIL_BYTES or self._tail_lines > _MAX_TAIL_LINES
        ):
            oldest, oldest_lines = self._tail.popleft()
            self._tail_bytes -= len(oldest)
            self._tail_lines -= oldest_lines
            self._keep_failure_lines(oldest)
        self._tail.append((block, lines))
        self._tail_bytes += len(block)
        self._tail_lines += lines

    @property
    def size(self) -> int:
        return len(self._head) + len(self._middle) + self._tail_bytes

    def contents(self) -> bytes:
        return b"".join((self._head, self._middle, *(block for block, _ in self._tail)))

    def _keep_failure_lines(self, block: bytes) -> None:
        if self.overflowed:
            return
        copied_to = 0
        for start, end in sorted(find_lines_containing(block, _FAILURE_KEYWORDS)):
            if re.search(_PASSING_TEST_LINE, block[start:end]):
                continue
            for _ in range(_LINES_AFTER_KEYWORD):
                end = block.find(b"\n", end) + 1 or len(block)
            self._middle += block[max(start, copied_to) : end]
            self._middle_lines += block.count(b"\n", max(start, copied_to), end)
            copied_to = end
            if len(self._middle) > _MAX_MIDDLE_BYTES or self._middle_lines > _MAX_MIDDLE_LINES:
                self.overflowed = True
                return


def find_lines_containing(block: bytes, keywords: tuple[bytes, ...]) -> set[tuple[int, int]]:
    """Return the start and end offsets of each line that contains one of the keywords."""
    spans = set()
    is_ascii = block.isascii()
    for keyword in keywords:
        at = -1 if is_ascii and not keyword.isascii() else block.find(keyword)
        while at >= 0:
            start, end = line_bounds(block, at)
            spans.add((start, end))
            at = block.find(keyword, end)
    return spans
