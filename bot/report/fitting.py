"""Sanitize a `Report` and shorten it to a platform's limits. Every chat adapter uses this."""

import re
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from bot.report.report import Action, Report, Row, Section, Span

_ESCAPE_SEQUENCE = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)"
# Controls, the marks that reorder text, and surrogates, which cannot be encoded.
_UNPRINTABLE = r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\u2028\u2029\ud800-\udfff]"
_MIN_LINES = 3
_MAX_ROWS = 100


def one_line(text: str) -> str:
    """Remove escape sequences, and replace control and text-direction characters with a space."""
    return re.sub(rf"(?:{_UNPRINTABLE} *)+", " ", re.sub(_ESCAPE_SEQUENCE, "", text))


def json_data(report: Report) -> dict[str, Any]:
    """Return the object that `--json` prints: a report's data and its notes."""
    return {**report.data, "notes": [one_line(note) for note in report.notes if note]}


def truncate(text: str, limit: int) -> str:
    """Shorten to a limit in UTF-16 units, which is how the platforms count."""
    units = text.encode("utf-16-le")
    if len(units) <= 2 * limit:
        return text
    return units[: 2 * (limit - 1)].decode("utf-16-le", "ignore") + "…"


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def sanitize(report: Report) -> Report:
    """Put each text of a report on one line, limit its length, and drop unsafe URLs."""

    def clean(text: str, limit: int) -> str:
        return truncate(one_line(text), limit)

    def sanitize_span(span: Span) -> Span:
        url = span.url if re.fullmatch(r"https?://[^\s<>|()]{1,400}", span.url) else ""
        return Span(clean(span.text, 500), span.style, url, one_line(span.full_text))

    def sanitize_row(row: Row) -> Row:
        lines = tuple(clean(line.expandtabs(4), 200) for line in row.lines)
        return replace(row, spans=tuple(map(sanitize_span, row.spans)), lines=lines)

    return replace(
        report,
        title=clean(report.title, 150),
        url=sanitize_span(Span("", url=report.url)).url,
        subtitle=clean(report.subtitle, 250),
        sections=tuple(
            Section(
                clean(section.title, 120), tuple(map(sanitize_row, section.rows)), section.omitted
            )
            for section in report.sections
            if section.rows
        ),
        snippet=truncate("\n".join(map(one_line, report.snippet.splitlines())), 400),
        notes=tuple(clean(note, 300) for note in report.notes if note),
        actions=tuple(replace(action, label=clean(action.label, 40)) for action in report.actions),
    )


def with_all_rows(report: Report, from_row: int = 1) -> Report:
    """Restore the rows beyond each section's limit, and skip the rows before `from_row`."""
    sections = []
    to_skip = from_row - 1
    for section in (*report.sections, *report.details):
        rows = (*section.rows, *section.omitted_rows)
        lost = 0 if section.omitted_rows else section.omitted
        sections.append(Section(section.title, rows[max(to_skip, 0) :], lost))
        to_skip -= len(rows)
    return replace(report, sections=tuple(sections), details=(), from_row=from_row)


def shrink_to_fit(report: Report, fits: Callable[[Report], bool]) -> Report:
    """Sanitize a report, and drop rows until it fits or has no rows left.

    The longest section is shortened first. If the reader asked for all rows, the last section is
    shortened first, so that pages stay in order. A report with a `repeat_action` gets a button that
    shows the omitted rows.
    """
    report = sanitize(report)
    while not fits(fitted := _with_more_button(report)):
        if not (filled := [section for section in reversed(report.sections) if section.rows]):
            break
        to_shorten = filled[0] if report.from_row else max(filled, key=_section_size)
        shorter = _shorten_section(to_shorten, may_cut_lines=not (report.from_row and filled[1:]))
        sections = tuple(
            shorter if section is to_shorten else section for section in report.sections
        )
        report = replace(report, sections=sections)
    return fitted


def _section_size(section: Section) -> tuple[int, int]:
    lines = sum(len(row.lines) for row in section.rows)
    return len(section.rows), lines if lines > _MIN_LINES else 0


def _shorten_section(section: Section, *, may_cut_lines: bool) -> Section:
    """Drop a section's last row and its nested rows. A single row loses its log lines first."""
    rows = section.rows
    if may_cut_lines and len(rows) == 1 and len(lines := rows[0].lines) > _MIN_LINES:
        lines = (*lines[: min(len(lines) - 2, _MAX_ROWS)], "…")
        return replace(section, rows=(replace(rows[0], lines=lines),))
    ends = range(min(len(rows) - 1, _MAX_ROWS), -1, -1)
    keep = next((end for end in ends if end and not rows[end].nested), ends[0])
    dropped = sum(not row.nested for row in rows[keep:]) or len(rows) - keep
    return Section(section.title, rows[:keep], section.omitted + dropped)


def _with_more_button(report: Report) -> Report:
    has_more = report.details or any(section.omitted for section in report.sections)
    if not (report.repeat_action and has_more):
        return report
    shown = max(1, sum(len(section.rows) for section in report.sections))
    label, first = ("Show more", report.from_row + shown) if report.from_row else ("Show all", 1)
    button = Action(
        label, report.repeat_action.verb, {**report.repeat_action.ids, "from_row": first}
    )
    return replace(report, actions=(button, *report.actions))


def preview_text(report: Report) -> str:
    """Return a sanitized report's title for a push notification, with the repository's name."""
    repo_match = re.match(r"https?://[^/]+/(?P<repo>[^/]+/(?P<name>[^/?#]+))", report.url)
    if (
        not repo_match
        or repo_match["repo"] in report.title
        or f" {repo_match['name']} · " in f" {report.title}"
    ):
        return report.title
    return f"{report.title} · {repo_match['repo']}"


def omitted_text(section: Section) -> str:
    return f"… and {section.omitted:,} more" if section.omitted else ""


def plain_text(report: Report) -> str:
    """Render a sanitized report as plain text, for when a platform rejects the rich form."""
    lines = [report.title, report.subtitle, report.url]
    for section in report.sections:
        lines.append(f"\n{section.title}".rstrip(" "))
        for row in section.rows:
            lines.append(f"{row.lead}  {''.join(s.text for s in row.spans)}".strip())
            lines += (f"│ {line}" for line in row.lines)
        lines.append(omitted_text(section))
    text = "\n".join(filter(None, [*lines, report.snippet, *report.notes]))
    return re.sub(r"\n{3,}", "\n\n", text).strip()
