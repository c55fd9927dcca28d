"""Select the log lines to show for a failure."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import chain

from msgspec import Struct

from bot.logs.context import context_lines, exit_line, last_lines, summary_line
from bot.logs.masking import mask
from bot.logs.normalize import WORKSPACE_PATH, normalize
from bot.logs.ranking import is_in_passing_log, is_vague, rank_entries
from bot.logs.roles import TEST_ROLES, UNCLASSIFIED_ROLES, Entry, Role
from bot.model.excerpt import MAX_LINE_LENGTH, MAX_LINES, MAX_MORE_LINES

_MIN_REASON_SCORE = 40
_CONFIDENT_SCORE = 55
"""A reason with at least this score is shown without the step's last lines."""
_MAX_SCORE_GAP = 33
"""A line is not shown if it scores more than this below the best line."""
_MIN_SHOWN_SCORE = 20
_REPEATED_ROLE_PENALTY = 7
_MAX_LINES_PER_ROLE = 5
_SHORT_CONTEXT_LINES = 2
_REMOVABLE_PATTERNS = (
    WORKSPACE_PATH,
    r" \[\S+\.(?:\w+proj|sln)\S*\]$| -> \[Help \d\]$",
    r"^(?:[A-Z]:\\|/)[^:(]{40,}[\\/](?=[\w.-]+(?:\(\d|:\[?\d| : ))",
)
"""Directories and MSBuild's and Maven's suffixes are removed first from a line that is too long."""


class SelectedLines(Struct, frozen=True):
    lines: tuple[str, ...] = ()
    reason: str | None = None
    more_lines: tuple[str, ...] = ()


class _Selection:
    """A set of lines with a limited capacity and no near-duplicates."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._taken: dict[tuple[str, str], Entry] = {}

    def contains(self, entry: Entry) -> bool:
        location, text = _dedupe_key(entry)
        if (location, text) in self._taken:
            return True
        if entry.role is Role.TEST and any(
            entry.test == taken.test for taken in self._taken.values()
        ):
            return True
        may_be_quoted = len(text) > 20 and not location and entry.role not in TEST_ROLES
        return may_be_quoted and any(text in other for _, other in self._taken)

    def has_room_for(self, count: int) -> bool:
        return len(self._taken) + count <= self.capacity

    def add(self, entries: Iterable[Entry | None]) -> None:
        for entry in entries:
            if not self.has_room_for(1):
                return
            if entry and entry.text and not self.contains(entry):
                self._taken[_dedupe_key(entry)] = entry

    def entries(self) -> list[Entry]:
        return sorted(self._taken.values(), key=lambda entry: entry.index)

    def display_lines(self, reason: Entry) -> tuple[str, ...]:
        lines = (
            _mask_and_shorten(entry.text)[: 2 if entry is reason else 1] for entry in self.entries()
        )
        return tuple(dict.fromkeys(chain.from_iterable(lines)))


def select_lines(entries: Sequence[Entry], passing: Collection[int]) -> SelectedLines:
    ranked = [(score, entry) for score, entry in rank_entries(entries, passing) if score > 0]
    last = last_lines(entries, passing)
    summary = summary_line(entries)
    exits = exit_line(entries)
    # A warning or a stray "error" far above says less than what the step printed last.
    leading = [entry for score, entry in ranked[:1] if score >= _MIN_REASON_SCORE]
    reasons = [*leading, *last, *(entry for _, entry in ranked), *summary, *exits]
    if not reasons:
        return SelectedLines()
    reason = reasons[0]
    continuation_lines = len(_mask_and_shorten(reason.text)) - 1

    selection = _Selection(MAX_LINES - continuation_lines - len(summary))
    selection.add([reason, reason.location, *reason.details[:3]])
    if not leading or ranked[0][0] < _CONFIDENT_SCORE or reason.role is Role.LIMIT:
        selection.add(last)
    elif reason.role is Role.DIAGNOSTIC:
        # The last diagnostic may come from another tool, and a user sees it first in the log.
        final = next(entry for entry in reversed(entries) if entry.role is Role.DIAGNOSTIC)
        if not is_in_passing_log(final, passing):
            selection.add([final, final.location])
    _add_top_ranked(selection, ranked)
    selection.add(context_lines(entries, reason, passing)[: _context_line_count(reason)])
    selection.capacity = MAX_LINES - continuation_lines
    selection.add(summary or ([] if leading else exits))
    lines = selection.display_lines(reason)

    selection.capacity = MAX_MORE_LINES - continuation_lines
    _add_more_lines(selection, entries, ranked, exits)
    return SelectedLines(lines, display_text(reason.text), selection.display_lines(reason))


def display_text(text: str) -> str:
    """Mask a line's secrets and shorten it to the maximum line length."""
    return _mask_and_shorten(text)[0]


