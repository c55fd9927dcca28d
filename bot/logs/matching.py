"""The role that one line has by its own words."""

import re
from functools import cache

from msgspec import Struct

from bot.logs.patterns import PATTERN_TABLES, phrases
from bot.logs.roles import Role

_MAX_MATCHED_CHARS = 400
_WRAPPER_PREFIX = (
    r"#\d+ \d+\.\d+ |#\d+ (?=ERROR)|\d+\.\d{2,3} (?=\D)"  # BuildKit
    r"|[\w.-]+[-_]\d+ +\| "  # Compose
    r"|[@\w/.-]++:(?:build|test|lint|check|type)[\w:-]*: "  # Turborepo
    r"|[\w.-]++/[\w/.-]++ (?:build|test|lint|check|type)[\w:-]*: "  # pnpm
    r"|\d+>(?=\S)|\d+: (?=\[|/)|│ +(?:\[\d\] +)?(?=\S)"  # MSBuild, CTest, Terraform
    r"|\[\d\d?:\d\d:\d\d(?: [AP]M)?\]:? (?:(?:\[\S+\] )+› )?"
)
_LOG_LEVEL_PREFIX = (
    r"(?:\[(?i:(error|fatal)|(warn|warning)|info|debug)\]"
    r"|(Error: (?=[ \[]|\S+:\[?\d)|npm (?:ERR!|error) )) *"
)

_NONE_FAILED = r"(?i)\b0 (?:fail|err|problem|issue|offen|viol|tests? fail)|fail 0|^\d+ passed"
_SOME_FAILED = r"(?i)[1-9]\d* (?:fail|err)"


class LineMatch(Struct, frozen=True):
    role: Role
    test: str | None = None
    failure_count: int = 0
    has_reason: bool = False


class _Rules(Struct, frozen=True):
    combined: re.Pattern[str]
    patterns: tuple[tuple[Role, str], ...]
    wrapper: re.Pattern[str]
    level: re.Pattern[str]
    causes: re.Pattern[str]
    hints: re.Pattern[str]


@cache
def _compiled_rules() -> _Rules:
    each = tuple(
        (role, one) for role in Role for table in PATTERN_TABLES for one in table.get(role, ())
    )
    # One call tries them all, and the empty group at the end of each tells which it was.
    every = "|".join(
        f"(?:{re.sub(r'[(][?]P<[a-z]+>', '(', pattern)})(?P<r{index}>)"
        for index, (_, pattern) in enumerate(each)
    )
    causes = "|".join(map(re.escape, phrases.CAUSES))
    others = map(re.compile, (_WRAPPER_PREFIX, _LOG_LEVEL_PREFIX, causes, phrases.HINTS))
    return _Rules(re.compile(_without_captures(every)), each, *others)


def _without_captures(pattern: str) -> str:
    """Make plain groups non-capturing, which is faster and would clutter the tables."""
    return re.sub(
        r"\\.|\[(?:\\.|[^\]\\])*\]|(\((?!\?))", lambda m: "(?:" if m[1] else m[0], pattern
    )


def strip_wrapper_prefix(text: str) -> str:
    """Take off what a build or task runner puts before each line of the tool that it runs."""
    found = _compiled_rules().wrapper.match(text)
    return text[found.end() :].lstrip() if found else text


def match_line(text: str) -> LineMatch:
    """Match a line that is already unwrapped."""
    rules, text = _compiled_rules(), text[:_MAX_MATCHED_CHARS]
    found = _match_patterns(text)
    level = rules.level.match(text)
    if level and found.role in (Role.PLAIN, Role.ERROR, Role.WARNING):
        found = _match_patterns(text[level.end() :])
        if level[2] and found.role not in (Role.NOISE, Role.GENERIC, Role.SUMMARY):
            return LineMatch(Role.WARNING)
        if found.role is Role.PLAIN:
            found = LineMatch(Role.ERROR if level[1] or level[3] else Role.NOISE)
    if found.role is Role.SUMMARY and not found.failure_count and re.search(_NONE_FAILED, text):
        return found if re.search(_SOME_FAILED, text) else LineMatch(Role.NOISE)
    if found.role not in (Role.PLAIN, Role.ERROR):
        return found
    lower = text.lower()
    if rules.causes.search(lower) and (found.role is Role.ERROR or ": " in text):
        return LineMatch(Role.CAUSE)
    return LineMatch(Role.HINT) if found.role is Role.PLAIN and rules.hints.search(lower) else found


def _match_patterns(text: str) -> LineMatch:
    rules = _compiled_rules()
    found = rules.combined.match(text)
    if not found or not found.lastgroup:
        return LineMatch(Role.PLAIN)
    role, pattern = rules.patterns[int(found.lastgroup[1:])]
    own = re.match(pattern, text) if "(?P<" in pattern else None
    if not own:
        return LineMatch(role)
    groups = own.groupdict()
    test = (groups.get("test") or "").strip() or None
    return LineMatch(role, test, int(groups.get("count") or 0), bool(groups.get("why")))
