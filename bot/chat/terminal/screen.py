"""Renders a Report as terminal lines. Its text is never interpreted as markup."""

import os
from collections.abc import Iterator

from rich.console import Console
from rich.rule import Rule
from rich.style import Style
from rich.text import Text

from bot.chat.terminal.text_charts import draw_text_chart
from bot.report.fitting import omitted_text, sanitize
from bot.report.report import Report, Row, Span


def show(report: Report) -> None:
    console = Console(soft_wrap=True)
    for line in report_lines(report, console):
        console.print(line)


def show_heading(text: str) -> None:
    Console().print("", Rule(Text(text, "bold"), align="left", style="dim"))


def report_lines(report: Report, console: Console) -> Iterator[Text]:
    report = sanitize(report)
    colour = {"good": "green", "bad": "red", "plain": ""}[report.tone]
    linked = report.url if report.title and _supports_links(console) else None
    if report.title:
        yield Text(report.title, Style.parse(f"bold {colour}") + Style(link=linked or None))
    yield from (Text(line, "dim") for line in (report.subtitle, not linked and report.url) if line)
    for section in report.sections:
        yield Text()
        if section.title:
            yield Text(section.title, "bold")
        width = section.lead_width
        for row in section.rows:
            if row.spans or row.lead or not row.lines:
                yield _row(row, width, console)
            yield from (Text(f"    {line}") for line in row.lines)
        if section.omitted:
            yield Text(f"  {omitted_text(section)}", "dim")
    if report.chart:
        yield Text()
        yield from draw_text_chart(report.chart, min(console.width, 120))
    if report.snippet:
        yield Text(report.snippet)
    if report.notes:
        yield Text()
        yield from (Text(note, "dim") for note in report.notes)


def _supports_links(console: Console) -> bool:
    """Guess whether the terminal shows hyperlinks, since there is no way to query it.

    The excluded terminals are known to show a link's text and drop its URL.
    """
    lacking = os.getenv("TERM_PROGRAM") == "Apple_Terminal" or os.getenv("TERM") == "linux"
    return bool(console.color_system) and not (lacking or console.legacy_windows)


def _row(row: Row, lead_width: int, console: Console) -> Text:
    def line(*, whole: bool) -> Text:
        lead = f"  {row.lead:>{lead_width}}  " if lead_width else ""
        spans = (_span(span, whole, _supports_links(console)) for span in row.spans)
        text = Text.assemble((lead, "cyan"), "  " if row.nested else "", *spans)
        return Text.assemble(text, style="dim") if row.nested else text

    whole = line(whole=True)
    fits = not console.is_terminal or whole.cell_len <= console.width
    return whole if fits else line(whole=False)


def _span(span: Span, whole: bool, can_link: bool) -> Text:
    text = span.full_text if whole and span.full_text else span.text
    if span.url and can_link:
        return Text(text, Style(link=span.url, underline=True))
    if span.url and text.isalpha():
        # Without a link, a label such as `log` is useless, so show the URL. `#161` is kept.
        return Text(span.url)
    return Text(text, {"strong": "bold", "code": "cyan", "quiet": "dim"}.get(span.style, ""))
