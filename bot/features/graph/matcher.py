"""Finding an observed job's place in its workflow's files, from its name."""

import re
from collections import defaultdict
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from bot.features.graph.job_tree import JobNode, JobTree
from bot.features.graph.name_pattern import TRUNCATION_MARK, NamePattern, collapse_whitespace
from bot.model.workflow_file import FileSet

_SEPARATOR = " / "
_MIN_TRUNCATED_NAME_CHARS = 100
_MAX_SEPARATORS = 30
_MAX_COMPARISONS = 2000
"""For one name. Calls whose names are all wildcards can be read in very many ways."""


class JobMatch(Struct, frozen=True):
    node: JobNode
    name_parts: tuple[str, ...]
    """The part of the name for each level of the place's path. A caller's part names its leg."""
    exact: bool = True
    """False for a job somewhere inside the call at `node`, whose file is missing or lacks it."""

    @property
    def key(self) -> str | None:
        return self.node.key if self.exact else None

    @property
    def levels(self) -> list[tuple[JobNode, tuple[str, ...]]]:
        """Each place on its path, with the legs of the callers above it."""
        return [(place, self.name_parts[:depth]) for depth, place in enumerate(self.node.path)]


_ScoredMatches = list[tuple[int, JobMatch]]


class JobMatcher:
    """Remembers the names that it has seen, so one serves all the runs that share the files."""

    def __init__(self, files: FileSet) -> None:
        self.files = files
        self.tree = JobTree(files)
        self._patterns: dict[str, NamePattern] = {}
        self._by_prefix: dict[str, dict[int, dict[str, list[NamePattern]]]] = {}
        self._matches_by_name: dict[str, tuple[JobMatch, ...]] = {}
        self._comparisons = 0

    def candidates(self, name: str) -> tuple[JobMatch, ...]:
        """List the places that account for most of a name: several for namesakes, or none."""
        if name not in self._matches_by_name:
            self._comparisons = 0
            scored = self._match_in_scope(
                "", collapse_whitespace(name), len(name) >= _MIN_TRUNCATED_NAME_CHARS
            )
            whole = self._comparisons <= _MAX_COMPARISONS
            self._matches_by_name[name] = tuple(match for _, match in scored if whole)
        return self._matches_by_name[name]

    def matrix_values(self, match: JobMatch) -> dict[str, str]:
        """Give the matrix values that a job's name shows, by axis, its callers' included."""
        levels = reversed(list(zip(match.node.path, match.name_parts, strict=True)))
        pairs = (
            pair for place, part in levels for pair in self._patterns[place.key].matrix_values(part)
        )
        return dict(pairs)

    def _match_in_scope(self, scope: str, text: str, long: bool) -> _ScoredMatches:
        scored: _ScoredMatches = []
        for pattern in self._candidate_patterns(scope, text):
            place = pattern.node
            if (score := self._score(pattern, text, long)) is not None:
                # A caller has a row of its own only when it was skipped.
                scored.append((score - bool(place.job.uses), JobMatch(place, (text,))))
            if place.job.uses:
                scored += self._match_through_call(pattern, text, long)
        return _best_matches(scored)

    def _match_through_call(self, pattern: NamePattern, text: str, long: bool) -> _ScoredMatches:
        """Try each separator as the end of the caller's part, since values can hold one too."""
        place = pattern.node
        inner: _ScoredMatches = []
        unknown: _ScoredMatches = []
        for separator in islice(re.finditer(_SEPARATOR, text), _MAX_SEPARATORS):
            head, rest = text[: separator.start()], text[separator.end() :]
            if (score := self._score(pattern, head, long)) is None:
                continue
            score += len(_SEPARATOR)
            unknown.append((score, JobMatch(place, (head,), exact=False)))
            if place.key in self.tree.children:
                inner += [
                    (score + more, replace(match, name_parts=(head, *match.name_parts)))
                    for more, match in self._match_in_scope(place.key, rest, long)
                ]
        return inner or _best_matches(unknown)[:1]

    def _score(self, pattern: NamePattern, text: str, long: bool) -> int | None:
        self._comparisons += 1
        if self._comparisons > _MAX_COMPARISONS:
            return None
        return pattern.score(text, truncated=long and text.endswith(TRUNCATION_MARK))

    def _candidate_patterns(self, scope: str, text: str) -> list[NamePattern]:
        if scope not in self._by_prefix:
            self._index_scope(scope)
        if TRUNCATION_MARK in text:
            return [self._patterns[place.key] for place in self.tree.children[scope]]
        by_length = self._by_prefix[scope].items()
        return [pattern for length, found in by_length for pattern in found.get(text[:length], ())]

    def _index_scope(self, scope: str) -> None:
        index: defaultdict[int, dict[str, list[NamePattern]]] = defaultdict(dict)
        for place in self.tree.children[scope]:
            pattern = self._patterns[place.key] = NamePattern(place)
            index[len(pattern.prefix)].setdefault(pattern.prefix, []).append(pattern)
        self._by_prefix[scope] = index


def _best_matches(scored: _ScoredMatches) -> _ScoredMatches:
    if len(scored) < 2:
        return scored
    top, exact = max((score, match.exact) for score, match in scored)
    by_place = {m.node: m for score, m in reversed(scored) if (score, m.exact) == (top, exact)}
    return [(top, match) for match in reversed(by_place.values())]
