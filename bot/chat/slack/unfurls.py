"""A run's result under its link. Everyone in the channel sees it, and nobody asked for it."""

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
    """Say nothing of a link that cannot be answered, whatever the reason."""
    if event.get("source") == "composer" or event.get("channel") == "COMPOSER":
        # A draft can be sent to any channel, so it is in none, and sees only what is public.
        caller = replace(caller, channel="composer", parent_scopes=())
    hosts = dispatcher.app.settings.link_hosts
    found = ((each["url"], request_to_unfurl(each["url"], hosts)) for each in event["links"])
    asked = [(url, request) for url, request in dict(found).items() if request][:_MAX_LINKS]
    unfurls: Json = {}

    async def answer(url: str, request: Request) -> None:
        reply = await dispatcher.answer(lambda: request, caller)
        if not reply.failed:
            unfurls[url] = _build_unfurl(reply.report)

    await asyncio.gather(*starmap(answer, asked))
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
    """Give the answer and its first evidence. An unfurl takes no rich text, and so no links."""

    report = sanitize(report)
    first = map(_first_rows, report.sections[:2])
    evidence = truncate(plain_text(Report("", sections=tuple(first))), 3000)
    blocks = [
        {"type": "section", "text": plain_text_object(each)}
        for each in (report.title, evidence)
        if each
    ]
    return {"blocks": blocks + [context_block(report.subtitle)] * bool(report.subtitle)}


def _first_rows(whole: Section) -> Section:
    def unlinked(row: Row) -> Row:
        ends_in_a_link = row.spans[1:] and row.spans[-1].url and row.spans[-2].text == " · "
        return replace(row, spans=row.spans[:-2]) if ends_in_a_link else row

    first = section(whole.title, map(unlinked, whole.rows), 3)
    return replace(first, omitted=first.omitted + whole.omitted)
