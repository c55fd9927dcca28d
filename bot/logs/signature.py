"""Build a failure's signature.

Prefer more parts: a signature that is too general can label a new failure as flaky or inherited.
"""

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
"""These match a traceback's frame and the failed step of a Docker build."""
_FILE_PATH = r"[\w./-]+\.[a-z]{1,5}"


def signature_parts(entries: Sequence[Entry], tests: FailedTests) -> set[str]:
    """Return the parts that identify a step's failure, or none if it cannot be identified."""
    roles = {entry.role for entry in entries}
    stopped = {role.name.lower() for role in roles & {Role.LOST, Role.LIMIT}}
    if tests.has_unnamed or (stopped and not tests.entries):
        return set()
    if tests.entries:
        identifying = [
            entry
            for entry in entries
            if entry.role in _ROLES_KEPT_WITH_TESTS or _is_threshold_failure(entry)
        ]
        identifying += _errors_after_tests(entries)
    else:
        identifying = _identifying_errors(entries)
    if (
        len(identifying) > _MAX_LINES
        or sum(len(entry.text) for entry in identifying) > _MAX_TOTAL_CHARS
    ):
        return set()
    names = number_duplicates(map(part_for_test, tests.entries))
    return names | number_duplicates(map(normalize, _distinct_texts(identifying))) | stopped


def part_for_test(test: Entry) -> str:
    """Return a test's name, with its workspace and module and without its line number."""
    name = _without_position(test.test or "")
    scope = " ".join(filter(None, (test.workspace, test.module)))
    return f"{name} (in {scope})" if scope else name


def build_signature(parts: set[str]) -> tuple[str, ...]:
    """Mask the parts and limit their number and length. A hash replaces whatever is cut off."""
    ordered = sorted(parts)
    kept = sorted(map(_truncate_part, number_duplicates(map(mask, ordered[:_MAX_PARTS]))))
    if len(ordered) > _MAX_PARTS:
        digest = _short_hash("\n".join(ordered))
        kept.append(f"and {len(ordered) - _MAX_PARTS} more, {digest}")
    return tuple(kept)


def _is_threshold_failure(entry: Entry) -> bool:
    """Tell whether a line reports a check that can fail a test run, such as a coverage limit."""
    return entry.role is Role.CAUSE and bool(re.search(r"(?i)coverage|execute goal", entry.text))


def _errors_after_tests(entries: Sequence[Entry]) -> list[Entry]:
    """List the errors after the test summary, including the failed target that Cargo names."""
    test_lines = [entry for entry in entries if entry.failure_count or entry.role in TEST_ROLES]
    if not (test_lines and test_lines[-1].failure_count):
        return []
    return [
        entry
        for entry in entries[test_lines[-1].index + 1 :]
        if (entry.role in ERROR_ROLES and not is_vague(entry))
        or "failed, to rerun pass" in entry.text
    ]


def _location_entries(entries: Sequence[Entry]) -> list[Entry]:
    """List the last lines that say where an error arose, or which files it is about."""
    last = [entry for entry in entries[-1000:] if entry.lines_from_end < _ERROR_WINDOW_LINES]
    locations = (
        [entry for entry in last if re.match(pattern, entry.text[:500])]
        for pattern in _LOCATION_PATTERNS
    )
    files = (
        entry
        for entry in last
        if entry.role in UNCLASSIFIED_ROLES and re.fullmatch(_FILE_PATH, entry.text[:300])
    )
    return [*(matches[-1] for matches in locations if matches), *files]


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
    identifying = errors + hints
    details = [detail for entry in identifying for detail in entry.details]
    # The errors may be harmless, with the real cause in a last line that matches no pattern.
    last = [
        entry for entry in entries if entry.role in UNCLASSIFIED_ROLES and not entry.lines_from_end
    ]
    warnings = [] if errors else [entry for entry in entries if entry.role is Role.WARNING]
    return identifying + tasks + details + last + warnings + _location_entries(entries)


def _distinct_texts(entries: Iterable[Entry]) -> set[str]:
    """Return the distinct error texts.

    Only diagnostics count as distinct when just their line numbers differ.
    """
    texts = set()
    for entry in entries:
        # Mask first, because normalizing would make a credential unrecognisable.
        text = mask(f"{entry.location.text} {entry.text}" if entry.location else entry.text)
        if entry.role is Role.DIAGNOSTIC:
            # Java says `cannot find symbol`, and which one only below.
            symbols = (
                mask(detail.text) for detail in entry.details if detail.text.startswith("symbol")
            )
            texts.add(" ".join((mask(entry.workspace), text, *symbols)).lstrip())
        else:
            texts.add(normalize(text))
    return texts


def number_duplicates(texts: Iterable[str]) -> set[str]:
    """Number repeated texts, so that one more occurrence of an error adds one more part."""
    counts = Counter(texts).items()
    return {f"{text} ({n + 1})" if n else text for text, count in counts for n in range(count)}


def _without_position(test: str) -> str:
    return re.sub(r"(?<=\.[jt]s):\d+:\d+| \(line \d+\)|(?<= at )0x[0-9a-f]+", "", test)


def _truncate_part(part: str) -> str:
    if len(part) <= MAX_LINE_LENGTH:
        return part
    suffix = f"…{_short_hash(part)}"
    return part[: MAX_LINE_LENGTH - len(suffix)] + suffix


def _short_hash(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=8).hexdigest()
