"""Write a table as a CSV attachment that is safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence

from bot.report.fitting import one_line
from bot.report.report import Attachment


def csv_file(name: str, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> Attachment:
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows((_cell(row[column]) for column in columns) for row in rows)
    return Attachment(f"{name}.csv", out.getvalue())


def _cell(value: object) -> object:
    if isinstance(value, list | tuple):
        value = ", ".join(map(str, value))
    if not isinstance(value, str):
        return value
    text = one_line(value).strip()
    # A spreadsheet would run these as a formula.
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text
