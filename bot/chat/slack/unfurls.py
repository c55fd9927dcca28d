"""Shows a run's result under a pasted link. Everyone in the channel sees the preview."""

import asyncio
import logging
from itertools import starmap

from msgspec.structs import replace

from bot.chat.slack.api import translate_errors
from bot.chat.slack.blocks import Json, context_block, plain_text_object
from bot.chat.slack.poster import SlackChat
from bot.commands.definition import Request
from bot.commands.dispatch import Dispatcher
from bot.commands.pasted_links import request_to_unfurl
from bot.model.caller import Caller
from bot.model.errors import LaptimeError
from bot.report.fitting import plain_text, sanitize, truncate
from bot.report.report import Report, Row, Section, section

_MAX_LINKS = 5


async def unfurl(chat: SlackChat, dispatcher: Dispatcher, event: Json, caller: Caller) -> None:
    """Preview the run links in a message. A link that cannot be answered is skipped silently."""
    if event.get("source") == "composer" or event.get("channel") == "COMPOSER":
        # A draft could be sent to any channel, so its preview shows only public repositories.
        caller = replace(caller, channel="composer", parent_scopes=())
    hosts = dispatcher.app.settings.link_hosts
    candidates = ((link["url"], request_to_unfurl(link["url"], hosts)) for link in event["links"])
    requests = [(url, request) for url, request in dict(candidates).items() if request][:_MAX_LINKS]
    unfurls: Json = {}

    async def answer(url: str, request: Request) -> None:
        reply = await dispatcher.answer(lambda: request, caller)
        if not reply.failed:
            unfurls[url] = _build_unfurl(reply.report)

    await asyncio.gather(*starmap(answer, requests))
    if not unfurls:
        return
    where = {key: event.get(key) for key in ("unfurl_id", "source")}
    if not all(where.values()):
        where = {"channel": event["channel"], "ts": event["message_ts"]}
    try:
        with translate_errors():
            await chat.client.chat_unfurl(unfurls=unfurls, **where)
    except LaptimeError as error:
        logging.getLogger(__name__).warning("Could not unfurl a link: %s", error)


def _build_unfurl(report: Report) -> Json:
    """Build a preview from a report's title and first rows. Unfurls allow no rich text or links."""

    report = sanitize(report)
    first = map(_first_rows, report.sections[:2])
    evidence = truncate(plain_text(Report("", sections=tuple(first))), 3000)
    blocks = [
        {"type": "section", "text": plain_text_object(text)}
        for text in (report.title, evidence)
        if text
    ]
    if report.subtitle:
        blocks.append(context_block(report.subtitle))
    return {"blocks": blocks}


def _first_rows(whole: Section) -> Section:
    def unlinked(row: Row) -> Row:
        ends_in_a_link = row.spans[1:] and row.spans[-1].url and row.spans[-2].text == " · "
        return replace(row, spans=row.spans[:-2]) if ends_in_a_link else row

    first = section(whole.title, map(unlinked, whole.rows), 3)
    return replace(first, omitted=first.omitted + whole.omitted)
