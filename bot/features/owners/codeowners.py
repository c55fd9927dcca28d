"""Parses CODEOWNERS and matches paths by GitHub's rules, which differ from gitignore's.

A pattern is matched one path segment at a time. As one regular expression, a pattern with many
wildcards could take exponential time.
"""

import logging
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cached_property

from msgspec import Struct

from bot.model.owners import is_owner

logger = logging.getLogger(__name__)

_MAX_PATTERN_CHARS = 1000
_MAX_COMPARISONS = 20_000
"""A path that needs more comparisons of segments than this is left without an owner."""
_ANY_DEPTH = "**"


class Rule(Struct, frozen=True, dict=True):
    pattern: str
    owners: tuple[str, ...]
    literal: str
    """Text that every matching path contains, which rules out most paths quickly."""

    @cached_property
    def segments(self) -> list[str]:
        """Translate the pattern to one glob for each segment of a file's whole path."""
        segments = [_to_glob(segment) for segment in self.pattern.split("/") if segment]
        if "/" not in self.pattern.rstrip("/"):
            segments.insert(0, _ANY_DEPTH)
        if self.pattern.endswith("/") or segments[-1] == _ANY_DEPTH:
            return [*segments, "*", _ANY_DEPTH]
        # `docs/*` stops at the files directly in `docs`. Any other name may be a directory's.
        return segments if segments[-1] == "*" else [*segments, _ANY_DEPTH]


class CodeOwners:
    def __init__(self, text: str) -> None:
        rules = filter(None, map(_parse_line, text.removeprefix("\ufeff").split("\n")))
        self._rules = list(rules)[::-1]
        self._owners_by_path: dict[str, tuple[str, ...]] = {}

    def __bool__(self) -> bool:
        return bool(self._rules)

    @property
    def all_owners(self) -> set[str]:
        return {owner for rule in self._rules for owner in rule.owners}

    def owners_of(self, path: str) -> tuple[str, ...]:
        """List the owners on the last line that matches a file's path in the repository."""
        if path not in self._owners_by_path:
            self._owners_by_path[path] = self._match(path)
        return self._owners_by_path[path]

    def _match(self, path: str) -> tuple[str, ...]:
        names, comparisons = path.split("/"), 0
        for rule in self._rules:
            if rule.literal not in path:
                continue
            comparisons += len(rule.segments) * len(names)
            if comparisons > _MAX_COMPARISONS:
                logger.info("CODEOWNERS has too many similar patterns to match %r", path)
                break
            if _matches(rule.segments, names):
                return rule.owners
        return ()


def _parse_line(line: str) -> Rule | None:
    """Parse a rule. Return None for a blank line, a comment or a line that GitHub skips."""
    match = re.match(
        r"\s*+(?![#!]|\\#)(?P<pattern>(?:\\.|[^\s\\])++)(?:\s(?P<owners>[^#]*)|$)", line
    )
    if not match:
        return None
    pattern, owners = match["pattern"], (match["owners"] or "").split()
    if len(pattern) > _MAX_PATTERN_CHARS or "***" in pattern or not pattern.strip("/"):
        return None
    if not all(map(is_owner, owners)):
        return None
    literal = max((text.strip("/") for text in re.split(r"[*?\\]|//", pattern)), key=len)
    return Rule(pattern, tuple(dict.fromkeys(owners)), literal)


def _to_glob(segment: str) -> str:
    """Translate a segment for `fnmatch`. Brackets and escaped characters stand for themselves."""

    def quote(match: re.Match[str]) -> str:
        character = match[0][-1]
        return f"[{character}]" if character in "*?[" else character

    return re.sub(r"\\.|\[", quote, segment)


def _matches(segments: Sequence[str], names: Sequence[str]) -> bool:
    # Each position is a number of names that the segments so far can match.
    positions: Sequence[int] = [0]
    for segment in segments:
        if segment == _ANY_DEPTH:
            positions = range(positions[0], len(names) + 1)
        else:
            remaining = (position for position in positions if position < len(names))
            positions = [index + 1 for index in remaining if fnmatchcase(names[index], segment)]
        if not positions:
            return False
    return positions[-1] == len(names)
