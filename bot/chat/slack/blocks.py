"""A Report as a Slack message.

Text goes in `rich_text` and `plain_text`, which Slack does not parse: `mrkdwn` has no escape for
`*`, `_` or a backtick.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from bot.commands.buttons import encode
from bot.report.fitting import (
    omitted_text,
    one_line,
    plain_text,
    preview_text,
    shrink_to_fit,
    truncate,
    utf16_length,
)
from bot.report.report import Report, Row, Section, Span

Json = dict[str, Any]

_MAX_BLOCKS_BYTES = 12_000
"""Slack has a limit on the whole of `blocks`, and does not say what it is."""
_MAX_TEXT_LENGTH = 3900


def rich_message(report: Report, image_id: str | None = None) -> Json:
    fitted = shrink_to_fit(
        report, lambda report: len(json.dumps(_blocks(report, image_id))) <= _MAX_BLOCKS_BYTES
    )
    preview = truncate(preview_text(fitted) or plain_text(fitted), 500)
    return _message(_pings(fitted) + _escape(preview)) | {"blocks": _blocks(fitted, image_id)}


def plain_message(report: Report) -> Json:
    def text(report: Report) -> str:
        return _pings(report) + _escape(plain_text(report))

    fitted = shrink_to_fit(report, lambda shorter: utf16_length(text(shorter)) <= _MAX_TEXT_LENGTH)
    return _message(truncate(text(fitted), _MAX_TEXT_LENGTH))


def minimal_rich_message(report: Report) -> Json:
    """Build the simplest rich-text message. Slack lets only rich text replace rich text."""
    fitted = shrink_to_fit(
        report, lambda report: utf16_length(plain_text(report)) <= _MAX_TEXT_LENGTH
    )
    return plain_message(fitted) | {
        "blocks": [_rich_text_block("section", [_text(plain_text(fitted))])]
    }


def csv_excerpt(report: Report) -> Json:
    """Build a message with as many CSV rows as fit, for use when the file upload fails."""
    assert report.attachment
    lines = report.attachment.text.splitlines()
    while utf16_length("\n".join(lines)) > 6000:
        lines = lines[: len(lines) * 9 // 10]
    omitted = report.attachment.text.count("\n") - len(lines)
    message = rich_message(report)
    message["blocks"].insert(1, _rich_text_block("preformatted", [_text("\n".join(lines))]))
    if omitted:
        note = f"The file could not be sent, and {omitted:,} more rows do not fit here."
        message["blocks"].insert(2, context_block(note))
    return message


def _message(text: str) -> Json:
    literal = {"mrkdwn": False, "parse": "none", "unfurl_links": False, "unfurl_media": False}
    return {"text": text, **literal}


def _escape(text: str) -> str:
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"(?i)@(?=here|channel|everyone|group)", "@\u200b", text)


def _pings(report: Report) -> str:
    forms = {"user": "<@{}> ", "group": "<!subteam^{}> "}
    pairs = (ping.split(":") for ping in report.pings)
    return "".join(forms[kind].format(name) for kind, name in pairs)


def _blocks(report: Report, image_id: str | None) -> list[Json]:
    blocks = []
    if report.title:
        blocks.append(
            _rich_text_block("section", [_span(Span(report.title, "strong", report.url))])
        )
    if report.subtitle:
        blocks.append(context_block(report.subtitle))
    parts = ([*_section(section)] for section in report.sections)
    blocks += ({"type": "rich_text", "elements": elements} for elements in parts if elements)
    if report.snippet:
        blocks.append(_rich_text_block("preformatted", [_text(report.snippet)]))
    if image_id and report.chart:
        alt = truncate(one_line(report.chart.alt), 1000)
        blocks.append({"type": "image", "slack_file": {"id": image_id}, "alt_text": alt})
    if report.pings:
        pings = {"type": "mrkdwn", "text": _pings(report).strip(), "verbatim": True}
        blocks.append({"type": "section", "text": pings})
    if report.notes:
        blocks.append(context_block(*report.notes[:10]))
    if buttons := {encode(action): action.label for action in report.actions[:25]}:
        blocks.append(
            {"type": "actions", "elements": [_button(*button) for button in buttons.items()]}
        )
    return blocks


def _section(section: Section) -> Iterator[Json]:
    lines = [[_span(Span(section.title, "strong"))]] if section.title else []
    width = section.lead_width
    for row in section.rows:
        lines += filter(None, [_row(row, width)])
        if any(row.lines):
            yield from _paragraph(lines)
            yield _rich_text_element("preformatted", [_text("\n".join(row.lines))])
            lines = []
    if section.omitted:
        lines.append([_text(omitted_text(section))])
    yield from _paragraph(lines)


def _paragraph(lines: list[list[Json]]) -> Iterator[Json]:
    if elements := [element for line in lines for element in (_text("\n"), *line)][1:]:
        yield _rich_text_element("section", _merge_plain_elements(elements))


def _row(row: Row, lead_width: int) -> list[Json]:
    lead = [_span(Span(row.lead.rjust(lead_width), "code")), _text("  ")] if row.lead else []
    indent = [_text("\u2003\u2003↳ ")] if row.nested else []
    return [*lead, *indent, *map(_span, row.spans)]


def _merge_plain_elements(elements: list[Json]) -> list[Json]:
    """Merge adjacent unstyled text elements, so that more rows fit in Slack's size limit."""
    joined: list[Json] = []
    for element in elements:
        if joined and joined[-1].keys() == element.keys() == {"type", "text"}:
            joined[-1] = _text(joined[-1]["text"] + element["text"])
        else:
            joined.append(element)
    return joined


def _span(span: Span) -> Json:
    element = {"type": "link", "url": span.url, "text": span.text} if span.url else _text(span.text)
    style = {"strong": "bold", "code": "code"}.get(span.style)
    return element | {"style": {style: True}} if style else element


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def plain_text_object(text: str) -> Json:
    return {"type": "plain_text", "text": text, "emoji": False}


def _rich_text_block(kind: str, elements: list[Json]) -> Json:
    return {"type": "rich_text", "elements": [_rich_text_element(kind, elements)]}


def _rich_text_element(kind: str, elements: list[Json]) -> Json:
    return {"type": f"rich_text_{kind}", "elements": elements}


def context_block(*notes: str) -> Json:
    return {"type": "context", "elements": list(map(plain_text_object, notes))}


def _button(code: str, label: str) -> Json:
    return {
        "type": "button",
        "text": plain_text_object(label or "Open"),
        "action_id": code,
        "value": code,
    }
