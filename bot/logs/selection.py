"""Which lines to show."""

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
"""From this score on, a line is trusted to say why without the step's last lines beside it."""
_MAX_SCORE_GAP = 33
"""How far below the best a line may score."""
_MIN_SHOWN_SCORE = 20
_REPEATED_ROLE_PENALTY = 7
_MAX_LINES_PER_ROLE = 5
_SHORT_CONTEXT_LINES = 2
_REMOVABLE_PATTERNS = (
    WORKSPACE_PATH,
    r" \[\S+\.(?:\w+proj|sln)\S*\]$| -> \[Help \d\]$",
    r"^(?:[A-Z]:\\|/)[^:(]{40,}[\\/](?=[\w.-]+(?:\(\d|:\[?\d| : ))",
)
"""What a line loses first if it is too long: directories, and what MSBuild and Maven append."""


class SelectedLines(Struct, frozen=True):
    lines: tuple[str, ...] = ()
    reason: str | None = None
    more_lines: tuple[str, ...] = ()


class _Selection:
    """Takes lines until it is full, none of which repeats another."""

    def __init__(self, room: int) -> None:
        self.capacity = room
        self._taken: dict[tuple[str, str], Entry] = {}

    def contains(self, entry: Entry) -> bool:
        place, gist = _dedupe_key(entry)
        if (place, gist) in self._taken:
            return True
        if entry.role is Role.TEST and any(
            entry.test == each.test for each in self._taken.values()
        ):
            return True
        quotable = len(gist) > 20 and not place and entry.role not in TEST_ROLES
        return quotable and any(gist in other for _, other in self._taken)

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
    ranked = [pair for pair in rank_entries(entries, passing) if pair[0] > 0]
    last, summary, exits = last_lines(entries, passing), summary_line(entries), exit_line(entries)
    # A warning or a stray "error" far above says less than what the step printed last.
    leading = [entry for score, entry in ranked[:1] if score >= _MIN_REASON_SCORE]
    reasons = [*leading, *last, *(entry for _, entry in ranked), *summary, *exits]
    if not reasons:
        return SelectedLines()
    reason = reasons[0]
    its_end = len(_mask_and_shorten(reason.text)) - 1

    selection = _Selection(MAX_LINES - its_end - len(summary))
    selection.add([reason, reason.location, *reason.details[:3]])
    if not leading or ranked[0][0] < _CONFIDENT_SCORE or reason.role is Role.LIMIT:
        selection.add(last)
    elif reason.role is Role.DIAGNOSTIC:
        # The end may be another tool's, and is what one sees first on opening the log.
        final = next(entry for entry in reversed(entries) if entry.role is Role.DIAGNOSTIC)
        selection.add([] if is_in_passing_log(final, passing) else [final, final.location])
    _add_top_ranked(selection, ranked)
    selection.add(context_lines(entries, reason, passing)[: _context_line_count(reason)])
    selection.capacity = MAX_LINES - its_end
    selection.add(summary or ([] if leading else exits))
    lines = selection.display_lines(reason)

    selection.capacity = MAX_MORE_LINES - its_end
    _add_more_lines(selection, entries, ranked, exits)
    return SelectedLines(lines, display_text(reason.text), selection.display_lines(reason))


def display_text(text: str) -> str:
    """Mask a line, and then make it fit."""
    return _mask_and_shorten(text)[0]


def _context_line_count(reason: Entry) -> int:
    """Allow more lines around one that no tool's pattern knows, or that points elsewhere."""
    if reason.role is Role.CAUSE:
        return MAX_LINES if is_vague(reason) or reason.text.endswith(":") else _SHORT_CONTEXT_LINES
    unknown = reason.role in (Role.ERROR, Role.TASK, Role.SUITE, Role.WARNING, *UNCLASSIFIED_ROLES)
    return MAX_LINES if unknown else 0


def _mask_and_shorten(text: str) -> list[str]:
    """Give a line's start and, if that is not all, its end, where a chain of causes is deepest."""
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
    """Take turns among the roles, so that ten tests' names do not crowd out why they failed."""
    seen: Counter[Role] = Counter()
    gists = set()
    turns = []
    least = max(min(ranked[0][0], 100) - _MAX_SCORE_GAP, _MIN_SHOWN_SCORE) if ranked else 0
    good = [(score, entry) for score, entry in ranked if score >= least and not entry.is_non_fatal]
    for score, entry in _interleave_diagnostics(good):
        alike = seen[entry.role]
        if alike < _MAX_LINES_PER_ROLE and _dedupe_key(entry) not in gists:
            gists.add(_dedupe_key(entry))
            turns.append((score - _REPEATED_ROLE_PENALTY * alike, alike, entry))
            seen[entry.role] += 1
    named = any(entry.role is Role.TEST for _, entry in ranked)
    for _, alike, entry in sorted(turns, key=lambda turn: -turn[0]):
        if entry.role is Role.TEST_MENTION and named and not entry.has_reason:
            continue
        if not selection.contains(entry) and selection.has_room_for(2 if entry.location else 1):
            selection.add([entry, entry.location, *entry.details[: 2 if alike < 2 else 0]])


def _interleave_diagnostics(ranked: list[tuple[int, Entry]]) -> list[tuple[int, Entry]]:
    """Put the first of each kind of diagnostic before the second of any."""
    kinds: Counter[str] = Counter()

    def repeats(pair: tuple[int, Entry]) -> int:
        if pair[1].role is not Role.DIAGNOSTIC:
            return 0
        kind = re.sub(r"""^\S+|"[^"]*"|'[^']*'|`[^`]*`|\d""", "", pair[1].text[:300])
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
    """Allow frames and quoted source, which are noise only where room is short."""
    is_worded = any(map(str.isalnum, entry.text))
    return is_worded and entry.role is not Role.PASSED and entry.line.mark in ("", "error")


def _dedupe_key(entry: Entry) -> tuple[str, str]:
    """Give a line's place and words, less what may differ between two that say the same."""
    if entry.role in TEST_ROLES and entry.test:
        return "", normalize(
            entry.text[:MAX_LINE_LENGTH]
        ) + entry.test if entry.has_reason else entry.test
    text = re.sub(r"^(?:\[\w+\]|E |→|(?i:error):|Caused by:)\s*", "", entry.text[:400])
    if entry.role in (Role.DETAIL, Role.DIAGNOSTIC) or len(text) < 30:
        return entry.location.text if entry.location else "", re.sub(WORKSPACE_PATH, "", text)
    return "", normalize(text)
