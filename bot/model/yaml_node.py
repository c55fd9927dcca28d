"""A piece of a YAML file, with every scalar as it was written and the lines that it stands on."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import replace

Data: TypeAlias = "Node | str | int | Sequence[Data] | Mapping[str, Data]"
Path: TypeAlias = Sequence[str | int]

_MAX_KEY_PATH_LENGTH = 120
"""Every leaf repeats the keys above it, so a long key over many leaves could fill the memory."""


class Node(Struct, frozen=True, eq=False):
    """Two nodes are equal when they say the same, wherever they stand."""

    value: "str | tuple[Node, ...] | dict[str, Node]" = ""
    line: int = 0
    """Counted from 1, and that of its key if it has one. 0 for a node that is in no file."""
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
            return cls({key: cls.of(each) for key, each in data.items()})
        return cls(tuple(map(cls.of, data)))

    @property
    def text(self) -> str:
        return self.value if isinstance(self.value, str) else ""

    @property
    def entries(self) -> "Mapping[str, Node]":
        return self.value if isinstance(self.value, dict) else {}

    @property
    def items(self) -> "tuple[Node, ...]":
        """Its items. A workflow may write a list of one as that one alone."""
        return self.value if isinstance(self.value, tuple) else (self,) * bool(self.text)

    @property
    def texts(self) -> tuple[str, ...]:
        return tuple(item.text for item in self.items if item.text)

    def get(self, key: str) -> "Node":
        """Give the entry, or an empty node where there is none."""
        return self.entries.get(key, _EMPTY)

    def leaves(self, name: str = "") -> Iterator[tuple[str, str]]:
        """List each scalar under its keys, joined by dots."""
        if isinstance(self.value, str):
            yield name, self.value
        elif isinstance(self.value, tuple):
            for item in self.value:
                yield from item.leaves(name)
        else:
            for key, entry in self.value.items():
                yield from entry.leaves((f"{name}.{key}" if name else key)[:_MAX_KEY_PATH_LENGTH])

    def with_value(self, path: Path, data: "Data | None", before: str = "") -> "Node":
        """Copy it with one value set, or for None removed. A new key goes last, or `before` one."""
        key, *rest = path
        if isinstance(key, int):
            items = list(self.items)
            new = items[key].with_value(rest, data, before) if rest else data
            items[key : key + 1] = [] if new is None else [Node.of(new)]
            return replace(self, value=tuple(items))
        new = self.get(key).with_value(rest, data, before) if rest else data
        pairs = list(self.entries.items())
        keys = list(self.entries)
        at = next((keys.index(each) for each in (key, before) if each in keys), len(keys))
        pairs[at : at + (key in keys)] = [] if new is None else [(key, Node.of(new))]
        return replace(self, value=dict(pairs))


_EMPTY = Node()
