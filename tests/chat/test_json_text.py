"""A terminal's JSON is the same whether a list is built at once or while it is written."""

import json

import pytest

from bot.chat.terminal.json_text import json_pieces
from bot.report.lazy_rows import LazyRows


@pytest.mark.parametrize("count", [0, 1, 1000, 1001])
def test_lazy_rows_are_written_like_a_list(count):
    rows = LazyRows(range(count), lambda n: {"id": f"é\n\x9b{n}", "owners": [], "of": [n / 7]})
    data = {"totals": {"tests": count}, "tests": rows, "notes": ["a\nb"]}

    assert "".join(json_pieces(data)) == json.dumps(data | {"tests": list(rows)}, indent=2) + "\n"
