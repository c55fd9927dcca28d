"""Reads the statuses, times and paths in a report, which tools and locales write differently."""

import re
from collections.abc import Mapping

from bot.model.test_results import Result

_MAX_SECONDS = 10_000_000
_CLOCK_PATTERN = r"(?:(\d+)\.)?(\d+):(\d+):(\d+(?:\.\d+)?)"
_SOURCE_FILE_PATTERN = (
    r"[^\s:]+\.(?:[cm]?[jt]sx?|vue|py|rb|php|go|rs|exs|dart|feature|bats|swift|c|cc|cpp|lua)"
)
_EXCEPTION_PATTERN = r"(?:\w+[.:\\]+)*([A-Z][A-Za-z]{1,38}(?:Error|Exception|Failure))\b"
_WORKSPACE_PATTERN = r"^(?:(?:.*/(?:runner/work|_work|__w)|[A-Z]:/a)/([^/]+)/\1/|(?:\./)+)"

_FAILED = "failed fail failure error errored timeout timedout aborted cancelled success=false"
_SKIPPED = (
    "skipped skip ignored disabled pending suppressed inconclusive notrun notexecuted notrunnable "
    "todo other executed=false"
)
STATUS_RESULTS: Mapping[str, Result] = {
    **dict.fromkeys(_FAILED.split(), "failed"),
    **dict.fromkeys(_SKIPPED.split(), "skipped"),
    "flaky": "flaky",
}
"""The result for a status in lower case, or for `attribute=status`. Passes are not listed."""


def parse_seconds(text: str) -> float:
    """Read `1.5`, `0,014`, `1,234.56`, `1.5s` or `00:01:02.5`. Anything else is 0."""
    try:
        return valid_seconds(float(text))
    except ValueError:
        text = re.sub(r"[\s']|s$", "", text[:40])
    if clock := re.fullmatch(_CLOCK_PATTERN, text):
        days, hours, minutes, seconds = map(float, clock.groups("0"))
        return valid_seconds(((days * 24 + hours) * 60 + minutes) * 60 + seconds)
    if number := re.fullmatch(r"([\d.,]*?)(?:[.,](\d+))?", text):
        return valid_seconds(float(f"0{re.sub('[.,]', '', number[1])}.{number[2] or 0}"))
    return 0


def valid_seconds(seconds: float) -> float:
    """Return 0 for a time that no test can take: negative, infinite or not a number."""
    return seconds if 0 < seconds < _MAX_SECONDS else 0


def parse_error_kind(error_type: str, message: str) -> str:
    """Name a failure's exception class, or `assertion`. A bare `Error` says nothing."""
    for text in error_type[:200], message[:200]:
        if named := re.match(_EXCEPTION_PATTERN, text):
            return named[1]
    return "assertion" if re.match(r"(?i)(?:error: )?(?:assert|expect)", message[:20]) else ""


def is_source_file(text: str) -> bool:
    """Tell a path, which some tools give as the class or the suite, from a dotted class name."""
    return bool(re.fullmatch(_SOURCE_FILE_PATTERN, text[:1000]))


def normalize_path(path: str) -> str:
    """Use forward slashes, and remove `./` and the path of a runner's workspace."""
    return re.sub(_WORKSPACE_PATTERN, "", path[:1000].replace("\\", "/"))
