"""What identifies a failure. A part too many only withholds an excuse; one too few grants it."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from bot.logs.failed_tests import FailedTests
from bot.logs.masking import mask
from bot.logs.normalize import normalize
from bot.logs.ranking import is_vague
from bot.logs.roles import ERROR_ROLES, TEST_ROLES, UNCLASSIFIED_ROLES, Entry, Role
from bot.model.excerpt import MAX_LINE_LENGTH

_MAX_PARTS = 100
_MAX_LINES, _MAX_TOTAL_CHARS = 1000, 150_000
_ERROR_WINDOW_LINES = 40
_HINT_WINDOW_LINES = 5
_ROLES_KEPT_WITH_TESTS = (Role.DIAGNOSTIC, Role.SUITE, Role.CRASH, Role.TASK)
_LOCATION_PATTERNS = (r'File "[^"]++", line \d+, in ', r'.*process "[^"]++" did not complete')
"""The last frame of a traceback, and the step of an image's build."""
_FILE_PATH = r"[\w./-]+\.[a-z]{1,5}"


def signature_parts(entries: Sequence[Entry], tests: FailedTests) -> set[str]:
    """List what failed. Nothing means that the failure cannot be identified."""
    roles = {entry.role for entry in entries}
    stopped = {role.name.lower() for role in roles & {Role.LOST, Role.LIMIT}}
    if tests.has_unnamed or (stopped and not tests.names):
        return set()
    if tests.names:
        telling = [
            entry
            for entry in entries
            if entry.role in _ROLES_KEPT_WITH_TESTS or _is_threshold_failure(entry)
        ]
        telling += _errors_after_tests(entries)
    else:
        telling = _identifying_errors(entries)
    if len(telling) > _MAX_LINES or sum(len(entry.text) for entry in telling) > _MAX_TOTAL_CHARS:
        return set()
    names = _number_duplicates(map(_without_position, tests.names))
    return names | _number_duplicates(map(normalize, _distinct_texts(telling))) | stopped


def build_signature(parts: set[str]) -> tuple[str, ...]:
    """Mask and bound the parts. A digest stands for all that a bound leaves out."""
    ordered = sorted(parts)
    kept = sorted(map(_truncate_part, _number_duplicates(map(mask, ordered[:_MAX_PARTS]))))
    if len(ordered) > _MAX_PARTS:
        kept.append(f"and {len(ordered) - _MAX_PARTS} more, {_short_hash(chr(10).join(ordered))}")
    return tuple(kept)


def _is_threshold_failure(entry: Entry) -> bool:
    """Tell a check that fails a test run on its own, such as a coverage threshold."""
    return entry.role is Role.CAUSE and bool(re.search(r"(?i)coverage|execute goal", entry.text))


def _errors_after_tests(entries: Sequence[Entry]) -> list[Entry]:
    """List what failed once the runner had counted up, and the target that Cargo names then."""
    said = [entry for entry in entries if entry.failure_count or entry.role in TEST_ROLES]
    later = entries[said[-1].index + 1 :] if said and said[-1].failure_count else ()
    return [
        entry
        for entry in later
        if (entry.role in ERROR_ROLES and not is_vague(entry))
        or "failed, to rerun pass" in entry.text
    ]


def _location_entries(entries: Sequence[Entry]) -> list[Entry]:
    """List the last lines that say where an error arose, or which files it is about."""
    last = [entry for entry in entries[-1000:] if entry.lines_from_end < _ERROR_WINDOW_LINES]
    places = (
        [entry for entry in last if re.match(form, entry.text[:500])] for form in _LOCATION_PATTERNS
    )
    files = (
        e for e in last if e.role in UNCLASSIFIED_ROLES and re.fullmatch(_FILE_PATH, e.text[:300])
    )
    return [*(found[-1] for found in places if found), *files]


def _identifying_errors(entries: Sequence[Entry]) -> list[Entry]:
    errors = [
        entry for entry in entries if entry.role in (*ERROR_ROLES, Role.SUITE, Role.FILE_CHANGED)
    ]
    tasks = [entry for entry in entries if entry.role is Role.TASK and "Task :" in entry.text]
    if any(entry.role is Role.DIAGNOSTIC for entry in errors):
        return errors + tasks
    if any(entry.role is Role.ASSERTION for entry in errors):
        # Some test failed that was not named, and `expected 1 to be 2` could be any.
        return []
    hints = [
        entry
        for entry in entries
        if entry.role is Role.HINT and entry.lines_from_end < _HINT_WINDOW_LINES
    ]
    recent = [entry for entry in errors + hints if entry.lines_from_end < _ERROR_WINDOW_LINES]
    if all(entry.is_non_fatal or is_vague(entry) for entry in recent):
        return []
    telling = errors + hints
    details = [detail for entry in telling for detail in entry.details]
    # The errors may be harmless ones, and the real cause a last line in words of its own.
    last = [
        entry for entry in entries if entry.role in UNCLASSIFIED_ROLES and not entry.lines_from_end
    ]
    warnings = [] if errors else [entry for entry in entries if entry.role is Role.WARNING]
    return telling + tasks + details + last + warnings + _location_entries(entries)


def _distinct_texts(entries: Iterable[Entry]) -> set[str]:
    """Word each once. Only for a diagnostic does another position make it another error."""
    texts = set()
    for entry in entries:
        # Evening out changes a credential's shape, so the mask goes first.
        text = mask(f"{entry.location.text} {entry.text}" if entry.location else entry.text)
        if entry.role is Role.DIAGNOSTIC:
            # Java says `cannot find symbol`, and which one only below.
            symbols = (mask(each.text) for each in entry.details if each.text.startswith("symbol"))
            texts.add(" ".join((text, *symbols)))
        else:
            texts.add(normalize(text))
    return texts


def _number_duplicates(texts: Iterable[str]) -> set[str]:
    """Keep apart what has come to look alike, so that one more of a kind is one more part."""
    counts = Counter(texts).items()
    return {f"{text} ({n + 1})" if n else text for text, count in counts for n in range(count)}


def _without_position(test: str) -> str:
    return re.sub(r"(?<=\.[jt]s):\d+:\d+| \(line \d+\)|(?<= at )0x[0-9a-f]+", "", test)


def _truncate_part(part: str) -> str:
    return (
        part
        if len(part) <= MAX_LINE_LENGTH
        else f"{part[: MAX_LINE_LENGTH - 17]}…{_short_hash(part)}"
    )


def _short_hash(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=8).hexdigest()
