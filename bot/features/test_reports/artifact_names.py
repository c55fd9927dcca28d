"""Decide from its name whether an artifact is worth downloading."""

import functools
import re
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase

from bot.model.artifacts import NameRecord

_REPORT_FORMAT = r"[jxn]unit|surefire|failsafe|\btrx\b|ctrf|\btest (results?|reports?)\b"
_REPORT_WORD = (
    r"\b((py|vi|nex|go|c|unit)?test(s|ing|sum)?|test(results?|reports?|logs?)|results?|reports?"
    r"|r?specs?|jest|mocha|phpunit|playwright|cypress|e2e|unit|integration|xml)\b"
)
_OTHER_CONTENT = (
    r"\b(cov|coverage|lcov|html|blob|screenshots?|videos?|traces?|images?|docker\w*|binar(y|ies)"
    r"|wheels?|dist|apk|sbom|sarif)\b"
)
_MAX_MISSES = 3
"""A failed run may have stopped before it wrote its report, so one such miss proves little."""


class ReportNames:
    """Chooses artifacts by the settings' patterns, or else by their names and past content.

    Content is remembered for each workflow, because two may use one name for different things.
    """

    def __init__(self, patterns: Sequence[str]) -> None:
        self._patterns = [pattern.lower() for pattern in patterns]
        self._had_reports: set[tuple[int | None, str]] = set()
        self._misses: Counter[tuple[int | None, str]] = Counter()

    def remember(self, record: NameRecord, workflow_id: int) -> None:
        family = workflow_id, _family(record.name)
        if record.had_reports:
            self._had_reports.add(family)
        else:
            self._misses[family] += _MAX_MISSES if record.run_passed else 1

    def wants(self, name: str, workflow_id: int | None) -> bool:
        """Tell whether to download an artifact. If its workflow is unknown, the name decides."""
        if self._patterns:
            return any(fnmatchcase(name.lower(), pattern) for pattern in self._patterns)
        family = workflow_id, _family(name)
        if family in self._had_reports:
            return True
        return suggests_reports(name) and self._misses[family] < _MAX_MISSES


@functools.lru_cache(4096)
def suggests_reports(name: str) -> bool:
    words = re.sub(r"[^a-z0-9]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    if re.search(_REPORT_FORMAT, words):
        return True
    return bool(re.search(_REPORT_WORD, words)) and not re.search(_OTHER_CONTENT, words)


@functools.lru_cache(4096)
def _family(name: str) -> str:
    """Remove the run numbers, dates and hashes that make each upload's name unique."""
    return re.sub(r"(?=[a-f]*\d)[0-9a-f]{7,}|\d{3,}", "#", name.lower())
