"""Writes a report's data as indented JSON, without holding all of a long list in memory."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec
from more_itertools import chunked

from bot.report.lazy_rows import LazyRows

_ROWS_PER_PIECE = 1000


def json_pieces(data: Mapping[str, Any]) -> Iterator[str]:
    yield "{"
    for index, (key, value) in enumerate(data.items()):
        yield f"{',' if index else ''}\n  {json.dumps(key)}: "
        if isinstance(value, LazyRows):
            yield from _row_pieces(value)
        else:
            yield json.dumps(value, indent=2).replace("\n", "\n  ")
    yield "\n}\n"


def _row_pieces(rows: LazyRows[Any]) -> Iterator[str]:
    yield "["
    for index, batch in enumerate(chunked(rows, _ROWS_PER_PIECE)):
        # The standard encoder escapes all non-ASCII text, but is fast only without an indent.
        text = msgspec.json.format(json.dumps(batch), indent=2)
        yield ("," if index else "") + text[1:-2].replace("\n", "\n  ")
    yield "\n  ]" if rows.items else "]"
