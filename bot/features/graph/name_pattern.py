"""The names that one place can give its jobs. Its expressions are read as wildcards."""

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
_FORMAT_CALL = re.compile(r"\$\{\{ ?format\('([^']{0,200})'((?: ?, ?[\w.-]+){1,9}) ?\) ?\}\}")


class _Slot(Struct, frozen=True):
    """What is known of an expression's value."""

    axis: str = ""
    values: frozenset[str] = frozenset()
    is_exhaustive: bool = False
    """Whether the file lists every value that it can have."""


class _ParsedName(Struct, frozen=True):
    expression_values: list[str]
    """The text that stands for each expression."""
    suffix_values: list[str]
    """The values that GitHub added in brackets."""


class NamePattern:
    def __init__(self, place: JobNode) -> None:
        self.node = place
        self._template = collapse_whitespace(place.job.name) or place.job.id
        pieces = EXPRESSION.split(_expand_format_calls(self._template), _MAX_EXPRESSIONS)
        self.prefix = pieces[0].rstrip()
        self._slots = [_expression_slot(expression, place) for expression in pieces[1::2]]
        self._literal_length = len("".join(pieces[::2]))
        self._has_words = any(map(str.isalnum, "".join(pieces[::2])))
        self._literal_variants = _literal_variants(pieces[::2])
        matrix = place.job.matrix
        self._axes = (list(map(_axis_slot, matrix.axes)) or _sole_axis(place)) if matrix else []
        self._has_matrix_suffix = bool(matrix) and not any(
            "matrix" in each for each in pieces[1::2]
        )

    def score(self, text: str, *, truncated: bool) -> int | None:
        """Count the characters of a name that the file accounts for. None if it does not fit."""
        if text == self._template or f"${{{{ {text} }}}}" == self._template:
            # A matrix has its bare name only when it was skipped.
            return len(text) - (self._has_matrix_suffix and not self._slots)
        if (reading := self._parse(text, truncated)) is None:
            return None
        found = [
            len(_find_slot_value(slot, hole, text))
            for slot, hole in zip(self._slots, reading.expression_values, strict=False)
        ]
        missed = sum(
            slot.is_exhaustive and not n for slot, n in zip(self._slots, found, strict=False)
        )
        if missed and not self._has_words and not any(found):
            return None
        listed = [v for v in reading.suffix_values if any(v in axis.values for axis in self._axes)]
        if self._axes and all(axis.is_exhaustive for axis in self._axes):
            missed += len(reading.suffix_values) - len(listed)
        explained = self._literal_length + sum(found) + sum(len(value) + 2 for value in listed)
        return min(explained, len(text)) - missed

    def matrix_values(self, text: str) -> list[tuple[str, str]]:
        """Pair the matrix values in a name with their axes."""
        if "${{" in text or (reading := self._parse(text, text.endswith(TRUNCATION_MARK))) is None:
            return []
        slots = zip(self._slots, reading.expression_values, strict=False)
        pairs = [(slot.axis, _find_slot_value(slot, hole, text) or hole) for slot, hole in slots]
        pairs += [
            (self._axis_of(value, at), value) for at, value in enumerate(reading.suffix_values)
        ]
        return [(axis, value) for axis, value in pairs if axis and value]

    def _axis_of(self, value: str, position: int) -> str:
        """Go by position, unless the value says otherwise: `include` has an order of its own."""
        placed = self._axes[position : position + 1]
        listing = (axis for axis in (*placed, *self._axes) if value in axis.values)
        if placed and not placed[0].is_exhaustive:
            return placed[0].axis
        return next(listing, placed[0] if placed else _Slot()).axis

    def _parse(self, text: str, cut: bool) -> _ParsedName | None:
        spaced = (
            _pad_words(text.removesuffix(TRUNCATION_MARK)).rstrip() if cut else _pad_words(text)
        )
        for literals in self._literal_variants:
            if self._has_matrix_suffix:
                bracketed = [*literals[:-1], literals[-1] + " (", ") "]
                if (holes := _text_between_literals(bracketed, spaced, cut)) is not None:
                    inside = "".join(holes[len(self._slots) :])
                    values = split_outside_brackets(inside, ", ") if inside else []
                    return _ParsedName(holes[: len(self._slots)], values)
            if (holes := _text_between_literals(literals, spaced, cut)) is not None:
                return _ParsedName(holes, [])
        return None


def collapse_whitespace(name: str) -> str:
    return " ".join(name.split())


def _pad_words(text: str) -> str:
    """Give each word a space of its own on both sides, so that a word can be left out whole."""
    return f" {text.replace(' ', '  ')} "


