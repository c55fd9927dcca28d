"""The role that each line of a step has among its neighbours."""

import re
from collections.abc import Sequence

from bot.logs.lines import MAX_LINE_CHARS, Line
from bot.logs.matching import LineMatch, match_line, strip_wrapper_prefix
from bot.logs.multiline import classify_multiline_reports
from bot.logs.roles import (
    ERROR_ROLES,
    IGNORED_ROLES,
    TEST_ROLES,
    UNCLASSIFIED_ROLES,
    VAGUE_ROLES,
    Entry,
    Role,
)

_HIDDEN_MARKS = ("group", "endgroup", "command", "debug", "section", "start-action", "end-action")
_FILE_HEADING = r"(?:FILE: |Line +|In )?(?:[A-Z]:)?[^\s:]*\.\w{1,10}(?::\d+:\d+| line \d+:)?"
_MAX_DETAIL_DISTANCE = 12
_FAILURE_ROLES = (*ERROR_ROLES, Role.TASK)
_SUSPICIOUS_ROLES = (*_FAILURE_ROLES, Role.HINT)


def classify_lines(lines: Sequence[Line]) -> list[Entry]:
    has_marks = any(line.mark == "error" for line in lines)
    known: dict[str, LineMatch] = {}
    entries = []
    for index, line in enumerate(lines):
        text = strip_wrapper_prefix(line.text)
        found = known.get(text) or known.setdefault(text, match_line(text))
        role = _role_from_mark(line, found.role, has_marks)
        entries.append(
            Entry(index, line, text, role, found.test, found.failure_count, found.has_reason)
        )
    classify_multiline_reports(entries)
    _mark_introduced_causes(entries)
    _attach_locations(entries)
    _attach_details(entries)
    _annotate_from_end(entries)
    return entries


def _annotate_from_end(entries: list[Entry]) -> None:
    """Tell each line what came after it. One error over many lines counts once."""
    later, below = 0, Role.PLAIN
    to_come: set[Role] = set()
    after_a_pass: set[Role] = set()
    for entry in reversed(entries):
        entry.is_non_fatal = not after_a_pass.isdisjoint(
            _FAILURE_ROLES if entry.role in _FAILURE_ROLES else _SUSPICIOUS_ROLES
        )
        if entry.role in (Role.NOISE, Role.PASSED_ON_RETRY, *VAGUE_ROLES):
            entry.lines_from_end = later
            continue
        later -= entry.role is below is Role.ERROR and entry.text.startswith(("npm ", "[ERROR]"))
        entry.lines_from_end = later
        later, below = later + 1, entry.role
        to_come.add(entry.role)
        if entry.role is Role.PASSED:
            after_a_pass |= to_come


def _role_from_mark(line: Line, role: Role, has_marks: bool) -> Role:
    if line.mark in _HIDDEN_MARKS:
        return Role.NOISE
    if line.mark in ("warning", "notice"):
        return role if role in IGNORED_ROLES else Role.WARNING
    if line.mark != "error":
        # Anything can print the runner's words, but it marks its own.
        return Role.PLAIN if has_marks and role in (Role.LOST, Role.LIMIT) else role
    if role is Role.NOISE and any(map(str.isalpha, line.text)):
        return Role.HINT
    if role in (*UNCLASSIFIED_ROLES, Role.ERROR, Role.WARNING):
        # Some actions report their whole output as one error.
        return Role.CAUSE if len(line.text) < MAX_LINE_CHARS * 3 // 4 else Role.ERROR
    return role


def _mark_introduced_causes(entries: list[Entry]) -> None:
    for entry in entries:
        if entry.role is not Role.INTRO:
            continue
        cause = next(
            (each for each in entries[entry.index + 1 : entry.index + 4] if each.text), None
        )
        if cause and cause.role in (*UNCLASSIFIED_ROLES, *ERROR_ROLES, Role.DETAIL):
            cause.location = entry
            if cause.role not in (Role.CRASH, Role.ASSERTION, Role.DIAGNOSTIC):
                cause.role = Role.CAUSE
        else:
            entry.role = Role.NOISE if cause and cause.role is Role.INTRO else Role.CAUSE


def _attach_locations(entries: list[Entry]) -> None:
    """Find the file of an error that leaves it to a line above, as ESLint does, or below."""
    file = None
    for entry, below in zip(entries, [*entries[1:], None], strict=False):
        if entry.role in UNCLASSIFIED_ROLES and re.fullmatch(_FILE_HEADING, entry.text[:300]):
            file = entry
        elif entry.role in ERROR_ROLES and below and below.text.startswith("--> "):
            entry.role, entry.location = Role.DIAGNOSTIC, below
        elif entry.role in (Role.DIAGNOSTIC, Role.WARNING) and re.match(
            r":?\d+[: ]|\^|Type error|Line \d", entry.text
        ):
            entry.location = file


def _attach_details(entries: list[Entry]) -> None:
    """Give each failure the lines that go on from it."""
    owner: Entry | None = None
    listing = unbroken = False
    for entry in entries:
        goes_on = owner and unbroken and (listing or entry.line.indent > owner.line.indent)
        near = owner and entry.index - owner.index <= _MAX_DETAIL_DISTANCE
        if owner and (
            (entry.role is Role.DETAIL and near) or (entry.role in UNCLASSIFIED_ROLES and goes_on)
        ):
            owner.details.append(entry)
        elif entry.role in (*ERROR_ROLES, *TEST_ROLES, Role.SUITE, Role.HINT):
            owner, listing, unbroken = entry, entry.text.endswith(":"), True
        elif entry.role is Role.WARNING:
            owner = None
        elif entry.text or (owner and owner.details) or not listing:
            unbroken = False
