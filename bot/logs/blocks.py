"""Regroup a stream of byte chunks into blocks of whole lines."""

import re
from collections.abc import Iterator

BLOCK_BYTES = 64 * 1024
STEP_HEADING = b"##[group]Run "
_MAX_LONG_LINE_BYTES = 4096
_MAX_UNREADABLE_SHARE = 0.1


class BlockSplitter:
    """Splits a log at the same places for any chunk size, and converts line endings to LF."""

    def __init__(self) -> None:
        self._pending = bytearray()
        self._skipping = False
        self._head = b""

    def feed(self, chunk: bytes) -> Iterator[bytes]:
        self._head += chunk[: _MAX_LONG_LINE_BYTES - len(self._head)]
        for offset in range(0, len(chunk), BLOCK_BYTES):
            self._pending += chunk[offset : offset + BLOCK_BYTES]
            self._skip_long_line()
            while len(self._pending) >= BLOCK_BYTES:
                yield _normalize_newlines(self._take_block())
                self._skip_long_line()

    @property
    def remainder(self) -> bytes:
        return _normalize_newlines(bytes(self._pending))

    @property
    def is_text(self) -> bool:
        """Tell whether the log is text.

        Only its start is checked, since a step may print binary data later.
        """
        text = self._head.decode("utf-8", errors="replace")
        if re.match(r"\ufeff?\d{4}-\d\d-\d\dT", text):
            return True
        unreadable = re.findall(r"[\x00-\x06\x0e-\x1a\ufffd]", text)
        return len(unreadable) <= _MAX_UNREADABLE_SHARE * len(text)

    def _take_block(self) -> bytes:
        window = bytes(self._pending[:BLOCK_BYTES])
        end = window.rfind(b"\n") + 1 or window.rfind(b"\r") + 1
        if not end:
            self._skipping = True
            return window[:_MAX_LONG_LINE_BYTES] + b"\n"
        last = window.rfind(b"\n", 0, end - 1) + 1
        if last and STEP_HEADING in window[last:end]:
            # Keep a step's heading with the next line, which shows whether it is a real step.
            end = last
        del self._pending[:end]
        return window[:end]

    def _skip_long_line(self) -> None:
        if not self._skipping:
            return
        ends = [at for at in map(self._pending.find, (b"\n", b"\r")) if at >= 0]
        self._skipping = not ends
        del self._pending[: min(ends, default=len(self._pending))]


def line_bounds(block: bytes, at: int) -> tuple[int, int]:
    """Return the start offsets of the line that contains `at` and of the next line."""
    return block.rfind(b"\n", 0, at) + 1, block.find(b"\n", at) + 1 or len(block)


def _normalize_newlines(block: bytes) -> bytes:
    if b"\r" in block:
        block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return re.sub(rb"\n\n\n+", b"\n\n", block) if b"\n\n\n" in block else block
