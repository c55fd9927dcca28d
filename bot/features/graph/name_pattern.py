"""Matches job names against a definition's `name`, treating each expression as a wildcard."""

import re
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from bot.features.graph.job_tree import JobNode
from bot.features.runs.job_names import split_outside_brackets
from bot.model.workflow_file import EXPRESSION, MatrixAxis

TRUNCATION_MARK = "..."

_MAX_EXPRESSIONS = 20
_MAX_SEARCHED_VALUES = 256
_FORMAT_CALL = re.compile(
    r"\$\{\{ ?format\('(?P<template>[^']{0,200})'(?P<arguments>(?: ?, ?[\w.-]+){1,9}) ?\) ?\}\}"
)


class _Slot(Struct, frozen=True):
    """The known possible values of one expression in a job name."""

    axis: str = ""
    values: frozenset[str] = frozenset()
    is_exhaustive: bool = False
    """Whether the file lists every value that the expression can have."""


class _ParsedName(Struct, frozen=True):
    expression_values: list[str]
    """The text that each expression evaluated to."""
    suffix_values: list[str]
    """The values that GitHub added in brackets."""


class NamePattern:
    """The pattern of the names that one job definition can produce."""

    def __init__(self, node: JobNode) -> None:
        self.node = node
        self._template = collapse_whitespace(node.job.name) or node.job.id
        pieces = EXPRESSION.split(_expand_format_calls(self._template), _MAX_EXPRESSIONS)
        self.prefix = pieces[0].rstrip()
        literals = pieces[::2]
        expressions = pieces[1::2]
        self._slots = [_expression_slot(expression, node) for expression in expressions]
        self._literal_length = len("".join(literals))
        self._has_words = any(map(str.isalnum, "".join(literals)))
        self._literal_variants = _literal_variants(literals)
        matrix = node.job.matrix
        self._axes = (list(map(_axis_slot, matrix.axes)) or _sole_axis(node)) if matrix else []
        self._has_matrix_suffix = bool(matrix) and not any("matrix" in part for part in expressions)

    def score(self, text: str, *, truncated: bool) -> int | None:
        """Count the characters of a job name that this pattern explains.

        The result is None if the name does not match.
        """
        if text == self._template or f"${{{{ {text} }}}}" == self._template:
            # A matrix has its bare name only when it was skipped.
            penalty = 1 if self._has_matrix_suffix and not self._slots else 0
            return len(text) - penalty
        if (parsed := self._parse(text, truncated)) is None:
            return None
        value_lengths = [
            len(_find_slot_value(slot, capture, text))
            for slot, capture in zip(self._slots, parsed.expression_values, strict=False)
        ]
        missed = sum(
            slot.is_exhaustive and not length
            for slot, length in zip(self._slots, value_lengths, strict=False)
        )
        if missed and not self._has_words and not any(value_lengths):
            return None
        listed = [
            value
            for value in parsed.suffix_values
            if any(value in axis.values for axis in self._axes)
        ]
        if self._axes and all(axis.is_exhaustive for axis in self._axes):
            missed += len(parsed.suffix_values) - len(listed)
        explained = (
            self._literal_length + sum(value_lengths) + sum(len(value) + 2 for value in listed)
        )
        return min(explained, len(text)) - missed

    def matrix_values(self, text: str) -> list[tuple[str, str]]:
        """Pair the matrix values in a name with their axes."""
        if "${{" in text or (parsed := self._parse(text, text.endswith(TRUNCATION_MARK))) is None:
            return []
        slots = zip(self._slots, parsed.expression_values, strict=False)
        pairs = [
            (slot.axis, _find_slot_value(slot, capture, text) or capture) for slot, capture in slots
        ]
        pairs += [
            (self._axis_of(value, index), value) for index, value in enumerate(parsed.suffix_values)
        ]
        return [(axis, value) for axis, value in pairs if axis and value]

    def _axis_of(self, value: str, position: int) -> str:
        """Return the axis of a value in a name's bracketed suffix.

        The position decides, unless only another axis lists the value, since `include` can reorder
        values.
        """
        placed = self._axes[position : position + 1]
        listing = (axis for axis in (*placed, *self._axes) if value in axis.values)
        if placed and not placed[0].is_exhaustive:
            return placed[0].axis
        return next(listing, placed[0] if placed else _Slot()).axis

    def _parse(self, text: str, truncated: bool) -> _ParsedName | None:
        spaced = (
            _pad_words(text.removesuffix(TRUNCATION_MARK)).rstrip()
            if truncated
            else _pad_words(text)
        )
        for literals in self._literal_variants:
            if self._has_matrix_suffix:
                bracketed = [*literals[:-1], literals[-1] + " (", ") "]
                if (captures := _text_between_literals(bracketed, spaced, truncated)) is not None:
                    inside = "".join(captures[len(self._slots) :])
                    values = split_outside_brackets(inside, ", ") if inside else []
                    return _ParsedName(captures[: len(self._slots)], values)
            if (captures := _text_between_literals(literals, spaced, truncated)) is not None:
                return _ParsedName(captures, [])
        return None


