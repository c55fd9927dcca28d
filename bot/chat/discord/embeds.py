"""Renders a Report as a Discord message, within the size limits that discord.py does not check."""

import asyncio
import io
import re
from typing import Any

import discord

from bot.commands.buttons import encode
from bot.report.fitting import (
    omitted_text,
    one_line,
    plain_text,
    shrink_to_fit,
    truncate,
    utf16_length,
)
from bot.report.report import Report, Row, Section, Span

Message = dict[str, Any]
"""The arguments of `send`."""

_MAX_DESCRIPTION_LENGTH = 4096
_MAX_FOOTER_LENGTH = 1600
_MAX_CONTENT_LENGTH = 2000


async def message_variants(report: Report, png: bytes | None) -> list[Message]:
    """List the variants of a message, from the richest to plain text, which is always accepted."""
    # Fitting a long report takes many tries. Buttons have to be made on the event loop.
    fitted, plain = await asyncio.to_thread(lambda: (_fit_to_embed(report), _plain_message(report)))
    variants = [_rich_message(fitted), plain]
    if png or report.attachment:
        return [_with_files(_rich_message(fitted), report, png), *variants]
    return variants


def as_edit(message: Message) -> Message:
    """Turn `send` arguments into `edit` arguments that also clear the old embed, view and files."""
    rest = {key: value for key, value in message.items() if key != "files"}
    return {"embed": None, "view": None, "attachments": message.get("files", [])} | rest


def escape(text: str) -> str:
    """Escape markup, links and mentions. discord.py's own escaping does not cover links."""
    text = re.sub(r"[\\*_~`|\[\]<>]|:(?=//)", r"\\\g<0>", text)
    text = re.sub(r"(?m)^( *)([#+-])", r"\1\\\2", text)
    text = re.sub(r"(?m)^( *\d+)\.(?= )", r"\1\\.", text)
    return re.sub(r"@(?=everyone|here|[!&]?\d)", "@\u200b", text)


def _fit_to_embed(report: Report) -> Report:
    return shrink_to_fit(
        report, lambda shorter: utf16_length(_description(shorter)) <= _MAX_DESCRIPTION_LENGTH
    )


def _rich_message(report: Report) -> Message:
    embed = discord.Embed(
        title=truncate(escape(report.title), 256) or None,
        url=report.url or None,
        description=_description(report) or None,
        colour={"good": 0x2DA44E, "bad": 0xCF222E, "plain": None}[report.tone],
    )
    if report.notes:
        # A footer is never read as markup.
        embed.set_footer(text=truncate("\n".join(report.notes), _MAX_FOOTER_LENGTH))
    # A phone shows the content if there is any, and the embed's title if not.
    content = escape(report.title) if report.pings else ""
    return _content_with_pings(report, content) | {"embed": embed, "view": _buttons(report)}


def _plain_message(report: Report) -> Message:
    def content(report: Report) -> str:
        return str(_content_with_pings(report, escape(plain_text(report)))["content"])

    report = shrink_to_fit(
        report, lambda report: utf16_length(content(report)) <= _MAX_CONTENT_LENGTH
    )
    return _content_with_pings(report, "") | {
        "content": truncate(content(report), _MAX_CONTENT_LENGTH)
    }


def _with_files(message: Message, report: Report, png: bytes | None) -> Message:
    files = []
    if png and report.chart:
        alt = truncate(one_line(report.chart.alt), 1024)
        files.append(discord.File(io.BytesIO(png), "chart.png", description=alt))
        message["embed"].set_image(url="attachment://chart.png")
    if table := report.attachment:
        files.append(discord.File(io.BytesIO(table.text.encode()), table.name))
    return message | {"files": files}


def _content_with_pings(report: Report, text: str) -> Message:
    pairs = [ping.split(":") for ping in report.pings if ping.partition(":")[2].isdecimal()]
    users, roles = (
        [discord.Object(int(name)) for kind, name in pairs if kind == wanted]
        for wanted in ("user", "group")
    )
    parts = [
        *(f"<@{target.id}>" for target in users),
        *(f"<@&{target.id}>" for target in roles),
        text,
    ]
    allowed = discord.AllowedMentions(
        everyone=False, users=users or False, roles=roles or False, replied_user=False
    )
    return {"content": " ".join(parts).strip() or None, "allowed_mentions": allowed}


def _buttons(report: Report) -> discord.ui.View:
    view = discord.ui.View(timeout=None)
    for code, label in {encode(action): action.label for action in report.actions[:25]}.items():
        view.add_item(discord.ui.Button(label=label or "Open", custom_id=code))
    # Clicks are read from their ids alone. discord.py does not keep a stopped view in memory.
    view.stop()
    return view


def _description(report: Report) -> str:
    parts = (escape(report.subtitle), *map(_section, report.sections), _code_block(report.snippet))
    return "\n\n".join(filter(None, parts))


def _section(section: Section) -> str:
    title = _span(Span(section.title, "strong")) if section.title else ""
    width = section.lead_width
    rows = (_row(row, width) for row in section.rows)
    return "\n".join(filter(None, (title, *rows, omitted_text(section))))


def _row(row: Row, lead_width: int) -> str:
    lead = f"`{row.lead:\u00a0>{lead_width}}` " if row.lead else ""
    indent = "\u200b\u2003\u2003↳ " if row.nested else ""
    text = lead + indent + "".join(map(_span, row.spans))
    return "\n".join(filter(None, (text, _code_block("\n".join(row.lines)))))


def _code_block(text: str) -> str:
    return f"```\n{_replace_backticks(text)}\n```" if text.strip() else ""


def _span(span: Span) -> str:
    if span.url:
        return f"[{span.text}]({span.url})"
    if span.style == "code":
        return f"`{_replace_backticks(span.text)}`"
    if span.style == "strong":
        # Discord shows bold only if no space separates the asterisks from the text.
        return re.sub(r"\S(?:.*\S)?", r"**\g<0>**", escape(span.text))
    return escape(span.text)


def _replace_backticks(text: str) -> str:
    # Backslash escapes do not work inside code, so a similar character is used instead.
    return text.replace("`", "ˋ")
