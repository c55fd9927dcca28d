"""Score each line by how well it explains the failure."""

import re
from collections.abc import Collection, Sequence

from bot.logs.normalize import fingerprint
from bot.logs.patterns import phrases
from bot.logs.roles import ERROR_ROLES, TEST_ROLES, Entry, Role

_ROLE_SCORES = {
    Role.LOST: 120,
    Role.LIMIT: 120,
    Role.CRASH: 84,
    Role.TEST: 95,
    Role.TEST_MENTION: 76,
    Role.DIAGNOSTIC: 90,
    Role.OUTAGE: 78,
    Role.ASSERTION: 74,
    Role.CAUSE: 70,
    Role.SUITE: 60,
    Role.ERROR: 55,
    Role.TASK: 45,
    Role.FILE_CHANGED: 38,
    Role.HINT: 30,
    Role.WARNING: 15,
}
_POSITION_INDEPENDENT_ROLES = (Role.LOST, Role.LIMIT, Role.TEST, Role.DIAGNOSTIC)
_BONUS_BY_DISTANCE = ((8, 15), (30, 12), (150, 0), (600, -20))
_FAR_FROM_END_PENALTY = -25
_NEAR_TEST_BONUS, _FAR_FROM_TESTS_PENALTY = 15, -12
_WHOLE_FILE_PENALTY = -11
_HAS_REASON_BONUS = 3
_ERROR_MARK_BONUS = 6
_NON_FATAL_PENALTY = -45
_VAGUE_PENALTY = -22
_SUPERSEDED_PENALTY = -30
_NO_SEVERITY_PENALTY = -7
_NOT_RUN_PENALTY = -11
_IN_PASSING_LOG_PENALTY = -60
_LINES_ABOVE_TEST, _LINES_BELOW_TEST = 6, 25
_MAX_LINES_PER_ROLE = 300


def rank_entries(entries: Sequence[Entry], passing: Collection[int]) -> list[tuple[int, Entry]]:
    """Return the candidate lines with their scores, best first, and in log order for ties."""
    tests = [entry.index for entry in entries if entry.role in TEST_ROLES]
    near_tests = {
        at + offset for at in tests for offset in range(-_LINES_ABOVE_TEST, _LINES_BELOW_TEST)
    }
    scored = [
        (_score(entry, near_tests), entry)
        for entry in entries
        if entry.role in _ROLE_SCORES and entry.text
    ]
    scored = _best_of_each_role(_prefer_explicit_errors(scored))
    for position, (score, entry) in enumerate(scored):
        if is_in_passing_log(entry, passing):
            scored[position] = (score + _IN_PASSING_LOG_PENALTY, entry)
    return sorted(scored, key=_sort_key)


def is_in_passing_log(entry: Entry, passing: Collection[int]) -> bool:
    return bool(passing) and fingerprint(entry.line.text) in passing


def is_vague(entry: Entry) -> bool:
    """Tell whether an error only reports that something failed, or refers to other output."""
    return bool(re.search(phrases.VAGUE_ERRORS, entry.text[:400].lower()))


def _base_score(entry: Entry) -> int:
    """Score a line without regard to its position."""
    score = _ROLE_SCORES[entry.role]
    if entry.has_reason:
        score += _HAS_REASON_BONUS
    if entry.test and entry.test.endswith(".py") and not entry.has_reason:
        # A whole file could not be loaded, and another line says why.
        score += _WHOLE_FILE_PENALTY
    if entry.is_superseded:
        score += _SUPERSEDED_PENALTY
    if entry.test and re.search(r"[(*]Not Run\b", entry.text):
        # The test was never built, and a compiler error says why.
        score += _NOT_RUN_PENALTY
    if entry.role is Role.DIAGNOSTIC and "fatal error" in entry.text:
        # A fatal error stopped the compiler, and often caused the other errors.
        score += _HAS_REASON_BONUS
    if entry.line.mark == "error":
        score += _ERROR_MARK_BONUS
    return score


def _score(entry: Entry, near_tests: set[int]) -> int:
    score = _base_score(entry)
    if entry.role in _POSITION_INDEPENDENT_ROLES:
        return score
    if entry.index in near_tests or (near_tests and entry.role is Role.ASSERTION):
        return score + _NEAR_TEST_BONUS
    bonus = next(
        (gain for max_distance, gain in _BONUS_BY_DISTANCE if entry.lines_from_end <= max_distance),
        _FAR_FROM_END_PENALTY,
    )
    if near_tests and entry.role in (*ERROR_ROLES, Role.HINT) and entry.role is not Role.CRASH:
        bonus += _FAR_FROM_TESTS_PENALTY
    if entry.role is not Role.CRASH and entry.is_non_fatal:
        bonus += _NON_FATAL_PENALTY
    elif entry.role in (Role.CAUSE, Role.ERROR, Role.HINT) and is_vague(entry):
        bonus += _VAGUE_PENALTY
    return score + bonus


def _prefer_explicit_errors(scored: list[tuple[int, Entry]]) -> list[tuple[int, Entry]]:
    """Rank diagnostics with no severity, which may be warnings, below those labelled as errors."""
    diagnostics = {entry for _, entry in scored if entry.role is Role.DIAGNOSTIC}
    unlabelled = {
        entry
        for entry in diagnostics
        if entry.line.mark != "error" and not re.search(r"(?i)^e: |\berror\b", entry.text[:400])
    }
    if unlabelled == diagnostics:
        return scored
    return [
        (score + _NO_SEVERITY_PENALTY if entry in unlabelled else score, entry)
        for score, entry in scored
    ]


def _best_of_each_role(scored: list[tuple[int, Entry]]) -> list[tuple[int, Entry]]:
    by_role: dict[Role, dict[str, tuple[int, Entry]]] = {}
    for score, entry in sorted(scored, key=_sort_key):
        kept = by_role.setdefault(entry.role, {})
        if len(kept) < _MAX_LINES_PER_ROLE:
            kept.setdefault(
                f"{entry.location.text if entry.location else ''} {entry.text}", (score, entry)
            )
    return [pair for kept in by_role.values() for pair in kept.values()]


def _sort_key(pair: tuple[int, Entry]) -> tuple[int, int]:
    score, entry = pair
    return -score, entry.index
