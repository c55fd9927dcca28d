"""Sends the reply to a Slack command or button click."""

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
    """Whether the user pressed a button on an ephemeral message."""


async def send_reply(chat: SlackChat, reply: Reply, target: ReplyTarget) -> None:
    """Send a reply, normally through the response URL, which works in any channel.

    Slack does not document images there, or public replies to a click on an ephemeral message.
    Those are tried through the Web API first, which works if the bot is in the channel.
    """
    in_place = reply.turns_page and target.from_ephemeral
    variants = await _reply_variants(chat, reply, target)
    if not in_place and (reply.report.chart or (reply.public and target.from_ephemeral)):
        with log_and_ignore("reply through the Web API", LaptimeError):
            return await send_with_fallback(variants, partial(_post, chat, target, reply.public))
    placement = {
        "response_type": "in_channel" if reply.public else "ephemeral",
        "replace_original": in_place,
    }
    return await _respond(target.response_url, variants, placement)


async def _reply_variants(chat: SlackChat, reply: Reply, target: ReplyTarget) -> list[Json]:
    report = reply.report
    if report.attachment:
        channel = target.channel if reply.public else ""
        if not await share_file(chat.client, report.attachment, channel=channel, user=target.user):
            return [csv_excerpt(report), *await chat.message_variants(report)]
        if not reply.public:
            note = "The file is in your direct messages with Laptime."
            report = replace(report, notes=(*report.notes, note))
    return [*await chat.message_variants(report)]


async def _post(chat: SlackChat, target: ReplyTarget, public: bool, message: Json) -> None:
    with translate_errors():
        if public:
            await chat.client.chat_postMessage(channel=target.channel, **message)
        else:
            await chat.client.chat_postEphemeral(
                channel=target.channel, user=target.user, **message
            )


async def _respond(url: str, variants: Sequence[Json], placement: Json) -> None:
    client = AsyncWebhookClient(url, timeout=CALL_TIMEOUT_SECONDS, retry_handlers=[])
    # A response URL can be used five times. Three retries leave one use for a plainer variant.
    retry_delays = [0.5, 1, 3]

    async def send(message: Json) -> None:
        try:
            with translate_errors():
                response = await client.send_dict(message | placement)
            if (
                response.status_code >= 500
                or response.status_code == 429
                or "<html" in response.body.lower()
            ):
                raise Unavailable(f"Slack is having trouble (HTTP {response.status_code}).")
        except Unavailable:
            if not retry_delays:
                raise
            await asyncio.sleep(retry_delays.pop(0))
            return await send(message)
        if response.status_code != 200 or '"ok":false' in response.body.replace(" ", ""):
            raise Rejected(response.body)
        return None

    try:
        await send_with_fallback(variants, send)
    except LaptimeError as error:
        logging.getLogger(__name__).warning("Could not send a reply: %s", error)
