"""The platform-independent form of a reply. It holds plain text, never markup."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from msgspec import Struct, field

from bot.report.charts.shapes import Chart


class Span(Struct, frozen=True):
    """A piece of text with one style."""

    text: str
    style: Literal["plain", "strong", "code", "quiet"] = "plain"
    url: str = ""
    """A link target. Use it only with fixed labels such as `log`: Discord cannot escape a label."""
    full_text: str = ""
    """The text before it was shortened, for output that has room for it."""


class Row(Struct, frozen=True):
    spans: tuple[Span, ...]
    lead: str = ""
    """A short value, such as a duration, shown in its own column before the text."""
    nested: bool = False
    """Whether the row is a detail of the row above, and is indented under it."""
    lines: tuple[str, ...] = ()
    """Lines from a log or a file, shown unchanged under the text in a fixed-width font."""


class Section(Struct, frozen=True):
    title: str
    rows: tuple[Row, ...]
    omitted: int = 0
    """The number of rows left out, not counting nested rows."""
    omitted_rows: tuple[Row, ...] = ()
    """The rows beyond the section's limit, kept for a reader who asks for all rows."""

    @property
    def lead_width(self) -> int:
        return max((len(row.lead) for row in self.rows), default=0)


class Action(Struct, frozen=True):
    """A button that runs the command `verb` with the numeric arguments `ids`."""

    label: str
    verb: str
    ids: Mapping[str, int] = field(default_factory=dict)


class Attachment(Struct, frozen=True):
    name: str
    text: str


class Report(Struct, frozen=True):
    """A reply or notification that the terminal, Slack and Discord each render in their own way."""

    title: str
    url: str = ""
    subtitle: str = ""
    sections: tuple[Section, ...] = ()
    snippet: str = ""
    """Text for the reader to copy, shown unchanged."""
    notes: tuple[str, ...] = ()
    tone: Literal["plain", "good", "bad"] = "plain"
    chart: Chart | None = None
    attachment: Attachment | None = None
    actions: tuple[Action, ...] = ()
    repeat_action: Action | None = None
    """The action that produces this report again, if numeric IDs are enough to identify it."""
    from_row: int = 0
    """The 1-based number of the first row shown if all rows were requested, otherwise 0."""
    pings: tuple[str, ...] = ()
    """The people to mention, as `user:ID` or `group:ID`. No other text causes a mention."""
    data: dict[str, Any] = field(default_factory=dict)
    """The report's content as `--json` prints it."""
    details: tuple[Section, ...] = ()
    """Sections that are shown only to a reader who asks for all rows."""


def row(
    *parts: str | Span | None, lead: str = "", nested: bool = False, lines: Iterable[str] = ()
) -> Row:
    """Build a row from strings and spans, skipping those that are empty or None."""
    spans = (Span(part) if isinstance(part, str) else part for part in parts if part)
    return Row(tuple(span for span in spans if span.text), lead, nested, tuple(lines))


def section(title: str, rows: Iterable[Row | None], limit: int | None = None) -> Section:
    """Build a section of up to `limit` rows, skipping None. Nested rows stay with their parent."""
    kept = [item for item in rows if item]
    top_level = [index for index, item in enumerate(kept) if not item.nested]
    beyond = [] if limit is None else top_level[limit:]
    end = min(beyond, default=len(kept))
    return Section(title, tuple(kept[:end]), len(beyond), tuple(kept[end:]))


def aside(*remarks: str | None) -> Span:
    """Join the non-empty remarks into a muted span, each preceded by ` · `."""
    return Span("".join(f" · {remark}" for remark in remarks if remark), "quiet")


def link(label: str, url: str) -> Span:
    return Span(label, url=url)


def pluralize(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")
