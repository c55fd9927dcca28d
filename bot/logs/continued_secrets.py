"""Mask a secret whose name is on one line and whose value is on the following lines."""

import re
from collections.abc import Iterable, Iterator

from bot.logs.secret_names import Secrecy, secrecy_of

_NAME = r"(?<![\w.-])(?P<name>[\w.-]++)"
_QUOTED = r""""[^"]*+"|'[^']*+'"""
_LABEL_CHARS = 120
_LABEL_ENDINGS = (":", "=", ">", "|", "-", "+", "\\", ",")
_BLOCK_LABEL = rf"""{_NAME}["']?: [|>][-+]?$"""
# Each pair is the end of a line that names a secret, and the value at the start of the next line.
_LABELS_AND_VALUES = (
    (
        rf"""(?i:name|key)["']? ?[:=] ?["']?{_NAME}["']?,?$""",
        r"""(\s*+["']?(?i:value)["']? ?[:=] ?).+""",
    ),
    (rf"""{_NAME}["']? ?(?::|=>?)$""", rf"(\s*+)(?:{_QUOTED}|[^\s:]{{4,}}+(?=\s*+$))"),
    (rf"""(?=--){_NAME}(?: \\|["'],)$""", rf"""(\s*+)(?!["']?-)(?:{_QUOTED}|\S++)"""),
)


def mask_continued_values(lines: Iterable[str]) -> Iterator[str]:
    """Yield each line, with `***` in place of a value that an earlier line labels as a secret."""
    label = ""
    block_indent: int | None = None
    for line in lines:
        indent = len(line) - len(line.lstrip())
        if block_indent is not None and indent > block_indent:
            yield f"{line[:indent]}***"
            continue
        yield _mask_value(label, line) if label else line
        label = line.rstrip()[-_LABEL_CHARS:]
        # Most lines cannot be a label, and this check is much faster than the patterns.
        if not (
            label.endswith(_LABEL_ENDINGS) or "name" in label.lower() or "key" in label.lower()
        ):
            label = ""
        block_indent = indent if label and _names_secret(_BLOCK_LABEL, label) else None


def _mask_value(label: str, line: str) -> str:
    for label_pattern, value_pattern in _LABELS_AND_VALUES:
        if (value := re.match(value_pattern, line)) and _names_secret(label_pattern, label):
            return f"{value[1]}***{line[value.end() :]}"
    return line


def _names_secret(pattern: str, label: str) -> bool:
    match = re.search(pattern, label)
    return match is not None and secrecy_of(match["name"]) is Secrecy.CERTAIN
