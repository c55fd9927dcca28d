"""An answer, before any platform has had its way with it. It holds text, never markup."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from msgspec import Struct, field

from bot.report.charts.shapes import Chart


class Span(Struct, frozen=True):
    text: str
    style: Literal["plain", "strong", "code", "quiet"] = "plain"
    url: str = ""
    """Only for words of Laptime's own, such as `log`: Discord cannot escape a link's label."""
    full_text: str = ""
    """The text before it was shortened, for a surface that has the room."""


class Row(Struct, frozen=True):
    spans: tuple[Span, ...]
    lead: str = ""
    """A figure set before the text, in a column of its own."""
    nested: bool = False
    lines: tuple[str, ...] = ()
    """Lines of a log or a file, shown under the text as they are, in a fixed width."""


class Section(Struct, frozen=True):
    title: str
    rows: tuple[Row, ...]
    omitted: int = 0
    """How many rows are left out, not counting those nested under them."""
    omitted_rows: tuple[Row, ...] = ()
    """The rows past its limit, for a reader who asks for all."""

    @property
    def lead_width(self) -> int:
        return max((len(row.lead) for row in self.rows), default=0)


class Action(Struct, frozen=True):
    """A button: a command, and the numbers it needs."""

    label: str
    verb: str
    ids: Mapping[str, int] = field(default_factory=dict)


class Attachment(Struct, frozen=True):
    name: str
    text: str


class Report(Struct, frozen=True):
    title: str
    url: str = ""
    subtitle: str = ""
    sections: tuple[Section, ...] = ()
    snippet: str = ""
    """Lines to copy, shown as they are."""
    notes: tuple[str, ...] = ()
    tone: Literal["plain", "good", "bad"] = "plain"
    chart: Chart | None = None
    attachment: Attachment | None = None
    actions: tuple[Action, ...] = ()
    repeat_action: Action | None = None
    """How to ask for this same answer, if numbers alone can say it."""
    from_row: int = 0
    """Set when every row was asked for: the number of the first that is shown, from 1."""
    pings: tuple[str, ...] = ()
    """Who is mentioned, as `user:ID` or `group:ID`. Nothing else ever pings."""
    data: dict[str, Any] = field(default_factory=dict)
    """The same answer for `--json`."""


def row(
    *parts: str | Span | None, lead: str = "", nested: bool = False, lines: Iterable[str] = ()
) -> Row:
    spans = (Span(part) if isinstance(part, str) else part for part in parts if part)
    return Row(tuple(span for span in spans if span.text), lead, nested, tuple(lines))


def section(title: str, rows: Iterable[Row | None], limit: int | None = None) -> Section:
    """Gather the rows that have something to say. A nested row stays or goes with its parent."""
    kept = [each for each in rows if each]
    beyond = [] if limit is None else [n for n, each in enumerate(kept) if not each.nested][limit:]
    end = min(beyond, default=len(kept))
    return Section(title, tuple(kept[:end]), len(beyond), tuple(kept[end:]))


def aside(*remarks: str | None) -> Span:
    """Set remarks after a name, more quietly."""
    return Span("".join(f" · {remark}" for remark in remarks if remark), "quiet")


def link(label: str, url: str) -> Span:
    return Span(label, url=url)


def pluralize(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")
