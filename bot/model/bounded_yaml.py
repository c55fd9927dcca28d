"""Parsing of untrusted YAML, with limits on size, depth and alias expansion."""

import re
from collections.abc import Sequence

import yaml

from bot.model.errors import LaptimeError
from bot.model.workflow_file import MAX_FILE_BYTES
from bot.model.yaml_node import Node

MAX_DEPTH = 40
MAX_NODES = 100_000
MAX_EXPANDED_CHARACTERS = 4_000_000

_TOO_DEEP_MESSAGE = f"is over the nesting limit of {MAX_DEPTH} levels"
_LINE_BREAK = re.compile("\r\n|[\r\n\x85\u2028\u2029]")
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class UnreadableFile(LaptimeError):
    """A workflow file is not valid, or is over a limit."""


def read_yaml(content: str | bytes) -> tuple[Node, tuple[str, ...]]:
    """Return a document's tree and its lines.

    The caller puts the file's name before an error's message.
    """
    text = _decode(content)
    try:
        _check_limits(text)
        root = yaml.compose(text, Loader=_LOADER)
    except (yaml.YAMLError, ValueError) as error:
        # Looking ahead along a line, libyaml can reach its own limit before it reports an event.
        if "nesting depth" in (getattr(error, "problem", None) or ""):
            raise UnreadableFile(_TOO_DEEP_MESSAGE) from None
        # The library's own message quotes the file, which the reader may have no right to see.
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        raise UnreadableFile(f"is not valid YAML{where}") from None
    lines = tuple(_LINE_BREAK.split(text))
    return (_convert(root, root, lines) if root else Node()), lines


def _decode(content: str | bytes) -> str:
    if isinstance(content, str):
        content = content[: MAX_FILE_BYTES + 1].encode(errors="replace")
    if len(content) > MAX_FILE_BYTES:
        raise UnreadableFile(f"is over the size limit of {MAX_FILE_BYTES:,} bytes")
    return content.decode("utf-8-sig", errors="replace")


def _check_limits(text: str) -> None:
    """Check the limits on the event stream, before the tree is built.

    Building it recurses in C, where deep nesting would crash the process.
    """
    nodes = characters = 0
    # Each anchor has a node count, a character count and a height. Each open collection has its
    # anchor, and the node and character counts at its start.
    anchored: dict[str | None, tuple[int, int, int]] = {}
    opened: list[tuple[str | None, int, int]] = []
    heights = [0]
    for event in yaml.parse(text, Loader=_LOADER):
        height = 0
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, nodes, characters))
            heights.append(0)
            nodes += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, nodes_before, characters_before = opened.pop()
            height = heights.pop() + 1
            anchored[anchor] = nodes - nodes_before, characters - characters_before, height
        elif isinstance(event, yaml.ScalarEvent):
            anchored[event.anchor] = 1, len(event.value), 0
            nodes += 1
            characters += len(event.value)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchored:
                raise UnreadableFile("has an alias that names no anchor, or one that holds it")
            more_nodes, more_characters, height = anchored[event.anchor]
            nodes += more_nodes
            characters += more_characters
        heights[-1] = max(heights[-1], height)
        _raise_if_over_limits(len(opened) + height, nodes, characters)


def _raise_if_over_limits(depth: int, nodes: int, characters: int) -> None:
    if depth > MAX_DEPTH:
        raise UnreadableFile(_TOO_DEEP_MESSAGE)
    if nodes > MAX_NODES or characters > MAX_EXPANDED_CHARACTERS:
        raise UnreadableFile(
            f"is over the limit of {MAX_NODES:,} values or {MAX_EXPANDED_CHARACTERS:,} "
            "characters, with its aliases expanded"
        )


def _convert(node: yaml.Node, head: yaml.Node, lines: Sequence[str]) -> Node:
    """Convert a PyYAML node. `head` gives its position, and is its key or the node itself."""
    # An alias is the anchored node itself, with the anchor's position.
    alias = node.start_mark.index < head.start_mark.index
    value: str | tuple[Node, ...] | dict[str, Node]
    if isinstance(node, yaml.MappingNode):
        pairs = [(key, child) for key, child in node.value if isinstance(key, yaml.ScalarNode)]
        value = {key.value: _convert(child, key, lines) for key, child in pairs}
        block = not node.flow_style and _children_start_lines(
            node, [key for key, _ in pairs], lines
        )
    elif isinstance(node, yaml.SequenceNode):
        value = tuple(_convert(child, child, lines) for child in node.value)
        block = not node.flow_style and _children_start_lines(node, node.value, lines)
        block = block and all(_text_before(child.start_mark, lines).strip() for child in node.value)
    else:
        value = node.value
        block = False
    line = head.start_mark.line + 1
    last_line = line if alias else _last_line(node, line, lines)
    quoted = bool(getattr(node, "style", None))
    return Node(value, line, last_line, head.start_mark.column, block and not alias, quoted)


def _children_start_lines(
    parent: yaml.Node, children: Sequence[yaml.Node], lines: Sequence[str]
) -> bool:
    numbers = [child.start_mark.line for child in children]
    in_order = numbers == sorted(set(numbers)) and all(n >= parent.start_mark.line for n in numbers)
    return in_order and not any(_text_before(c.start_mark, lines).strip(" -") for c in children)


def _last_line(node: yaml.Node, first: int, lines: Sequence[str]) -> int:
    if isinstance(node, yaml.ScalarNode) and node.style not in ("|", ">"):
        return int(node.end_mark.line) + 1
    if getattr(node, "flow_style", False):
        return int(node.end_mark.line) + 1
    # A block ends where the next thing starts, which is after any blank lines and comments.
    last = min(
        len(lines), int(node.end_mark.line) + bool(_text_before(node.end_mark, lines).strip())
    )
    while last > first and lines[last - 1].lstrip()[:1] in ("", "#"):
        last -= 1
    return max(first, last)


def _text_before(mark: yaml.Mark, lines: Sequence[str]) -> str:
    return lines[mark.line][: mark.column] if mark.line < len(lines) else ""
