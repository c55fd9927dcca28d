"""Parse job names into their parts and matrix values."""

import re
from functools import lru_cache

from msgspec import Struct

_VERSION = r"[a-z]*-?\d+(?:\.(?:\d+|x))+[a-z]?"
_OPERATING_SYSTEM = r"(?:ubuntu|macos|windows|linux)(?:[-\d][\w.-]*)?"
_CERTAIN_MATRIX_VALUE = rf"(?i){_VERSION}|{_OPERATING_SYSTEM}"
_POSSIBLE_MATRIX_VALUE = (
    rf"{_CERTAIN_MATRIX_VALUE}|[a-z]*\d+|\d+/\d+|nightly|stable|beta|lts|pre|\*"
)

VALUE_PLACEHOLDER = " "
"""This marks the place of a matrix value among a name's words. No word can be a space."""


class NamePart(Struct, frozen=True):
    """One part of a job's name, split into words and matrix values.

    `1.10 - DI (Back/Enzyme)` has the inline value `1.10` and the bracketed value `Back/Enzyme`.
    """

    words: tuple[str, ...]
    inline_values: tuple[str, ...]
    bracketed_values: tuple[str, ...]
    truncated: bool
    """Whether GitHub cut the name at 100 characters, so that its last values are lost."""


def split_outside_brackets(text: str, separator: str) -> list[str]:
    if separator not in text:
        return [text]
    pieces = []
    depth = start = 0
    # A name cut short leaves its bracket open, so `... / ` closes every one.
    for mark in re.finditer(rf"\.\.\.(?= / )|[(\[{{]|[)\]}}]|{re.escape(separator)}", text):
        if mark[0] == "...":
            depth = 0
        elif mark[0] != separator:
            depth = depth + 1 if mark[0] in "([{" else max(0, depth - 1)
        elif not depth:
            pieces.append(text[start : mark.start()])
            start = mark.end()
    return [*pieces, text[start:]]


def split_job_name(name: str) -> list[str]:
    """Split a name such as `caller / callee` into its parts."""
    return split_outside_brackets(" ".join(name.split()), " / ")


@lru_cache(maxsize=4096)
def parse_name_part(text: str) -> NamePart:
    truncated = text.endswith("...")
    words: list[str] = []
    inline: list[str] = []
    bracketed: list[str] = []
    pieces = split_outside_brackets(text, " ")
    for piece in pieces:
        if piece.startswith("(") and (piece.endswith(")") or truncated):
            values = _split_values(piece[1:].removesuffix(")"))
            bracketed += values if piece.endswith(")") else values[:-1]
        elif re.fullmatch(_POSSIBLE_MATRIX_VALUE, piece.rstrip(",:")):
            words.append(VALUE_PLACEHOLDER)
            inline.append(piece.rstrip(",:"))
        else:
            words.append(piece)
    return NamePart(tuple(words), tuple(inline), tuple(bracketed), truncated)


def matrix_stem(name: str) -> list[tuple[str, ...]]:
    """Return the words of a job's name that all jobs of its matrix share."""
    return [parse_name_part(part).words for part in split_job_name(name)]


def without_value(text: str, value: str) -> str:
    """Take a value out: `118` out of `cu118`, but not `mac` out of `macos`."""
    first, last = ("[A-Za-z]" if edge.isalpha() else "[0-9]" for edge in (value[0], value[-1]))
    return re.sub(f"(?<!{first}){re.escape(value)}(?!{last})", "…", text)


def is_certain_matrix_value(word: str) -> bool:
    return bool(re.fullmatch(_CERTAIN_MATRIX_VALUE, word))


@lru_cache(maxsize=4096)
def value_shape(value: str) -> str:
    """Classify a matrix value by its format, which the values of one axis usually share."""
    if key := re.match(r"\w+=", value):
        return key[0]
    if re.fullmatch(r"\d+(\.\d+)*", value):
        return "0" + ".0" * value.count(".")
    return "system" if re.fullmatch(_OPERATING_SYSTEM, value, re.IGNORECASE) else "word"


def _split_values(inside: str) -> list[str]:
    values = split_outside_brackets(inside, ", ")
    values = values if len(values) > 1 else split_outside_brackets(inside, " / ")
    return [value.strip() for value in values if value.strip()]
