"""Reads Slack's `app_mention` and `message.im` events, and answers in the thread."""

import re

from bot.chat.mentions import Mention, answer_mention
from bot.chat.slack.api import translate_errors
from bot.chat.slack.blocks import Json, csv_excerpt
from bot.chat.slack.files import share_file
from bot.chat.slack.poster import SlackChat
from bot.commands.dispatch import Dispatcher
from bot.model.caller import Caller
from bot.report.report import Report

_WRITTEN_SUBTYPES = (None, "thread_broadcast", "file_share")
"""The other subtypes report an edit, a deletion or some other change."""


async def answer_event(
    chat: SlackChat, dispatcher: Dispatcher, event: Json, caller: Caller
) -> None:
    """Answer an event if a person wrote it to the bot, and ignore it otherwise."""
    is_direct = event.get("channel_type") == "im"
    from_person = event.get("user") not in (None, "USLACKBOT") and not event.get("bot_id")
    is_addressed = is_direct or event["type"] == "app_mention"
    if not (from_person and is_addressed and event.get("subtype") in _WRITTEN_SUBTYPES):
        return
    text = re.sub(rf"<@{chat.identity['user_id']}(\|[^>]*)?>", "", event.get("text") or "")
    parent = event.get("thread_ts")
    thread = parent or (None if is_direct else event["ts"])

    async def post(report: Report, key: str) -> str:
        where = {"channel": event["channel"], "thread_ts": thread}
        if report.attachment and not await share_file(chat.client, report.attachment, **where):
            with translate_errors():
                response = await chat.client.chat_postMessage(**where, **csv_excerpt(report))
            posted_id = response["ts"]
        else:
            posted_id = await chat.post(caller.channel, report, key, thread)
        return str(thread or posted_id)

    await answer_mention(dispatcher, Mention(caller, event["ts"], text, parent), post)