def _context_line_count(reason: Entry) -> int:
    """Return how many context lines to show. A vague or unrecognised reason gets more."""
    if reason.role is Role.CAUSE:
        return MAX_LINES if is_vague(reason) or reason.text.endswith(":") else _SHORT_CONTEXT_LINES
    unknown = reason.role in (Role.ERROR, Role.TASK, Role.SUITE, Role.WARNING, *UNCLASSIFIED_ROLES)
    return MAX_LINES if unknown else 0


def _mask_and_shorten(text: str) -> list[str]:
    """Mask a line and return it as one or two pieces.

    A long line gives its start and its end, since the root cause is usually at the end.
    """
    text = re.sub(r"([-=_.─━*#~ ])\1{5,}", r"\1\1\1", mask(text))
    for pattern in _REMOVABLE_PATTERNS:
        if len(text) > MAX_LINE_LENGTH:
            text = re.sub(pattern, "", text)
    if len(text) <= MAX_LINE_LENGTH:
        return [text]
    room = MAX_LINE_LENGTH - 1
    last_clause = text.rfind(": ", 0, room) + 2
    return [text[:room] + "…", "…" + text[max(last_clause, room // 2) :][-room:]]


def _add_top_ranked(selection: _Selection, ranked: list[tuple[int, Entry]]) -> None:
    """Add the best lines, alternating between roles so that test names do not hide the errors."""
    role_counts: Counter[Role] = Counter()
    seen_keys = set()
    candidates = []
    min_score = max(min(ranked[0][0], 100) - _MAX_SCORE_GAP, _MIN_SHOWN_SCORE) if ranked else 0
    eligible = [
        (score, entry) for score, entry in ranked if score >= min_score and not entry.is_non_fatal
    ]
    for score, entry in _interleave_diagnostics(eligible):
        same_role_count = role_counts[entry.role]
        if same_role_count < _MAX_LINES_PER_ROLE and _dedupe_key(entry) not in seen_keys:
            seen_keys.add(_dedupe_key(entry))
            candidates.append(
                (score - _REPEATED_ROLE_PENALTY * same_role_count, same_role_count, entry)
            )
            role_counts[entry.role] += 1
    has_named_test = any(entry.role is Role.TEST for _, entry in ranked)
    for _, same_role_count, entry in sorted(candidates, key=lambda candidate: -candidate[0]):
        if entry.role is Role.TEST_MENTION and has_named_test and not entry.has_reason:
            continue
        if not selection.contains(entry) and selection.has_room_for(2 if entry.location else 1):
            details = entry.details[:2] if same_role_count < 2 else []
            selection.add([entry, entry.location, *details])


def _interleave_diagnostics(ranked: list[tuple[int, Entry]]) -> list[tuple[int, Entry]]:
    """Sort diagnostics so that one of each kind comes before any repeated kind."""
    kinds: Counter[str] = Counter()

    def repeats(pair: tuple[int, Entry]) -> int:
        _, entry = pair
        if entry.role is not Role.DIAGNOSTIC:
            return 0
        kind = re.sub(r"""^\S+|"[^"]*"|'[^']*'|`[^`]*`|\d""", "", entry.text[:300])
        kinds[kind] += 1
        return kinds[kind]

    return sorted(ranked, key=repeats)


def _add_more_lines(
    selection: _Selection,
    entries: Sequence[Entry],
    ranked: list[tuple[int, Entry]],
    exits: list[Entry],
) -> None:
    chosen = selection.entries()
    selection.add(exits)
    selection.add(detail for entry in chosen for detail in entry.details[:6])
    selection.add(
        [entry for score, entry in ranked if score >= _CONFIDENT_SCORE][: MAX_MORE_LINES // 3]
    )
    for offset in (1, 2, -1, 3, 4, -2, 5, 6, -3, -4, -5, -6):
        around = (entry.index + offset for entry in chosen)
        selection.add(
            entries[at]
            for at in around
            if 0 <= at < len(entries) and _is_useful_context(entries[at])
        )
    selection.add(entry for score, entry in ranked if score >= _CONFIDENT_SCORE)


def _is_useful_context(entry: Entry) -> bool:
    """Tell whether a line belongs in the long excerpt, which includes frames and source code."""
    is_worded = any(map(str.isalnum, entry.text))
    return is_worded and entry.role is not Role.PASSED and entry.line.mark in ("", "error")


def _dedupe_key(entry: Entry) -> tuple[str, str]:
    """Return a line's location and normalized text, which are equal for duplicate lines."""
    if entry.role in TEST_ROLES and entry.test:
        message = normalize(entry.text[:MAX_LINE_LENGTH]) if entry.has_reason else ""
        return "", message + entry.test
    text = re.sub(r"^(?:\[\w+\]|E |→|(?i:error):|Caused by:)\s*", "", entry.text[:400])
    if entry.role in (Role.DETAIL, Role.DIAGNOSTIC) or len(text) < 30:
        return entry.location.text if entry.location else "", re.sub(WORKSPACE_PATH, "", text)
    return "", normalize(text)
