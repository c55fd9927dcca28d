"""A YAML tree that keeps every scalar as text and records its line numbers."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import replace

Data: TypeAlias = "Node | str | int | Sequence[Data] | Mapping[str, Data]"
Path: TypeAlias = Sequence[str | int]

_MAX_KEY_PATH_LENGTH = 120
"""Every leaf repeats the keys above it, so a long key over many leaves could fill the memory."""


class Node(Struct, frozen=True, eq=False):
    """A YAML node. Two nodes are equal if their values are equal, whatever their positions."""

    value: "str | tuple[Node, ...] | dict[str, Node]" = ""
    line: int = 0
    """The 1-based line of the node, or of its key if it has one. 0 if it is not from a file."""
    last_line: int = 0
    column: int = 0
    is_block: bool = False
    """Whether each of its children starts a line, and so can be edited alone."""
    quoted: bool = False

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and self.value == other.value

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.value)

    @classmethod
    def of(cls, data: Data) -> "Node":
        if isinstance(data, Node):
            return data
        if isinstance(data, str | int):
            return cls(str(data))
        if isinstance(data, Mapping):
            return cls({key: cls.of(value) for key, value in data.items()})
        return cls(tuple(map(cls.of, data)))

    @property
    def text(self) -> str:
        return self.value if isinstance(self.value, str) else ""

    @property
    def entries(self) -> "Mapping[str, Node]":
        return self.value if isinstance(self.value, dict) else {}

    @property
    def items(self) -> "tuple[Node, ...]":
        """The node's items. A scalar counts as a list of one item, as it does in a workflow."""
        if isinstance(self.value, tuple):
            return self.value
        return (self,) if self.text else ()

    @property
    def texts(self) -> tuple[str, ...]:
        return tuple(item.text for item in self.items if item.text)

    def get(self, key: str) -> "Node":
        """Return the entry for a key, or an empty node if there is none."""
        return self.entries.get(key, _EMPTY)

    def leaves(self, name: str = "") -> Iterator[tuple[str, str]]:
        """Yield each scalar with its path of keys, joined by dots."""
        if isinstance(self.value, str):
            yield name, self.value
        elif isinstance(self.value, tuple):
            for item in self.value:
                yield from item.leaves(name)
        else:
            for key, entry in self.value.items():
                yield from entry.leaves((f"{name}.{key}" if name else key)[:_MAX_KEY_PATH_LENGTH])

    def with_value(self, path: Path, data: "Data | None", before: str = "") -> "Node":
        """Return a copy with the value at `path` set, or removed if `data` is None.

        A new key is inserted before the key `before`, or else at the end.
        """
        key, *rest = path
        if isinstance(key, int):
            items = list(self.items)
            new = items[key].with_value(rest, data, before) if rest else data
            items[key : key + 1] = [] if new is None else [Node.of(new)]
            return replace(self, value=tuple(items))
        new = self.get(key).with_value(rest, data, before) if rest else data
        pairs = list(self.entries.items())
        keys = list(self.entries)
        index = next((keys.index(name) for name in (key, before) if name in keys), len(keys))
        end = index + 1 if key in keys else index
        pairs[index:end] = [] if new is None else [(key, Node.of(new))]
        return replace(self, value=dict(pairs))


_EMPTY = Node()
