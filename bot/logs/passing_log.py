"""Fingerprint the lines of a passing job's log, since they cannot explain a failure."""

from bot.logs.blocks import BlockSplitter
from bot.logs.lines import parse_lines
from bot.logs.normalize import fingerprint
from bot.logs.output_buffer import find_lines_containing

_MAX_UNFILTERED_LINES = 6_000
_MAX_LINES = 12_000
_MAX_SEARCHED_BYTES = 8_000_000
_ERROR_KEYWORDS = (b"err", b"fail", b"fatal", b"exception", b"warn", b"not ", b"unable")


class PassingLog:
    """Collects a fingerprint of each distinct line.

    Later in a long log, it keeps only lines with error keywords.
    """

    def __init__(self) -> None:
        self._blocks = BlockSplitter()
        self._seen_shapes: set[int] = set()
        self._fingerprints: set[int] = set()
        self._searched_bytes = 0

    def feed(self, chunk: bytes) -> None:
        for block in self._blocks.feed(chunk):
            self._add(block)

    @property
    def fingerprints(self) -> frozenset[int]:
        self._add(self._blocks.remainder)
        return frozenset(self._fingerprints)

    def _add(self, block: bytes) -> None:
        if len(self._seen_shapes) >= _MAX_LINES or self._searched_bytes > _MAX_SEARCHED_BYTES:
            return
        if len(self._seen_shapes) >= _MAX_UNFILTERED_LINES:
            spans = sorted(find_lines_containing(block.lower(), _ERROR_KEYWORDS))
            block = b"".join(block[start:end] for start, end in spans)
            self._searched_bytes += len(block)
        # Most lines differ from an earlier one only in their digits, which is cheap to see.
        shapes = block.translate(None, b"0123456789").split(b"\n")
        for shape, raw in dict(zip(shapes, block.split(b"\n"), strict=True)).items():
            if hash(shape) not in self._seen_shapes and len(self._seen_shapes) < _MAX_LINES:
                self._seen_shapes.add(hash(shape))
                self._fingerprints.update(fingerprint(line.text) for line in parse_lines(raw))
