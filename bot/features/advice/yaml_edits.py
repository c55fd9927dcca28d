"""Computes small line edits that change a YAML file's content and preserve the rest of its text."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from msgspec import Struct

from bot.model.workflow_file import WorkflowFile
from bot.model.yaml_node import Node

_UNSAFE_PLAIN = re.compile(r"""^[\s\[\]{}#&*!|>'"%@`,]|^[-?:](\s|$)|:(\s|$)|\s#|\s$""")
_SAFE_IN_BRACKETS = re.compile(r"[\w./*-]+")


class _Replacement(NamedTuple):
    """New lines that replace `old_count` lines of a file, starting at the 1-based `line`."""

    line: int
    old_count: int
    new: list[str]


class Edit(Struct, frozen=True):
    file: str
    line: int
    """The first of the old lines. Where there are none, the new ones go before this line."""
    old: tuple[str, ...]
    new: tuple[str, ...]

    @property
    def diff(self) -> str:
        return "\n".join([*(f"-{line}" for line in self.old), *(f"+{line}" for line in self.new)])


def apply_edits(file: WorkflowFile, edits: Sequence[Edit]) -> str:
    """Return a file's text with its edits made. The edits are in order from the top down."""
    lines = list(file.lines)
    for edit in reversed(edits):
        lines[edit.line - 1 : edit.line - 1 + len(edit.old)] = edit.new
    return "\n".join(lines)


def compute_edits(file: WorkflowFile, root: Node) -> tuple[Edit, ...]:
    """List the edits, from the top down, that turn a file's tree into a changed copy of it."""
    whole_file = [_Replacement(1, len(file.lines), _format_block(root))]
    replacements = _differences(file.root, root, file.lines) if file.root.is_block else whole_file
    return tuple(
        Edit(str(file.ref), line, file.lines[line - 1 : line - 1 + count], tuple(new))
        for line, count, new in sorted(
            replacements, key=lambda replacement: (replacement.line, bool(replacement.old_count))
        )
    )


def _differences(old: Node, new: Node, lines: Sequence[str]) -> Iterator[_Replacement]:
    """Compare two collections of one kind, of which the old one is written as a block."""
    if old.entries:
        yield from _entry_differences(old, new, lines)
    elif len(old.items) == len(new.items):
        for before, after in zip(old.items, new.items, strict=True):
            yield from _node_differences(before, after, None, lines)
    else:
        yield _item_differences(old.items, new.items, lines)


def _entry_differences(old: Node, new: Node, lines: Sequence[str]) -> Iterator[_Replacement]:
    first = next(iter(old.entries.values()))
    # The first entry of a list's item shares its line with the dash, so nothing can go before it.
    next_line = first.last_line + 1 if _line_prefix(first, lines).strip() else first.line
    for key, entry in new.entries.items():
        if key in old.entries:
            yield from _node_differences(old.get(key), entry, key, lines)
            next_line = old.get(key).last_line + 1
        else:
            yield _Replacement(next_line, 0, _indent(_format_entry(key, entry), " " * first.column))
    for key, entry in old.entries.items():
        if key not in new.entries:
            yield _Replacement(entry.line, entry.last_line - entry.line + 1, [])


def _item_differences(
    old: Sequence[Node], new: Sequence[Node], lines: Sequence[str]
) -> _Replacement:
    head = _common_prefix_length(old, new)
    tail = _common_prefix_length(old[head:][::-1], new[head:][::-1])
    removed, added = old[head : len(old) - tail], new[head : len(new) - tail]
    line = old[head].line if head < len(old) else old[-1].last_line + 1
    margin = " " * _line_prefix(old[0], lines).rindex("-")
    written = [text for item in added for text in _indent(_format_block(item), margin + "- ")]
    return _Replacement(line, removed[-1].last_line - line + 1 if removed else 0, written)


def _node_differences(
    old: Node, new: Node, key: str | None, lines: Sequence[str]
) -> Iterator[_Replacement]:
    if old == new:
        return
    # The first entry of a list's item shares its line with the dash.
    first_key = next(iter(old.entries), None)
    loses_its_dash = key is None and first_key is not None and first_key not in new.entries
    if old.is_block and new.value and type(old.value) is type(new.value) and not loses_its_dash:
        yield from _differences(old, new, lines)
    else:
        written = _format_block(new) if key is None else _format_entry(key, new)
        yield _Replacement(
            old.line, old.last_line - old.line + 1, _indent(written, _line_prefix(old, lines))
        )


def _common_prefix_length(old: Sequence[Node], new: Sequence[Node]) -> int:
    return sum(takewhile(bool, map(Node.__eq__, old, new)))


def _line_prefix(node: Node, lines: Sequence[str]) -> str:
    return lines[node.line - 1][: node.column]


def _indent(lines: Sequence[str], margin: str) -> list[str]:
    """Start the first line with the margin, and the others with as many spaces."""
    return [margin + lines[0], *(" " * len(margin) + line if line else "" for line in lines[1:])]


def _format_entry(key: str, node: Node) -> list[str]:
    head = f"{_format_scalar(Node(key))}:"
    written = _format_block(node)
    if _format_inline(node) is not None or isinstance(node.value, str):
        return [f"{head} {written[0]}".rstrip(), *written[1:]]
    return [head, *_indent(written, "  ")]


def _format_block(node: Node) -> list[str]:
    if (inline := _format_inline(node)) is not None:
        return [inline]
    if isinstance(node.value, dict):
        return [line for key, entry in node.value.items() for line in _format_entry(key, entry)]
    if isinstance(node.value, tuple):
        return [line for item in node.value for line in _indent(_format_block(item), "- ")]
    body = node.value.removesuffix("\n").split("\n")
    return ["|" if node.value.endswith("\n") else "|-", *_indent(body, "  ")]


def _format_inline(node: Node) -> str | None:
    """Format a node on one line, or return None if it needs a block."""
    if isinstance(node.value, dict):
        return None if node.value else "{}"
    if isinstance(node.value, tuple):
        simple = all(_SAFE_IN_BRACKETS.fullmatch(item.text) for item in node.value)
        return f"[{', '.join(map(_format_scalar, node.value))}]" if simple else None
    text = node.value
    script = "\n" in text and text.replace("\n", "").isprintable() and not text[0].isspace()
    return None if script else _format_scalar(node)


def _format_scalar(node: Node) -> str:
    if not node.text.isprintable():
        return json.dumps(node.text)
    if node.quoted or _UNSAFE_PLAIN.search(node.text):
        return "'" + node.text.replace("'", "''") + "'"
    return node.text
