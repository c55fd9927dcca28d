"""Getting an answer to whoever asked in Slack."""

import asyncio
import logging
from collections.abc import Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace
from slack_sdk.webhook.async_client import AsyncWebhookClient

from bot.chat.posting import CALL_TIMEOUT_SECONDS, log_and_ignore, send_with_fallback
from bot.chat.slack.api import translate_errors
from bot.chat.slack.blocks import Json, csv_excerpt
from bot.chat.slack.files import share_file
from bot.chat.slack.poster import SlackChat
from bot.commands.dispatch import Reply
from bot.model.errors import LaptimeError, Rejected, Unavailable


class ReplyTarget(Struct, frozen=True):
    channel: str
    user: str
    response_url: str
    from_ephemeral: bool = False
    """Whether they pressed a button on a message that only they see."""


async def send_reply(chat: SlackChat, reply: Reply, asker: ReplyTarget) -> None:
    """Use the response URL, which works in any channel, for all that Slack documents of it.

    It does not document a picture there, or a public answer to a click on a private message. Those
    go by the Web API where the bot is in the channel.
    """
    in_place = reply.turns_page and asker.from_ephemeral
    forms = await _reply_variants(chat, reply, asker)
    if not in_place and (reply.report.chart or (reply.public and asker.from_ephemeral)):
        with log_and_ignore("reply through the Web API", LaptimeError):
            return await send_with_fallback(forms, partial(_post, chat, asker, reply.public))
    placing = {
        "response_type": "in_channel" if reply.public else "ephemeral",
        "replace_original": in_place,
    }
    return await _respond(asker.response_url, forms, placing)


async def _reply_variants(chat: SlackChat, reply: Reply, asker: ReplyTarget) -> list[Json]:
    report = reply.report
    if report.attachment:
        channel = asker.channel if reply.public else ""
        if not await share_file(chat.client, report.attachment, channel=channel, user=asker.user):
            return [csv_excerpt(report), *await chat.message_variants(report)]
        if not reply.public:
            note = "The file is in your direct messages with Laptime."
            report = replace(report, notes=(*report.notes, note))
    return [*await chat.message_variants(report)]


async def _post(chat: SlackChat, asker: ReplyTarget, public: bool, message: Json) -> None:
    with translate_errors():
        if public:
            await chat.client.chat_postMessage(channel=asker.channel, **message)
        else:
            await chat.client.chat_postEphemeral(channel=asker.channel, user=asker.user, **message)


async def _respond(url: str, forms: Sequence[Json], placing: Json) -> None:
    client = AsyncWebhookClient(url, timeout=CALL_TIMEOUT_SECONDS, retry_handlers=[])
    # The address works five times, and a plainer form may need the last.
    waits = [0.5, 1, 3]

    async def send(message: Json) -> None:
        try:
            with translate_errors():
                answer = await client.send_dict(message | placing)
            if (
                answer.status_code >= 500
                or answer.status_code == 429
                or "<html" in answer.body.lower()
            ):
                raise Unavailable(f"Slack is having trouble (HTTP {answer.status_code}).")
        except Unavailable:
            if not waits:
                raise
            await asyncio.sleep(waits.pop(0))
            return await send(message)
        if answer.status_code != 200 or '"ok":false' in answer.body.replace(" ", ""):
            raise Rejected(answer.body)
        return None

    try:
        await send_with_fallback(forms, send)
    except LaptimeError as error:
        logging.getLogger(__name__).warning("Could not send a reply: %s", error)
