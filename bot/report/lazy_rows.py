"""A long list for a report's data, whose items are built only while they are written."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, TypeVar

from msgspec import Struct

T = TypeVar("T")


class LazyRows(Struct, Generic[T], frozen=True):
    items: Sequence[T]
    to_data: Callable[[T], dict[str, Any]]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return map(self.to_data, self.items)
