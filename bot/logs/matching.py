"""Match a single line against the pattern tables to find its role."""

import re
from functools import cache

from msgspec import Struct

from bot.logs.patterns import PATTERN_TABLES, phrases
from bot.logs.roles import Role

_MAX_MATCHED_CHARS = 400
_WRAPPER_PREFIX = (
    r"#\d+ \d+\.\d+ |#\d+ (?=ERROR)|\d+\.\d{2,3} (?=\D)"  # BuildKit
    r"|[\w.-]+[-_]\d+ +\| "  # Compose
    r"|\d+>(?=\S)|\d+: (?=\[|/)|│ +(?:\[\d\] +)?(?=\S)"  # MSBuild, CTest, Terraform
    r"|\[\d\d?:\d\d:\d\d(?: [AP]M)?\]:? (?:(?:\[\S+\] )+› )?"
    r"|\d{4}/\d\d/\d\d [\d:.]{8,18}+ (?:\w+\.go:\d+: )?"  # Go's logger
    r"|\[?\d{4}-\d\d-\d\d[ T][\d:.,Z+]{8,24}+\]? (?= *+(?:--- |=== |FAIL|ok |\w+_test\.go))"
)
_TASK = r"(?:build|test|lint|check|type|e2e|unit|coverage|ci\b)[\w:-]*"
_WORKSPACE_PREFIX = (
    rf"([@\w/.-]++):{_TASK}:(?: |$)"  # Turborepo
    rf"|([\w.-]++/[\w/.-]++) {_TASK}:(?: |$)"  # pnpm
    r"|(?:➤ YN0000: )?\[(@[\w.-]++/[\w.-]++)\]:(?: |$)|(@[\w.-]++/[\w.-]++):(?: |$)"  # Yarn, Lerna
)
# A plain name could start any line, so it is a prefix only after it has announced a script.
_PLAIN_PREFIX = r"(?:➤ YN0000: )?\[?([\w.-]++)\]?:(?: |$)"
_SCRIPT_START = r" *+(?:> \S+@\S* \w|\$ \w|Process started|(?:FAIL|PASS) +\S+\.[cm]?[jt]sx?\b)"
_LOG_LEVEL_PREFIX = (
    r"(?:\[(?i:(?P<error>error|fatal)|(?P<warning>warn|warning)|info|debug)\]"
    r"|(?P<tool_error>Error: (?=[ \[]|\S+:\[?\d)|npm (?:ERR!|error) )) *"
)

_NONE_FAILED = r"(?i)\b0 (?:fail|err|problem|issue|offen|viol|tests? fail)|fail 0|^\d+ passed"
_SOME_FAILED = r"(?i)[1-9]\d* (?:fail|err|problem)"


class LineMatch(Struct, frozen=True):
    role: Role
    test: str | None = None
    failure_count: int = 0
    has_reason: bool = False


class _Rules(Struct, frozen=True):
    combined: re.Pattern[str]
    patterns: tuple[tuple[Role, str], ...]
    level: re.Pattern[str]
    causes: re.Pattern[str]
    hints: re.Pattern[str]


@cache
def _compiled_rules() -> _Rules:
    patterns = tuple(
        (role, pattern)
        for role in Role
        for table in PATTERN_TABLES
        for pattern in table.get(role, ())
    )
    # One regex tries all patterns. An empty named group after each shows which one matched.
    combined = "|".join(
        f"(?:{re.sub(r'[(][?]P<[a-z]+>', '(', pattern)})(?P<r{index}>)"
        for index, (_, pattern) in enumerate(patterns)
    )
    causes = "|".join(map(re.escape, phrases.CAUSES))
    return _Rules(
        combined=re.compile(_without_captures(combined)),
        patterns=patterns,
        level=re.compile(_LOG_LEVEL_PREFIX),
        causes=re.compile(causes),
        hints=re.compile(phrases.HINTS),
    )


def _without_captures(pattern: str) -> str:
    """Make plain groups non-capturing, which is faster and would clutter the tables."""
    return re.sub(
        r"\\.|\[(?:\\.|[^\]\\])*\]|(\((?!\?))", lambda m: "(?:" if m[1] else m[0], pattern
    )


class PrefixStripper:
    """Removes the prefix that a build tool or task runner adds to each line of its child."""

    def __init__(self) -> None:
        self._wrapper = re.compile(_WRAPPER_PREFIX)
        self._workspace = re.compile(_WORKSPACE_PREFIX)
        self._plain = re.compile(_PLAIN_PREFIX)
        self._plain_workspaces: set[str] = set()

    def strip(self, text: str) -> tuple[str, str]:
        """Return the workspace that the prefix names, if any, and the rest with its indent."""
        if wrapper := self._wrapper.match(text):
            text = text[wrapper.end() :]
        if prefix := self._workspace.match(text):
            return "".join(prefix.groups("")), text[prefix.end() :]
        if prefix := self._plain.match(text):
            if re.match(_SCRIPT_START, text[prefix.end() :]):
                self._plain_workspaces.add(prefix[1])
            if prefix[1] in self._plain_workspaces:
                return prefix[1], text[prefix.end() :]
        return "", text


def match_line(text: str) -> LineMatch:
    """Return the role of a line whose wrapper prefix has already been removed."""
    rules = _compiled_rules()
    text = text[:_MAX_MATCHED_CHARS]
    match = _match_patterns(text)
    level = rules.level.match(text)
    if level and match.role in (Role.PLAIN, Role.ERROR, Role.WARNING):
        match = _match_patterns(text[level.end() :])
        if level["warning"] and match.role not in (Role.NOISE, Role.GENERIC, Role.SUMMARY):
            return LineMatch(Role.WARNING)
        if match.role is Role.PLAIN:
            is_error = level["error"] or level["tool_error"]
            match = LineMatch(Role.ERROR if is_error else Role.NOISE)
    if match.role is Role.SUMMARY and not match.failure_count and re.search(_NONE_FAILED, text):
        return match if re.search(_SOME_FAILED, text) else LineMatch(Role.NOISE)
    if match.role not in (Role.PLAIN, Role.ERROR):
        return match
    lower = text.lower()
    if rules.causes.search(lower) and (match.role is Role.ERROR or ": " in text):
        return LineMatch(Role.CAUSE)
    return LineMatch(Role.HINT) if match.role is Role.PLAIN and rules.hints.search(lower) else match


def _match_patterns(text: str) -> LineMatch:
    rules = _compiled_rules()
    match = rules.combined.match(text)
    if not match or not match.lastgroup:
        return LineMatch(Role.PLAIN)
    role, pattern = rules.patterns[int(match.lastgroup[1:])]
    captures = re.match(pattern, text) if "(?P<" in pattern else None
    if not captures:
        return LineMatch(role)
    groups = captures.groupdict()
    test = (groups.get("test") or "").strip() or None
    return LineMatch(role, test, int(groups.get("count") or 0), bool(groups.get("why")))
