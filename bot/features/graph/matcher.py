"""Matches the name of a job in a run to its definition in the workflow files."""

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
"""The limit per job name. Calls named only by expressions can match in very many ways."""


class JobMatch(Struct, frozen=True):
    """The definition that a job's name matches."""

    node: JobNode
    name_parts: tuple[str, ...]
    """The part of the job name for each node on the path. A caller's part names its matrix leg."""
    exact: bool = True
    """False if the job is inside the call at `node`, but the called file is missing or lacks it."""

    @property
    def key(self) -> str | None:
        return self.node.key if self.exact else None

    @property
    def levels(self) -> list[tuple[JobNode, tuple[str, ...]]]:
        """Each node on the path, paired with the matrix legs of the callers above it."""
        return [(node, self.name_parts[:depth]) for depth, node in enumerate(self.node.path)]


_ScoredMatches = list[tuple[int, JobMatch]]


class JobMatcher:
    """Matches job names to definitions. Results are cached, so reuse it for the same files."""

    def __init__(self, files: FileSet) -> None:
        self.files = files
        self.tree = JobTree(files)
        self._patterns: dict[str, NamePattern] = {}
        self._by_prefix: dict[str, dict[int, dict[str, list[NamePattern]]]] = {}
        self._matches_by_name: dict[str, tuple[JobMatch, ...]] = {}
        self._comparisons = 0

    def candidates(self, name: str) -> tuple[JobMatch, ...]:
        """Return the matches that explain the most of a job name. There may be several, or none."""
        if name not in self._matches_by_name:
            self._comparisons = 0
            scored = self._match_in_scope(
                "", collapse_whitespace(name), len(name) >= _MIN_TRUNCATED_NAME_CHARS
            )
            within_limit = self._comparisons <= _MAX_COMPARISONS
            self._matches_by_name[name] = tuple(match for _, match in scored if within_limit)
        return self._matches_by_name[name]

    def matrix_values(self, match: JobMatch) -> dict[str, str]:
        """Return the matrix values in a job's name by axis, including those of its callers."""
        levels = reversed(list(zip(match.node.path, match.name_parts, strict=True)))
        pairs = (
            pair for node, part in levels for pair in self._patterns[node.key].matrix_values(part)
        )
        return dict(pairs)

    def _match_in_scope(self, scope: str, text: str, may_be_truncated: bool) -> _ScoredMatches:
        scored: _ScoredMatches = []
        for pattern in self._candidate_patterns(scope, text):
            node = pattern.node
            if (score := self._score(pattern, text, may_be_truncated)) is not None:
                # A caller is listed as a job only when it was skipped, so prefer other matches.
                penalty = 1 if node.job.uses else 0
                scored.append((score - penalty, JobMatch(node, (text,))))
            if node.job.uses:
                scored += self._match_through_call(pattern, text, may_be_truncated)
        return _best_matches(scored)

    def _match_through_call(
        self, pattern: NamePattern, text: str, may_be_truncated: bool
    ) -> _ScoredMatches:
        """Match a name of the form `caller / job` against a reusable workflow call.

        Every separator is tried as the end of the caller's part, because a matrix value can contain
        one.
        """
        node = pattern.node
        inner: _ScoredMatches = []
        unknown: _ScoredMatches = []
        for separator in islice(re.finditer(_SEPARATOR, text), _MAX_SEPARATORS):
            head, rest = text[: separator.start()], text[separator.end() :]
            if (score := self._score(pattern, head, may_be_truncated)) is None:
                continue
            score += len(_SEPARATOR)
            unknown.append((score, JobMatch(node, (head,), exact=False)))
            if node.key in self.tree.children:
                inner += [
                    (score + inner_score, replace(match, name_parts=(head, *match.name_parts)))
                    for inner_score, match in self._match_in_scope(node.key, rest, may_be_truncated)
                ]
        return inner or _best_matches(unknown)[:1]

    def _score(self, pattern: NamePattern, text: str, may_be_truncated: bool) -> int | None:
        self._comparisons += 1
        if self._comparisons > _MAX_COMPARISONS:
            return None
        return pattern.score(text, truncated=may_be_truncated and text.endswith(TRUNCATION_MARK))

    def _candidate_patterns(self, scope: str, text: str) -> list[NamePattern]:
        if scope not in self._by_prefix:
            self._index_scope(scope)
        if TRUNCATION_MARK in text:
            return [self._patterns[node.key] for node in self.tree.children[scope]]
        by_length = self._by_prefix[scope].items()
        return [
            pattern for length, patterns in by_length for pattern in patterns.get(text[:length], ())
        ]

    def _index_scope(self, scope: str) -> None:
        index: defaultdict[int, dict[str, list[NamePattern]]] = defaultdict(dict)
        for node in self.tree.children[scope]:
            pattern = self._patterns[node.key] = NamePattern(node)
            index[len(pattern.prefix)].setdefault(pattern.prefix, []).append(pattern)
        self._by_prefix[scope] = index


def _best_matches(scored: _ScoredMatches) -> _ScoredMatches:
    if len(scored) < 2:
        return scored
    top, exact = max((score, match.exact) for score, match in scored)
    best = [match for score, match in scored if score == top and match.exact == exact]
    # Each node keeps only its first match.
    by_node = {match.node: match for match in reversed(best)}
    return [(top, match) for match in reversed(by_node.values())]