def collapse_whitespace(name: str) -> str:
    return " ".join(name.split())


def _pad_words(text: str) -> str:
    """Surround each word with its own two spaces, so that a missing word leaves the rest intact."""
    return f" {text.replace(' ', '  ')} "


def _literal_variants(literals: Sequence[str]) -> list[list[str]]:
    """Return a name's literal parts as written, and as they appear around empty expressions."""
    full = _pad_words("\0".join(part.replace("\0", "") for part in literals))
    return [part.split("\0") for part in dict.fromkeys([full, re.sub(" ?\0 ?", "\0", full)])]


def _text_between_literals(literals: Sequence[str], text: str, truncated: bool) -> list[str] | None:
    """Return the text between consecutive literals, or None if the text does not match.

    Each literal is matched at its first occurrence, so no backtracking is needed.
    """
    first, *rest = literals
    if not text.startswith(first):
        return [] if truncated and first.startswith(text) else None
    captures: list[str] = []
    index = len(first)
    for number, literal in enumerate(rest, start=1):
        if number < len(rest):
            start = text.find(literal, index)
        else:
            start = len(text) - len(literal) if text.endswith(literal) else -1
        if start < index:
            return [*captures, collapse_whitespace(text[index:])] if truncated else None
        captures.append(collapse_whitespace(text[index:start]))
        index = start + len(literal)
    return captures if index == len(text) else None


def _find_slot_value(slot: _Slot, capture: str, text: str) -> str:
    """Return the declared value of a slot that appears in a job name, or an empty string.

    The whole name is searched too, because the captured text is unreliable for adjacent
    expressions.
    """
    if capture in slot.values:
        return capture
    if len(slot.values) > _MAX_SEARCHED_VALUES:
        return ""
    present = sorted(
        value for value in slot.values if value in text and _is_whole_word(value, text)
    )
    return max(present, key=len, default="")


def _is_whole_word(value: str, text: str) -> bool:
    before, _, after = text.partition(value) if value else ("", "", "")
    return not before[-1:].isalnum() and not after[:1].isalnum()


def _axis_slot(axis: MatrixAxis) -> _Slot:
    return _Slot(axis.name, frozenset(map(collapse_whitespace, axis.values)), not axis.computed)


def _sole_axis(node: JobNode) -> list[_Slot]:
    """Return the axis of a matrix defined by an expression, if the job reads exactly one axis."""
    read = set(re.findall(r"(?<![\w.])matrix\.([\w-]+)", node.job.text))
    return [_Slot(read.pop())] if len(read) == 1 else []


def _expand_format_calls(name: str) -> str:
    """Write `${{ format('Test {0}', matrix.os) }}` as `Test ${{ matrix.os }}`."""

    def expand(call: re.Match[str]) -> str:
        values = {
            str(number): f"${{{{{argument}}}}}"
            for number, argument in enumerate(call["arguments"].split(",")[1:])
        }
        return re.sub(
            r"\{(?P<number>\d)\}",
            lambda field: values.get(field["number"], field[0]),
            call["template"],
        )

    return _FORMAT_CALL.sub(expand, name)


def _expression_slot(expression: str, node: JobNode) -> _Slot:
    """Collect an expression's possible values.

    Both `a || b` and `c && a || b` give `a` or `b`.
    """
    plain = re.sub(r"\['([\w-]+)'\]", r".\1", expression)
    alternatives = [operand.rpartition("&&")[2].strip() for operand in plain.split("||")]
    first, *others = (_operand_slot(operand, node) for operand in alternatives)
    if not others:
        return replace(first, is_exhaustive=first.is_exhaustive and "&&" not in plain)
    return _Slot(first.axis, first.values.union(*(slot.values for slot in others)))


def _operand_slot(text: str, node: JobNode) -> _Slot:
    """Follow `matrix.x` to its values, and `inputs.x` to what the caller passes."""
    if literal := re.fullmatch(r"'(?P<value>[^']+)'", text):
        return _Slot("", frozenset([collapse_whitespace(literal["value"])]))
    if not (match := re.fullmatch(r"(matrix|inputs)\.([\w.-]+)", text)):
        return _Slot()
    context, name = match.groups()
    return _matrix_slot(name, node) if context == "matrix" else _input_slot(name.lower(), node)


def _matrix_slot(name: str, node: JobNode) -> _Slot:
    axes = node.job.matrix.axes if node.job.matrix else ()
    axis = next((axis for axis in axes if axis.name.lower() == name.lower()), None)
    return _axis_slot(axis) if axis else _Slot(name)


def _input_slot(name: str, node: JobNode) -> _Slot:
    if node.caller is None:
        return _Slot()
    given = collapse_whitespace(
        node.caller.job.inputs.get(name, node.file.input_defaults.get(name, ""))
    )
    if whole := EXPRESSION.fullmatch(given):
        return _expression_slot(whole[1], node.caller)
    if "${{" in given or not given:
        return _Slot()
    return _Slot("", frozenset([given]), is_exhaustive=True)
