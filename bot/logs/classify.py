"""Assign a role to each line of a step, using its text and the lines around it."""

import re
from collections.abc import Sequence

from bot.logs.lines import MAX_LINE_CHARS, Line
from bot.logs.matching import LineMatch, PrefixStripper, match_line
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
from bot.logs.scopes import assign_scopes

_HIDDEN_MARKS = ("group", "endgroup", "command", "debug", "section", "start-action", "end-action")
_FILE_HEADING = r"(?:FILE: |Line +|In )?(?:[A-Z]:)?[^\s:]*\.\w{1,10}(?::\d+:\d+| line \d+:)?"
_MAX_DETAIL_DISTANCE = 12
_FAILURE_ROLES = (*ERROR_ROLES, Role.TASK)
_SUSPICIOUS_ROLES = (*_FAILURE_ROLES, Role.HINT)


def classify_lines(lines: Sequence[Line]) -> list[Entry]:
    has_marks = any(line.mark == "error" for line in lines)
    matches: dict[str, LineMatch] = {}
    entries = []
    prefixes = PrefixStripper()
    for index, line in enumerate(lines):
        workspace, indented = prefixes.strip(line.text)
        text = indented.lstrip()
        unwrapped = Line(line.text, line.indent + len(indented) - len(text), line.mark)
        match = matches.get(text) or matches.setdefault(text, match_line(text))
        role = _role_from_mark(line, match.role, has_marks)
        entries.append(
            Entry(
                index,
                unwrapped,
                text,
                role,
                match.test,
                match.failure_count,
                match.has_reason,
                workspace,
            )
        )
    classify_multiline_reports(entries)
    assign_scopes(entries)
    _mark_introduced_causes(entries)
    _attach_locations(entries)
    _attach_details(entries)
    _annotate_from_end(entries)
    _keep_test_assertions(entries)
    return entries


def _annotate_from_end(entries: list[Entry]) -> None:
    """Set `lines_from_end` and `is_non_fatal`.

    An npm or Maven error that spans several lines counts as one line.
    """
    later_line_count = 0
    below = Role.PLAIN
    later_roles: set[Role] = set()
    roles_after_pass: set[Role] = set()
    for entry in reversed(entries):
        entry.is_non_fatal = not roles_after_pass.isdisjoint(
            _FAILURE_ROLES if entry.role in _FAILURE_ROLES else _SUSPICIOUS_ROLES
        )
        if entry.role in (Role.NOISE, Role.PASSED_ON_RETRY, *VAGUE_ROLES):
            entry.lines_from_end = later_line_count
            continue
        if entry.role is below is Role.ERROR and entry.text.startswith(("npm ", "[ERROR]")):
            later_line_count -= 1
        entry.lines_from_end = later_line_count
        later_line_count += 1
        below = entry.role
        later_roles.add(entry.role)
        if entry.role is Role.PASSED:
            roles_after_pass |= later_roles


def _keep_test_assertions(entries: list[Entry]) -> None:
    """Treat an assertion beside a failed test as fatal, even if other tests passed after it."""
    for test in entries:
        if test.role is Role.TEST:
            start = max(test.index - _MAX_DETAIL_DISTANCE, 0)
            for entry in entries[start : test.index + _MAX_DETAIL_DISTANCE]:
                if entry.role is Role.ASSERTION:
                    entry.is_non_fatal = False


def _role_from_mark(line: Line, role: Role, has_marks: bool) -> Role:
    if line.mark in _HIDDEN_MARKS:
        return Role.NOISE
    if line.mark in ("warning", "notice"):
        return role if role in IGNORED_ROLES else Role.WARNING
    if line.mark != "error":
        # Any program can print the runner's messages, but the real ones have an error mark.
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
        below = entries[entry.index + 1 : entry.index + 4]
        cause = next((following for following in below if following.text), None)
        if cause and cause.role in (*UNCLASSIFIED_ROLES, *ERROR_ROLES, Role.DETAIL):
            cause.location = entry
            if cause.role not in (Role.CRASH, Role.ASSERTION, Role.DIAGNOSTIC):
                cause.role = Role.CAUSE
        else:
            entry.role = Role.NOISE if cause and cause.role is Role.INTRO else Role.CAUSE


def _attach_locations(entries: list[Entry]) -> None:
    """Link each error to a nearby line that names its file, as in ESLint's and rustc's output."""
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
    """Attach to each failure the lines that continue it, such as `Expected:` or a file list."""
    owner: Entry | None = None
    starts_list = is_contiguous = False
    for entry in entries:
        continues = (
            owner and is_contiguous and (starts_list or entry.line.indent > owner.line.indent)
        )
        near = owner and entry.index - owner.index <= _MAX_DETAIL_DISTANCE
        if owner and (
            (entry.role is Role.DETAIL and near) or (entry.role in UNCLASSIFIED_ROLES and continues)
        ):
            owner.details.append(entry)
        elif entry.role in (*ERROR_ROLES, *TEST_ROLES, Role.SUITE, Role.HINT):
            owner = entry
            starts_list = entry.text.endswith(":")
            is_contiguous = True
        elif entry.role is Role.WARNING:
            owner = None
        elif entry.text or (owner and owner.details) or not starts_list:
            is_contiguous = False