def _literal_variants(literals: Sequence[str]) -> list[list[str]]:
    """Spell the literals as they stand, and as they stand when an expression comes out empty."""
    full = _pad_words("\0".join(each.replace("\0", "") for each in literals))
    return [each.split("\0") for each in dict.fromkeys([full, re.sub(" ?\0 ?", "\0", full)])]


def _text_between_literals(literals: Sequence[str], text: str, cut: bool) -> list[str] | None:
    """Find what lies between the literals. Taking each at its first place needs no backtracking."""
    first, *rest = literals
    if not text.startswith(first):
        return [] if cut and first.startswith(text) else None
    holes: list[str] = []
    at = len(first)
    for number, literal in enumerate(rest, start=1):
        if number < len(rest):
            start = text.find(literal, at)
        else:
            start = len(text) - len(literal) if text.endswith(literal) else -1
        if start < at:
            return [*holes, collapse_whitespace(text[at:])] if cut else None
        holes.append(collapse_whitespace(text[at:start]))
        at = start + len(literal)
    return holes if at == len(text) else None


def _find_slot_value(slot: _Slot, hole: str, text: str) -> str:
    """Find a listed value of the slot in a name. Where expressions adjoin, its hole is a guess."""
    if hole in slot.values:
        return hole
    if len(slot.values) > _MAX_SEARCHED_VALUES:
        return ""
    found = sorted(value for value in slot.values if value in text and _is_whole_word(value, text))
    return max(found, key=len, default="")


def _is_whole_word(value: str, text: str) -> bool:
    before, _, after = text.partition(value) if value else ("", "", "")
    return not before[-1:].isalnum() and not after[:1].isalnum()


def _axis_slot(axis: MatrixAxis) -> _Slot:
    return _Slot(axis.name, frozenset(map(collapse_whitespace, axis.values)), not axis.computed)


def _sole_axis(place: JobNode) -> list[_Slot]:
    """Name the axis of a matrix that is computed whole, if the job reads only one."""
    read = set(re.findall(r"(?<![\w.])matrix\.([\w-]+)", place.job.text))
    return [_Slot(read.pop())] if len(read) == 1 else []


def _expand_format_calls(name: str) -> str:
    """Write `${{ format('Test {0}', matrix.os) }}` as `Test ${{ matrix.os }}`."""

    def spelt_out(call: re.Match[str]) -> str:
        values = {str(n): f"${{{{{each}}}}}" for n, each in enumerate(call[2].split(",")[1:])}
        return re.sub(r"\{(\d)\}", lambda hole: values.get(hole[1], hole[0]), call[1])

    return _FORMAT_CALL.sub(spelt_out, name)


def _expression_slot(expression: str, place: JobNode) -> _Slot:
    """Gather what an expression can come to: `a || b` and `c && a || b` are `a` or `b`."""
    plain = re.sub(r"\['([\w-]+)'\]", r".\1", expression)
    ways = [each.rpartition("&&")[2].strip() for each in plain.split("||")]
    first, *others = (_operand_slot(each, place) for each in ways)
    if not others:
        return replace(first, is_exhaustive=first.is_exhaustive and "&&" not in plain)
    return _Slot(first.axis, first.values.union(*(slot.values for slot in others)))


def _operand_slot(text: str, place: JobNode) -> _Slot:
    """Follow `matrix.x` to its values, and `inputs.x` to what the caller passes."""
    if literal := re.fullmatch(r"'([^']+)'", text):
        return _Slot("", frozenset([collapse_whitespace(literal[1])]))
    if not (found := re.fullmatch(r"(matrix|inputs)\.([\w.-]+)", text)):
        return _Slot()
    context, name = found.groups()
    return _matrix_slot(name, place) if context == "matrix" else _input_slot(name.lower(), place)


def _matrix_slot(name: str, place: JobNode) -> _Slot:
    axes = place.job.matrix.axes if place.job.matrix else ()
    axis = next((axis for axis in axes if axis.name.lower() == name.lower()), None)
    return _axis_slot(axis) if axis else _Slot(name)


def _input_slot(name: str, place: JobNode) -> _Slot:
    if place.caller is None:
        return _Slot()
    given = collapse_whitespace(
        place.caller.job.inputs.get(name, place.file.input_defaults.get(name, ""))
    )
    if whole := EXPRESSION.fullmatch(given):
        return _expression_slot(whole[1], place.caller)
    return (
        _Slot()
        if "${{" in given or not given
        else _Slot("", frozenset([given]), is_exhaustive=True)
    )
